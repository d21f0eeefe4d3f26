"""Iterative refinement: a factor proposes corrections, and the original data judges them."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from fastreg.kernels import gradient, precise
from fastreg.kernels.jit import helper, kernel
from fastreg.solver.rows import Rows

Gradient = Callable[[np.ndarray, bool], np.ndarray]

_TOLERANCE = 3e-15
_PAIR_ROUNDING = 1e-31
MOST_STEPS = 12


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
    B, squares = np.zeros((3, *start.shape)), np.empty(len(start))
    B[0], norms, condition = start, factor.norms, factor.condition
    for _ in range(MOST_STEPS):
        thorough = needs_thorough(B, norms, condition)
        measured = measure(B, thorough)
        step = np.ascontiguousarray(factor.correction(measured))
        if not np.isfinite(step).all():
            return Refined(start, np.square(norms[start.shape[1] :]), False)
        done = advance(B, step, measured, norms, factor.contraction, exact_residual, squares)
        if done and (thorough or not needs_thorough(B, norms, condition)):
            return Refined(B[0], squares, True)
    return Refined(B[0], squares, False)


@helper
def _largest_term(B: np.ndarray, k: int, norms: np.ndarray) -> float:
    largest = 0.0
    for j in range(B.shape[1]):
        largest = max(largest, abs(B[k, j] * norms[j]))
    return largest


@kernel
def needs_thorough(B: np.ndarray, norms: np.ndarray, condition: float) -> bool:
    """Whether the rounding of a gradient in pairs of floats would show in these coefficients."""
    needed = False
    for k in range(B.shape[1]):
        error = _PAIR_ROUNDING * norms[B.shape[2] + k] * condition * condition
        needed |= error > _TOLERANCE * _largest_term(B[0], k, norms)
    return needed


@kernel
def advance(
    B: np.ndarray,
    step: np.ndarray,
    measured: np.ndarray,
    norms: np.ndarray,
    contraction: float,
    exact_residual: bool,
    squares: np.ndarray,
) -> bool:
    """Take the step, write the residual sums of squares that it leaves, and say whether it was the last."""
    p, done = step.shape[1], True
    for k in range(len(step)):
        removed = doubt = 0.0
        for j in range(p):
            precise.add_to(B, k, j, step[k, j])
            B[0, k, j], B[1, k, j] = precise.two_sum(B[0, k, j], B[1, k, j] + B[2, k, j])
            B[2, k, j] = 0.0
            removed += step[k, j] * measured[0, k, j]
            doubt += abs(step[k, j] * measured[0, k, j]) * contraction
        size, floor = _largest_term(B[0], k, norms), _PAIR_ROUNDING * norms[p + k]
        squares[k] = measured[0, k, p] - removed
        done &= doubt < math.inf and _largest_term(step, k, norms) * contraction <= _TOLERANCE * size + floor
        if exact_residual:
            least = floor + _PAIR_ROUNDING * size
            if abs(squares[k]) + doubt <= least * least * p:
                squares[k] = doubt = 0.0
            done &= doubt <= _TOLERANCE * squares[k]
    return done
