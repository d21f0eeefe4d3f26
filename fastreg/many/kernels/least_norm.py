"""Of all the best fits with dependent columns, the one of least norm, for a whole batch at once."""

import math
from typing import Any

from fastreg.kernels import lanes, simd
from fastreg.kernels.jit import helper, inline
from fastreg.kernels.lanes import get, put
from fastreg.kernels.precise import Pair
from fastreg.many.kernels import pairs
from fastreg.many.kernels.batch import Batch
from fastreg.many.kernels.factor import is_combination

_MAX_CANCELLATION = 1e16  # of a null vector's squared length, as it is made orthogonal to the others


@helper
def shorten(batch: Batch, tolerance: float, has_intercept: bool) -> Any:
    """Project the null vectors out of the coefficients, by modified Gram-Schmidt. Returns the lanes to trust.

    An intercept is the first column, and stays out of the norm. Every column of a dependence loses its variance.
    """
    first, zero = 1 if has_intercept else 0, simd.splat(0.0)
    is_accurate = zero <= zero
    for j in range(batch.p):
        _keep_null_vector(batch, j, tolerance)
        put(batch.null_lengths, j, 0, _dot(batch, j, j, first)[0])
    for j in range(batch.p):
        for k in range(j):
            entry = get(batch.inverse, j, k)
            is_involved = entry * entry > zero
            put(
                batch.variances,
                k,
                0,
                lanes.where(is_involved, simd.splat(math.nan), get(batch.variances, k, 0)),
            )
    for j in range(batch.p):
        is_null = is_combination(batch, j)
        if not lanes.in_any(is_null):
            continue
        length = _dot(batch, j, j, first)
        is_accurate = is_accurate & (
            get(batch.null_lengths, j, 0) <= simd.splat(_MAX_CANCELLATION) * length[0]
        )
        reciprocal = pairs.where(is_null, pairs.reciprocal(length))
        for i in range(j + 1, batch.width):
            if i >= batch.p or lanes.in_any(is_combination(batch, i)):
                _subtract_multiple(batch, i, pairs.times(_dot(batch, i, j, first), reciprocal), j)
    return is_accurate


@inline
def _keep_null_vector(batch: Batch, j: int, tolerance: float) -> None:
    """Row j of the inverse becomes 0 in the lanes where it is no null vector."""
    is_null = is_combination(batch, j)
    slack = simd.splat(tolerance * tolerance) * get(batch.squares, j, 0)
    for k in range(j + 1):
        entry = pairs.get(batch.inverse, batch.inverse_low, j, k)
        # An ingredient that the dependence can do without, within the tolerance, is rounding.
        is_rounding = entry[0] * entry[0] <= slack * get(batch.variances, k, 0)
        entry = pairs.where(is_null & ~is_rounding, entry)
        pairs.put(batch.inverse, batch.inverse_low, j, k, entry)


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
