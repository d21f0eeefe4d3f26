"""How each fit is solved. Every step takes on the fits whose error the steps before it could not bound.

1. The kernels, in float64 and then in pairs of floats.
2. The same, on centred columns.
3. For windows, sums of their own rows alone, which hold none of the rounding errors of sliding.
4. The solver for one fit.
"""

import math

import numpy as np

from fastreg import inputs
from fastreg.kernels.simd import LANES
from fastreg.many import alone
from fastreg.many.fits import Solved
from fastreg.many.kernels.design import Results
from fastreg.many.kernels.groups import fit_groups
from fastreg.many.kernels.rows import CHUNK, MAX_AGE, Rows
from fastreg.many.kernels.sliding import fit_windows
from fastreg.many.layout import Layout, find_extremes, lay_out, shift, with_chunks
from fastreg.many.problem import Problem, by_targets
from fastreg.many.ranges import Ranges
from fastreg.threads import run_parts, thread_count

_MAX_TARGETS = 32  # that share a Gram matrix
_MAX_GROUP_COLUMNS = 100  # with more, the solver for one fit is quicker
_MAX_PART_WORK = 2e7  # multiplications, which take a few milliseconds; Ctrl-C is noticed between parts
_MIN_PART_WORK = 5e5  # with fewer, waking a thread costs more than it saves
_USEFUL_PARTS = 8
_SAMPLED_WINDOWS = 64
_LONG_WINDOW = 4 * CHUNK
_MIN_PRODUCT = 1e-300  # a smaller term of a sum of squares may have vanished


def solve(problem: Problem, ranges: Ranges) -> Solved:
    fits, p, targets = len(ranges.firsts), problem.p, problem.Y.shape[1]
    _require_memory(problem, ranges)
    coefficients = np.empty((fits, p, targets))
    stderr = np.empty((fits * problem.wants_stderr, p, targets))
    is_suspect = np.zeros(fits, bool)
    ranks, counts = [], []
    for part in by_targets(problem, _MAX_TARGETS):
        weights = None if part.weights is None else ranges.at_positions(part.weights)
        results = Results(
            coefficients=coefficients,
            stderr=stderr,
            first_target=part.first_target,
            counts=ranges.counts(weights),
            rank=np.zeros(fits, np.intp),
            is_done=np.zeros(fits, bool),
            is_suspect=is_suspect,
            has_zeros=np.zeros(fits, bool),
        )
        _fill(results, part, ranges.without_forgotten_rows(weights), weights)
        ranks += [results.rank] * part.Y.shape[1]
        counts += [results.counts] * part.Y.shape[1]
    return Solved(
        coefficients, stderr if problem.wants_stderr else None, _columns(ranks), _columns(counts), is_suspect
    )


def _require_memory(problem: Problem, ranges: Ranges) -> None:
    fits, p, targets = len(ranges.firsts), problem.p, problem.Y.shape[1]
    needed = 8 * fits * targets * (p * (1 + problem.wants_stderr) + 2)
    if ranges.slides and p > _MAX_GROUP_COLUMNS:  # with fewer columns, each thread's batch is small
        needed += 64 * LANES * p * (p + _MAX_TARGETS) * thread_count()
    inputs.require_memory(needed, f"a result of {fits:,} fits")


def _columns(vectors: list[np.ndarray]) -> np.ndarray:
    return vectors[0][:, None] if len(vectors) == 1 else np.array(vectors).T


def _are_all_done(results: Results) -> bool:
    return np.count_nonzero(results.is_done) == len(results.is_done)


def _fill(results: Results, problem: Problem, ranges: Ranges, weights: np.ndarray | None) -> None:
    if ranges.decay is not None:
        weights = ranges.decay.fractions if weights is None else weights * ranges.decay.fractions
    if ranges.slides or problem.p <= _MAX_GROUP_COLUMNS:
        _run_kernels(results, problem, ranges, weights)
    else:
        _require_finite(problem)
    if len(too_small := (results.counts < problem.min_rows).nonzero()[0]):
        results.is_done[too_small] = True
        results.coefficients[too_small, :, problem.targets] = np.nan
        if problem.wants_stderr:
            results.stderr[too_small, :, problem.targets] = np.nan
    if not _are_all_done(results):
        for chosen in ranges.find(~results.is_done):
            alone.fit_into(results, problem, ranges, weights, chosen)


def _require_finite(problem: Problem) -> None:
    if not problem.drops_missing:
        problem.X.require_finite()
        problem.Y.require_finite()


def _run_kernels(results: Results, problem: Problem, ranges: Ranges, weights: np.ndarray | None) -> None:
    layout = _attempt(lay_out(problem, ranges, weights), ranges, results)
    if _are_all_done(results) and not np.count_nonzero(results.has_zeros):
        return
    extremes = find_extremes(layout.rows, problem.X.shape[0])
    if not _are_all_done(results):
        _require_finite(problem)
        if (shifted := shift(layout, extremes)) is not None:
            layout = _attempt(shifted, ranges, results)
        if ranges.slides:
            _fit_separately(layout, ranges, results)
    # A sum of squares of 0 is only trusted if no term of it can have underflowed.
    lightest = 1.0 if weights is None else float(weights.min(initial=1, where=weights > 0))
    lightest *= 1.0 if ranges.decay is None else 0.5**MAX_AGE
    if min(float(extremes.tiniest.min()), 1.0) ** 2 * lightest < _MIN_PRODUCT:
        results.is_done[results.has_zeros] = False


def _attempt(layout: Layout, ranges: Ranges, results: Results) -> Layout:
    """Returns the layout, with any sums that may serve again."""
    if not ranges.slides:
        _fit_separately(layout, ranges, results)
        return layout
    count = len(ranges.firsts)
    step = count // _SAMPLED_WINDOWS + 1
    longest = max((np.arange(count - 1, -1, -step) - ranges.firsts[::-step]).tolist())
    # Each lane starts by summing a whole window, so its stretch of rows should take several times as long as that.
    start_cost = longest
    if longest > _LONG_WINDOW:
        layout, start_cost = with_chunks(layout, count), CHUNK + longest // 64
    rows, design, _ = layout
    most_parts = math.ceil(count / (LANES * max(4 * start_cost, 1)))
    parts = min(_count_parts(count * rows.width**2 * (10 + rows.p)), most_parts)

    def fit_part(first: int, last: int) -> None:
        if len(rows.order) or np.count_nonzero(results.is_done[first:last]) < last - first:
            fit_windows(rows, design, results, ranges.firsts, first, last)

    run_parts(fit_part, count, math.ceil(count / parts))
    return layout


def _fit_separately(layout: Layout, ranges: Ranges, results: Results) -> None:
    rows, design, _ = layout
    chosen = ranges.find(~results.is_done)
    if not len(chosen):
        return
    if len(ranges.order) and not ranges.slides:  # the kernel fetches the next positions ahead of time
        chosen = chosen[np.argsort(ranges.firsts[chosen], kind="stable")]
    fits, firsts, lasts = ranges.fits_of(chosen), ranges.firsts[chosen], ranges.lasts_of(chosen)
    cuts = _cut(firsts, lasts, rows)

    def fit_part(part: int, _next: int) -> None:
        own = slice(cuts[part], cuts[part + 1])
        fit_groups(rows, design, results, fits[own], firsts[own], lasts[own])

    run_parts(fit_part, len(cuts) - 1, 1)


def _cut(firsts: np.ndarray, lasts: np.ndarray, rows: Rows) -> list[int]:
    """The edges of parts of equal work. To solve a fit costs about as much as to sum `p + 10` rows."""
    done = (lasts - firsts + (rows.p + 10)).cumsum()
    parts = _count_parts(int(done[-1]) * rows.width**2)
    if parts == 1:
        return [0, len(done)]
    return sorted({0, *done.searchsorted(np.arange(1, parts) * (done[-1] // parts), "right"), len(done)})


def _count_parts(work: int) -> int:
    """It depends on the sizes alone, so that no count of threads changes a result."""
    pairs = min(int(work / _MIN_PART_WORK), _USEFUL_PARTS) // 2
    return max(2 * pairs, math.ceil(work / _MAX_PART_WORK))
