"""X'W(y - Xb) and the residual sum of squares, from the original data and far beyond float64's precision."""

import math
from typing import NamedTuple

import numpy as np

from fastreg.kernels import precise, prefetch, simd
from fastreg.kernels.jit import helper, kernel
from fastreg.kernels.panel import BLOCK_ROWS, Span, new_panel, pack, round_down
from fastreg.kernels.precise import OFFSET
from fastreg.kernels.products import dot
from fastreg.kernels.simd import LANES

QUICK_ROUNDING = 1e-28  # of the sums that are not thorough, relative to the norms of their two columns
_PANEL_CELLS = 1 << 14  # which, with the next block, fit in the second cache
_TINY = float(np.finfo(float).tiny)

# The rows of the scratch panel.
_OFFSET, _RESIDUAL, _RESIDUAL_LOW, _WEIGHTED, _WEIGHTED_LOW = range(5)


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
    """`norms` are the weighted norms of the columns. `thorough` sums to 45 digits, at three times the cost."""
    p, width, count = span.p, span.width, len(solution.columns)
    gradient = Gradient(np.zeros((3, count, p)), np.zeros(count))
    block = min(max(round_down(_PANEL_CELLS // width, 32), 32), BLOCK_ROWS, span.last - span.first)
    panel, scratch, no_shift = new_panel(width + 1, block), new_panel(1, block), np.zeros(width + 1)
    addresses, errors = prefetch.new_list(), np.zeros(count)
    for start in range(span.first, span.last, block):
        rows = min(block, span.last - start)
        length = pack(span.layout, start, rows, 1, no_shift, panel)
        upcoming = prefetch.list_rows(
            span.layout, start + rows, min(block, span.last - start - rows), addresses
        )
        fetched, per_fetch = 0, prefetch.share(upcoming, 2 * p)
        for k in range(count):
            _start_residuals(span, panel, length, solution, k, norms, thorough, scratch)
            for j in range(p):
                if solution.coefficients[k, j] != 0:  # the recipe of a dependent column has few ingredients
                    fetched = prefetch.fetch(upcoming, fetched, per_fetch)
                    b, b_low = solution.coefficients[k, j], solution.low[k, j]
                    _add_column(panel, j, length, -b, -b_low, thorough, scratch)
            if not _finish_residuals(span, panel, length, scratch):
                continue
            # Residuals whose squares underflow must not pass for none at all.
            squares = max(dot(scratch, _RESIDUAL, scratch, _WEIGHTED, length), _TINY)
            gradient.residual_squares[k], error = precise.two_sum(gradient.residual_squares[k], squares)
            errors[k] += error
            residual_norm = math.sqrt(squares)
            for j in range(p):
                fetched = prefetch.fetch(upcoming, fetched, per_fetch)
                if thorough:
                    _add_thorough_dot(panel, j, scratch, length, gradient.triples, k)
                else:
                    _add_quick_dot(panel, j, scratch, length, norms[j] * residual_norm, gradient.triples, k)
    for k in range(count):
        gradient.residual_squares[k] += errors[k]
    precise.put_in_order(gradient.triples)
    return gradient


def merge(total: Gradient, other: Gradient) -> Gradient:
    """The first one is used up."""
    return Gradient(
        precise.add(total.triples, other.triples), total.residual_squares + other.residual_squares
    )


@helper
def _start_residuals(
    span: Span,
    panel: np.ndarray,
    length: int,
    solution: Solution,
    k: int,
    norms: np.ndarray,
    thorough: bool,
    scratch: np.ndarray,
) -> None:
    """With the explained column. Quick sums start at an offset that no row's terms can reach."""
    column = solution.columns[k]
    bound = norms[column]
    for j in range(span.p):
        bound += abs(solution.coefficients[k, j]) * norms[j]
    for row in range(0, length, LANES):
        offset = simd.splat(0.0 if thorough else OFFSET * bound)
        if span.weighted:  # a row of little weight may be that much larger than the norms
            offset = offset / simd.sqrt(simd.load(panel, span.width, row))
        total, error = precise.two_sum(offset, simd.load(panel, column, row))
        simd.store(scratch, _OFFSET, row, offset)
        simd.store(scratch, _RESIDUAL, row, total)
        simd.store(scratch, _RESIDUAL_LOW, row, error)


@helper
def _add_column(
    panel: np.ndarray, j: int, length: int, b: float, b_low: float, thorough: bool, scratch: np.ndarray
) -> None:
    factor, factor_low, zero = simd.splat(b), simd.splat(b_low), simd.splat(0.0)
    for row in range(0, length, LANES):
        x = simd.load(panel, j, row)
        high, low = simd.load(scratch, _RESIDUAL, row), simd.load(scratch, _RESIDUAL_LOW, row)
        if thorough:
            high, low = precise.add_product(high, low, x, zero, factor, factor_low)
        else:
            high, error = precise.offset_step(high, x, factor)
            low = low + simd.fma(x, factor_low, error)
        simd.store(scratch, _RESIDUAL, row, high)
        simd.store(scratch, _RESIDUAL_LOW, row, low)


@helper
def _finish_residuals(span: Span, panel: np.ndarray, length: int, scratch: np.ndarray) -> bool:
    """Take the offset off again, and weight them. False if they are all exactly 0."""
    zero = magnitudes = simd.splat(0.0)
    for row in range(0, length, LANES):
        high = simd.load(scratch, _RESIDUAL, row) - simd.load(scratch, _OFFSET, row)
        high, low = precise.two_sum(high, simd.load(scratch, _RESIDUAL_LOW, row))
        weighted, weighted_low = high, low
        if span.weighted:  # the residual of a row of no weight may not even be finite
            weight = simd.load(panel, span.width, row)
            high, low = simd.where_nonzero(weight, high), simd.where_nonzero(weight, low)
            weighted, weighted_low = precise.multiply(high, low, weight, zero)
        simd.store(scratch, _RESIDUAL, row, high)
        simd.store(scratch, _WEIGHTED, row, weighted)
        simd.store(scratch, _WEIGHTED_LOW, row, weighted_low)
        magnitudes = magnitudes + simd.magnitude(high)
    return simd.total(magnitudes) != 0


@helper
def _add_quick_dot(
    panel: np.ndarray, j: int, scratch: np.ndarray, length: int, bound: float, triples: np.ndarray, k: int
) -> None:
    """Two sums take the rows in turns, so that neither waits for its own last step."""
    offset = even = odd = simd.splat(OFFSET * bound)
    even_low = odd_low = simd.splat(0.0)
    for row in range(0, length, LANES):
        x = simd.load(panel, j, row)
        total, error = precise.offset_step(even, x, simd.load(scratch, _WEIGHTED, row))
        low = even_low + simd.fma(x, simd.load(scratch, _WEIGHTED_LOW, row), error)
        even, odd, even_low, odd_low = odd, total, odd_low, low
    precise.add_to(triples, k, j, simd.total((even - offset) + (odd - offset)))
    triples[1, k, j], error = precise.two_sum(triples[1, k, j], simd.total(even_low + odd_low))
    triples[2, k, j] += error


@helper
def _add_thorough_dot(
    panel: np.ndarray, j: int, scratch: np.ndarray, length: int, triples: np.ndarray, k: int
) -> None:
    high = middle = low = simd.splat(0.0)
    for row in range(0, length, LANES):
        x = simd.load(panel, j, row)
        r, r_low = simd.load(scratch, _WEIGHTED, row), simd.load(scratch, _WEIGHTED_LOW, row)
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
