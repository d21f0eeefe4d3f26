"""Least squares on any floating-point input, from its Gram matrix in exact integer arithmetic."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import scipy.linalg

RANK_TOLERANCE = 1e-12
# Sums of 2**13 products of 20-bit integers fit in a float64, so BLAS computes them without rounding.
SLICE_BITS = 20
BLOCK_ROWS = 2**13
SLICES = 8
MAX_CORRECTIONS = 30
BITS = SLICES * SLICE_BITS  # kept of each entry, below its column's largest
MAX_COLUMNS = 2000  # the Gram matrix holds a Python integer for each pair

_integers = np.frompyfunc(int, 1, 1)


def _exponents(A: np.ndarray) -> np.ndarray:
    return np.frexp(np.maximum(A.max(axis=0), -A.min(axis=0)))[1]


@dataclass(frozen=True)
class Basis:
    """The independent columns of a matrix, from a pivoted QR of its columns at unit norm."""

    norms: np.ndarray
    kept: np.ndarray
    R: np.ndarray
    dependent: np.ndarray  # every column that takes part in a dependence, kept or not

    @classmethod
    def of(cls, X: np.ndarray) -> "Basis":
        units = np.ldexp(0.5, _exponents(X))
        norms = np.linalg.norm(X / units, axis=0) * units
        _, R, order = scipy.linalg.qr(X / np.where(norms, norms, 1), mode="raw", pivoting=True)
        rank = int((np.abs(R.diagonal()) > RANK_TOLERANCE).sum())
        combinations = scipy.linalg.solve_triangular(R[:rank, :rank], R[:rank, rank:])
        involved = order[:rank][(np.abs(combinations) > 1e-8).any(axis=1)]
        return cls(norms, order[:rank], R[:rank, :rank], np.sort([*involved, *order[rank:]]))

    @property
    def condition(self) -> float:
        return float(np.linalg.cond(self.R)) if self.R.size else 1.0


@dataclass(frozen=True)
class Solution:
    coefficients: np.ndarray  # 0 outside the basis
    mse: float  # of an unweighted fit
    basis: Basis


def _slices(A: np.ndarray) -> list[np.ndarray]:
    """Small integers that spell each entry in base 2**20."""
    rest = A.copy()
    slices: list[np.ndarray] = []
    while len(slices) < SLICES and rest.any():
        rest *= 2.0**SLICE_BITS
        slices.append(np.rint(rest))
        rest -= slices[-1]
    return slices


def product(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """A'B times 4**BITS, as Python integers, for entries between -1 and 1."""
    total = np.zeros((A.shape[1], B.shape[1]), object)
    for start in range(0, len(A), BLOCK_ROWS):
        a_slices = _slices(A[start : start + BLOCK_ROWS])
        b_slices = a_slices if B is A else _slices(B[start : start + BLOCK_ROWS])
        places = np.zeros((len(a_slices) + len(b_slices), *total.shape), np.int64)
        for i, a in enumerate(a_slices):
            for j, b in enumerate(b_slices):
                places[i + j] += (a.T @ b).astype(np.int64)
        for place, part in enumerate(places[:-1]):
            total += part.astype(object) << SLICE_BITS * (2 * SLICES - 2 - place)
    return total


def _shrunk(A: np.ndarray) -> tuple[np.ndarray, int]:
    """A over the power of two that brings it between -1 and 1, and that power."""
    exponent = int(_exponents(A.ravel()))
    return np.ldexp(A, -exponent), exponent


def extended_gram(X: np.ndarray) -> np.ndarray:
    """X'X, rounded only at the end, to the platform's longest float."""
    shrunk, exponent = _shrunk(X)
    gram = product(shrunk, shrunk)
    high = gram.astype(float)
    low = (gram - _integers(high)).astype(float)
    return np.ldexp(high.astype(np.longdouble) + low, 2 * (exponent - BITS))


def _mean(squares: int, count: int, exponent: int) -> float:
    return float(min(Fraction(squares, count) * Fraction(4) ** exponent, Fraction(np.finfo(float).max)))


def mse(y: np.ndarray, y_hat: np.ndarray) -> float:
    both, exponent = _shrunk(np.column_stack([y.ravel(), y_hat.ravel()]).astype(float))
    gram = product(both, both)
    return _mean(gram.trace() - 2 * gram[0, 1], y.size, exponent - BITS)


def _halves(A: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two parts of 26 bits, whose products with other such parts are exact."""
    mantissas, exponents = np.frexp(A)
    high = np.ldexp(np.rint(mantissas * 2**26), exponents - 26)
    return high, A - high


def _gram(Z: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return product(Z, Z)
    if weights.ndim == 2:
        gram = _integers(np.ldexp(Z.T, BITS)) @ product(weights, Z)
        return (gram + gram.T) >> (BITS + 1)
    return np.sum([product(Z, w * z) for w in _halves(weights[:, None]) for z in _halves(Z)], axis=0)


def _whiten(X: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return X
    if weights.ndim == 1:
        return X * np.sqrt(weights)[:, None]
    values, vectors = np.linalg.eigh(weights)
    return (vectors * np.sqrt(values.clip(0))).T @ X


def solve(X: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> Solution:
    """Minimise (y - Xb)'W(y - Xb). A float64 QR only proposes corrections; the residuals are exact."""
    basis = Basis.of(_whiten(X, weights))
    kept, rank = basis.kept, len(basis.kept)
    x_powers, (Y, y_power) = _exponents(X)[kept], _shrunk(y)
    Z = np.column_stack([np.ldexp(X[:, kept], -x_powers), Y])
    gram = _gram(Z, None if weights is None else _shrunk(weights)[0])
    G, c, one = gram[:rank, :rank], gram[:rank, rank:], 2**BITS
    norms = np.sqrt((G.diagonal() / one**2).astype(float))[:, None]

    b = np.zeros(c.shape, object)  # times 2**BITS
    for _ in range(MAX_CORRECTIONS if rank else 0):
        residual = ((c * one - G @ b) / one**2).astype(float)
        step = scipy.linalg.cho_solve((basis.R, False), residual / norms) / norms
        b = b + _integers(step)
        if np.abs(step).max() <= 1e-30 * np.abs(b).max():
            break

    coefficients = np.zeros((X.shape[1], c.shape[1]))
    coefficients[kept] = np.ldexp(b.astype(float), y_power - x_powers[:, None] - BITS)
    squares = gram[rank:, rank:].trace() * one**2 - (b * (2 * c * one - G @ b)).sum()
    error = _mean(squares, y.size, y_power - 2 * BITS)
    return Solution(coefficients.reshape(X.shape[1:] + y.shape[1:]), error, basis)
