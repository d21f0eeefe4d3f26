"""X'W(y - Xb) and the residual sum of squares, from the original data and far beyond float64's precision."""

import math
from typing import NamedTuple

import numpy as np

from fastreg.kernels import precise, prefetch, residuals, row_major, simd
from fastreg.kernels.jit import helper, kernel
from fastreg.kernels.panel import BLOCK_ROWS, Span, panel_shape, round_down
from fastreg.kernels.precise import OFFSET
from fastreg.kernels.products import dot
from fastreg.kernels.residuals import Block, Terms, read
from fastreg.kernels.simd import LANES

QUICK_ROUNDING = 1e-28  # of the sums that are not thorough, relative to the norms of their two columns
_BLOCK_CELLS = 1 << 14  # which, with the next block, fit in the second cache
_COLUMN_RUN = 1024  # rows; in a run this long the processor fetches a column ahead by itself
_MAX_RUN_CELLS = 1 << 18
# With more regressions, a transposed copy pays, as it lets each skip the columns that it lacks.
_MAX_ROW_MAJOR = 3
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


@kernel
def accumulate(span: Span, solution: Solution, norms: np.ndarray, thorough: bool) -> Gradient:
    """`norms` are the weighted norms of the columns. `thorough` sums to 45 digits, at four times the cost."""
    p, width, count, leader = span.p, span.width, len(solution.columns), span.layout[0]
    is_column_major = leader.row_stride == simd.size_of(leader.kind) and not thorough
    is_few = count <= _MAX_ROW_MAJOR
    is_row_major = row_major.suits(leader) and leader.columns <= p and is_few and not thorough
    step = min(_block_rows(width, is_column_major), span.last - span.first)

    panel, vectors = np.empty(panel_shape(width + 1, step, 8)), np.zeros((4, 1, step + 2 * LANES))
    block = Block(np.empty(width + 1, np.intp), vectors[0], vectors[1], vectors[2], vectors[3])
    factors, used = np.zeros((2, 2 * count, width + 2 * LANES)), np.empty((count, width), np.intp)
    terms = Terms(used, np.empty(count, np.intp), factors[0], factors[1], np.zeros(count))
    _list_terms(solution, norms, leader.columns, terms)
    # Each sum is a pair. Those of a row-major leader have their own places, and so stand apart.
    sums, leading_sums = np.zeros((2, count, p + 2 * LANES)), np.zeros((2, count, p + 2 * LANES))
    triples, squares, square_errors = np.zeros((3, count, p)), np.zeros(count), np.zeros(count)
    addresses, no_shift, running = prefetch.new_list(), np.zeros(width + 1), np.zeros((2, p + 2 * LANES))

    for start in range(span.first, span.last, step):
        rows = min(step, span.last - start)
        leading = leader.columns if is_row_major and rows % (2 * LANES) == 0 else 0
        others = span.layout[min(leading, 1) :]
        length = residuals.locate(others, start, rows, no_shift, panel[leading:], block.addresses[leading:])
        ahead = 0 if is_column_major else prefetch.following_rows(span, start + rows, step)
        upcoming = prefetch.list_rows(others, start + rows, ahead, addresses)
        for k in range(count):
            # The first regression fetches half of the next block in each of its two products.
            half = len(upcoming) // 2 if k == 0 else 0
            residuals.start(span, block, length, 0.0 if thorough else terms.bounds[k])
            if leading:
                row_major.add_terms(leader, start, rows, terms.leading_factors, k, block)
            if not residuals.finish(span, block, length, terms, k, leading, thorough, upcoming[:half]):
                continue
            # Residuals whose squares underflow must not pass for none at all.
            block_squares = max(dot(block.residuals, 0, block.weighted, 0, length), _TINY)
            squares[k], error = precise.two_sum(squares[k], block_squares)
            square_errors[k] += error
            if thorough:
                _add_thorough_products(block, length, triples, k)
                continue
            norm = math.sqrt(block_squares)
            if leading:
                row_major.add_products(leader, start, rows, block, norm, norms, running, leading_sums, k)
            _add_quick_products(block, leading, p, length, norm, norms, sums, k, upcoming[half : 2 * half])

    for k in range(count):
        squares[k] += square_errors[k]
        for j in range(p):
            for part in range(2):
                precise.add_to(triples, k, j, sums[part, k, j])
                if j < leader.columns:
                    place = row_major.place_of(j, leader.columns)
                    precise.add_to(triples, k, j, leading_sums[part, k, place])
    return Gradient(precise.put_in_order(triples), squares)


@helper
def _block_rows(width: int, is_column_major: bool) -> int:
    cells, longest = (_MAX_RUN_CELLS, _COLUMN_RUN) if is_column_major else (_BLOCK_CELLS, BLOCK_ROWS)
    return min(max(round_down(cells // width, 32), 32), longest)


def merge(total: Gradient, other: Gradient) -> Gradient:
    """The first one is used up."""
    return Gradient(
        precise.add(total.triples, other.triples), total.residual_squares + other.residual_squares
    )


@helper
def _list_terms(solution: Solution, norms: np.ndarray, leading: int, terms: Terms) -> None:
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
def _add_quick_products(
    block: Block,
    first: int,
    p: int,
    length: int,
    residual_norm: float,
    norms: np.ndarray,
    sums: np.ndarray,
    k: int,
    upcoming: np.ndarray,
) -> None:
    """Of X's columns from `first` with the weighted residuals, four columns at a time."""
    fetched, per_fetch = 0, prefetch.share(upcoming, (p - first) // 4)
    zero, scale = simd.splat(0.0), OFFSET * residual_norm
    for j in range(first, p, 4):
        fetched = prefetch.fetch(upcoming, fetched, per_fetch)
        j1, j2, j3 = min(j + 1, p), min(j + 2, p), min(j + 3, p)  # past X's last, any column will do
        offset0, offset1 = simd.splat(scale * norms[j]), simd.splat(scale * norms[j1])
        offset2, offset3 = simd.splat(scale * norms[j2]), simd.splat(scale * norms[j3])
        sum0, sum1, sum2, sum3 = (offset0, zero), (offset1, zero), (offset2, zero), (offset3, zero)
        for row in range(0, length, LANES):
            r, r_low = simd.load(block.weighted, 0, row), simd.load(block.weighted_low, 0, row)
            sum0 = precise.add_offset_product(sum0, read(block, j, row), r, r_low)
            sum1 = precise.add_offset_product(sum1, read(block, j1, row), r, r_low)
            sum2 = precise.add_offset_product(sum2, read(block, j2, row), r, r_low)
            sum3 = precise.add_offset_product(sum3, read(block, j3, row), r, r_low)
        high = simd.four_totals(sum0[0] - offset0, sum1[0] - offset1, sum2[0] - offset2, sum3[0] - offset3)
        precise.add_to_pairs(
            sums[0], sums[1], k, j, high, simd.four_totals(sum0[1], sum1[1], sum2[1], sum3[1])
        )


@helper
def _add_thorough_products(block: Block, length: int, triples: np.ndarray, k: int) -> None:
    for j in range(triples.shape[2]):
        high = middle = low = simd.splat(0.0)
        for row in range(0, length, LANES):
            x = read(block, j, row)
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
