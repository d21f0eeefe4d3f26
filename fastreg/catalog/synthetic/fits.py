"""Inputs for single fits, their predictions and their errors, with the answers built in."""

from fractions import Fraction
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

from .. import columns, construction, exact
from ..columns import CORRELATED, ONE_HOT
from ..construction import Regression
from ..scoring import Instance, coefficient_instance, column_norms, fitted_instance, value_instance

INTERCEPT = 3.0
EPOCHS = 1000
LEARNING_RATE = 0.5
CATEGORIES = 8  # in a sparse table, and so the entries in each of its rows


def _scored(posed: Regression, kind: str, *structure: Any) -> Instance:
    inputs = (posed.X, posed.y, *structure)
    if kind == ONE_HOT:
        return fitted_instance(inputs, posed.b, posed.X)
    return coefficient_instance(inputs, posed.b, column_norms(posed.X))


def _scored_with_intercept(posed: Regression, kind: str, *structure: Any) -> Instance:
    """The answer is the coefficients followed by the intercept."""
    X, inputs, b = posed.X, (posed.X, posed.y + INTERCEPT, *structure), np.append(posed.b, INTERCEPT)
    if kind == ONE_HOT:
        return Instance(inputs, X @ posed.b + INTERCEPT, b.shape, lambda answer: X @ answer[:-1] + answer[-1])
    return coefficient_instance(inputs, b, np.append(column_norms(X), len(X) ** 0.5))


def ols(n: int, p: int, kind: str) -> Instance:
    return _scored(construction.ordinary(n, p, kind, ones=True), kind)


def with_intercept(n: int, p: int, kind: str) -> Instance:
    return _scored_with_intercept(construction.ordinary(n, p, kind), kind)


def _alpha(n: int) -> float:
    """A power of two near N / 64. It grows with the Gram matrix, so that ignoring it is wrong at any size."""
    return 2.0 ** (n.bit_length() - 7)


def ridge(n: int, p: int, kind: str) -> Instance:
    return _scored(construction.ordinary(n, p, kind, alpha=_alpha(n)), kind, _alpha(n))


def ridge_with_intercept(n: int, p: int, kind: str) -> Instance:
    return _scored_with_intercept(construction.ordinary(n, p, kind, alpha=_alpha(n)), kind, _alpha(n))


def prediction(n: int, p: int, kind: str) -> Instance:
    X, _, b, _ = construction.ordinary(n, p, kind)
    return value_instance((X, b, INTERCEPT), X @ b + INTERCEPT)


def training_mse(n: int, p: int, kind: str) -> Instance:
    X, y, _, residuals = construction.ordinary(n, p, kind, ones=True)
    return value_instance((X, y), residuals @ residuals / n)


def mse(n: int, p: int, kind: str) -> Instance:
    """Correlated values have a mean of 10, which their predictions follow."""
    y, errors = np.random.default_rng(3).integers(-(2**23), 2**23, (2, n), dtype=np.int32)
    y += 10 * 2**23 if kind == CORRELATED else 0
    chunks = (errors[start : start + 2**16].astype(np.int64) for start in range(0, n, 2**16))
    squares = sum(int(chunk @ chunk) for chunk in chunks)
    return value_instance((y / 2**23, (y + errors) / 2**23), float(Fraction(squares, n * 2**46)))


def descent(n: int, p: int, kind: str) -> Instance:
    """The answer is where the descent stands after its last epoch, which is short of the solution."""
    X, y, b, _ = construction.ordinary(n, p, kind)
    # With a mean squared row of at most 1, the learning rate cannot diverge.
    unit = 2.0 ** np.frexp(np.linalg.norm(X) / n**0.5)[1]
    X, y = X / unit, y / unit
    step = exact.extended_gram(X) * LEARNING_RATE / n
    remaining = b.astype(np.longdouble)
    for _ in range(EPOCHS):
        remaining -= step @ remaining
    return coefficient_instance((X, y), (b - remaining).astype(float), column_norms(X))


def sparse(n: int, p: int, kind: str) -> Instance:
    """A full set of indicators for each of several categories. Correlated ones often share their level."""
    rng, (noise, pairs) = np.random.default_rng(14), construction.noise(n)
    edges = np.linspace(0, p, min(CATEGORIES, p) + 1).astype(np.int32)
    places = rng.random((n // 2 + 1, len(edges) - 1))
    if kind == CORRELATED:
        places = np.where(rng.random(places.shape) < 0.5, places[:, :1], places)
    indices = (edges[:-1] + (places * np.diff(edges)).astype(np.int32))[pairs]
    starts = np.arange(0, indices.size + 1, indices.shape[1], dtype=np.int32)
    X = scipy.sparse.csr_array((np.ones(indices.size), indices.ravel(), starts), shape=(n, p))
    b = construction.coefficients(p)
    signal = X @ b
    return fitted_instance((X, signal + construction.noise_scale(signal, noise) * noise), b, X)


def weight_vector(n: int, p: int, kind: str) -> Instance:
    noise, pairs = construction.noise(n)
    sixteenths = np.random.default_rng(4).integers(4, 33, n)[pairs]
    drawn = columns.draw(n, p, kind, ones=True, labels=pairs)
    return _scored(construction.generalised(drawn, noise, sixteenths * noise), kind, sixteenths / 16)


def _structured(residuals: np.ndarray, z: np.ndarray, p: int, kind: str, structure: Any) -> Instance:
    drawn = columns.draw(len(z), p, kind)
    return _scored(construction.generalised(drawn, residuals, z), kind, structure)


def _definite(count: int, size: int) -> np.ndarray:
    """Symmetric integer matrices whose diagonal outweighs the rest."""
    rng = np.random.default_rng(5)
    upper = np.triu(rng.integers(-1, 2, (count, size, size), dtype=np.int8), 1)
    matrices = (upper + upper.transpose(0, 2, 1)).astype(float)
    floor, index = int(3 * size**0.5) + 1, np.arange(size)
    matrices[:, index, index] = rng.integers(floor, 2 * floor, (count, size))
    return matrices


def dense_weights(n: int, p: int, kind: str) -> Instance:
    noise, W = construction.noise(n).values, _definite(1, n)[0]
    return _structured(noise, W @ noise, p, kind, W)


def sparse_weights(n: int, p: int, kind: str) -> Instance:
    """Tridiagonal."""
    rng, noise = np.random.default_rng(15), construction.noise(n).values
    beside, diagonal = rng.integers(-4, 5, n - 1), rng.integers(10, 20, n)
    W = scipy.sparse.diags_array([beside, diagonal, beside], offsets=[-1, 0, 1], format="csr", dtype=float)
    return _structured(noise, W @ noise, p, kind, W)


def dense_covariance(n: int, p: int, kind: str) -> Instance:
    z, covariance = construction.noise(n).values, _definite(1, n)[0]
    return _structured(covariance @ z, z, p, kind, covariance)


def autoregressive(n: int, p: int, kind: str) -> Instance:
    noise, rho = construction.noise(n).values, 0.75
    innovations = np.append((1 - rho**2) * noise[0], noise[1:] - rho * noise[:-1])
    z = innovations - rho * np.append(innovations[1:], 0)
    return _structured(noise, 16 * z, p, kind, np.array([rho]))  # z is in sixteenths


def banded(n: int, p: int, kind: str) -> Instance:
    rng, z = np.random.default_rng(6), construction.noise(n).values
    bands = rng.integers(-2, 3, (min(5, n), n)).astype(float)
    bands[0] = rng.integers(20, 40, n)
    residuals = bands[0] * z
    for k in range(1, len(bands)):
        bands[k, -k:] = 0
        residuals[k:] += bands[k, :-k] * z[:-k]
        residuals[:-k] += bands[k, :-k] * z[k:]
    return _structured(residuals, z, p, kind, bands)


def blocks(n: int, p: int, kind: str) -> Instance:
    """Blocks of 8 to 12 rows, in no order."""
    ends = np.cumsum(np.random.default_rng(7).integers(8, 13, n // 8 + 1))
    edges = np.concatenate([[0], ends[ends < n], [n]])
    sizes, z, residuals = np.diff(edges), construction.noise(n).values, np.empty(n)
    supply = {}
    for size in np.unique(sizes):
        rows = edges[:-1][sizes == size, None] + np.arange(size)
        stack = _definite(len(rows), size)
        residuals[rows] = np.einsum("bij,bj->bi", stack, z[rows])
        supply[size] = iter(stack)
    return _structured(residuals, z, p, kind, [next(supply[size]) for size in sizes])


def toeplitz(n: int, p: int, kind: str) -> Instance:
    """Long memory: covariances fall as 1 / lag."""
    z, column = construction.noise(n).values, np.rint(2.0**20 / np.arange(1, n + 1))
    column[0] *= 2
    return _structured(np.rint(scipy.linalg.matmul_toeplitz(column, z)), z, p, kind, column / 2**20)
