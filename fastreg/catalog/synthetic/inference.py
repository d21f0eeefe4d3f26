"""Inputs and answers for standard errors and for leave-one-out ridge.

The residuals are exact by construction. The rest is worked out in a basis where the columns are orthonormal, so
that rounding costs about one digit of the fifteen, however the columns are correlated.
"""

from typing import Any, NamedTuple

import numpy as np

from .. import construction, exact
from ..columns import ONE_HOT
from ..scoring import Instance, column_norms

LAGS = 10
CLUSTER_ROWS = 20  # on average
# Roots of 24 bits, so that each alpha is an exact square.
ALPHAS = np.geomspace(0.3, 300, 20).astype(np.float32).astype(float) ** 2


class Orthonormal(NamedTuple):
    """Q = XT has orthonormal columns, so the inverse of X'X is TT'."""

    Q: np.ndarray
    T: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> "Orthonormal":
        """Cholesky QR, twice. The second round mends the rounding of the first."""
        Q, T = X, np.eye(X.shape[1])
        for _ in range(2):
            step = np.linalg.inv(np.linalg.cholesky(Q.T @ Q)).T
            Q, T = Q @ step, T @ step
        return cls(Q, T)


def _with_ones(X: np.ndarray) -> np.ndarray:
    """The shift changes only the intercept, which comes last. It is exact, since X lies on a grid."""
    return np.column_stack([X - np.rint(X.mean(axis=0) * 2**10) / 2**10, np.ones(len(X))])


def _meat(form: bool | str, Q: np.ndarray, residuals: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The covariance of the coefficients of Q."""
    n, k = Q.shape
    if form is True:
        return np.eye(k) * (residuals @ residuals) / (n - k)
    scores = Q * residuals[:, None]
    if form == "HC1":
        return scores.T @ scores * n / (n - k)
    if form == "HC3":
        scores /= 1 - np.einsum("ij,ij->i", Q, Q)[:, None]
        return scores.T @ scores
    if form == "cluster":
        sums = np.column_stack([np.bincount(clusters, column) for column in scores.T])
        return sums.T @ sums * len(sums) / (len(sums) - 1) * (n - 1) / (n - k)
    lagged = sum((1 - lag / (LAGS + 1)) * (scores[lag:].T @ scores[:-lag]) for lag in range(1, LAGS + 1))
    return scores.T @ scores + lagged + np.transpose(lagged)


def standard_errors(form: bool | str, n: int, p: int, kind: str) -> Instance:
    """`form` is the value of `stderr=`. The answer is the errors of the coefficients, without the intercept's."""
    X, y, _, residuals = construction.ordinary(n, p, kind)
    clusters = np.random.default_rng(16).permutation(n) % max(n // CLUSTER_ROWS, 4)
    # A full set of indicators holds the intercept, so their own coefficients have no standard errors.
    indicators = p // 2 if kind == ONE_HOT else 0
    Q, T = Orthonormal.of(X if indicators else _with_ones(X))
    errors = np.sqrt(np.einsum("ij,ij->i", T @ _meat(form, Q, residuals, clusters), T))[indicators:p]
    inputs: tuple[Any, ...] = (X, y, clusters) if form == "cluster" else (X, y)
    return Instance(inputs, np.ones(len(errors)), (p,), lambda answer: answer[indicators:] / errors)


def _leave_one_out_errors(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The mean squared error of each alpha."""
    U, singular_values, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    kept = singular_values[:, None] ** 2 / (singular_values[:, None] ** 2 + ALPHAS)
    centred = (y - y.mean())[:, None]
    residuals = centred - U @ (kept * (U.T @ centred))
    leverages = 1 / len(X) + U**2 @ kept
    return np.array([np.mean(column**2) for column in (residuals / (1 - leverages)).T])


def ridge_cv(n: int, p: int, kind: str) -> Instance:
    """The answer is the coefficients at the best alpha, the intercept, and that alpha's `best_score_`."""
    X, y, _, _ = construction.ordinary(n, p, kind)
    errors = _leave_one_out_errors(X, y)
    design = np.column_stack([X, np.ones(n)])
    penalty = np.sqrt(ALPHAS[errors.argmin()]) * np.eye(p, p + 1)
    b = exact.solve(np.vstack([design, penalty]), np.append(y, np.zeros(p))).coefficients
    norms = column_norms(design)
    # The score counts as much as the largest coefficient.
    weights = np.append(norms, np.abs(b * norms).max() / errors.min())
    expected = np.append(b, -errors.min()) * weights
    return Instance((X, y, ALPHAS), expected, (p + 2,), lambda answer: answer * weights)
