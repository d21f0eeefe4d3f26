"""The peers of grouped and rolling fits."""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from numpy import ndarray

from ..ours import Call
from ..scoring import Unread
from .base import STATSMODELS, Peer, by_hand, cost, polars_frame


def _stacked(X: ndarray, y: ndarray, groups: ndarray) -> ndarray:
    """The normal equations of a stack of equal groups, in numpy, with no checks. The last may be longer."""
    if (groups[1:] < groups[:-1]).any():
        order = np.argsort(groups)
        X, y, groups = X.take(order, axis=0), y[order], groups[order]
    last_start, others = np.searchsorted(groups, groups[-1]), groups[-1]
    b = np.empty((others + 1, X.shape[1]))
    b[-1] = np.linalg.solve(X[last_start:].T @ X[last_start:], X[last_start:].T @ y[last_start:])
    if others:
        stack, targets = X[:last_start].reshape(others, -1, X.shape[1]), y[:last_start].reshape(others, -1, 1)
        b[:-1] = np.linalg.solve(stack.mT @ stack, stack.mT @ targets)[..., 0]
    return b


def _add_and_drop(X: ndarray, y: ndarray, window: int) -> ndarray:
    n, p = X.shape
    B, XX, Xy, L = np.full((n, p), np.nan), np.zeros((p, p)), np.zeros(p), np.zeros((p, p))
    for row in range(n):
        old, leaves = max(row - window, 0), 1.0 if row >= window else 0.0
        for i in range(p):
            new_value, old_value = X[row, i], leaves * X[old, i]
            Xy[i] += new_value * y[row] - old_value * y[old]
            for j in range(i + 1):
                XX[i, j] += new_value * X[row, j] - old_value * X[old, j]
        if row < window - 1:
            continue
        # Cholesky, with the reciprocals on the diagonal, and the forward substitution.
        for i in range(p):
            for j in range(i + 1):
                total = XX[i, j]
                for k in range(j):
                    total -= L[i, k] * L[j, k]
                L[i, j] = total * L[j, j] if j < i else 1 / np.sqrt(total)
            total = Xy[i]
            for k in range(i):
                total -= L[i, k] * B[row, k]
            B[row, i] = total * L[i, i]
        for i in range(p - 1, -1, -1):
            total = B[row, i]
            for k in range(i + 1, p):
                total -= L[k, i] * B[row, k]
            B[row, i] = total * L[i, i]
    return B


@cache
def _compiled_add_and_drop(numba: Any) -> Call:
    return numba.njit(_add_and_drop, error_model="numpy", fastmath={"contract"})


def _grouped_frame(X: ndarray, y: ndarray, groups: ndarray) -> tuple[Any, list[str]]:
    frame, names = polars_frame(X, y)
    frame = frame.with_columns(group=groups)
    if frame["group"].is_sorted():
        frame = frame.set_sorted("group")
    return frame, names


def _rolling_frame(X: ndarray, y: ndarray, window: int) -> tuple[Any, list[str], int]:
    return (*polars_frame(X, y), window)


def _from_lists(lists: Any, width: int) -> ndarray:
    """A fit that polars-ds gave up on is null, and becomes NaN."""
    entries = [lists.list.get(index, null_on_oob=True).to_numpy() for index in range(width)]
    return np.column_stack(entries)


def _polars_ds_grouped(pds: Any) -> Call:
    def fit(frame: Any, names: list[str]) -> Unread:
        # Its Cholesky solver, so spelt, is quicker than its default QR. Its test for a singular X is off,
        # since that gives up on 20 correlated columns which it can solve.
        fits = pds.lin_reg(*names, target="y", solver="choleskey", null_policy="ignore", singular_x_tol=0.0)
        answer = frame.group_by("group").agg(fits)
        return Unread(answer, lambda table: _from_lists(table.sort("group")["coeffs"], len(names)))

    return fit


def _polars_ds_rolling(pds: Any) -> Call:
    def fit(frame: Any, names: list[str], window: int) -> Unread:
        answer = frame.select(pds.rolling_lin_reg(*names, target="y", window_size=window))
        return Unread(answer, lambda table: _from_lists(table.to_series().struct.field("coeffs"), len(names)))

    return fit


def _from_struct(table: Any) -> ndarray:
    return table["coefficients"].struct.unnest().to_numpy()


def _polars_ols_grouped(_: Any) -> Call:
    target = import_module("polars").col("y")

    def fit(frame: Any, names: list[str]) -> Unread:
        fits = target.least_squares.ols(*names, mode="coefficients", solve_method="chol")
        return Unread(frame.group_by("group").agg(fits), lambda table: _from_struct(table.sort("group")))

    return fit


def _polars_ols_rolling(_: Any) -> Call:
    target = import_module("polars").col("y")

    def fit(frame: Any, names: list[str], window: int) -> Unread:
        fits = target.least_squares.rolling_ols(*names, window_size=window, mode="coefficients")
        return Unread(frame.select(fits), _from_struct)

    return fit


def _statsmodels_grouped(module: Any) -> Call:
    def fit(X: ndarray, y: ndarray, groups: ndarray) -> list[ndarray]:
        members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
        return [module.OLS(y[rows], X[rows], hasconst=False).fit().params for rows in members]

    return fit


def _statsmodels_rolling(module: Any) -> Call:
    return lambda X, y, window: module.RollingOLS(y, X, window=window).fit(params_only=True).params


GROUPED = {
    "stacked_numpy": by_hand(_stacked, cost("numpy", 4, p=1, copies=1)),
    "polars_ds": Peer(
        "polars_ds",
        _polars_ds_grouped,
        cost("numpy", 400, p=0, copies=2),
        "polars-ds, on a frame.",
        'frame.group_by("group").agg(polars_ds.lin_reg(*names, target="y", solver="choleskey", singular_x_tol=0.0))',
        convert=_grouped_frame,
    ),
    "polars_ols": Peer(
        "polars_ols",
        _polars_ols_grouped,
        cost("python", 30, p=0, copies=2),
        "polars-ols, on a frame.",
        'frame.group_by("group").agg(pl.col("y").least_squares.ols(*names, mode="coefficients", solve_method="chol"))',
        convert=_grouped_frame,
    ),
    "statsmodels": Peer(
        STATSMODELS,
        _statsmodels_grouped,
        cost("python", 24, p=0),
        "A loop of statsmodels fits.",
        "statsmodels.api.OLS(y[rows], X[rows]).fit()",
    ),
}
ROLLING = {
    "numba_lines": Peer(
        "numba",
        _compiled_add_and_drop,
        cost("loops", 6),
        "A compiled loop that adds and drops rows, and factors each window, with no checks.",
        lines=_add_and_drop,
    ),
    "polars_ds": Peer(
        "polars_ds",
        _polars_ds_rolling,
        cost("numpy", 200, p=1, copies=3),
        "polars-ds, on a frame.",
        'frame.select(polars_ds.rolling_lin_reg(*names, target="y", window_size=window))',
        convert=_rolling_frame,
    ),
    "polars_ols": Peer(
        "polars_ols",
        _polars_ols_rolling,
        cost("numpy", 250, p=1, copies=3),
        "polars-ols, on a frame.",
        'frame.select(pl.col("y").least_squares.rolling_ols(*names, window_size=window, mode="coefficients"))',
        convert=_rolling_frame,
    ),
    "statsmodels": Peer(
        "statsmodels.regression.rolling",
        _statsmodels_rolling,
        cost("python", 120, p=0, copies=2),
        "statsmodels, which adds and drops rows in a Python loop.",
        "statsmodels.regression.rolling.RollingOLS(y, X, window).fit(params_only=True)",
    ),
}
