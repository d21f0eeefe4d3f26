"""Wald tests, and R², whose explained sum of squares is that of the test that every slope is 0."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from fastreg.inference.combinations import combined_rows
from fastreg.inference.estimates import Estimates, directions_of, lengths_of
from fastreg.inputs import Table
from fastreg.solver.sources.rows import Rows

_MIN_EIGENVALUE = 1e-14  # of a robust covariance, beside the meat's trace; below it lies only rounding


class WaldTest(NamedTuple):
    """The F form of a Wald test. With several targets, the first two are arrays."""

    statistic: Any
    pvalue: Any
    df_num: int  # the number of restrictions
    df_denom: int


class _Restrictions(NamedTuple):
    """Restated so that their coordinates are orthonormal."""

    coordinates: np.ndarray  # a row for each
    misses: np.ndarray  # by how much the fit breaks them, a row for each target

    @classmethod
    def of(cls, coordinates: np.ndarray, misses: np.ndarray) -> "_Restrictions":
        if not len(coordinates):
            return cls(coordinates, misses)
        lengths = lengths_of(coordinates)
        Q, T = np.linalg.qr(directions_of(coordinates, lengths).T)
        restated = scipy.linalg.solve_triangular(T, (misses / lengths).T, trans="T", check_finite=False)
        return cls(Q.T, restated.T)


def wald(estimates: Estimates, R: np.ndarray, q: np.ndarray) -> WaldTest:
    """Of R @ b = q, where R has any intercept last."""
    _require_independent(R)
    rank, B = estimates.rank, estimates.coefficients
    combinations = estimates.with_coordinates(B, estimates.coefficients_low, np.zeros(len(B)))
    combined = combined_rows(Rows(Table("R", [R]), Table("y", [R[:, :0]])), combinations)
    coordinates = combined[:, :rank]
    is_open = estimates.are_open(R, lengths_of(coordinates))
    if is_open.any():
        raise ValueError(
            f"row {is_open.argmax()} of R cannot be tested: X has dependent columns, which leave that "
            "combination of coefficients open"
        )
    return _test(estimates, _Restrictions.of(coordinates, combined[:, rank:].T - q))


def _require_independent(R: np.ndarray) -> None:
    """Whatever the units of its rows and columns."""
    scaled = directions_of(R.T, lengths_of(R.T)).T
    if np.linalg.matrix_rank(directions_of(scaled, lengths_of(scaled))) < len(R):
        raise ValueError("R has a row that is 0, or a combination of its other rows; leave that row out")


def goodness_of_fit(estimates: Estimates) -> tuple[np.ndarray, WaldTest]:
    """For each target, R², and the test that every coefficient but the intercept is 0."""
    restrictions = _no_slopes(estimates)
    explained = lengths_of(restrictions.misses)
    total = np.hypot(explained, estimates.residual_norms)
    is_constant = total <= estimates.rounding_norms()
    return (explained / np.where(is_constant, np.nan, total)) ** 2, _test(estimates, restrictions)


def _no_slopes(estimates: Estimates) -> _Restrictions:
    intercept = estimates.p - 1
    kept = np.arange(estimates.p) if estimates.kept is None else estimates.kept
    # Each row holds a kept column's coordinates, and then its coefficients.
    table = np.hstack([estimates.root[kept], estimates.coefficients.T[kept]])
    if estimates.has_intercept and intercept in kept:
        table = table[kept != intercept]
    elif estimates.has_intercept and estimates.recipes is not None:
        # The intercept is a combination of the kept columns, so the coefficients may be any multiple of that.
        recipe = estimates.recipes[estimates.rest == intercept][0]
        if recipe.any():
            largest = np.abs(recipe).argmax()
            table *= estimates.norms[kept, None]
            table = np.delete(table - np.outer(recipe / recipe[largest], table[largest]), largest, axis=0)
    return _Restrictions.of(table[:, : estimates.rank], table[:, estimates.rank :].T)


def _test(estimates: Estimates, restrictions: _Restrictions) -> WaldTest:
    """NaN for a perfect fit, and where the errors are too few to weigh all the restrictions."""
    coordinates, count = restrictions.coordinates, len(restrictions.coordinates)
    statistics = np.full(len(estimates.coefficients), np.nan)
    if count and not estimates.lean_on_lone_rows(coordinates).any():
        for k in np.flatnonzero(~estimates.are_perfect()):
            misses = restrictions.misses[k] / estimates.residual_norms[k]
            if estimates.meats is None:
                statistics[k] = misses @ misses * estimates.freedom / count
            else:
                variances, axes = np.linalg.eigh(coordinates @ estimates.meats[k] @ coordinates.T)
                if variances[0] > _MIN_EIGENVALUE * estimates.meats[k].trace():
                    statistics[k] = ((misses @ axes) ** 2 / variances).sum() / count
    pvalues = scipy.special.fdtrc(count, estimates.test_freedom, statistics)
    return WaldTest(statistics, pvalues, count, estimates.test_freedom)
