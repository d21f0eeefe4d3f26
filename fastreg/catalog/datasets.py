"""Inputs beside the generated ones: awkward layouts, set condition numbers, and the user's own arrays."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from . import construction, exact
from .columns import CORRELATED
from .scoring import Instance, coefficient_instance, column_norms, fitted_instance, value_instance
from .synthetic import fits

FLOAT32, RANK_DEFICIENT = "float32", "rank-deficient"
CONDITIONED = {f"condition 1e{power}": 10.0**power for power in range(12)}
TARGETS = 8


def regression_instance(*inputs: np.ndarray) -> Instance:
    """For X, y and, optionally, weights."""
    X, y, *rest = (np.asarray(array, float) for array in inputs)
    weights = rest[0] if rest else None
    solution = exact.solve(X, y, weights)
    basis = solution.basis
    if len(basis.kept) == X.shape[1]:
        return coefficient_instance(inputs, solution.coefficients, basis.norms, basis.condition)
    # A row of zero weight has no say in the fit, so its fitted value is open too.
    if weights is not None:
        X = weights @ X if weights.ndim == 2 else X[weights > 0]
    return fitted_instance(inputs, solution.coefficients, X)


def training_mse_instance(X: np.ndarray, y: np.ndarray) -> Instance:
    """An error below what rounding y would cause is measured against that much."""
    mse = exact.solve(np.asarray(X, float), np.asarray(y, float)).mse
    floor = np.finfo(float).eps * np.mean(np.square(y, dtype=float))
    return Instance((X, y), np.asarray(mse + floor), (), lambda answer: answer + floor)


def mse_instance(y: np.ndarray, y_hat: np.ndarray) -> Instance:
    return value_instance((y, y_hat), exact.mse(y, y_hat))


def conditioned(n: int, p: int, condition: float) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(9)
    X = rng.standard_normal((n, p))
    noise = X @ rng.standard_normal(p) + rng.standard_normal(n)
    rotation = np.linalg.qr(X[:p])[0]
    X = X @ (np.geomspace(1, 1 / condition, p)[:, None] * rotation)
    return X, X.sum(axis=1) + 1e-3 * noise / noise.std()


def _rearranged(change: Callable[[np.ndarray], Any], n: int, p: int) -> Instance:
    instance = fits.ols(n, p, CORRELATED)
    X, y = instance.inputs
    return replace(instance, inputs=(change(X), y))


def _integers(n: int, p: int) -> Instance:
    X, y, b, _ = construction.ordinary(n, p, CORRELATED, ones=True)
    whole = X / construction.GRID
    return coefficient_instance((whole.astype(np.int64), y), b * construction.GRID, column_norms(whole))


def _several_targets(n: int, p: int) -> Instance:
    X, _, _, residuals = construction.ordinary(n, p, CORRELATED, ones=True)
    B = construction.coefficients(p * TARGETS).reshape(p, TARGETS)
    return coefficient_instance((X, X @ B + residuals[:, None]), B, column_norms(X))


def _repeated_column(n: int, p: int) -> Instance:
    X, y, b, _ = construction.ordinary(n, p - 1, CORRELATED, ones=True)
    X = np.insert(X, 0, X[:, -1], axis=1)
    return fitted_instance((X, y), np.append(0, b), X)


# Forms of the correlated data, for `ols`.
LAYOUTS: dict[str, Callable[[int, int], Instance]] = {
    "Fortran order": partial(_rearranged, np.asfortranarray),
    "strided view": partial(_rearranged, lambda X: np.repeat(X, 2, axis=0)[::2]),
    "pandas": partial(_rearranged, lambda X: importlib.import_module("pandas").DataFrame(X)),
    "polars": partial(_rearranged, lambda X: importlib.import_module("polars").DataFrame(X)),
    "int64": _integers,
    f"{TARGETS} targets": _several_targets,
    RANK_DEFICIENT: _repeated_column,
}
