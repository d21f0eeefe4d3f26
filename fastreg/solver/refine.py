"""Iterative refinement: a factor proposes corrections, and the original rows judge them."""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from fastreg.kernels import precise
from fastreg.kernels.gradient import QUICK_ROUNDING, Gradient, Solution
from fastreg.kernels.jit import allocating_helper, in_kernels, lean_kernel
from fastreg.solver.factors.base import Conditioning, Factor, largest_term

_MAX_STEPS = 12
_PAIR_ROUNDING = 1e-31
_RECIPE_TOLERANCE = 0.25  # of a dependent column's residual squares, which need only tell their own size


class Goal(NamedTuple):
    """The relative errors that may remain."""

    coefficients: float
    residual_squares: float  # of the targets; infinite where they are not wanted


class Progress(IntEnum):
    DONE = 0
    UNFINISHED = 1
    OVERFLOWED = 2


@allocating_helper
def refine(rows: Any, factor: Factor, solution: Solution, goal: Goal) -> bool:
    """Improve the solution in place, with a pass over a source of rows for each step. True if it met the goal."""
    conditioning = factor.conditioning
    for _ in range(_MAX_STEPS):
        thorough = _needs_thorough(solution, conditioning, goal)
        gradient = _gradient_of(rows, solution, conditioning.norms, thorough)
        step = _correction_of(factor, gradient.triples)
        progress = _advance(solution, step, gradient, conditioning, goal, thorough)
        if progress != Progress.UNFINISHED:
            return progress == Progress.DONE
    return False


# Kernels cannot call methods, so these two stand for them. There, the rows are a named tuple, as factors are.


def _gradient_of(rows: Any, solution: Solution, norms: np.ndarray, thorough: bool) -> Gradient:
    return rows.gradient(solution, norms, thorough)


def _correction_of(factor: Factor, gradient: np.ndarray) -> np.ndarray:
    return factor.correction(gradient)


in_kernels(_gradient_of, lambda rows, *_kinds: rows.instance_class.gradient)
in_kernels(_correction_of, lambda factor, _gradient: factor.instance_class.correction)


@lean_kernel
def _needs_thorough(solution: Solution, conditioning: Conditioning, goal: Goal) -> bool:
    """Whether the rounding of the quick sums would show in the coefficients, or in a tiny residual."""
    condition, needed = conditioning.condition, False
    for k in range(len(solution.columns)):
        size = largest_term(solution.coefficients, k, conditioning.norms)
        residual = math.sqrt(abs(solution.residual_squares[k]) + solution.doubt[k])
        needed |= QUICK_ROUNDING * condition * (residual * condition + 10 * size) > goal.coefficients * size
        is_target = solution.columns[k] >= solution.coefficients.shape[1]
        needed |= is_target and QUICK_ROUNDING * size > goal.residual_squares * residual
    return needed


@lean_kernel
def _advance(
    solution: Solution,
    step: np.ndarray,
    gradient: Gradient,
    conditioning: Conditioning,
    goal: Goal,
    thorough: bool,
) -> Progress:
    """Take the step, and record the residual sums of squares that it leaves."""
    B, low, (count, p) = solution.coefficients, solution.low, step.shape
    norms, contraction, done = conditioning.norms, conditioning.contraction, True
    for k in range(count):
        removed = doubt = 0.0
        for j in range(p):
            removed += step[k, j] * gradient.triples[0, k, j]
            doubt += abs(step[k, j] * gradient.triples[0, k, j]) * contraction
        if not doubt < math.inf:
            return Progress.OVERFLOWED
        for j in range(p):
            high, error = precise.two_sum(B[k, j], step[k, j])
            B[k, j], low[k, j] = precise.two_sum(high, error + low[k, j])

        size, floor = largest_term(B, k, norms), _PAIR_ROUNDING * norms[solution.columns[k]]
        stride = max(
            largest_term(step, k, norms), conditioning.gain * largest_term(step, k, conditioning.spreads)
        )
        done &= stride * contraction <= goal.coefficients * size + floor

        squares, negligible = gradient.residual_squares[k] - removed, floor + _PAIR_ROUNDING * size
        if abs(squares) + doubt <= negligible * negligible * p:
            squares = doubt = 0.0
        solution.residual_squares[k], solution.doubt[k] = squares, doubt
        tolerance = goal.residual_squares if solution.columns[k] >= p else _RECIPE_TOLERANCE
        done &= tolerance == math.inf or doubt <= tolerance * squares
    done &= thorough or not _needs_thorough(solution, conditioning, goal)
    return Progress.DONE if done else Progress.UNFINISHED
