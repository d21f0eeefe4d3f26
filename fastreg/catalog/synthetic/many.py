"""Inputs for grouped and rolling fits. A sample of the fits is solved exactly, and the worst of them counts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import columns, exact
from ..columns import CORRELATED, INDEPENDENT
from ..scoring import Instance

OUTLIER, TIMESTAMPS = "outlier", "timestamps"
SHUFFLED = {f"{kind} shuffled": kind for kind in (CORRELATED, INDEPENDENT)}
SCORED_FITS = 16
FIRST_TIMESTAMP = 1.7e9  # seconds since 1970


def _table(n: int, p: int, kind: str) -> tuple[np.ndarray, np.ndarray]:
    if kind not in (OUTLIER, TIMESTAMPS):
        return columns.regression(n, p, kind)
    X, y = columns.regression(n, p, INDEPENDENT)
    if kind == OUTLIER:
        X[1, -1] = y[1] = 1e9
    else:
        X[:, 0], X[:, -1] = 1, FIRST_TIMESTAMP + np.arange(n)
    return X, y


def _sampled(inputs: tuple[Any, ...], first: int, count: int, rows_of: Callable[[int], Any]) -> Instance:
    """There are `count` fits. Those before `first` are never scored."""
    X, y, *_ = inputs
    fits = np.unique(np.linspace(first, count - 1, SCORED_FITS).astype(int))
    solutions = [exact.solve(X[rows], y[rows]) for rows in map(rows_of, fits)]
    b = np.array([solution.coefficients for solution in solutions])
    weights = np.array([solution.basis.norms for solution in solutions])
    weights /= np.abs(b * weights).max(axis=1, keepdims=True)
    return Instance(inputs, b * weights, (count, X.shape[1]), lambda answer: answer[fits] * weights)


def grouped(n: int, p: int, kind: str, group_rows: int | None = None) -> Instance:
    """By default a group has 10 rows for each column. The last one also takes the rows left over."""
    group_rows = min(group_rows or 10 * p, n)
    count = n // group_rows
    groups = np.minimum(np.arange(n) // group_rows, count - 1)
    if kind in SHUFFLED:
        groups = np.random.default_rng(17).permutation(groups)
    X, y = _table(n, p, SHUFFLED.get(kind, kind))
    return _sampled((X, y, groups), 0, count, lambda group: np.flatnonzero(groups == group))


def rolling(n: int, p: int, kind: str, window: int | None = None) -> Instance:
    """By default a window has 50 rows for each column, or half the rows. Only full windows are scored."""
    length = window or min(50 * p, n // 2)
    X, y = _table(n, p, kind)
    return _sampled((X, y, length), length - 1, n, lambda last: slice(last + 1 - length, last + 1))
