"""The peers of weighted and generalised least squares."""

from typing import Any

import numpy as np
import scipy.linalg
from numpy import ndarray

from .base import SKLEARN, SVD, by_hand, coefficients, cost, estimator, statsmodels
from .ordinary import normal_equations


def _through(WX: ndarray, X: ndarray, y: ndarray) -> ndarray:
    return np.linalg.solve(WX.T @ X, WX.T @ y)


def _weighted(X: ndarray, y: ndarray, weights: ndarray) -> ndarray:
    """The normal equations, with one copy of X times the weights."""
    return _through(X * weights[:, None], X, y)


def _root_weighted(X: ndarray, y: ndarray, weights: ndarray) -> ndarray:
    """The normal equations of the rows times the roots of their weights."""
    roots = np.sqrt(weights)
    return normal_equations(X * roots[:, None], (y.T * roots).T)


def _product(X: ndarray, y: ndarray, W: Any) -> ndarray:
    """The normal equations, through W @ X."""
    return _through(W @ X, X, y)


def _transposed_product(X: ndarray, y: ndarray, W: ndarray) -> ndarray:
    """The normal equations, through X.T @ W."""
    return _through((X.T @ W).T, X, y)


def _dense_cholesky(X: ndarray, y: ndarray, covariance: ndarray) -> ndarray:
    """scipy's Cholesky of the covariance, and then the normal equations."""
    # The transpose of a symmetric matrix is the same matrix in the order that LAPACK wants.
    factor = scipy.linalg.cho_factor(covariance.T, lower=True, check_finite=False)
    return _through(scipy.linalg.cho_solve(factor, X, check_finite=False), X, y)


def _prais_winsten(X: ndarray, y: ndarray, coefficients: ndarray) -> ndarray:
    """The Prais-Winsten transform in numpy, and then the normal equations."""

    def whiten(A: ndarray) -> ndarray:
        white = np.empty_like(A)
        np.multiply(A[:-1], -coefficients[0], out=white[1:])
        white[1:] += A[1:]
        white[0] = np.sqrt(1 - coefficients[0] ** 2) * A[0]
        return white

    return normal_equations(whiten(X), whiten(y))


def _banded_cholesky(X: ndarray, y: ndarray, bands: ndarray) -> ndarray:
    """scipy's banded Cholesky, and then the normal equations."""
    L = scipy.linalg.cholesky_banded(bands, lower=True, check_finite=False)
    return normal_equations(*(scipy.linalg.lapack.dtbtrs(L, A, uplo="L")[0] for A in (X, y)))


def _batched_blocks(X: ndarray, y: ndarray, blocks: list[ndarray]) -> ndarray:
    """One batched solve for the blocks of each size, and then the normal equations."""
    sizes = np.fromiter(map(len, blocks), int)
    starts, WX = np.cumsum(sizes) - sizes, np.empty_like(X)
    for size in np.unique(sizes):
        which = np.flatnonzero(sizes == size)
        rows = starts[which, None] + np.arange(size)
        WX[rows] = np.linalg.solve(np.array([blocks[i] for i in which]), X[rows])
    return _through(WX, X, y)


def _levinson(X: ndarray, y: ndarray, column: ndarray) -> ndarray:
    """scipy's Levinson recursion, and then the normal equations."""
    return _through(scipy.linalg.solve_toeplitz(column, X, check_finite=False), X, y)


WEIGHT_VECTOR = {
    "normal_equations": by_hand(_weighted, cost("blas", 2, copies=1)),
    "root_weights": by_hand(_root_weighted, cost("blas", 1, copies=1)),
    "sklearn": estimator(
        SKLEARN, "LinearRegression", coefficients, cost("lapack", 2, copies=3), fit_intercept=False
    ),
    "statsmodels": statsmodels("WLS", SVD),
}
DENSE_WEIGHTS = {
    "normal_equations": by_hand(_product, cost("blas", 2, n=2, p=1)),
    "transposed_product": by_hand(_transposed_product, cost("blas", 2, n=2, p=1)),
}
SPARSE_WEIGHTS = {"normal_equations": by_hand(_product, cost("blas", 2, copies=1))}
DENSE_COVARIANCE = {
    "scipy_cholesky": by_hand(_dense_cholesky, cost("blas", 1 / 3, n=3, p=0, copies=1)),
    "statsmodels": statsmodels("GLS", cost("blas", 2 / 3, n=3, p=0, copies=3)),
}
AUTOREGRESSIVE = {
    "normal_equations": by_hand(_prais_winsten, cost("blas", 1, copies=1)),
    "statsmodels": statsmodels("GLSAR", SVD),
}
BANDED = {"scipy_cholesky": by_hand(_banded_cholesky, cost("blas", 1, copies=2))}
BLOCKS = {"numpy_batched": by_hand(_batched_blocks, cost("blas", 2, copies=8))}
TOEPLITZ = {"scipy_levinson": by_hand(_levinson, cost("loops", 3, n=2, p=1))}
