"""Linear combinations of a block's columns, such as residuals, or X times a root of (X'WX)⁻¹."""

from typing import Any, NamedTuple

import numpy as np

from fastreg.kernels import precise, prefetch, simd
from fastreg.kernels.jit import MATRIX, VECTOR, entry, helper, inline, kernel
from fastreg.kernels.panel import BLOCK_ROWS, Span, new_panel, pack, round_down, round_up
from fastreg.kernels.simd import LANES

BATCH = 4  # combinations that are summed side by side
MAX_CANCELLATION = 1e5  # the most that float64 terms may exceed their sum by
_PANEL_CELLS = 1 << 15
_MAX_SHORT_ROW = 16


class Combinations(NamedTuple):
    """Of the columns of [X Y], in batches. Combinations of nothing fill up the last batch."""

    outputs: int  # how many there are before the filling
    used: np.ndarray  # for each batch, the columns that it has a multiplier for
    used_counts: np.ndarray  # how many those are
    multipliers: np.ndarray  # for each batch, for each column as `used` orders them, for each combination
    low: np.ndarray  # their digits beyond float64
    cancels: np.ndarray  # for each batch, whether its terms cancel so far that they need pairs of floats


@entry(MATRIX, MATRIX, MATRIX, MATRIX, VECTOR, VECTOR)
def arrange(
    root: np.ndarray,
    root_low: np.ndarray,
    others: np.ndarray,
    others_low: np.ndarray,
    column_norms: np.ndarray,
    other_norms: np.ndarray,
) -> tuple[Any, ...]:
    """The fields of `Combinations`: one for each column of `root`, and then one for each row of `others`.

    The results of the first kind have norm 1, and the others have `other_norms`. `root_low` may be empty.
    """
    (p, rank), width = root.shape, others.shape[1]
    outputs = rank + len(others)
    batches = round_up(outputs, BATCH) // BATCH
    used, used_counts = np.empty((batches, width), np.intp), np.empty(batches, np.intp)
    multipliers, low = np.zeros((batches, width, BATCH)), np.zeros((batches, width, BATCH))
    cancels, term_norms = np.empty(batches, np.bool_), np.zeros(outputs)
    for batch in range(batches):
        first, count = batch * BATCH, 0
        members = min(BATCH, outputs - first)
        for j in range(width):
            is_used = False
            for k in range(members):
                times = times_low = 0.0
                if first + k >= rank:
                    times, times_low = others[first + k - rank, j], others_low[first + k - rank, j]
                elif j < p:
                    times, times_low = root[j, first + k], root_low[j, first + k] if root_low.size else 0.0
                multipliers[batch, count, k], low[batch, count, k] = times, times_low
                term_norms[first + k] += abs(times) * column_norms[j]
                is_used |= times != 0
            used[batch, count] = j
            count += is_used
        used_counts[batch], cancels[batch] = count, False
        for k in range(members):
            norm = 1.0 if first + k < rank else other_norms[first + k - rank]
            cancels[batch] |= not term_norms[first + k] / MAX_CANCELLATION <= norm
    return outputs, used, used_counts, multipliers, low, cancels


@helper
def block_rows(span: Span) -> int:
    """So that a panel and its combinations fit in the first cache if the rows are short, or else in the second."""
    rows = BLOCK_ROWS // 2 if span.width <= _MAX_SHORT_ROW else round_down(_PANEL_CELLS // span.width, 32)
    return min(max(rows, 64), BLOCK_ROWS, span.last - span.first)


@kernel
def combine_span(span: Span, combinations: Combinations, out: np.ndarray) -> None:
    """Fill `out[k]` with combination k of each of the span's rows. Any weights are ignored."""
    block = block_rows(span)
    panel, combined = new_panel(span.width + 1, block), new_panel(combinations.outputs, block)
    no_shift, addresses = np.zeros(span.width + 1), prefetch.new_list()
    for start in range(span.first, span.last, block):
        rows = min(block, span.last - start)
        length = pack(span.layout, start, rows, 1, no_shift, panel)
        upcoming = prefetch.list_rows(
            span.layout, start + rows, min(block, span.last - start - rows), addresses
        )
        combine(panel, length, combinations, combined, upcoming)
        for k in range(combinations.outputs):
            for row in range(rows):
                out[k, np.uintp(start - span.first + row)] = combined[k, row]


@helper
def combine(
    panel: np.ndarray, length: int, combinations: Combinations, combined: np.ndarray, upcoming: np.ndarray
) -> None:
    """Fill a second panel with the combinations of the first. The `upcoming` addresses are fetched meanwhile."""
    batches = len(combinations.cancels)
    fetched, per_fetch = 0, prefetch.share(upcoming, batches * length // (2 * LANES))
    for batch in range(batches):
        for row in range(0, length, 2 * LANES):
            fetched = prefetch.fetch(upcoming, fetched, per_fetch)
            if combinations.cancels[batch]:
                _sum_in_pairs(panel, row, combinations, batch, combined)
            else:
                _sum_plainly(panel, row, combinations, batch, combined)


@inline
def _sum_plainly(
    panel: np.ndarray, row: int, combinations: Combinations, batch: int, combined: np.ndarray
) -> None:
    """Two vectors of rows, for four combinations. The eight sums stay in registers."""
    multipliers = combinations.multipliers
    a = b = c = d = a_next = b_next = c_next = d_next = simd.splat(0.0)
    for index in range(combinations.used_counts[batch]):
        j = combinations.used[batch, index]
        x, x_next = simd.load(panel, j, row), simd.load(panel, j, row + LANES)
        times = simd.splat(multipliers[batch, index, 0])
        a, a_next = simd.multiply_add(times, x, a), simd.multiply_add(times, x_next, a_next)
        times = simd.splat(multipliers[batch, index, 1])
        b, b_next = simd.multiply_add(times, x, b), simd.multiply_add(times, x_next, b_next)
        times = simd.splat(multipliers[batch, index, 2])
        c, c_next = simd.multiply_add(times, x, c), simd.multiply_add(times, x_next, c_next)
        times = simd.splat(multipliers[batch, index, 3])
        d, d_next = simd.multiply_add(times, x, d), simd.multiply_add(times, x_next, d_next)
    _store_both(combined, batch * BATCH, row, a, a_next)
    _store_both(combined, batch * BATCH + 1, row, b, b_next)
    _store_both(combined, batch * BATCH + 2, row, c, c_next)
    _store_both(combined, batch * BATCH + 3, row, d, d_next)


@inline
def _store_both(combined: np.ndarray, k: int, row: int, sums: Any, next_sums: Any) -> None:
    simd.store(combined, k, row, sums)
    simd.store(combined, k, row + LANES, next_sums)


@helper
def _sum_in_pairs(
    panel: np.ndarray, row: int, combinations: Combinations, batch: int, combined: np.ndarray
) -> None:
    """The same sums, to 30 digits before they are rounded."""
    zero = simd.splat(0.0)
    for k in range(min(BATCH, combinations.outputs - batch * BATCH)):
        high = low = high_next = low_next = zero
        for index in range(combinations.used_counts[batch]):
            j = combinations.used[batch, index]
            x, x_next = simd.load(panel, j, row), simd.load(panel, j, row + LANES)
            times = simd.splat(combinations.multipliers[batch, index, k])
            times_low = simd.splat(combinations.low[batch, index, k])
            high, low = precise.add_product(high, low, x, zero, times, times_low)
            high_next, low_next = precise.add_product(high_next, low_next, x_next, zero, times, times_low)
        _store_both(combined, batch * BATCH + k, row, high + low, high_next + low_next)
