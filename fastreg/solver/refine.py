"""Iterative refinement: a factor proposes corrections, and the original data judges them."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from fastreg.solver import gradient, precise
from fastreg.solver.rows import Rows

Gradient = Callable[[np.ndarray, bool], np.ndarray]

_TOLERANCE = 3e-15
_PAIR_ROUNDING = 1e-31
_MOST_STEPS = 12


class Factor(Protocol):
    norms: np.ndarray  # of the columns of X, then of Y
    condition: float  # an estimate, for X with unit-norm columns
    contraction: float  # the most of an error that a correction leaves

    def correction(self, gradient: np.ndarray) -> np.ndarray:
        """(X'WX)⁻¹ times each row of a matrix of triples, less its last column."""


class Refined(NamedTuple):
    coefficients: np.ndarray
    residual_squares: np.ndarray
    converged: bool


def gradient_of(rows: Rows) -> Gradient:
    work = 20 * rows.p * (rows.width - rows.p)
    return lambda B, thorough: rows.reduce(gradient.accumulate, (B, thorough), work, precise.add)


def refine(start: np.ndarray, factor: Factor, measure: Gradient, exact_residual: bool) -> Refined:
    """Until the coefficients are right to the last digits; with `exact_residual`, their residual as well."""
    p = start.shape[1]
    norms, target_norms = factor.norms[:p], factor.norms[p:]
    B = np.zeros((3, *start.shape))
    B[0] = start
    floor = _PAIR_ROUNDING * target_norms
    size = np.abs(start * norms).max(axis=1)
    for _ in range(_MOST_STEPS):
        thorough = bool((floor * factor.condition**2 > _TOLERANCE * size).any())
        measured = measure(B, thorough)
        step = factor.correction(measured)
        if not np.isfinite(step).all():
            return Refined(start, target_norms, False)
        precise.add(B, step[None])
        size = np.abs(B[0] * norms).max(axis=1)
        left = np.abs(step * norms).max(axis=1) * factor.contraction
        done = left <= _TOLERANCE * size + floor
        if not thorough:
            done &= floor * factor.condition**2 <= _TOLERANCE * size
        removed = step * measured[0, :, :p]
        squares = measured[0, :, p] - removed.sum(axis=1)
        if exact_residual:
            doubt = np.abs(removed).sum(axis=1) * factor.contraction
            vanishes = np.abs(squares) + doubt <= (floor + _PAIR_ROUNDING * size) ** 2 * p
            done &= vanishes | (doubt <= _TOLERANCE * squares)
            squares[vanishes] = 0
        if done.all():
            break
    return Refined(B[0], squares, bool(done.all()))
