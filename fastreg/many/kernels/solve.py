"""From a batch's Gram matrices to results. A fit is kept only if a bound on its error allows it."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastreg.kernels import lanes, simd
from fastreg.kernels.gram import MAX_SQUARES, MIN_SQUARES
from fastreg.kernels.jit import helper, inline
from fastreg.kernels.lanes import get, put
from fastreg.kernels.simd import LANES
from fastreg.many.kernels import factor, least_norm, pairs
from fastreg.many.kernels.batch import Batch
from fastreg.many.kernels.design import MAX_ERROR, Design, Results
from fastreg.many.kernels.sums import FLOAT_NOISE

_MAX_INVERSE_NORM = 1e26  # beyond it, the solver for one fit must decide on the rank
_MIN_FIT = 1e-12  # fitted values that are a smaller part of y are held to the accuracy of that part


class Conditioning(NamedTuple):
    """Vectors and masks, for Gram matrices that are scaled to a diagonal of ones."""

    rank: Any
    inverse_norm: Any  # an upper bound
    is_in_range: Any
    has_zeros: Any


@inline
def float_error(conditioning: Conditioning) -> Any:
    """A bound for a solution in float64, relative to the root of its `terms`."""
    return simd.splat(FLOAT_NOISE) * conditioning.inverse_norm


@inline
def refined_error(batch: Batch, conditioning: Conditioning, noise: Any) -> Any:
    """The same after a step of refinement, whose gradient has that relative error."""
    first, floor = float_error(conditioning), simd.splat(FLOAT_NOISE) + noise * conditioning.inverse_norm
    return simd.splat(float(batch.p)) * first * first + floor


@inline
def floats_suffice(
    batch: Batch, design: Design, conditioning: Conditioning, error: Any, fits: np.ndarray, results: Results
) -> bool:
    """Whether that error is small enough in every lane that needs a fit. `fits` has each lane's row in the results."""
    is_accurate = conditioning.is_in_range
    for target in range(batch.p, batch.width):
        largest = simd.splat(0.0)
        for k in range(batch.p):
            if design.is_slope[k]:  # or a large mean of y would excuse errors in the slopes
                b = get(batch.inverse, target, k)
                largest = lanes.maximum(largest, b * get(batch.gram, k, k) * b)
        is_accurate = is_accurate & _is_small(error, get(batch.terms, target, 0), largest)
    is_accurate = is_accurate & (error <= simd.splat(MAX_ERROR))
    return lanes.in_all(is_accurate) or lanes.in_all(is_accurate | ~_has_enough_rows(design, fits, results))


@helper
def solve_in_pairs(
    batch: Batch, noise: Any, may_refine: bool, design: Design, fits: np.ndarray, results: Results
) -> bool:
    """`noise` is the Gram matrices' relative error. Returns whether float64 would have done."""
    factor.factor_in_pairs(batch, lanes.maximum(noise, simd.splat(design.tolerance**2)))
    conditioning = conditioning_of(batch)
    error_in_floats = refined_error(batch, conditioning, noise) if may_refine else float_error(conditioning)
    is_easy = floats_suffice(batch, design, conditioning, error_in_floats, fits, results)
    gain = _find_squares(batch, design)
    error = noise * conditioning.inverse_norm * simd.sqrt(gain)
    if len(design.ratios):
        rank, _, is_in_range, has_zeros = conditioning
        conditioning = Conditioning(rank, _unshifted_inverse_norm(batch), is_in_range, has_zeros)
    has_null_vectors = False
    for j in range(batch.p):
        has_null_vectors |= lanes.in_any(factor.is_combination(batch, j))
    needs_variances = has_null_vectors or len(results.stderr) > 0
    first = 0 if needs_variances else batch.p
    factor.invert_in_pairs(batch, first)
    if len(design.ratios):
        _undo_shifts(batch, design.ratios, first)
    is_accurate = conditioning.is_in_range & _pairs_suffice(batch, error)
    is_accurate = is_accurate & (conditioning.inverse_norm <= simd.splat(_MAX_INVERSE_NORM))
    if needs_variances:
        factor.find_variances(batch)
    if has_null_vectors:
        is_accurate = is_accurate & least_norm.shorten(batch, design)
    store(batch, design, conditioning, is_accurate, fits, results)
    return is_easy and not has_null_vectors


@inline
def needs_pairs(design: Design, results: Results) -> bool:
    """Whether float64 is not worth trying: it gives no standard errors, and undoes no shift."""
    return len(results.stderr) > 0 or len(design.ratios) > 0


@inline
def conditioning_of(batch: Batch) -> Conditioning:
    zero = simd.splat(0.0)
    rank, trace, is_in_range, has_zeros = zero, zero, lanes.everywhere(), ~lanes.everywhere()
    for j in range(batch.p):
        rank = rank + lanes.where(factor.is_kept(batch, j), simd.splat(1.0), zero)
        trace = simd.multiply_add(get(batch.terms, j, 0), get(batch.reciprocals, j, 0), trace)
    for j in range(batch.width):
        squares = get(batch.gram, j, j)
        is_zero = squares <= zero
        has_zeros = has_zeros | is_zero
        is_in_range = is_in_range & (is_zero | (squares > simd.splat(MIN_SQUARES)))
        is_in_range = is_in_range & (squares <= simd.splat(MAX_SQUARES))
    # The inverse's trace is the sum of its eigenvalues, and those but the largest add up to at least rank - 2.
    return Conditioning(rank, trace - rank + simd.splat(2.0), is_in_range, has_zeros)


@inline
def _pairs_suffice(batch: Batch, error: Any) -> Any:
    is_accurate = error <= simd.splat(1.0)
    for target in range(batch.p, batch.width):
        largest = simd.splat(_MIN_FIT**2) * get(batch.gram, target, target)
        for k in range(batch.p):
            b = get(batch.inverse, target, k)
            largest = lanes.maximum(largest, b * get(batch.squares, k, 0) * b)
        is_accurate = is_accurate & _is_small(error, get(batch.terms, target, 0), largest)
    return is_accurate


@inline
def _is_small(error: Any, terms: Any, largest: Any) -> Any:
    """`error` is relative to the root of `terms`, and must be small beside the root of `largest`."""
    return error * error * terms <= simd.splat(MAX_ERROR**2) * largest


@inline
def _has_enough_rows(design: Design, fits: np.ndarray, results: Results) -> Any:
    counts = simd.splat(0.0)
    for lane in range(LANES):
        counts = lanes.with_lane(counts, lane, float(results.counts[fits[lane]]))
    return simd.splat(float(design.min_rows)) <= counts


@inline
def _find_squares(batch: Batch, design: Design) -> Any:
    """Fill in `squares`. Returns the most by which a shift has shrunk those of a kept column."""
    gain = simd.splat(1.0)
    for k in range(batch.p):
        squares = shifted = get(batch.gram, k, k)
        if len(design.ratios):
            squares = simd.multiply_add(simd.splat(design.ratios[k, 0] ** 2), get(batch.gram, 0, 0), shifted)
            gain = lanes.where(factor.is_kept(batch, k), lanes.maximum(gain, squares / shifted), gain)
        put(batch.squares, k, 0, squares)
    return gain


@inline
def _unshifted_inverse_norm(batch: Batch) -> Any:
    """About the inverse's trace. The first column's term in a residual is no larger than the others together."""
    trace = simd.splat(0.0)
    for j in range(1, batch.p):
        terms = get(batch.squares, j, 0)
        for k in range(1, j):
            entry = get(batch.inverse, j, k)
            terms = simd.multiply_add(entry * get(batch.squares, k, 0), entry, terms)
        trace = simd.multiply_add(terms, get(batch.reciprocals, j, 0), trace)
    return trace + trace


@inline
def _undo_shifts(batch: Batch, ratios: np.ndarray, first: int) -> None:
    """A shifted column is the real one less a multiple of the first, so only that one's coefficient changes."""
    for j in range(first, batch.width):
        entry = pairs.get(batch.inverse, batch.inverse_low, j, 0)
        for k in range(1, min(j + 1, batch.p)):
            ratio = simd.splat(ratios[k, 0]), simd.splat(ratios[k, 1])
            entry = pairs.minus_product(entry, ratio, pairs.get(batch.inverse, batch.inverse_low, j, k))
        pairs.put(batch.inverse, batch.inverse_low, j, 0, pairs.tidy(entry))


@inline
def store(
    batch: Batch,
    design: Design,
    conditioning: Conditioning,
    is_accurate: Any,
    fits: np.ndarray,
    results: Results,
) -> None:
    for lane in range(LANES):
        fit = fits[lane]
        if results.is_done[fit]:
            continue
        if results.counts[fit] < design.min_rows:
            # Out of range may mean NaN in the input, which the caller must get to see.
            results.is_done[fit] = lanes.in_lane(conditioning.is_in_range, lane)
        elif lanes.in_lane(is_accurate, lane):
            results.is_done[fit] = True
            results.rank[fit] = int(simd.lane(conditioning.rank, lane)) - design.has_intercept
            if lanes.in_lane(conditioning.has_zeros, lane):
                results.has_zeros[fit] = True
            if simd.lane(conditioning.inverse_norm, lane) * design.suspect**2 > 2:
                results.is_suspect[fit] = True
            for target in range(batch.p, batch.width):
                _store_target(batch, design, lane, target, fit, results)


@inline
def _store_target(batch: Batch, design: Design, lane: int, target: int, fit: int, results: Results) -> None:
    row, column = np.uintp(fit), np.uintp(results.first_target + target - batch.p)
    for k in range(batch.p):
        lanes.stay_rolled(k)
        minus_b = lanes.entry(batch.inverse, target, k * LANES + lane)
        results.coefficients[row, np.uintp(design.places[k]), column] = 0.0 - minus_b
    if len(results.stderr):
        freedom = results.counts[fit] - results.rank[fit] - design.has_intercept
        deviation = math.sqrt(max(batch.pivots[target, lane], 0.0) / freedom) if freedom > 0 else math.nan
        for k in range(batch.p):
            results.stderr[row, design.places[k], column] = deviation * math.sqrt(batch.variances[k, lane])
