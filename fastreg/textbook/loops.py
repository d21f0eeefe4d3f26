"""Least squares as plain loops: the one source that `naive` interprets and `numba` compiles."""

import numpy as np
from numba.extending import register_jitable


@register_jitable
def cross_product(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """A'B."""
    product = np.zeros((A.shape[1], B.shape[1]))
    for row in range(A.shape[0]):
        for i in range(A.shape[1]):
            for j in range(B.shape[1]):
                product[i, j] += A[row, i] * B[row, j]
    return product


@register_jitable
def eliminate(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Solve A Z = B in place by Gaussian elimination, which needs no pivoting for a positive definite A."""
    size, targets = B.shape
    for pivot in range(size):
        if not A[pivot, pivot] > 0:
            raise np.linalg.LinAlgError("Singular matrix")
        for i in range(pivot + 1, size):
            multiple = A[i, pivot] / A[pivot, pivot]
            for j in range(pivot, size):
                A[i, j] -= multiple * A[pivot, j]
            for k in range(targets):
                B[i, k] -= multiple * B[pivot, k]
    for i in range(size - 1, -1, -1):
        for k in range(targets):
            for j in range(i + 1, size):
                B[i, k] -= A[i, j] * B[j, k]
            B[i, k] /= A[i, i]
    return B


@register_jitable
def ols(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return eliminate(cross_product(X, X), cross_product(X, Y))


def gls(X: np.ndarray, Y: np.ndarray, W: np.ndarray) -> np.ndarray:
    if W.ndim == 2:
        WX = cross_product(W, X)
    else:
        WX = np.empty(X.shape)
        for row in range(X.shape[0]):
            for j in range(X.shape[1]):
                WX[row, j] = W[row] * X[row, j]
    return eliminate(cross_product(WX, X), cross_product(WX, Y))


def mse(y: np.ndarray, y_hat: np.ndarray) -> float:
    total = 0.0
    for i in range(len(y)):
        total += (y[i] - y_hat[i]) ** 2
    return total / len(y)


def training_mse(X: np.ndarray, Y: np.ndarray) -> float:
    B = ols(X, Y)
    total = 0.0
    for row in range(X.shape[0]):
        for k in range(Y.shape[1]):
            residual = Y[row, k]
            for j in range(X.shape[1]):
                residual -= X[row, j] * B[j, k]
            total += residual**2
    return total / Y.size
