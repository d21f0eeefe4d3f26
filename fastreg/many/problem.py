"""The data and options that every fit of a call shares, checked, and the rows that each target can use."""

import numbers
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastreg import inputs
from fastreg.covariance.weighting import Given
from fastreg.inputs import Table
from fastreg.inputs.missing import find_missing, is_drop, with_nan


class Problem(NamedTuple):
    X: Table
    Y: Table
    weights: np.ndarray | None  # 0 for a row that is left out
    has_intercept: bool
    wants_stderr: bool
    min_rows: int
    drops_missing: bool = False
    library: str = "numpy"  # that X came from
    first_target: int = 0  # the place of Y's first column among all the targets

    @property
    def p(self) -> int:
        """The number of coefficients for each target."""
        return self.X.shape[1] + self.has_intercept

    @property
    def targets(self) -> slice:
        """Where Y's columns are among all the targets."""
        return slice(self.first_target, self.first_target + self.Y.shape[1])


def read_problem(
    X: Any, y: Any, weights: Any, fit_intercept: Any, stderr: Any, min_rows: Any, missing: Any
) -> Problem:
    has_intercept = inputs.true_or_false("fit_intercept", fit_intercept)
    wants_stderr = inputs.true_or_false("stderr", stderr)
    drops = is_drop(missing)
    if drops:
        X, y, weights = with_nan(X), with_nan(y), None if weights is None else with_nan(weights)
    features, targets = inputs.regression(X, y)
    if min_rows is None:
        min_rows = features.shape[1] + has_intercept
    elif isinstance(min_rows, bool) or not isinstance(min_rows, numbers.Integral) or min_rows < 1:
        raise ValueError(f"min_rows must be a whole number of at least 1, but is {min_rows!r}")
    if weights is not None:
        weights = _read_weights(weights, features.shape[0], drops)
    min_rows = min(int(min_rows), features.shape[0] + 1)
    return Problem(
        features, targets, weights, has_intercept, wants_stderr, min_rows, drops, inputs.library_of(X)
    )


def _read_weights(weights: Any, rows: int, drops_missing: bool) -> np.ndarray:
    table = inputs.table("weights", weights)
    if table.shape[1] != 1:
        raise ValueError(f"weights must be a vector, but has shape {table.shape}")
    values = table.dense()[:, 0]
    if drops_missing:
        values = np.where(np.isnan(values), 0.0, values)
    checked = Given("weights", values).checked(rows)
    assert isinstance(checked, np.ndarray)
    return checked


def columns_of(groups: list[np.ndarray], first: int, last: int) -> list[np.ndarray]:
    """Views of those columns, side by side."""
    views = []
    for group in groups:
        if first < group.shape[1] and last > 0:
            views.append(group[:, max(first, 0) : last])
        first, last = first - group.shape[1], last - group.shape[1]
    return views


def by_targets(problem: Problem, max_targets: int) -> Iterator[Problem]:
    """Problems whose targets share their rows. Rows with a missing value get a weight of 0."""
    targets = problem.Y.shape[1]
    if targets <= max_targets and not problem.drops_missing:
        yield problem
        return
    has_gaps = np.zeros(targets, bool)
    if problem.drops_missing:
        problem = without_rows(problem, find_missing(problem.X)[0])
        has_gaps = find_missing(problem.Y)[1]
    first = 0
    while first < targets:
        last = first + 1
        while last < min(targets, first + max_targets) and not (has_gaps[first] or has_gaps[last]):
            last += 1
        Y = problem.Y if last - first == targets else Table("y", columns_of(problem.Y.groups, first, last))
        part = problem._replace(Y=Y, first_target=first)
        yield without_rows(part, np.isnan(Y.dense()[:, 0])) if has_gaps[first] else part
        first = last


def without_rows(problem: Problem, is_missing: np.ndarray) -> Problem:
    if not is_missing.any():
        return problem
    return problem._replace(
        weights=np.where(is_missing, 0.0, 1.0 if problem.weights is None else problem.weights)
    )
