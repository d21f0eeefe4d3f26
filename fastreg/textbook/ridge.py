"""Ridge regression, as the textbook does it. Each method takes one alpha, and returns (P, K)."""

import numpy as np
from numba.extending import register_jitable

from fastreg.inputs import Table, require_memory
from fastreg.kernels.jit import kernel
from fastreg.textbook import loops, ols
from fastreg.textbook.registry import Cost, register
from fastreg.textbook.run import dense, run


@register_jitable
def _loops(X: np.ndarray, Y: np.ndarray, alpha: float) -> np.ndarray:
    A = loops.cross_product(X, X)
    for j in range(len(A)):
        A[j, j] += alpha
    return loops.eliminate(A, loops.cross_product(X, Y))


_compiled_loops = kernel(_loops)


@register("ridge", Cost("python", 2, cubic=2 / 3))
def naive(X: np.ndarray, Y: np.ndarray, alpha: float) -> np.ndarray:
    return _loops(X, Y, alpha)


@register("ridge", Cost("blas", 1, cubic=2))
def numpy(X: np.ndarray, Y: np.ndarray, alpha: float) -> np.ndarray:
    return np.linalg.inv(X.T @ X + alpha * np.eye(X.shape[1])) @ (X.T @ Y)


@register("ridge", Cost("blas", 1, cubic=1 / 3))
def cholesky(X: np.ndarray, Y: np.ndarray, alpha: float) -> np.ndarray:
    return ols.solve_positive(X.T @ X + alpha * np.eye(X.shape[1]), X.T @ Y)


@register("ridge", Cost("lapack", 4, copies=4, cubic=4))
def qr(X: np.ndarray, Y: np.ndarray, alpha: float) -> np.ndarray:
    p = X.shape[1]
    return ols.qr(np.vstack([X, np.sqrt(alpha) * np.eye(p)]), np.vstack([Y, np.zeros((p, Y.shape[1]))]))


@register("ridge", Cost("loops", 2, cubic=2 / 3))
def numba(X: np.ndarray, Y: np.ndarray, alpha: float) -> np.ndarray:
    return _compiled_loops(X, Y, alpha)


def ridge_by_textbook(method: str, features: Table, targets: Table, alphas: np.ndarray) -> np.ndarray:
    """(A, P, K), from a separate fit for each alpha."""
    X, Y = dense(features, targets)
    require_memory(32 * X.shape[1] ** 2, f"method {method!r}, on {X.shape[1]:,} columns,")
    return np.array([run("ridge", method, X, Y, alpha, any_shape=alpha > 0) for alpha in alphas.tolist()])
