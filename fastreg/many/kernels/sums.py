"""The Gram matrix of a range of rows, into one lane of a batch. While summing, the lanes hold neighbouring rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastreg.kernels import precise, simd
from fastreg.kernels.jit import allocating_helper, helper, inline
from fastreg.kernels.precise import Pair
from fastreg.kernels.simd import LANES
from fastreg.many.kernels.batch import OVERHANG, Batch, zeros
from fastreg.many.kernels.rows import Rows, read_rows, row_at, weight_at

# The error of an entry, relative to the product of its columns' norms. It includes that of the factorisation.
FLOAT_NOISE, PAIR_NOISE = 4e-16, 1e-30
_BLOCK = 32 * LANES  # rows that are summed in registers


class Panel(NamedTuple):
    """A block of rows, with a column of [X Y] in each row of `values`."""

    numbers: np.ndarray  # of the rows
    weights: np.ndarray
    values: np.ndarray
    weighted: np.ndarray  # the same array as `values`, if there are no weights
    weighted_low: np.ndarray
    norms: np.ndarray


@allocating_helper
def new_panel(rows: Rows) -> Panel:
    height, length = rows.width + OVERHANG, _BLOCK + 8  # rows a power of two apart would evict each other
    values = zeros(height, length)
    return Panel(
        numbers=np.zeros(_BLOCK, np.intp),
        weights=zeros(1, _BLOCK),
        values=values,
        weighted=zeros(height, length) if len(rows.weights) else values,
        weighted_low=zeros(height, length if len(rows.weights) else 0),
        norms=np.zeros(height),
    )


@helper
def sum_range(
    rows: Rows, first: int, last: int, in_pairs: bool, panel: Panel, batch: Batch, lane: int
) -> None:
    """Of the positions from `first` up to `last`. Exponential weights are relative to the last of them."""
    for i in range(rows.width):
        for j in range(i + 1):
            batch.gram[i, j * LANES + lane] = batch.gram_low[i, j * LANES + lane] = 0.0
    for start in range(first, last, _BLOCK):
        count = _fill(panel, rows, start, min(_BLOCK, last - start), last - 1)
        if in_pairs:
            _add_pair_products(panel, count, len(rows.weights) > 0, batch, lane)
        else:
            _add_float_products(panel, count, batch, lane)


@inline
def _fill(panel: Panel, rows: Rows, first: int, count: int, anchor: int) -> int:
    """Returns the count, rounded up to whole vectors with rows of zeros."""
    padded = (count + LANES - 1) // LANES * LANES
    for t in range(count):
        panel.numbers[t] = row_at(rows, first + t)
    for t in range(count, padded):
        panel.numbers[t] = panel.numbers[0]
    read_rows(rows, panel.numbers, padded, panel.values)
    if count < padded:
        t, real = padded - LANES, simd.ones_below(count % LANES)
        for j in range(rows.width):
            simd.store(panel.values, j, t, real * simd.load(panel.values, j, t))
    if len(rows.weights):
        for t in range(count):
            panel.weights[0, t] = weight_at(rows, first + t, anchor)
        for j in range(rows.width):
            for t in range(0, padded, LANES):
                weight, value = simd.load(panel.weights, 0, t), simd.load(panel.values, j, t)
                simd.store(panel.weighted, j, t, weight * value)
                simd.store(panel.weighted_low, j, t, simd.fms(weight, value, weight * value))
    return padded


@inline
def _add_entry(batch: Batch, lane: int, i: int, j: int, high: float, low: float) -> None:
    at = j * LANES + lane
    total, error = precise.two_sum(batch.gram[i, at], high)
    batch.gram[i, at], batch.gram_low[i, at] = precise.two_sum(total, error + low + batch.gram_low[i, at])


@inline
def _is_needed(batch: Batch, i: int, j: int) -> bool:
    """No fit needs the product of one target with another."""
    return j < batch.p or j == i


@inline
def _add_float_products(panel: Panel, count: int, batch: Batch, lane: int) -> None:
    """In tiles of 3 x 3 entries."""
    zero = simd.splat(0.0)
    for i in range(0, batch.width, 3):
        for j in range(0, i + 1, 3):
            if not _is_needed(batch, i, j):
                continue
            top = middle = bottom = (zero, zero, zero)
            for t in range(0, count, LANES):
                left, right = _three(panel.weighted, i, t), _three(panel.values, j, t)
                top = _extend_three(top, left[0], right)
                middle = _extend_three(middle, left[1], right)
                bottom = _extend_three(bottom, left[2], right)
            _add_three(batch, lane, i, j, top)
            _add_three(batch, lane, i + 1, j, middle)
            _add_three(batch, lane, i + 2, j, bottom)


@inline
def _three(matrix: np.ndarray, i: int, t: int) -> Any:
    return simd.load(matrix, i, t), simd.load(matrix, i + 1, t), simd.load(matrix, i + 2, t)


@inline
def _extend_three(sums: Any, a: Any, b: Any) -> Any:
    return (
        simd.multiply_add(a, b[0], sums[0]),
        simd.multiply_add(a, b[1], sums[1]),
        simd.multiply_add(a, b[2], sums[2]),
    )


@inline
def _add_three(batch: Batch, lane: int, i: int, j: int, sums: Any) -> None:
    _add_entry(batch, lane, i, j, simd.total(sums[0]), 0.0)
    _add_entry(batch, lane, i, j + 1, simd.total(sums[1]), 0.0)
    _add_entry(batch, lane, i, j + 2, simd.total(sums[2]), 0.0)


@inline
def _add_pair_products(panel: Panel, count: int, has_weights: bool, batch: Batch, lane: int) -> None:
    """In tiles of 2 x 2 entries.

    Each sum starts from an offset that its terms cannot halve or double. The change that a term makes to it is
    then an exact difference, and one more operation gives the part of the term that was rounded off.
    """
    for j in range(batch.width):
        squares = simd.splat(0.0)
        for t in range(0, count, LANES):
            squares = simd.multiply_add(
                simd.load(panel.weighted, j, t), simd.load(panel.values, j, t), squares
            )
        panel.norms[j] = math.sqrt(simd.total(squares))
    for i in range(0, batch.width, 2):
        for j in range(0, i + 1, 2):
            if not _is_needed(batch, i, j):
                continue
            top = _start(panel, i, j), _start(panel, i, j + 1)
            bottom = _start(panel, i + 1, j), _start(panel, i + 1, j + 1)
            for t in range(0, count, LANES):
                right = simd.load(panel.values, j, t), simd.load(panel.values, j + 1, t)
                top = _extend_two(top, simd.load(panel.weighted, i, t), right)
                bottom = _extend_two(bottom, simd.load(panel.weighted, i + 1, t), right)
                if has_weights:
                    top = _extend_low(top, simd.load(panel.weighted_low, i, t), right)
                    bottom = _extend_low(bottom, simd.load(panel.weighted_low, i + 1, t), right)
            _finish(panel, batch, lane, i, j, top[0])
            _finish(panel, batch, lane, i, j + 1, top[1])
            _finish(panel, batch, lane, i + 1, j, bottom[0])
            _finish(panel, batch, lane, i + 1, j + 1, bottom[1])


@inline
def _start(panel: Panel, i: int, j: int) -> Pair:
    return simd.splat(3 * panel.norms[i] * panel.norms[j]), simd.splat(0.0)


@inline
def _extend(total: Pair, a: Any, b: Any) -> Pair:
    high = simd.fma(a, b, total[0])
    return high, total[1] + simd.fms(a, b, high - total[0])


@inline
def _extend_two(sums: Any, a: Any, b: Any) -> Any:
    return _extend(sums[0], a, b[0]), _extend(sums[1], a, b[1])


@inline
def _extend_low(sums: Any, a_low: Any, b: Any) -> Any:
    first, second = sums
    return (first[0], simd.fma(a_low, b[0], first[1])), (second[0], simd.fma(a_low, b[1], second[1]))


@inline
def _finish(panel: Panel, batch: Batch, lane: int, i: int, j: int, total: Pair) -> None:
    # The high parts are multiples of the offset's last place, so their sum is exact too.
    _add_entry(batch, lane, i, j, simd.total(total[0] - _start(panel, i, j)[0]), simd.total(total[1]))
