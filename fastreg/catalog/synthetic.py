"""Seeded problems of any size, built from integers so that the answer is known without solving.

b is the GLS solution when X'z = 0 for z = W(y - Xb). Each generator picks integer residuals and the z
that goes with them, and `_pose` builds an X orthogonal to that z. Every step is exact in float64, and a
method that ignores W gets another answer.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
import scipy.linalg

from .scoring import Instance, coefficient_instance, value_instance

ROWS_PER_COLUMN = 4  # with fewer, the rows' pairing would leave X ill-conditioned
INTERCEPT = 3.0
CUTOFFS = (-1.0, 0.0, 1.0)


def _noise(n: int) -> np.ndarray:
    """Integers that sum to zero, so that they leave an intercept alone too."""
    rng = np.random.default_rng(1)
    half = rng.integers(8, 64, n // 2) * rng.choice([-1.0, 1.0], n // 2)
    return rng.permutation(np.concatenate([half, -half, np.zeros(n % 2)]))


def _unit(values: np.ndarray) -> np.ndarray:
    """Scaled by a power of two to a root mean square between 1/2 and 1."""
    return np.ldexp(values, -np.frexp(np.sqrt(np.mean(values**2)))[1])


def _pose(residuals: np.ndarray, z: np.ndarray, p: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X, y and b. Rows i and j of a pair are z[j] a and -z[i] a, which cancel in X'z."""
    rng = np.random.default_rng(2)
    half, z = len(z) // 2, _unit(z)[:, None] / 2**21
    a = rng.integers(-3 * 2**20, 3 * 2**20, (half, p), dtype=np.int32)
    X = np.zeros((len(z), p))
    np.multiply(a, z[half : 2 * half], out=X[:half])
    np.multiply(a, -z[:half], out=X[half : 2 * half])
    b = rng.integers(8, 33, p) * rng.choice([-1, 1], p) / 32
    return X, X @ b + _unit(residuals), b


def _norms(X: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->j", X, X))


def _regression(residuals: np.ndarray, z: np.ndarray, p: int, *structure: Any) -> Instance:
    X, y, b = _pose(residuals, z, p)
    return coefficient_instance((X, y, *structure), b, _norms(X))


def _plain(n: int, p: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    noise = _noise(n)
    return _pose(noise, noise, p)


def ols(n: int, p: int) -> Instance:
    noise = _noise(n)
    return _regression(noise, noise, p)


def with_intercept(n: int, p: int) -> Instance:
    """The answer is the coefficients followed by the intercept."""
    X, y, b = _plain(n, p)
    return coefficient_instance((X, y + INTERCEPT), np.append(b, INTERCEPT), np.append(_norms(X), n**0.5))


def prediction(n: int, p: int) -> Instance:
    X, _, b = _plain(n, p)
    return value_instance((X, b, INTERCEPT), X @ b + INTERCEPT)


def training_mse(n: int, p: int) -> Instance:
    X, y, b = _plain(n, p)
    return value_instance((X, y), np.sum((y - X @ b) ** 2) / n)


def mse(n: int, p: int) -> Instance:
    y, errors = np.random.default_rng(3).integers(-(2**23), 2**23, (2, n), dtype=np.int32)
    chunks = (errors[start : start + 2**16].astype(np.int64) for start in range(0, n, 2**16))
    squares = sum(int(chunk @ chunk) for chunk in chunks)
    return value_instance((y / 2**23, (y + errors) / 2**23), float(Fraction(squares, n * 2**46)))


def weight_vector(n: int, p: int) -> Instance:
    noise, weights = _noise(n), np.random.default_rng(4).integers(4, 33, n) / 16
    return _regression(noise, weights * noise, p, weights)


def _definite(count: int, size: int) -> np.ndarray:
    """Symmetric integer matrices whose diagonal outweighs the rest."""
    rng = np.random.default_rng(5)
    upper = np.triu(rng.integers(-1, 2, (count, size, size), dtype=np.int8), 1)
    matrices = (upper + upper.transpose(0, 2, 1)).astype(float)
    floor, index = int(3 * size**0.5) + 1, np.arange(size)
    matrices[:, index, index] = rng.integers(floor, 2 * floor, (count, size))
    return matrices


def dense_weights(n: int, p: int) -> Instance:
    noise, W = _noise(n), _definite(1, n)[0]
    return _regression(noise, W @ noise, p, W)


def dense_covariance(n: int, p: int) -> Instance:
    z, covariance = _noise(n), _definite(1, n)[0]
    return _regression(covariance @ z, z, p, covariance)


def autoregressive(n: int, p: int) -> Instance:
    noise, rho = _noise(n), 0.75
    innovations = np.append((1 - rho**2) * noise[0], noise[1:] - rho * noise[:-1])
    return _regression(noise, innovations - rho * np.append(innovations[1:], 0), p, np.array([rho]))


def banded(n: int, p: int) -> Instance:
    rng, z = np.random.default_rng(6), _noise(n)
    bands = rng.integers(-2, 3, (min(5, n), n)).astype(float)
    bands[0] = rng.integers(20, 40, n)
    residuals = bands[0] * z
    for k in range(1, len(bands)):
        bands[k, -k:] = 0
        residuals[k:] += bands[k, :-k] * z[:-k]
        residuals[:-k] += bands[k, :-k] * z[k:]
    return _regression(residuals, z, p, bands)


def blocks(n: int, p: int) -> Instance:
    """Blocks of 8 to 12 rows, in no order."""
    ends = np.cumsum(np.random.default_rng(7).integers(8, 13, n // 8 + 1))
    edges = np.concatenate([[0], ends[ends < n], [n]])
    sizes, z, residuals = np.diff(edges), _noise(n), np.empty(n)
    supply = {}
    for size in np.unique(sizes):
        rows = edges[:-1][sizes == size, None] + np.arange(size)
        stack = _definite(len(rows), size)
        residuals[rows] = np.einsum("bij,bj->bi", stack, z[rows])
        supply[size] = iter(stack)
    return _regression(residuals, z, p, [next(supply[size]) for size in sizes])


def toeplitz(n: int, p: int) -> Instance:
    """Long memory: covariances fall as 1 / lag."""
    z, column = _noise(n), np.rint(2.0**20 / np.arange(1, n + 1))
    column[0] *= 2
    return _regression(np.rint(scipy.linalg.matmul_toeplitz(column, z)), z, p, column / 2**20)


def _feature_instance(
    n: int, p: int, width: int, expect: Callable[..., np.ndarray], view: Callable[..., np.ndarray]
) -> Instance:
    """Both callables get a sample of the rows, which keeps scoring cheaper than the map itself."""
    X = np.random.default_rng(8).integers(-(2**21), 2**21, (n, p)) / 2**20
    rows = np.linspace(0, n - 1, min(n, 200 + 4 * p)).astype(int)
    expected = expect(X[rows], X)
    return Instance((X,), expected, (n, width), lambda output: view(output[rows], expected))


def normalized(n: int, p: int) -> Instance:
    return _feature_instance(n, p, p, lambda x, X: (x - X.mean(axis=0)) / np.ptp(X, axis=0), lambda F, _: F)


def with_ones(n: int, p: int) -> Instance:
    return _feature_instance(n, p, p + 1, lambda x, _: np.insert(x, 0, 1, axis=1), lambda F, _: F)


def products(n: int, p: int) -> Instance:
    i, j = np.triu_indices(p)
    return _feature_instance(n, p, len(i), lambda x, _: np.sort(x[:, i] * x[:, j]), lambda F, _: np.sort(F))


def pieces(degree: int) -> Callable[[int, int], Instance]:
    """Any basis will do that, with a constant, spans the piecewise functions of the first feature."""

    def curve(x: np.ndarray, _: np.ndarray) -> np.ndarray:
        past = x[:, :1] - CUTOFFS
        bends = sum(
            ((past >= 0) * past**k) @ [k + 1, -2, 3 * k + 1] for k in range(min(degree, 1), degree + 1)
        )
        return bends + x[:, 1:].sum(axis=1) + sum(x[:, 0] ** k for k in range(degree + 1))

    def projection(F: np.ndarray, target: np.ndarray) -> np.ndarray:
        Q = np.linalg.qr(np.insert(F, 0, 1, axis=1))[0]
        return Q @ (Q.T @ target)

    added = degree * (len(CUTOFFS) + 1) or len(CUTOFFS)
    return lambda n, p: _feature_instance(n, p, p - 1 + added, curve, projection)
