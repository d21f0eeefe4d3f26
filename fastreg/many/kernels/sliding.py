"""Fits on windows that slide. Each lane works through its own stretch of the rows.

A window's Gram matrix is kept in pairs of floats, as rows are added to it and subtracted. Subtraction leaves
behind the rounding errors of the largest sums so far. So those peaks are tracked, they enter the error bound,
and a window whose sums have fallen far below them, as when an outlier has left, is summed afresh.
"""

from typing import Any, NamedTuple

import numpy as np

from fastreg.kernels import lanes, precise, simd
from fastreg.kernels.jit import helper, inline, kernel
from fastreg.kernels.lanes import get, put
from fastreg.kernels.precise import Pair
from fastreg.kernels.simd import LANES
from fastreg.many.kernels import pairs, refine
from fastreg.many.kernels.batch import Batch, new_batch, zeros
from fastreg.many.kernels.design import Design, Results
from fastreg.many.kernels.factor import factor_in_floats
from fastreg.many.kernels.rows import Rows, read_rows, row_at, weight_at
from fastreg.many.kernels.solve import (
    conditioning_of,
    float_error,
    floats_suffice,
    needs_pairs,
    refined_error,
    solve_in_pairs,
    store,
)
from fastreg.many.kernels.sums import PAIR_NOISE, Panel, new_panel, put_total, sum_range

_STEP_NOISE = 1e-32  # what adding or subtracting a row adds to the error, relative to the peaks
_MAX_FALL = 64.0  # of a sum of squares from its peak
_MAX_DOUBLINGS = 64  # of exponential weights, before they are made relative to a later row


class _Windows(NamedTuple):
    """An entry for each lane. Its sums hold the positions from `firsts` up to `lasts`."""

    firsts: np.ndarray
    lasts: np.ndarray
    anchors: np.ndarray  # the last position when the window was summed afresh
    steps: np.ndarray  # rows added or subtracted since then
    peaks: np.ndarray  # each column's largest sum of squares since then


class _Change(NamedTuple):
    """A row for each lane to add, and then one for each to subtract. A weight of 0 stands for no row."""

    numbers: np.ndarray
    weights: np.ndarray
    values: np.ndarray


@kernel
def fit_windows(
    rows: Rows, design: Design, results: Results, starts: np.ndarray, first: int, last: int
) -> None:
    """For each position from `first` up to `last`, fit the window from `starts[position]` that ends with it."""
    batch, panel = new_batch(rows.p, rows.width), new_panel(rows)
    windows = _Windows(
        np.zeros(LANES, np.intp),
        np.zeros(LANES, np.intp),
        np.zeros(LANES, np.intp),
        zeros(1, LANES),
        zeros(rows.width, LANES),
    )
    change = _Change(np.zeros(2 * LANES, np.intp), zeros(1, 2 * LANES), zeros(rows.width, 2 * LANES))
    ends, fits = np.zeros(LANES, np.intp), np.zeros(LANES, np.intp)
    stretch = (last - first + LANES - 1) // LANES
    always_pairs = in_pairs = needs_pairs(design, results)
    for step in range(stretch):
        for lane in range(LANES):
            end = ends[lane] = min(first + lane * stretch + step, last - 1)
            fits[lane] = row_at(rows, end)
            if step == 0 or _is_far(rows, windows, lane, starts[end], end):
                _restart(rows, windows, lane, starts[end], end, panel, batch)
        has_arrived = False
        while not has_arrived:
            has_arrived = _plan(change, rows, windows, starts, ends)
            _apply(change, rows, windows, batch)
        fall = _fall(windows, batch)
        if lanes.in_any(fall > simd.splat(_MAX_FALL)):
            for lane in range(LANES):
                if simd.lane(fall, lane) > _MAX_FALL:
                    _restart(rows, windows, lane, starts[ends[lane]], ends[lane], panel, batch)
            fall = _fall(windows, batch)
        noise = fall * (simd.splat(PAIR_NOISE) + simd.splat(_STEP_NOISE) * get(windows.steps, 0, 0))
        if in_pairs or not _solve_in_floats(batch, noise, design, fits, results):
            is_easy = solve_in_pairs(batch, noise, True, design, fits, results)
            in_pairs = always_pairs or not is_easy


@inline
def _solve_in_floats(batch: Batch, noise: Any, design: Design, fits: np.ndarray, results: Results) -> bool:
    """Returns whether float64 has served, with or without refinement."""
    factor_in_floats(batch)
    conditioning = conditioning_of(batch)
    if not floats_suffice(batch, design, conditioning, float_error(conditioning), fits, results):
        error = refined_error(batch, conditioning, noise)
        if not floats_suffice(batch, design, conditioning, error, fits, results):
            return False
        refine.on_gram(batch)
    store(batch, design, conditioning, conditioning.is_in_range, fits, results)
    return True


@inline
def _is_far(rows: Rows, windows: _Windows, lane: int, start: int, end: int) -> bool:
    """Whether more rows leave than stay, as at the start of a group, or the weights have grown too large."""
    if start - windows.firsts[lane] > end - start:
        return True
    return (
        len(rows.doublings) > 0
        and rows.doublings[end] - rows.doublings[windows.anchors[lane]] > _MAX_DOUBLINGS
    )


@helper
def _restart(
    rows: Rows, windows: _Windows, lane: int, start: int, end: int, panel: Panel, batch: Batch
) -> None:
    sum_range(rows, start, end + 1, True, panel)
    put_total(panel, batch, lane)
    windows.firsts[lane], windows.lasts[lane], windows.anchors[lane] = start, end + 1, end
    windows.steps[0, lane] = 0.0
    for j in range(rows.width):
        windows.peaks[j, lane] = batch.gram[j, j * LANES + lane]


@inline
def _plan(change: _Change, rows: Rows, windows: _Windows, starts: np.ndarray, ends: np.ndarray) -> bool:
    """Move each window's edges by up to a row toward their goals. Returns whether all are then there."""
    has_arrived = True
    entering = leaving = steps = simd.splat(0.0)
    for lane in range(LANES):
        end, anchor = ends[lane], windows.anchors[lane]
        moves = 0
        change.numbers[lane] = change.numbers[LANES + lane] = row_at(rows, end)
        if windows.lasts[lane] <= end:
            entering = lanes.with_lane(entering, lane, weight_at(rows, end, anchor))
            windows.lasts[lane] += 1
            moves += 1
        oldest = windows.firsts[lane]
        if oldest < starts[end]:
            change.numbers[LANES + lane] = row_at(rows, oldest)
            leaving = lanes.with_lane(leaving, lane, -weight_at(rows, oldest, anchor))
            windows.firsts[lane] += 1
            moves += 1
        steps = lanes.with_lane(steps, lane, float(moves))
        has_arrived &= windows.firsts[lane] >= starts[end]
    put(change.weights, 0, 0, entering)
    put(change.weights, 0, 1, leaving)
    put(windows.steps, 0, 0, get(windows.steps, 0, 0) + steps)
    return has_arrived


@inline
def _apply(change: _Change, rows: Rows, windows: _Windows, batch: Batch) -> None:
    read_rows(rows, change.numbers, 2 * LANES, 0, change.values)
    for i in range(rows.width):
        entering, leaving = _weighted(change, i, 0), _weighted(change, i, 1)
        for j in range(min(i, rows.p)):
            _update(batch, change, i, j, entering, leaving)
        before = get(batch.gram, i, i)
        _update(batch, change, i, i, entering, leaving)
        put(windows.peaks, i, 0, lanes.maximum(before, get(windows.peaks, i, 0)))


@inline
def _weighted(change: _Change, i: int, side: int) -> Pair:
    weight, value = get(change.weights, 0, side), get(change.values, i, side)
    return weight * value, simd.fms(weight, value, weight * value)


@inline
def _update(batch: Batch, change: _Change, i: int, j: int, entering: Pair, leaving: Pair) -> None:
    added, added_low = _times(entering, get(change.values, j, 0))
    removed, removed_low = _times(leaving, get(change.values, j, 1))
    difference, first_error = precise.two_sum(added, removed)
    high, second_error = precise.two_sum(get(batch.gram, i, j), difference)
    low = get(batch.gram_low, i, j) + (second_error + (first_error + (added_low + removed_low)))
    total = high + low
    pairs.put(batch.gram, batch.gram_low, i, j, (total, low - (total - high)))


@inline
def _times(a: Pair, b: Any) -> Pair:
    product = a[0] * b
    return product, simd.fma(a[1], b, simd.fms(a[0], b, product))


@inline
def _fall(windows: _Windows, batch: Batch) -> Any:
    """The largest ratio of a column's peak to its present sum of squares."""
    fall, zero = simd.splat(1.0), simd.splat(0.0)
    for j in range(batch.width):
        squares = lanes.maximum(get(batch.gram, j, j), zero)
        # A column that has been zero throughout gives NaN, which `maximum` passes over.
        fall = lanes.maximum(get(windows.peaks, j, 0) / squares, fall)
    return fall
