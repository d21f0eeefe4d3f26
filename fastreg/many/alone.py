"""A fit that the kernels could not vouch for, by the solver for one fit."""

import numpy as np

from fastreg.covariance.weighting import Given
from fastreg.inference.classical import standard_errors
from fastreg.inputs.missing import take_rows
from fastreg.many.kernels.design import Results
from fastreg.many.problem import Problem
from fastreg.many.ranges import Ranges
from fastreg.solver import problem as single
from fastreg.solver.result import Fit
from fastreg.solver.route import Want


def fit_into(
    results: Results, problem: Problem, ranges: Ranges, weights: np.ndarray | None, chosen: np.ndarray
) -> None:
    """`chosen` is the number of one range. The weights are by position."""
    _store(_fit_one(problem, ranges, weights, chosen), problem, results, ranges.fits_of(chosen))


def _fit_one(problem: Problem, ranges: Ranges, weights: np.ndarray | None, chosen: np.ndarray) -> Fit:
    positions, given = np.arange(ranges.firsts[chosen], int(ranges.lasts_of(chosen))), None
    if weights is not None:
        positions = positions[weights[positions] > 0]
        doublings = np.zeros(1, int) if ranges.decay is None else ranges.decay.doublings[positions]
        given = Given("weights", np.ldexp(weights[positions], doublings - doublings[-1]))
    rows = ranges.rows_at(positions)
    want: Want = "stderr" if problem.wants_stderr else "coefficients"
    X, Y = take_rows(problem.X, rows), take_rows(problem.Y, rows)
    return single.Problem.of(X, Y, given).fit(problem.has_intercept, want)


def _store(fit: Fit, problem: Problem, results: Results, row: np.ndarray) -> None:
    """The solver for one fit puts an intercept last."""
    results.coefficients[row, :, problem.targets] = np.roll(fit.coefficients.T, problem.has_intercept, axis=0)
    results.rank[row] = fit.rank.without_intercept
    results.is_suspect[row] |= len(fit.rank.nearly_dependent) > 0
    if problem.wants_stderr:
        stderr = np.roll(standard_errors(fit).T, problem.has_intercept, axis=0)
        # The count may include rows too old to have been read, which still are degrees of freedom.
        if results.counts[row] > fit.observations:
            freedom = max(fit.observations - fit.rank.total, 0)
            stderr *= (freedom / (results.counts[row] - fit.rank.total)) ** 0.5
        results.stderr[row, :, problem.targets] = stderr
