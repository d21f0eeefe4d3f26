"""Inputs whose answer has to be computed: real tables, hard or awkward ones, and the user's own."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from . import exact, synthetic
from .scoring import Instance, coefficient_instance, fitted_instance, value_instance


def regression_instance(*inputs: np.ndarray) -> Instance:
    """For X, y and, optionally, weights."""
    X, *rest = (np.asarray(array, float) for array in inputs)
    solution = exact.solve(X, *rest)
    if len(solution.basis.kept) == X.shape[1]:
        return coefficient_instance(
            inputs, solution.coefficients, solution.basis.norms, solution.basis.condition
        )
    # A row of zero weight has no say in the fit, so its fitted value is open too.
    weighted = rest[1] @ X if rest[1:] and rest[1].ndim == 2 else X[rest[1] > 0] if rest[1:] else X
    return fitted_instance(inputs, solution.coefficients, weighted)


def training_mse_instance(X: np.ndarray, y: np.ndarray) -> Instance:
    """An error below what rounding y would cause is measured against that much."""
    mse = exact.solve(np.asarray(X, float), np.asarray(y, float)).mse
    floor = np.finfo(float).eps * np.mean(np.square(y, dtype=float))
    return Instance((X, y), np.asarray(mse + floor), (), lambda answer: answer + floor)


def mse_instance(y: np.ndarray, y_hat: np.ndarray) -> Instance:
    return value_instance((y, y_hat), exact.mse(y, y_hat))


def gaussian(n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(9)
    X = rng.standard_normal((n, p))
    return X, X @ rng.standard_normal(p) + rng.standard_normal(n)


def _conditioned(condition: float, n: int, p: int) -> Instance:
    X, y = gaussian(n, p)
    rotation = np.linalg.qr(X[:p])[0]
    X = X @ (np.geomspace(1, 1 / condition, p)[:, None] * rotation)
    return regression_instance(X, X.sum(axis=1) + 1e-3 * y / y.std())


def _rearranged(change: Callable[[np.ndarray], Any], n: int, p: int) -> Instance:
    instance = synthetic.ols(n, p)
    X, y = instance.inputs
    return replace(instance, inputs=(change(X), y))


def _changed(change: Callable[..., tuple[np.ndarray, np.ndarray]], n: int, p: int) -> Instance:
    return regression_instance(*change(*gaussian(n, p)))


def _diabetes(n: int, p: int) -> Instance:
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(return_X_y=True, scaled=False)
    return regression_instance(np.insert(X, 0, 1, axis=1), y)


def _from_statsmodels(name: str, n: int, p: int) -> Instance:
    table = importlib.import_module(f"statsmodels.datasets.{name}").load()
    return regression_instance(
        np.insert(np.array(table.exog, float), 0, 1, axis=1), np.array(table.endog, float)
    )


# Name: the rows, the columns with an intercept, and the package that ships the table.
REAL = {
    "diabetes": (442, 11, "sklearn"),
    "longley": (16, 7, "statsmodels"),
    "randhie": (20190, 10, "statsmodels"),
}

LAYOUTS: dict[str, Callable[[int, int], Instance]] = {
    "Fortran order": partial(_rearranged, np.asfortranarray),
    "strided view": partial(_rearranged, lambda X: np.repeat(X, 2, axis=0)[::2]),
    "pandas": partial(_rearranged, lambda X: importlib.import_module("pandas").DataFrame(X)),
    "polars": partial(_rearranged, lambda X: importlib.import_module("polars").DataFrame(X)),
    "int64": partial(_changed, lambda X, y: ((1000 * X).astype(np.int64), y)),
    "float32": partial(_changed, lambda X, y: (X.astype(np.float32), y.astype(np.float32))),
    "uncentred": partial(_changed, lambda X, y: (np.insert(X[:, 1:] + 100, 0, 1, axis=1), y)),
    "8 targets": partial(_changed, lambda X, y: (X, y[:, None] + X[:, :8] ** 2)),
    "rank-deficient": partial(_changed, lambda X, y: (np.insert(X[:, 1:], 0, X[:, -1], axis=1), y)),
}

CONDITIONED = {f"condition 1e{power}": partial(_conditioned, 10.0**power) for power in range(12)}

DATASETS: dict[str, Callable[[int, int], Instance]] = {
    "diabetes": _diabetes,
    "longley": partial(_from_statsmodels, "longley"),
    "randhie": partial(_from_statsmodels, "randhie"),
    **LAYOUTS,
    **CONDITIONED,
}
