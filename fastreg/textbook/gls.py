"""Generalised least squares, as the textbook does it. W is symmetric (N, N), or its diagonal (N,)."""

import numpy as np

from fastreg.inputs import require_memory
from fastreg.kernels.jit import kernel
from fastreg.textbook import loops, ols
from fastreg.textbook.registry import Cost, register

_compiled_loops = kernel(loops.gls)


@register("gls", Cost("python", 2, copies=1, cubic=2 / 3), Cost("python", 2, n=2, p=1))
def naive(X: np.ndarray, Y: np.ndarray, W: np.ndarray) -> np.ndarray:
    return loops.gls(X, Y, W)


@register("gls", Cost("blas", 2, copies=1, cubic=2), Cost("blas", 2, n=2, p=1))
def numpy(X: np.ndarray, Y: np.ndarray, W: np.ndarray) -> np.ndarray:
    WX = _times(W, X)
    return np.linalg.inv(WX.T @ X) @ (WX.T @ Y)


@register("gls", Cost("blas", 2, copies=1, cubic=1 / 3), Cost("blas", 2, n=2, p=1))
def cholesky(X: np.ndarray, Y: np.ndarray, W: np.ndarray) -> np.ndarray:
    WX = _times(W, X)
    return ols.solve_positive(WX.T @ X, WX.T @ Y)


@register("gls", Cost("lapack", 4, copies=4), Cost("blas", 1 / 3, n=3, p=0, copies=2))
def qr(X: np.ndarray, Y: np.ndarray, W: np.ndarray) -> np.ndarray:
    return ols.qr(*whiten(X, Y, W))


@register("gls", Cost("loops", 2, copies=1, cubic=2 / 3), Cost("loops", 2, n=2, p=1))
def numba(X: np.ndarray, Y: np.ndarray, W: np.ndarray) -> np.ndarray:
    return _compiled_loops(X, Y, W)


@register("gls", Cost("blas", 1, copies=1, cubic=1 / 3), Cost("blas", 1 / 3, n=3, p=0, copies=2))
def via_ols(X: np.ndarray, Y: np.ndarray, W: np.ndarray) -> np.ndarray:
    return ols.cholesky(*whiten(X, Y, W))


def whiten(X: np.ndarray, Y: np.ndarray, W: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R X and R Y, where R'R = W."""
    root = np.sqrt(W) if W.ndim == 1 else _matrix_root(W)
    return _times(root, X), _times(root, Y)


def _times(W: np.ndarray, A: np.ndarray) -> np.ndarray:
    return W[:, None] * A if W.ndim == 1 else W @ A


def _matrix_root(W: np.ndarray) -> np.ndarray:
    require_memory(4 * W.nbytes, f"factoring weights, a {len(W)} x {len(W)} matrix,")
    try:
        return np.linalg.cholesky(W).T
    except np.linalg.LinAlgError:  # a singular W has a root, but no Cholesky factor
        values, vectors = np.linalg.eigh(W)
        return (vectors * np.sqrt(values.clip(min=0))).T
