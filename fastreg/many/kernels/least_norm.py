"""Of all the best fits with dependent columns, the one of least norm, for a whole batch at once."""

import math
from typing import Any

from fastreg.kernels import lanes, simd
from fastreg.kernels.jit import helper, inline
from fastreg.kernels.lanes import get, put
from fastreg.kernels.precise import Pair
from fastreg.many.kernels import pairs
from fastreg.many.kernels.batch import Batch
from fastreg.many.kernels.design import MAX_ERROR, Design
from fastreg.many.kernels.factor import is_combination

_MAX_CANCELLATION = 1e16  # of a null vector's squared length, as it is made orthogonal to the others


@helper
def shorten(batch: Batch, design: Design) -> Any:
    """Project the null vectors out of the coefficients, by modified Gram-Schmidt. Returns the lanes to trust.

    An intercept is the first column, and stays out of the norm. Every column of a dependence loses its variance.
    """
    first, is_accurate = 1 if design.has_intercept else 0, lanes.everywhere()
    for j in range(batch.p):
        _keep_null_vector(batch, design, j)
        put(batch.null_lengths, j, 0, _dot(batch, j, j, first)[0])
    for j in range(batch.p):
        _forget_variances(batch, design, j)
    for j in range(batch.p):
        is_null = is_combination(batch, j)
        if not lanes.in_any(is_null):
            continue
        length, earlier_length = _dot(batch, j, j, first), get(batch.null_lengths, j, 0)
        is_accurate = is_accurate & (earlier_length <= simd.splat(_MAX_CANCELLATION) * length[0])
        reciprocal = pairs.where(is_null, pairs.reciprocal(length))
        for i in range(j + 1, batch.width):
            if i >= batch.p or lanes.in_any(is_combination(batch, i)):
                _subtract_multiple(batch, i, pairs.times(_dot(batch, i, j, first), reciprocal), j)
    return is_accurate


@inline
def _keep_null_vector(batch: Batch, design: Design, j: int) -> None:
    """Row j of the inverse becomes 0 in the lanes where it is no null vector, and loses its rounding errors.

    On a column of small values, such an error would be a large entry, and would decide the least norm.
    """
    is_null = is_combination(batch, j)
    can_spare = _can_spare_rounding(batch, design, j) if lanes.in_any(is_null) else is_null
    for k in range(j + 1):
        entry = pairs.get(batch.inverse, batch.inverse_low, j, k)
        is_spared = can_spare & _is_rounding(batch, design, j, k)
        pairs.put(batch.inverse, batch.inverse_low, j, k, pairs.where(is_null & ~is_spared, entry))


@inline
def _is_rounding(batch: Batch, design: Design, j: int, k: int) -> Any:
    """Whether column j, within the tolerance, is as well a combination of the columns other than k."""
    entry = get(batch.inverse, j, k)
    slack = simd.splat(design.tolerance**2) * get(batch.squares, j, 0)
    return entry * entry <= slack * get(batch.variances, k, 0)


@inline
def _can_spare_rounding(batch: Batch, design: Design, j: int) -> Any:
    """The lanes in which row j stays a null vector without the entries that look like rounding."""
    terms = zero = simd.splat(0.0)
    for k in range(j + 1):
        entry = get(batch.inverse, j, k)
        terms = simd.multiply_add(entry * get(batch.squares, k, 0), entry, terms)
        put(batch.scratch, k, 0, lanes.where(_is_rounding(batch, design, j, k), entry, zero))
    for k in range(1, min(j, len(design.ratios))):  # the Gram matrix is of the shifted columns
        shifted = simd.splat(design.ratios[k, 0]) * get(batch.scratch, k, 0)
        put(batch.scratch, 0, 0, get(batch.scratch, 0, 0) + shifted)
    harm = zero
    for k in range(j):
        others = zero
        for m in range(k):
            others = simd.multiply_add(get(batch.gram, k, m), get(batch.scratch, m, 0), others)
        entry = get(batch.scratch, k, 0)
        harm = harm + entry * (entry * get(batch.gram, k, k) + others + others)
    return harm <= simd.splat(MAX_ERROR**2) * terms


@inline
def _forget_variances(batch: Batch, design: Design, j: int) -> None:
    for k in range(j):
        is_involved = is_combination(batch, j) & ~_is_rounding(batch, design, j, k)
        put(batch.variances, k, 0, lanes.where(is_involved, simd.splat(math.nan), get(batch.variances, k, 0)))


@inline
def _dot(batch: Batch, i: int, j: int, first: int) -> Pair:
    total = pairs.zero()
    for k in range(first, j + 1):
        a = pairs.get(batch.inverse, batch.inverse_low, i, k)
        total = pairs.minus_product(total, a, pairs.get(batch.inverse, batch.inverse_low, j, k))
    return pairs.negative(pairs.tidy(total))


@inline
def _subtract_multiple(batch: Batch, i: int, multiple: Pair, j: int) -> None:
    for k in range(j + 1):
        entry = pairs.get(batch.inverse, batch.inverse_low, i, k)
        entry = pairs.minus_product(entry, multiple, pairs.get(batch.inverse, batch.inverse_low, j, k))
        pairs.put(batch.inverse, batch.inverse_low, i, k, pairs.tidy(entry))
