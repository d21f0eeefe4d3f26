"""One step of refinement for a batch that has been factored in float64."""

import math
from typing import Any

import numpy as np

from fastreg.kernels import lanes, simd
from fastreg.kernels.jit import helper, inline
from fastreg.kernels.lanes import get, put
from fastreg.kernels.simd import LANES
from fastreg.many.kernels import pairs
from fastreg.many.kernels.batch import Batch
from fastreg.many.kernels.rows import Rows
from fastreg.many.kernels.sums import BLOCK, Panel, add_product, fill, offset_for


@inline
def is_worthwhile(rows: Rows) -> bool:
    """Whether `on_rows` costs less than sums in pairs of floats."""
    return rows.p >= 4 + 8 * (rows.width - rows.p)


@inline
def on_gram(batch: Batch) -> None:
    """For Gram matrices that were summed in pairs. It costs much less than to factor them in pairs."""
    for target in range(batch.p, batch.width):
        for k in range(batch.p):
            gradient = pairs.get(batch.gram, batch.gram_low, target, k)
            for j in range(batch.p):
                lanes.stay_rolled(j)
                high, low = pairs.get(batch.gram, batch.gram_low, max(j, k), min(j, k))
                minus_b = get(batch.inverse, target, j)
                total, total_low = pairs.plus_exact_product(gradient, high, minus_b)
                gradient = total, simd.multiply_add(low, minus_b, total_low)
            put(batch.scratch, k, 0, gradient[0] + gradient[1])
        _correct(batch, target)


@helper
def on_rows(rows: Rows, firsts: np.ndarray, lasts: np.ndarray, panel: Panel, batch: Batch) -> None:
    """The batch's first lanes are for those ranges of positions."""
    for target in range(batch.p, batch.width):
        for lane in range(len(firsts)):
            _find_gradient(rows, firsts[lane], lasts[lane], panel, batch, lane, target)
        _correct(batch, target)


@inline
def _find_gradient(
    rows: Rows, first: int, last: int, panel: Panel, batch: Batch, lane: int, target: int
) -> None:
    """X'W(y - Xb) into `scratch`, summed in pairs. As in `sums`, the lanes hold neighbouring rows meanwhile."""
    for k in range(batch.p):
        pairs.put(
            panel.products, panel.products_low, k, 0, (_offset(batch, lane, k, target), simd.splat(0.0))
        )
    for start in range(first, last, BLOCK):
        count = fill(panel, rows, start, min(BLOCK, last - start), last - 1)
        for t in range(0, count, LANES):
            residual = simd.load(panel.values, target, t), simd.splat(0.0)
            for k in range(batch.p):
                minus_b = simd.splat(lanes.entry(batch.inverse, target, k * LANES + lane))
                residual = pairs.plus_exact_product(residual, minus_b, simd.load(panel.values, k, t))
            residual = pairs.tidy(residual)
            if len(rows.weights):
                weight, zero = simd.load(panel.weights, 0, t), simd.splat(0.0)
                residual = pairs.where(weight > zero, pairs.times(residual, (weight, zero)))
            for k in range(batch.p):
                value = simd.load(panel.values, k, t)
                high, low = add_product(
                    pairs.get(panel.products, panel.products_low, k, 0), value, residual[0]
                )
                pairs.put(panel.products, panel.products_low, k, 0, (high, simd.fma(value, residual[1], low)))
    for k in range(batch.p):
        high, low = pairs.get(panel.products, panel.products_low, k, 0)
        batch.scratch[k, lane] = simd.total(high - _offset(batch, lane, k, target)) + simd.total(low)


@inline
def _offset(batch: Batch, lane: int, k: int, target: int) -> Any:
    """The residual is no longer than the target."""
    return offset_for(
        math.sqrt(batch.gram[k, k * LANES + lane]), math.sqrt(batch.gram[target, target * LANES + lane])
    )


@inline
def _correct(batch: Batch, target: int) -> None:
    """Add the Gram matrix's inverse times the gradient, one row of L's inverse at a time."""
    for j in range(batch.p):
        share = get(batch.scratch, j, 0)
        for k in range(j):
            lanes.stay_rolled(k)
            share = simd.multiply_add(get(batch.inverse, j, k), get(batch.scratch, k, 0), share)
        share = share * get(batch.reciprocals, j, 0)
        put(batch.inverse, target, j, get(batch.inverse, target, j) - share)
        for k in range(j):
            lanes.stay_rolled(k)
            put(batch.inverse, target, k, get(batch.inverse, target, k) - share * get(batch.inverse, j, k))
