"""From a checked problem to `Fits`: the ranges of rows, their solution, and the one warning."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from fastreg.many import by_textbook, route, windows
from fastreg.many.fits import Fits, Labels, Solved
from fastreg.many.grouping import SAME_ORDER, group_rows
from fastreg.many.problem import Problem, without_rows
from fastreg.many.ranges import Ranges
from fastreg.solver.result import RankWarning
from fastreg.textbook.registry import find


def by_group(problem: Problem, groups: Any, method: str) -> Fits:
    find("ols_by", method)
    order, edges, _, by_key, keys, names = group_rows(groups, problem.X.shape[0], problem.drops_missing)
    solved = _solve("ols_by", method, problem, Ranges(order, edges, edges[by_key], edges[1:][by_key]))
    warn_of_rank(solved, problem, "groups", lambda fit: f"the group {keys[fit : fit + 1].tolist()[0]!r}")
    return Fits(solved, _labels(problem, keys=keys, key_names=names))


def by_window(problem: Problem, window: Any, times: Any, half_life: Any, groups: Any, method: str) -> Fits:
    find("rolling_ols", method)
    rows = problem.X.shape[0]
    order, edges = SAME_ORDER, np.array([0, rows])
    if groups is not None:
        grouping = group_rows(groups, rows, problem.drops_missing)
        order, edges = grouping.order, grouping.edges
        problem = without_rows(problem, grouping.rows_with_no_key())
    clock = None if times is None else windows.read_clock(times, rows, order, edges)
    decay = None if half_life is None else windows.decay_of(half_life, clock, rows)
    ranges = Ranges(order, edges, windows.window_starts(window, clock, edges), None, decay)
    solved = _solve("rolling_ols", method, problem, ranges)
    warn_of_rank(solved, problem, "windows", lambda fit: f"the window that ends at row {fit}")
    index = problem.Y.index if problem.X.index is None else problem.X.index
    return Fits(solved, _labels(problem, index=index))


def _solve(name: str, method: str, problem: Problem, ranges: Ranges) -> Solved:
    if method == "auto":
        return route.solve(problem, ranges)
    return by_textbook.solve(name, method, problem, ranges)


def _labels(problem: Problem, **of_fits: Any) -> Labels:
    targets = None if problem.Y.is_vector else problem.Y.labels or range(problem.Y.shape[1])
    return Labels(problem.X.labels, targets, problem.has_intercept, problem.library, **of_fits)


def warn_of_rank(
    solved: Solved, problem: Problem, kind: str, describe: Callable[[int], str], stacklevel: int = 4
) -> None:
    def share(is_affected: np.ndarray) -> str:
        first = describe(int(is_affected.argmax()))
        return f"{np.count_nonzero(is_affected):,} of {len(is_affected):,} {kind}, first in {first}"

    findings = []
    is_deficient = (solved.rank < problem.X.shape[1]) & (solved.counts >= problem.min_rows)
    if np.count_nonzero(is_deficient):
        findings.append(
            f"X has linearly dependent columns in {share(is_deficient.any(axis=1))}; "
            "those fits are the solutions of least norm"
        )
    if np.count_nonzero(solved.is_suspect):
        findings.append(
            f"X has a linear dependence, within its rounding, in {share(solved.is_suspect)}; "
            "those fits were solved as given, so their coefficients mostly reflect rounding"
        )
    if findings:
        warnings.warn(". ".join(findings), RankWarning, stacklevel=stacklevel)
