"""X'W(y - Xb) and the residual sum of squares, from the original data and far beyond float64's precision."""

import math
from typing import NamedTuple

import numpy as np

from fastreg.kernels import precise, prefetch, row_major, simd
from fastreg.kernels.jit import helper, inline, kernel
from fastreg.kernels.panel import BLOCK_ROWS, Span, new_panel, pack, round_down
from fastreg.kernels.precise import OFFSET
from fastreg.kernels.products import dot
from fastreg.kernels.simd import LANES, Vector

QUICK_ROUNDING = 1e-28  # of the sums that are not thorough, relative to the norms of their two columns
_BLOCK_CELLS = 1 << 14  # which, with the next block, fit in the second cache
_MAX_IN_PLACE = 3  # regressions; with more, a transposed copy pays, as it lets each skip the columns it lacks
_TINY = float(np.finfo(float).tiny)


class Solution(NamedTuple):
    """Regressions of some columns of [X Y] on X, a row for each: the targets, then any dependent columns."""

    columns: np.ndarray  # which column each one explains
    coefficients: np.ndarray
    low: np.ndarray  # the coefficients' digits beyond float64
    residual_squares: np.ndarray
    doubt: np.ndarray  # a bound on the error of `residual_squares`


class Gradient(NamedTuple):
    triples: np.ndarray  # a row for each regression, and a column for each of X's
    residual_squares: np.ndarray


class _Terms(NamedTuple):
    """Each residual as a combination of the columns of [X Y]."""

    columns: np.ndarray  # those that it uses, which are few for a dependent column
    counts: np.ndarray
    factors: np.ndarray  # pairs, in rows 2k and 2k + 1
    leading_factors: np.ndarray  # the same for the first group alone, as `row_major` wants them
    bounds: np.ndarray  # which no row's terms, times the root of its weight, can add up to


class _Block(NamedTuple):
    """Some rows, and their residuals in one regression. Each vector is a matrix of one row."""

    panel: np.ndarray
    offsets: np.ndarray
    residuals: np.ndarray
    weighted: np.ndarray
    weighted_low: np.ndarray


@kernel
def accumulate(span: Span, solution: Solution, norms: np.ndarray, thorough: bool) -> Gradient:
    """`norms` are the weighted norms of the columns. `thorough` sums to 45 digits, at four times the cost."""
    p, width, count = span.p, span.width, len(solution.columns)
    step = min(max(round_down(_BLOCK_CELLS // width, 32), 32), BLOCK_ROWS, span.last - span.first)
    vectors = np.zeros((4, 1, step + 2 * LANES))
    block = _Block(new_panel(width + 1, step), vectors[0], vectors[1], vectors[2], vectors[3])
    factors, sums = np.zeros((2, 2 * count, width + 2 * LANES)), np.zeros((4, count, p + 2 * LANES))
    terms = _Terms(
        np.empty((count, width), np.intp), np.empty(count, np.intp), factors[0], factors[1], np.zeros(count)
    )
    leader = span.layout[0]
    _list_terms(solution, norms, leader.columns, terms)
    triples, squares, square_errors = np.zeros((3, count, p)), np.zeros(count), np.zeros(count)
    addresses, no_shift = prefetch.new_list(), np.zeros(width + 1)
    may_stay = row_major.suits(leader) and leader.columns <= p and count <= _MAX_IN_PLACE and not thorough

    for start in range(span.first, span.last, step):
        rows = min(step, span.last - start)
        in_place = leader.columns if may_stay and rows % (2 * LANES) == 0 else 0
        copied = span.layout[min(in_place, 1) :]
        length = pack(copied, start, rows, 1, no_shift, block.panel[in_place:])
        upcoming = prefetch.list_rows(
            copied, start + rows, prefetch.following_rows(span, start + rows, step), addresses
        )
        for k in range(count):
            half = (
                len(upcoming) // 2 if k == 0 else 0
            )  # the first regression fetches a half in each of its parts
            _start_residuals(span, block, length, 0.0 if thorough else terms.bounds[k])
            if in_place:
                high, low = block.weighted, block.weighted_low
                row_major.products_with_rows(
                    leader, start, rows, terms.leading_factors, k, block.offsets, high, low
                )
            if not _finish_residuals(span, block, length, terms, k, in_place, thorough, upcoming[:half]):
                continue
            # Residuals whose squares underflow must not pass for none at all.
            block_squares = max(dot(block.residuals, 0, block.weighted, 0, length), _TINY)
            squares[k], error = precise.two_sum(squares[k], block_squares)
            square_errors[k] += error
            if thorough:
                _add_thorough_products(block, length, triples, k)
                continue
            norm, later = math.sqrt(block_squares), upcoming[half : 2 * half]
            if in_place:
                row_major.add_products_with_columns(
                    leader, start, rows, block.weighted, block.weighted_low, norm, norms, sums[2], sums[3], k
                )
            _add_quick_products(block, in_place, p, length, norm, norms, sums[0], sums[1], k, later)

    for k in range(count):
        squares[k] += square_errors[k]
        for j in range(p):
            for part in range(4):
                if part < 2:
                    precise.add_to(triples, k, j, sums[part, k, j])
                elif j < leader.columns:
                    precise.add_to(triples, k, j, sums[part, k, row_major.place_of(j, leader.columns)])
    return Gradient(precise.put_in_order(triples), squares)


def merge(total: Gradient, other: Gradient) -> Gradient:
    """The first one is used up."""
    return Gradient(
        precise.add(total.triples, other.triples), total.residual_squares + other.residual_squares
    )


@helper
def _list_terms(solution: Solution, norms: np.ndarray, leading: int, terms: _Terms) -> None:
    p = solution.coefficients.shape[1]
    for k in range(len(solution.columns)):
        count = 0
        for j in range(len(norms)):
            high, low = (-solution.coefficients[k, j], -solution.low[k, j]) if j < p else (0.0, 0.0)
            if j == solution.columns[k]:
                high = 1.0
            if high == 0:
                continue
            terms.columns[k, count] = j
            terms.factors[2 * k, j], terms.factors[2 * k + 1, j] = high, low
            if j < leading:
                place = row_major.place_of(j, leading)
                terms.leading_factors[2 * k, place], terms.leading_factors[2 * k + 1, place] = high, low
            terms.bounds[k] += abs(high) * norms[j]
            count += 1
        terms.counts[k] = count


@helper
def _start_residuals(span: Span, block: _Block, length: int, bound: float) -> None:
    for row in range(0, length, LANES):
        offset = simd.splat(OFFSET * bound)
        if span.weighted:  # a row of little weight may be that much larger than the bound
            offset = offset / simd.sqrt(simd.load(block.panel, span.width, row))
        simd.store(block.offsets, 0, row, offset)
        simd.store(block.weighted, 0, row, simd.splat(0.0))
        simd.store(block.weighted_low, 0, row, simd.splat(0.0))


@inline
def _add_term(total: precise.Pair, x: Vector, b: Vector, b_low: Vector, thorough: bool) -> precise.Pair:
    if thorough:
        return precise.add_product(total[0], total[1], x, simd.splat(0.0), b, b_low)
    return precise.add_offset_product(total, x, b, b_low)


@helper
def _finish_residuals(
    span: Span,
    block: _Block,
    length: int,
    terms: _Terms,
    k: int,
    first: int,
    thorough: bool,
    upcoming: np.ndarray,
) -> bool:
    """Add the terms from column `first` on to those that `block.weighted` holds. False if all sums are exactly 0."""
    end = begin = terms.counts[k]
    while begin and terms.columns[k, begin - 1] >= first:
        begin -= 1
    fetched, per_fetch = 0, prefetch.share(upcoming, length // (2 * LANES))
    magnitudes = simd.splat(0.0)
    for row in range(
        0, length, 2 * LANES
    ):  # two vectors at a time, so that neither waits for its own last step
        fetched = prefetch.fetch(upcoming, fetched, per_fetch)
        total, next_total = _resume(block, row), _resume(block, row + LANES)
        for term in range(begin, end):
            j = terms.columns[k, np.uintp(term)]
            b, b_low = (
                simd.splat(terms.factors[2 * k, np.uintp(j)]),
                simd.splat(terms.factors[2 * k + 1, np.uintp(j)]),
            )
            total = _add_term(total, simd.load(block.panel, j, row), b, b_low, thorough)
            next_total = _add_term(next_total, simd.load(block.panel, j, row + LANES), b, b_low, thorough)
        magnitudes = (
            magnitudes + _store(span, block, row, total) + _store(span, block, row + LANES, next_total)
        )
    return simd.total(magnitudes) != 0


@inline
def _resume(block: _Block, row: int) -> precise.Pair:
    high, error = precise.two_sum(simd.load(block.offsets, 0, row), simd.load(block.weighted, 0, row))
    return high, error + simd.load(block.weighted_low, 0, row)


@inline
def _store(span: Span, block: _Block, row: int, total: precise.Pair) -> Vector:
    """Take the offset off again, and weight the residuals. Returns their magnitudes."""
    high, low = precise.two_sum(total[0] - simd.load(block.offsets, 0, row), total[1])
    weighted, weighted_low = high, low
    if span.weighted:  # the residual of a row of no weight may not even be finite
        weight = simd.load(block.panel, span.width, row)
        high, low = simd.where_nonzero(weight, high), simd.where_nonzero(weight, low)
        weighted, weighted_low = precise.multiply(high, low, weight, simd.splat(0.0))
    simd.store(block.residuals, 0, row, high)
    simd.store(block.weighted, 0, row, weighted)
    simd.store(block.weighted_low, 0, row, weighted_low)
    return simd.magnitude(high)


@helper
def _add_quick_products(
    block: _Block,
    first: int,
    p: int,
    length: int,
    residual_norm: float,
    norms: np.ndarray,
    sums: np.ndarray,
    errors: np.ndarray,
    k: int,
    upcoming: np.ndarray,
) -> None:
    """Of X's columns from `first` with the weighted residuals, four columns at a time."""
    fetched, per_fetch = 0, prefetch.share(upcoming, (p - first) // 4)
    panel, zero, scale = block.panel, simd.splat(0.0), OFFSET * residual_norm
    for j in range(first, p, 4):
        fetched = prefetch.fetch(upcoming, fetched, per_fetch)
        offset0, offset1 = simd.splat(scale * norms[j]), simd.splat(scale * norms[min(j + 1, p)])
        offset2, offset3 = simd.splat(scale * norms[min(j + 2, p)]), simd.splat(scale * norms[min(j + 3, p)])
        sum0, sum1, sum2, sum3 = (offset0, zero), (offset1, zero), (offset2, zero), (offset3, zero)
        for row in range(0, length, LANES):
            r, r_low = simd.load(block.weighted, 0, row), simd.load(block.weighted_low, 0, row)
            sum0 = precise.add_offset_product(sum0, simd.load(panel, j, row), r, r_low)
            sum1 = precise.add_offset_product(sum1, simd.load(panel, j + 1, row), r, r_low)
            sum2 = precise.add_offset_product(sum2, simd.load(panel, j + 2, row), r, r_low)
            sum3 = precise.add_offset_product(sum3, simd.load(panel, j + 3, row), r, r_low)
        high = simd.four_totals(sum0[0] - offset0, sum1[0] - offset1, sum2[0] - offset2, sum3[0] - offset3)
        precise.add_to_pairs(sums, errors, k, j, high, simd.four_totals(sum0[1], sum1[1], sum2[1], sum3[1]))


@helper
def _add_thorough_products(block: _Block, length: int, triples: np.ndarray, k: int) -> None:
    for j in range(triples.shape[2]):
        high = middle = low = simd.splat(0.0)
        for row in range(0, length, LANES):
            x = simd.load(block.panel, j, row)
            r, r_low = simd.load(block.weighted, 0, row), simd.load(block.weighted_low, 0, row)
            high, error = precise.two_sum(high, x * r)
            small, first = precise.two_sum(simd.fms(x, r, x * r), x * r_low)
            small, second = precise.two_sum(small, error)
            middle, third = precise.two_sum(middle, small)
            low = low + ((first + second) + (third + simd.fms(x, r_low, x * r_low)))
        a, b, c = triples[0, k, j], triples[1, k, j], triples[2, k, j] + simd.total(low)
        for lane in range(LANES):
            a, b, c = precise.extend(a, b, c, simd.lane(high, lane))
            b, rest = precise.two_sum(b, simd.lane(middle, lane))
            c += rest
        triples[0, k, j], triples[1, k, j], triples[2, k, j] = a, b, c
