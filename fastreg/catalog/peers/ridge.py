"""The peers of ridge regression."""

import numpy as np
from numpy import ndarray

from ..ours import Call, cross_validated, fitted
from .base import GRAM, SKLEARN, SKLEARNEX, by_hand, cost, estimator


def _penalised(X: ndarray, y: ndarray, alpha: float) -> ndarray:
    """The normal equations with alpha on the diagonal, in numpy, with no checks."""
    return np.linalg.solve(X.T @ X + alpha * np.eye(X.shape[1]), X.T @ y)


def _penalised_with_intercept(X: ndarray, y: ndarray, alpha: float) -> ndarray:
    """The normal equations with alpha on the diagonal, centred after summing, with no checks."""
    n, p = X.shape
    means, mean = np.ones(n) @ X / n, y.mean()
    gram = X.T @ X - n * np.outer(means, means)
    b = np.linalg.solve(gram + alpha * np.eye(p), X.T @ y - n * mean * means)
    return np.append(b, mean - means @ b)


def _leave_one_out(X: ndarray, y: ndarray, alphas: ndarray) -> ndarray:
    """One eigendecomposition of the Gram matrix for all the alphas, in numpy, with no checks."""
    means, mean = np.ones(len(X)) @ X / len(X), y.mean()
    X, y = X - means, y - mean
    values, vectors = np.linalg.eigh(X.T @ X)
    rotated, inverses = X @ vectors, 1 / (values[:, None] + alphas)
    paths = (y @ rotated)[:, None] * inverses
    errors = y[:, None] - rotated @ paths
    errors /= 1 - 1 / len(X) - np.square(rotated, out=rotated) @ inverses
    scores = -np.einsum("ij,ij->j", errors, errors) / len(X)
    b = vectors @ paths[:, scores.argmax()]
    return np.append(b, [mean - means @ b, scores.max()])


def _coefficients(make: Call) -> Call:
    return lambda X, y, alpha: make(alpha).fit(X, y).coef_


RIDGE = {
    "normal_equations": by_hand(_penalised, GRAM),
    "sklearn": estimator(
        SKLEARN, "Ridge", _coefficients, GRAM, solver="cholesky", fit_intercept=False, copy_X=False
    ),
    "sklearnex": estimator(SKLEARNEX, "Ridge", _coefficients, GRAM, fit_intercept=False),
}
FIT = {
    "normal_equations": by_hand(_penalised_with_intercept, GRAM),
    "sklearn": estimator(SKLEARN, "Ridge", fitted, cost("blas", 1, copies=1), solver="cholesky"),
    "sklearnex": estimator(SKLEARNEX, "Ridge", fitted, GRAM),
}
CROSS_VALIDATED = {
    "numpy_eigh": by_hand(_leave_one_out, cost("blas", 8, copies=6)),
    "sklearn": estimator(SKLEARN, "RidgeCV", cross_validated, cost("numpy", 80, p=1, copies=4)),
}
