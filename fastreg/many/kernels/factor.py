"""L D L' of a batch's Gram matrices, and L's inverse: in float64, or in pairs of floats, which also shows rank."""

import math
from typing import Any

from fastreg.kernels import lanes, simd
from fastreg.kernels.jit import helper, inline
from fastreg.kernels.lanes import get, put
from fastreg.kernels.precise import Pair
from fastreg.many.kernels import pairs
from fastreg.many.kernels.batch import Batch


@inline
def factor_in_floats(batch: Batch) -> None:
    """A column of zeros is left out. Any other dependence leaves a pivot that is nothing but rounding."""
    zero = simd.splat(0.0)
    for j in range(batch.width):
        pivot = _reduced(batch, j, j)
        put(batch.pivots, j, 0, pivot)
        _invert_row(batch, j)
        if j < batch.p:
            reciprocal = lanes.where(get(batch.gram, j, j) > zero, simd.splat(1.0) / pivot, zero)
            put(batch.reciprocals, j, 0, simd.magnitude(reciprocal))
            for i in range(j + 1, batch.width):
                entry = _reduced(batch, i, j)
                put(batch.LD, i, j, entry)
                put(batch.L, i, j, entry * reciprocal)


@inline
def _reduced(batch: Batch, i: int, j: int) -> Any:
    """What the columns before j leave of entry (i, j)."""
    explained = simd.splat(0.0)
    for k in range(min(j, batch.p)):
        lanes.stay_rolled(k)
        explained = simd.multiply_add(get(batch.LD, i, k), get(batch.L, j, k), explained)
    return get(batch.gram, i, j) - explained


@inline
def _invert_row(batch: Batch, j: int) -> None:
    """Row j of L's inverse, and its `terms`."""
    known, terms = min(j, batch.p), get(batch.gram, j, j)
    for k in range(known):
        entry = get(batch.L, j, k)
        for m in range(k + 1, known):
            lanes.stay_rolled(m)
            entry = simd.multiply_add(get(batch.L, j, m), get(batch.inverse, m, k), entry)
        put(batch.inverse, j, k, simd.splat(0.0) - entry)
        terms = simd.multiply_add(entry * get(batch.gram, k, k), entry, terms)
    put(batch.terms, j, 0, terms)


@inline
def factor_in_pairs(batch: Batch, negligible: Any) -> None:
    """A column is dependent if its pivot is at most `negligible` times its terms. The inverse stays in float64."""
    for j in range(batch.width):
        pivot = _reduced_in_pairs(batch, j, j)
        put(batch.pivots, j, 0, pivot[0])
        _invert_row(batch, j)
        if j < batch.p:
            is_kept = pivot[0] > negligible * get(batch.terms, j, 0)
            reciprocal = pairs.where(is_kept, pairs.reciprocal(pivot))
            put(batch.reciprocals, j, 0, reciprocal[0])
            for i in range(j + 1, batch.width):
                entry = _reduced_in_pairs(batch, i, j)
                pairs.put(batch.LD, batch.LD_low, i, j, entry)
                pairs.put(batch.L, batch.L_low, i, j, pairs.times(entry, reciprocal))


@inline
def _reduced_in_pairs(batch: Batch, i: int, j: int) -> Pair:
    entry = pairs.get(batch.gram, batch.gram_low, i, j)
    for k in range(min(j, batch.p)):
        lanes.stay_rolled(k)
        left, right = pairs.get(batch.LD, batch.LD_low, i, k), pairs.get(batch.L, batch.L_low, j, k)
        entry = pairs.minus_product(entry, left, right)
    return pairs.tidy(entry)


@inline
def invert_in_pairs(batch: Batch, first: int) -> None:
    """The rows of L's inverse from `first`, by back substitution."""
    for j in range(first, batch.width):
        known = min(j, batch.p)
        for k in range(known - 1, -1, -1):
            entry = pairs.negative(pairs.get(batch.L, batch.L_low, j, k))
            for m in range(known - 1, k, -1):
                solved = pairs.get(batch.inverse, batch.inverse_low, j, m)
                entry = pairs.minus_product(entry, solved, pairs.get(batch.L, batch.L_low, m, k))
            pairs.put(batch.inverse, batch.inverse_low, j, k, pairs.tidy(entry))
        if j < batch.p:
            pairs.put(batch.inverse, batch.inverse_low, j, j, (simd.splat(1.0), simd.splat(0.0)))


@inline
def is_kept(batch: Batch, j: int) -> Any:
    """The lanes in which column j is independent of those before it."""
    return get(batch.reciprocals, j, 0) > simd.splat(0.0)


@inline
def is_combination(batch: Batch, j: int) -> Any:
    """The lanes in which column j is dependent, and not merely all zero."""
    return ~is_kept(batch, j) & (get(batch.squares, j, 0) > simd.splat(0.0))


@helper
def find_variances(batch: Batch) -> None:
    """It needs every row of the inverse in pairs. A dependent column gets NaN."""
    for k in range(batch.p):
        variance = simd.splat(0.0)
        for j in range(k, batch.p):
            entry = get(batch.inverse, j, k)
            variance = simd.multiply_add(entry * get(batch.reciprocals, j, 0), entry, variance)
        put(batch.variances, k, 0, lanes.where(is_kept(batch, k), variance, simd.splat(math.nan)))
