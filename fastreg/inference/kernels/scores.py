"""The sums inside a sandwich estimator.

A row's score is its weighted residual times its coordinates: x times a root of (X'WX)⁻¹. In those coordinates the
columns are orthonormal, so the sums lose nothing to the condition of X. The sum of the scores' outer products is
called the meat.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from fastreg.inference.kernels.combine import Combinations, block_rows, combine
from fastreg.kernels import prefetch, simd
from fastreg.kernels.jit import MATRIX, VECTOR, entry, helper, kernel
from fastreg.kernels.panel import Span, new_panel, pack
from fastreg.kernels.products import add_multiple, add_products
from fastreg.kernels.simd import LANES

MIN_SLACK = 1e-8  # a leverage nearer to 1 than this cannot be told from 1


class Scheme(IntEnum):
    """What happens to the scores before their products are summed."""

    PLAIN = 0
    HC2 = 1  # each is divided by the root of 1 less its leverage
    HC3 = 2  # or by that itself
    CLUSTERS = 3  # they are only added to their clusters' totals
    WINDOWS = 4  # each is replaced by the sum of itself and the few before it


class Sums(NamedTuple):
    """What is carried from one span to the next. The arrays that a scheme does not use have no rows."""

    meat: np.ndarray  # a panel
    cluster_totals: np.ndarray  # for each cluster, its scores and then its weight
    recent: np.ndarray  # the scores in the window; row t of the data is kept at t modulo its length
    window: np.ndarray  # their sum


@entry(MATRIX, MATRIX, VECTOR)
def residual_multipliers(
    coefficients: np.ndarray, coefficients_low: np.ndarray, residual_norms: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What takes [X Y] to each target's residuals, times a power of two that keeps their squares in range.

    Returns the multipliers, their digits beyond float64, and the results' norms. A perfect fit gets zeros, and 1.
    """
    targets, p = coefficients.shape
    high, low, norms = np.zeros((targets, p + targets)), np.zeros((targets, p + targets)), np.empty(targets)
    for k in range(targets):
        norms[k] = 1.0
        if residual_norms[k] > 0:
            norms[k], exponent = math.frexp(residual_norms[k])
            high[k, p + k] = math.ldexp(1.0, -exponent)
            for j in range(p):
                high[k, j] = math.ldexp(-coefficients[k, j], -exponent)
                low[k, j] = math.ldexp(-coefficients_low[k, j], -exponent)
    return high, low, norms


@kernel
def accumulate(
    span: Span, offset: int, combinations: Combinations, scheme: int, clusters: np.ndarray, sums: Sums
) -> np.ndarray:
    """Add the span, which starts at row `offset` of the data. The combinations are the coordinates, then the residual.

    Returns the coordinates of the rows that HC2 and HC3 had to leave out, as their leverage is 1.
    """
    rank, block = combinations.outputs - 1, block_rows(span)
    panel, scores = new_panel(span.width + 1, block), new_panel(rank + 2, block)
    no_shift, no_errors, addresses = np.zeros(span.width + 1), np.zeros((0, 0)), prefetch.new_list()
    uses_leverage = scheme == Scheme.HC2 or scheme == Scheme.HC3
    lone_rows, lone_count = np.empty((rank if uses_leverage else 0, rank)), np.intp(0)
    for start in range(span.first, span.last, block):
        rows, first = min(block, span.last - start), offset + start - span.first
        length = pack(span.layout, start, rows, 1, no_shift, panel)
        upcoming = prefetch.list_rows(
            span.layout, start + rows, min(block, span.last - start - rows), addresses
        )
        early = len(upcoming) if scheme == Scheme.CLUSTERS else len(upcoming) // 3
        combine(panel, length, combinations, scores, upcoming[:early])
        if span.weighted:
            _weigh(scores, rank + 1, length, panel, span.width)
        if uses_leverage:
            lone_count = _inflate_residuals(scores, rank, length, scheme, lone_rows, lone_count)
        _multiply_by_residuals(scores, rank, length)
        if scheme == Scheme.CLUSTERS:
            for row in range(rows):
                scores[rank, row] = panel[span.width, row] if span.weighted else 1.0
            _add_to_clusters(scores, clusters[first : first + rows], sums.cluster_totals)
            continue
        if scheme == Scheme.WINDOWS:
            _slide_window(scores, first, rows, sums.recent, sums.window)
        add_products(sums.meat, no_errors, scores, rank, rank, length, addresses[:0], upcoming[early:])
    for i in range(rank):  # only the upper triangle has been summed
        for j in range(i):
            sums.meat[i, j] = sums.meat[j, i]
    return lone_rows[:lone_count]


@kernel
def close_windows(sums: Sums, count: int) -> None:
    """Add the windows that reach past the last of the `count` rows. They hold the last row, the last two, and so on."""
    length, rank = sums.recent.shape
    window = np.zeros((1, rank))
    for row in range(count - 1, count - length, -1):
        add_multiple(window, 0, 1.0, sums.recent, row % length, rank)
        for i in range(rank):
            add_multiple(sums.meat, i, window[0, i], window, 0, rank)


@helper
def _weigh(scores: np.ndarray, columns: int, length: int, panel: np.ndarray, weights_column: int) -> None:
    for row in range(0, length, LANES):
        root = simd.sqrt(simd.load(panel, weights_column, row))
        for j in range(columns):  # a row of no weight may have overflowed
            simd.store(scores, j, row, simd.where_nonzero(root, root * simd.load(scores, j, row)))


@helper
def _inflate_residuals(
    scores: np.ndarray, rank: int, length: int, scheme: int, lone_rows: np.ndarray, lone_count: int
) -> int:
    """Undo each row's pull on its own fit. Returns the count of `lone_rows`, with those that it added."""
    residuals, slacks = rank, rank + 1
    for row in range(0, length, LANES):
        leverage = simd.splat(0.0)
        for j in range(rank):
            coordinate = simd.load(scores, j, row)
            leverage = simd.multiply_add(coordinate, coordinate, leverage)
        simd.store(scores, slacks, row, simd.splat(1.0) - leverage)
    for row in range(length):
        if scores[slacks, row] < MIN_SLACK:
            scores[residuals, row], scores[slacks, row] = 0.0, 1.0
            if lone_count < rank:  # as it must be, since the leverages add up to the rank
                for j in range(rank):
                    lone_rows[lone_count, j] = scores[j, row]
                lone_count += 1
    for row in range(0, length, LANES):
        slack = simd.load(scores, slacks, row)
        divisor = simd.sqrt(slack) if scheme == Scheme.HC2 else slack
        simd.store(scores, residuals, row, simd.load(scores, residuals, row) / divisor)
    return lone_count


@helper
def _multiply_by_residuals(scores: np.ndarray, rank: int, length: int) -> None:
    for row in range(0, length, 2 * LANES):
        residual, next_residual = simd.load(scores, rank, row), simd.load(scores, rank, row + LANES)
        for j in range(rank):
            simd.store(scores, j, row, simd.load(scores, j, row) * residual)
            simd.store(scores, j, row + LANES, simd.load(scores, j, row + LANES) * next_residual)


@helper
def _add_to_clusters(scores: np.ndarray, clusters: np.ndarray, totals: np.ndarray) -> None:
    for row in range(len(clusters)):
        cluster = np.uintp(clusters[row])
        for j in range(totals.shape[1]):
            totals[cluster, j] += scores[j, row]


@helper
def _slide_window(scores: np.ndarray, first: int, rows: int, recent: np.ndarray, window: np.ndarray) -> None:
    slot = first % len(recent)
    for row in range(rows):
        for j in range(len(window)):
            score = scores[j, row]
            window[j] += score - recent[np.uintp(slot), j]
            recent[np.uintp(slot), j] = score
            scores[j, row] = window[j]
        slot = slot + 1 if slot + 1 < len(recent) else 0
