"""Running a textbook method for many fits: the same checks and results as for `auto`, on plain float64 arrays."""

import numpy as np

from fastreg import inputs
from fastreg.many.fits import Solved
from fastreg.many.problem import Problem, by_targets
from fastreg.many.ranges import Ranges
from fastreg.textbook import run as textbook
from fastreg.textbook.registry import METHODS


def solve(name: str, method: str, problem: Problem, ranges: Ranges) -> Solved:
    for option, is_given in (("stderr", problem.wants_stderr), ("half_life", ranges.decay is not None)):
        if is_given:
            raise ValueError(f"{option} needs method='auto', but method is {method!r}")
    (rows, columns), fits, targets = problem.X.shape, len(ranges.firsts), problem.Y.shape[1]
    copies = METHODS[name][method].cost.copies * problem.p + 2
    inputs.require_memory(8 * (copies * rows + fits * targets) * problem.p, f"method {method!r}")
    coefficients = np.full((fits, problem.p, targets), np.nan)
    counts = np.empty((fits, targets), np.intp)
    for part in by_targets(problem, targets):
        own = part.targets
        weights = None if part.weights is None else ranges.at_positions(part.weights)
        counts[:, own] = ranges.counts(weights)[:, None]
        chosen = ranges.find(counts[:, own.start] >= problem.min_rows)
        if (counts[ranges.fits_of(chosen), own.start] < problem.p).any():
            raise np.linalg.LinAlgError(
                f"min_rows allows fewer rows than coefficients, which method {method!r} cannot fit; use method='auto'"
            )
        X, Y = _whitened(part, ranges, weights)
        if len(chosen):
            answer = textbook.run(name, method, X, Y, ranges.firsts[chosen], ranges.lasts_of(chosen))
            coefficients[ranges.fits_of(chosen), :, own] = answer
    rank = np.where(counts >= problem.min_rows, columns, 0)
    return Solved(coefficients, None, rank, counts, np.zeros(fits, bool))


def _whitened(problem: Problem, ranges: Ranges, weights: np.ndarray | None) -> list[np.ndarray]:
    """X and Y by position, with each row times the root of its weight."""
    X, Y = (
        (problem.X.dense(), problem.Y.dense())
        if problem.drops_missing
        else textbook.dense(problem.X, problem.Y)
    )
    if problem.has_intercept:
        X = np.column_stack([np.ones(len(X)), X])
    arrays = [np.ascontiguousarray(ranges.at_positions(array)) for array in (X, Y)]
    if weights is None:
        return arrays
    roots = np.sqrt(weights)[:, None]
    return [np.where(roots > 0, roots * array, 0.0) for array in arrays]
