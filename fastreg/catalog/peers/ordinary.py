"""The peers of ordinary least squares, its estimator and its errors."""

from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse.linalg
from numpy import ndarray

from ..ours import fitted, predicting, streamed
from ..synthetic.fits import EPOCHS, LEARNING_RATE
from .base import (
    GRAM,
    QR,
    SCAN,
    SKLEARN,
    SKLEARNEX,
    SVD,
    Peer,
    by_hand,
    coefficients,
    cost,
    estimator,
    scikit,
    statsmodels,
)

LSMR_TOLERANCE = 1e-13  # which gives about 12 digits


def normal_equations(X: ndarray, y: ndarray) -> ndarray:
    """The normal equations in numpy, with no checks."""
    return np.linalg.solve(X.T @ X, X.T @ y)


def _converted(X: Any, y: ndarray) -> ndarray:
    """The normal equations, after the conversion that frames and integers need."""
    X = np.asarray(X)
    return normal_equations(X.astype(float) if X.dtype.kind == "i" else X, y)


def _lstsq(X: ndarray, y: ndarray) -> ndarray:
    """LAPACK's gelsd, an SVD, through numpy."""
    return np.linalg.lstsq(X, y)[0]


def _gelsy(X: ndarray, y: ndarray) -> ndarray:
    """LAPACK's gelsy, a pivoted QR, through scipy."""
    # scipy's default cutoff, one epsilon, can miss a dependent column. This one is numpy's.
    cutoff = np.finfo(float).eps * max(X.shape)
    return scipy.linalg.lstsq(X, y, cond=cutoff, lapack_driver="gelsy", check_finite=False)[0]


def _lsmr(X: Any, y: ndarray) -> ndarray:
    """scipy's iterative lsmr, on columns scaled to unit norm."""
    norms = np.sqrt(np.bincount(X.indices, X.data**2, X.shape[1]))
    norms[norms == 0] = 1
    transposed = X.T
    scaled = scipy.sparse.linalg.LinearOperator(
        X.shape, matvec=lambda b: X @ (b / norms), rmatvec=lambda r: transposed @ r / norms, dtype=float
    )
    b, *_ = scipy.sparse.linalg.lsmr(scaled, y, atol=LSMR_TOLERANCE, btol=LSMR_TOLERANCE, maxiter=1000)
    return b / norms


def _mean(y: ndarray, y_hat: ndarray) -> float:
    """The mean of the squares, in numpy."""
    return np.mean((y - y_hat) ** 2)


def _dot(y: ndarray, y_hat: ndarray) -> float:
    """The dot product of the errors with themselves, in BLAS."""
    d = (y - y_hat).ravel()
    return d @ d / len(d)


def _error_of_fit(X: ndarray, y: ndarray) -> float:
    """The normal equations, and then the dot product of their residuals."""
    return _dot(y, X @ normal_equations(X, y))


def _descent_loop(X: ndarray, y: ndarray) -> ndarray:
    """The textbook loop in numpy, which reads X twice in each epoch."""
    b = np.zeros(X.shape[1])
    for _ in range(EPOCHS):
        b -= LEARNING_RATE / len(X) * (X.T @ (X @ b - y))
    return b


OLS = {
    "normal_equations": by_hand(normal_equations, GRAM, "np.linalg.solve(X.T @ X, X.T @ y)"),
    "numpy_lstsq": by_hand(_lstsq, cost("lapack", 2, copies=1), "np.linalg.lstsq(X, y)"),
    "scipy_gelsy": by_hand(
        _gelsy, cost("lapack", 2, copies=1), 'scipy.linalg.lstsq(X, y, lapack_driver="gelsy")'
    ),
    "sklearn": estimator(SKLEARN, "LinearRegression", coefficients, QR, fit_intercept=False, copy_X=False),
    "sklearn_ridge": estimator(
        SKLEARN, "Ridge", coefficients, GRAM, alpha=0, solver="cholesky", fit_intercept=False, copy_X=False
    ),
    "sklearnex": estimator(SKLEARNEX, "LinearRegression", coefficients, GRAM, fit_intercept=False),
    "statsmodels": statsmodels("OLS", SVD),
}
CONVERTING = {"normal_equations": by_hand(_converted, GRAM)}
SPARSE = {
    "scipy_lsmr": by_hand(_lsmr, cost("numpy", 400, p=0), "scipy.sparse.linalg.lsmr(X, y)"),
    "sklearn": estimator(
        SKLEARN,
        "LinearRegression",
        coefficients,
        cost("numpy", 800, p=0, copies=1),
        fit_intercept=False,
        tol=LSMR_TOLERANCE,
    ),
}
MSE = {
    "bare_mean": by_hand(_mean, SCAN, "np.mean((y - y_hat) ** 2)"),
    "bare_dot": by_hand(_dot, SCAN, "d @ d / len(d)"),
    "sklearn": scikit(
        "sklearn.metrics",
        lambda metrics: metrics.mean_squared_error,
        SCAN,
        "sklearn.metrics.mean_squared_error(y, y_hat)",
    ),
}
TRAINING_MSE = {
    "normal_equations": by_hand(_error_of_fit, GRAM),
    "statsmodels": statsmodels("OLS", SVD, lambda fit: fit.ssr / fit.nobs),
}
FIT = {
    "sklearn": estimator(SKLEARN, "LinearRegression", fitted, QR),
    # With an intercept, copy_X=False would centre the caller's X in place.
    "sklearn_ridge": estimator(
        SKLEARN, "Ridge", fitted, cost("blas", 1, copies=1), alpha=0, solver="cholesky"
    ),
    "sklearnex": estimator(SKLEARNEX, "LinearRegression", fitted, GRAM),
}
PREDICT = {
    name: estimator(module, "LinearRegression", predicting, cost("blas", 2, p=1))
    for name, module in (("sklearn", SKLEARN), ("sklearnex", SKLEARNEX))
}
STREAM = {"sklearnex": estimator(SKLEARNEX, "IncrementalLinearRegression", streamed, GRAM)}
DESCENT = {"numpy_loop": by_hand(_descent_loop, cost("lapack", 4 * EPOCHS, p=1))}
DASK = {
    "dask_lstsq": Peer(
        "dask.array",
        lambda da: lambda X, y: da.linalg.lstsq(X, y)[0].compute(),
        cost("lapack", 4, copies=3),
        "Dask's QR of tall chunks.",
        "dask.array.linalg.lstsq(X, y)",
    ),
    "normal_equations": Peer(
        "dask.array",
        lambda da: lambda X, y: np.linalg.solve(*da.compute(X.T @ X, X.T @ y)),
        GRAM,
        "The normal equations, summed by Dask, with no checks.",
        "np.linalg.solve(*dask.compute(X.T @ X, X.T @ y))",
    ),
}
