"""Ordinary least squares, as the textbook does it. Each method returns (P, K)."""

import numpy as np
import scipy

from fastreg.kernels.jit import kernel
from fastreg.textbook import loops
from fastreg.textbook.registry import Cost, find, register

_compiled_loops = kernel(loops.ols)


@register("ols", Cost("python", 2, cubic=2 / 3))
def naive(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return loops.ols(X, Y)


@register("ols", Cost("blas", 1, cubic=2))
def numpy(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return np.linalg.inv(X.T @ X) @ (X.T @ Y)


@register("ols", Cost("blas", 3, copies=1, cubic=2))
def numpy_left(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return (np.linalg.inv(X.T @ X) @ X.T) @ Y


@register("ols", Cost("blas", 1, cubic=1 / 3))
def cholesky(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return solve_positive(X.T @ X, X.T @ Y)


@register("ols", Cost("lapack", 4, copies=3))
def qr(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    Q, R = np.linalg.qr(X)
    return scipy.linalg.solve_triangular(R, Q.T @ Y, check_finite=False)


@register("ols", Cost("lapack", 6, copies=4, cubic=20))
def svd(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    U, singular_values, Vt = np.linalg.svd(X, full_matrices=False)
    kept = singular_values > singular_values[0] * np.finfo(float).eps * max(X.shape)
    return Vt[kept].T @ ((U.T @ Y)[kept] / singular_values[kept, None])


@register("ols", Cost("loops", 2, cubic=2 / 3))
def numba(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return _compiled_loops(X, Y)


@register("ols", Cost("blas", 2, copies=1, cubic=1 / 3))
def via_gls(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return find("gls", "cholesky")(X, Y, np.ones(len(X)))


def solve_positive(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    # numpy factors, because scipy has its own BLAS, whose threads would compete with those that made A.
    return scipy.linalg.cho_solve((np.linalg.cholesky(A), True), B, check_finite=False)
