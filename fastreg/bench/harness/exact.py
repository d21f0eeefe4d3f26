"""Least squares on any floating-point input, from its Gram matrix in exact rational arithmetic."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import scipy.linalg

RANK_TOLERANCE = 1e-12
# Sums of 2**13 products of 20-bit integers fit in a float64, so BLAS computes them without rounding.
SLICE_BITS = 20
BLOCK_ROWS = 2**13
SLICES = 8

_fractions = np.frompyfunc(Fraction, 1, 1)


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
        recipes = scipy.linalg.solve_triangular(R[:rank, :rank], R[:rank, rank:])
        involved = order[:rank][(np.abs(recipes) > 1e-8).any(axis=1)]
        return cls(norms, order[:rank], R[:rank, :rank], np.sort([*involved, *order[rank:]]))

    @property
    def condition(self) -> float:
        return float(np.linalg.cond(self.R)) if self.R.size else 1.0


@dataclass(frozen=True)
class Solution:
    coefficients: np.ndarray  # 0 outside the basis
    mse: float
    basis: Basis


def _slices(A: np.ndarray, exponents: np.ndarray) -> list[np.ndarray]:
    """Small integers that spell each column in base 2**20, down to 2**-160 of its largest entry."""
    rest = np.ldexp(A, -exponents)
    slices: list[np.ndarray] = []
    while len(slices) < SLICES and rest.any():
        rest *= 2.0**SLICE_BITS
        slices.append(np.rint(rest))
        rest -= slices[-1]
    return slices


def product(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """A'B as an array of Fractions."""
    left, right = _exponents(A), _exponents(B)
    total = np.zeros((A.shape[1], B.shape[1]), object)
    for start in range(0, len(A), BLOCK_ROWS):
        a_slices = _slices(A[start : start + BLOCK_ROWS], left)
        b_slices = a_slices if B is A else _slices(B[start : start + BLOCK_ROWS], right)
        places = np.zeros((len(a_slices) + len(b_slices), *total.shape), np.int64)
        for i, a in enumerate(a_slices):
            for j, b in enumerate(b_slices):
                places[i + j] += (a.T @ b).astype(np.int64)
        for place, part in enumerate(places[:-1]):
            total += part.astype(object) << SLICE_BITS * (2 * SLICES - 2 - place)
    powers = np.add.outer(left, right) - 2 * SLICES * SLICE_BITS
    return total * np.full(powers.shape, Fraction(2)) ** powers.astype(object)


def _halves(A: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two parts of 26 bits, whose products with other such parts are exact."""
    mantissas, exponents = np.frexp(A)
    high = np.ldexp(np.rint(mantissas * 2**26), exponents - 26)
    return high, A - high


def _gram(Z: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return product(Z, Z)
    if weights.ndim == 2:
        gram = _fractions(Z.T) @ product(weights, Z)
        return (gram + gram.T) / 2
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
    norms, kept, R, rank = basis.norms, basis.kept, basis.R, len(basis.kept)
    gram = _gram(np.column_stack([X[:, kept], y]), weights)
    G, c, scale = gram[:rank, :rank], gram[:rank, rank:], _fractions(norms[kept, None])
    b = np.zeros(c.shape, object)
    for _ in range(30 if rank else 0):
        step = scipy.linalg.cho_solve((R, False), ((c - G @ b) / scale).astype(float))
        b = b + _fractions(step / norms[kept, None])
        if np.abs(step).max() <= 1e-30 * float(np.abs(b * scale).max()):
            break

    coefficients = np.zeros((X.shape[1], c.shape[1]))
    coefficients[kept] = b
    squares = gram[rank:, rank:].trace() - (b * (2 * c - G @ b)).sum()
    mse = float(min(squares / y.size, Fraction(np.finfo(float).max)))
    return Solution(coefficients.reshape(X.shape[1:] + y.shape[1:]), mse, basis)
