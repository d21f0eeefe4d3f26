"""Regressions of any size whose answer is known without solving.

b is the GLS solution when X'z = 0 for z = W(y - Xb). So the residuals and their z are chosen first, as integers,
and X is then nudged until it is orthogonal to z. All values lie on a grid, which makes every step exact in
float64. A method that ignores W gets another answer.
"""

from typing import NamedTuple

import numpy as np

from . import columns

ROWS_PER_COLUMN = 4  # with fewer, the nudge could leave X ill-conditioned
GRID = 2.0**-30
MAX_NOISE = 64  # a power of two, so that a ridge penalty lies on the grid too


class Noise(NamedTuple):
    """Integers that cancel in pairs. They are orthogonal to any column that is equal within each pair."""

    values: np.ndarray
    pairs: np.ndarray  # the number of each row's pair


class Regression(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    b: np.ndarray
    residuals: np.ndarray


def noise(n: int) -> Noise:
    rng = np.random.default_rng(1)
    sizes = np.rint(MAX_NOISE / 3 * rng.standard_normal(n // 2 + 1)).clip(-MAX_NOISE, MAX_NOISE)
    sizes[0] = MAX_NOISE
    sizes[-1] = 0  # the odd row out has no partner
    pairs, is_second = np.divmod(rng.permutation(n), 2)
    return Noise(np.where(is_second, -sizes[pairs], sizes[pairs]), pairs)


def coefficients(p: int) -> np.ndarray:
    rng = np.random.default_rng(13)
    return rng.integers(8, 33, p) * rng.choice([-1, 1], p) / 32


def noise_scale(signal: np.ndarray, residuals: np.ndarray) -> float:
    """The power of two that makes the residuals about as large as the signal."""
    return 2.0 ** round(np.log2((signal.std() or 1) / (residuals.std() or 1)))


def _nudge(A: np.ndarray, z: np.ndarray, target: np.ndarray) -> None:
    """Change A a little, so that A'z is exactly `target`. z holds integers."""
    if not (A.size and z.any()):
        return
    pivot = np.abs(z).argmax()
    step = abs(z[pivot]) * GRID
    A /= step
    np.rint(A, out=A)
    shift = (z @ A - target / step) / (z @ z)
    for rows in columns.row_blocks(A):
        A[rows] -= np.rint(np.outer(z[rows], shift))
    # Rounding leaves a little over. It is a multiple of z[pivot] on the grid, so that one row can take it up.
    excess = z @ A - target / step
    A *= step
    A[pivot] -= np.sign(z[pivot]) * GRID * excess


def generalised(drawn: columns.Columns, residuals: np.ndarray, z: np.ndarray, alpha: float = 0) -> Regression:
    """Any discrete columns must be orthogonal to z already. With `alpha`, b is the ridge solution for W = I."""
    X, b = drawn.X, coefficients(drawn.X.shape[1])
    scale = noise_scale(X @ b, residuals)
    _nudge(X[:, drawn.discrete :], z, alpha * b[drawn.discrete :] / scale)
    return Regression(X, X @ b + scale * residuals, b, scale * residuals)


def ordinary(n: int, p: int, kind: str, *, ones: bool = False, alpha: float = 0) -> Regression:
    """The residuals sum to zero, so b stays the solution when an intercept is fitted too."""
    values, pairs = noise(n)
    return generalised(columns.draw(n, p, kind, ones=ones, labels=pairs), values, values, alpha)
