"""The residuals of a block of rows, in pairs of floats: the first half of a refinement step."""

from typing import NamedTuple

import numpy as np

from fastreg.kernels import precise, prefetch, simd
from fastreg.kernels.jit import helper, inline
from fastreg.kernels.panel import Span, pack, round_up
from fastreg.kernels.precise import OFFSET
from fastreg.kernels.simd import LANES, Vector


class Terms(NamedTuple):
    """Each residual as a combination of the columns of [X Y]."""

    columns: np.ndarray  # those that it uses, which are few for a dependent column
    counts: np.ndarray
    factors: np.ndarray  # pairs, in rows 2k and 2k + 1
    leading_factors: np.ndarray  # the same for the first group alone, as `row_major` wants them
    bounds: np.ndarray  # which no row's terms, times the root of its weight, can add up to


class Block(NamedTuple):
    """Some rows, and their residuals in one regression. Each vector is a matrix of one row."""

    addresses: np.ndarray  # where each column of [X Y weights] starts, as float64 values side by side
    offsets: np.ndarray
    residuals: np.ndarray
    weighted: np.ndarray  # with the next, a pair: first the sum so far, and at last the weighted residual
    weighted_low: np.ndarray


class _Term(NamedTuple):
    address: int
    factor: Vector
    factor_low: Vector


@helper
def locate(
    layout: np.ndarray, first: int, rows: int, no_shift: np.ndarray, panel: np.ndarray, addresses: np.ndarray
) -> int:
    """Fill in the address of each column's rows: where they lie if that will do, or else in the panel.

    Returns their number, which the panel's zeros may have padded.
    """
    top, length = 0, round_up(rows, 2 * LANES)
    for index in range(len(layout)):
        group = layout[index]
        start, stride = group.address + 8 * first, group.column_stride
        if not (group.row_stride == 8 and group.kind == simd.FLOAT64 and rows == length):
            pack(layout[index : index + 1], first, rows, 1, no_shift, panel[top:])
            start, stride = simd.address_of(panel[top:]), panel.strides[0]
        for j in range(group.columns):
            addresses[top + j] = start + j * stride
        top += group.columns
    return length


@inline
def read(block: Block, j: int, row: int) -> Vector:
    return simd.read_float64(block.addresses[np.uintp(j)] + 8 * row)


@helper
def start(span: Span, block: Block, length: int, bound: float) -> None:
    for row in range(0, length, LANES):
        offset = simd.splat(OFFSET * bound)
        if span.weighted:  # a row of little weight may be that much larger than the bound
            offset = offset / simd.sqrt(read(block, span.width, row))
        simd.store(block.offsets, 0, row, offset)
        _save_sum(block, row, (offset, simd.splat(0.0)))


@helper
def finish(
    span: Span,
    block: Block,
    length: int,
    terms: Terms,
    k: int,
    first: int,
    thorough: bool,
    upcoming: np.ndarray,
) -> bool:
    """Add the terms from column `first` on to the sums so far. False if all of the residuals are exactly 0."""
    end = begin = terms.counts[k]
    while begin and terms.columns[k, begin - 1] >= first:
        begin -= 1
    fetched, per_fetch = 0, prefetch.share(upcoming, ((end - begin) // 4 + 1) * (length // LANES))
    while end - begin >= 4:  # so few columns at a time are fetched ahead by the processor itself
        a, b = _term(block, terms, k, begin), _term(block, terms, k, begin + 1)
        c, d = _term(block, terms, k, begin + 2), _term(block, terms, k, begin + 3)
        for row in range(0, length, LANES):
            if len(upcoming):
                fetched = prefetch.fetch(upcoming, fetched, per_fetch)
            total = _plus(_plus(_sum_at(block, row), a, row, thorough), b, row, thorough)
            _save_sum(block, row, _plus(_plus(total, c, row, thorough), d, row, thorough))
        begin += 4

    magnitudes = simd.splat(0.0)
    for row in range(0, length, LANES):
        if len(upcoming):
            fetched = prefetch.fetch(upcoming, fetched, per_fetch)
        total = _sum_at(block, row)
        for index in range(begin, end):
            total = _plus(total, _term(block, terms, k, index), row, thorough)
        magnitudes = magnitudes + _store(span, block, row, total)
    return simd.total(magnitudes) != 0


@inline
def _term(block: Block, terms: Terms, k: int, index: int) -> _Term:
    j = np.uintp(terms.columns[k, np.uintp(index)])
    return _Term(
        block.addresses[j], simd.splat(terms.factors[2 * k, j]), simd.splat(terms.factors[2 * k + 1, j])
    )


@inline
def _plus(total: precise.Pair, term: _Term, row: int, thorough: bool) -> precise.Pair:
    x = simd.read_float64(term.address + 8 * row)
    if thorough:
        return precise.add_product(total[0], total[1], x, simd.splat(0.0), term.factor, term.factor_low)
    return precise.add_offset_product(total, x, term.factor, term.factor_low)


@inline
def _sum_at(block: Block, row: int) -> precise.Pair:
    return simd.load(block.weighted, 0, row), simd.load(block.weighted_low, 0, row)


@inline
def _save_sum(block: Block, row: int, total: precise.Pair) -> None:
    simd.store(block.weighted, 0, row, total[0])
    simd.store(block.weighted_low, 0, row, total[1])


@inline
def _store(span: Span, block: Block, row: int, total: precise.Pair) -> Vector:
    """Take the offset off again, and weight the residuals. Returns their magnitudes."""
    high, low = precise.two_sum(total[0] - simd.load(block.offsets, 0, row), total[1])
    weighted = high, low
    if span.weighted:  # the residual of a row of no weight may not even be finite
        weight = read(block, span.width, row)
        high, low = simd.where_nonzero(weight, high), simd.where_nonzero(weight, low)
        weighted = precise.multiply(high, low, weight, simd.splat(0.0))
    simd.store(block.residuals, 0, row, high)
    _save_sum(block, row, weighted)
    return simd.magnitude(high)
