"""The mean squared error of the OLS fit, as the textbook does it."""

import numpy as np

from fastreg.kernels.jit import kernel
from fastreg.textbook import loops, ols
from fastreg.textbook.registry import Cost, register

_compiled_loops = kernel(loops.training_mse)


@register("training_mse", Cost("python", 2, cubic=2 / 3))
def naive(X: np.ndarray, Y: np.ndarray) -> float:
    return loops.training_mse(X, Y)


@register("training_mse", Cost("blas", 1, cubic=2))
def numpy(X: np.ndarray, Y: np.ndarray) -> float:
    return float(np.mean((Y - X @ ols.numpy(X, Y)) ** 2))


@register("training_mse", Cost("blas", 1, cubic=1))
def cholesky(X: np.ndarray, Y: np.ndarray) -> float:
    """The last pivot of the Cholesky factor of [X y]'[X y], taken by hand because it may be zero."""
    projection = np.linalg.solve(np.linalg.cholesky(X.T @ X), X.T @ Y)
    return max(0.0, float(np.vdot(Y, Y) - np.vdot(projection, projection))) / Y.size


@register("training_mse", Cost("lapack", 2, copies=3))
def qr(X: np.ndarray, Y: np.ndarray) -> float:
    """The corner of the R factor of [X y]."""
    corner = np.asarray(np.linalg.qr(np.hstack([X, Y]), mode="r"))[X.shape[1] :, X.shape[1] :]
    return float(np.vdot(corner, corner)) / Y.size


@register("training_mse", Cost("loops", 2, cubic=2 / 3))
def numba(X: np.ndarray, Y: np.ndarray) -> float:
    return _compiled_loops(X, Y)
