"""What counts as dependent, and the dependences that a float64 factor finds."""

import math
from typing import NamedTuple

import numpy as np

from fastreg.kernels import cholesky
from fastreg.kernels.gradient import Solution
from fastreg.kernels.jit import allocating_helper, helper, kernel
from fastreg.kernels.precise import ROUNDING
from fastreg.solver.estimate import Estimate, intercept_of
from fastreg.solver.factors.cholesky import Cholesky
from fastreg.solver.least_norm import Dependence

SUSPECT = 1e-12  # a dependence this close gets a warning; in data that was rounded on the way, it is exact
_MAX_WHOLE = 2.0**52  # below it, sums of whole numbers are exact
_COMPUTED_ROUNDING = 1e-14  # of columns that were whitened or projected


@helper
def tolerance(p: int, rounded: bool) -> float:
    """The distance from the others, at unit norm, within which a column is dependent."""
    return SUSPECT if rounded else max(1e-14, 4e-15 * p**0.5)  # a few times what rounding leaves


def suspect(resolution: float) -> float:
    """The distance within which a dependence may be exact but for the rounding of the user's numbers."""
    return max(SUSPECT, 2.5 * resolution)


def allowing_for_rounding(dependence: Dependence) -> Dependence:
    """For computed columns, whose recipes are never exact however well they fit."""
    return dependence._replace(distances=np.maximum(dependence.distances, _COMPUTED_ROUNDING))


class Recipes(NamedTuple):
    solution: Solution
    ingredients: int  # in all of the recipes
    are_proven: bool  # whether the Gram matrix shows that each is exact, so that the rows need not


@kernel
def with_recipes(estimate: Estimate, rounding: float) -> Recipes:
    """The targets' solution, followed by each column that the factor left out as a combination of the others.

    Most such columns are plain sums of a few others. Rounding finds those recipes exactly, and refinement mends
    the rest.
    """
    factor, targets = estimate.factor, len(estimate.solution.columns)
    shift, (norms, spreads, _, _, _) = factor.shift, factor.conditioning
    count, p = targets + estimate.left_out, estimate.solution.coefficients.shape[1]
    B, low = np.zeros((count, p)), np.zeros((count, p))
    solution = Solution(np.empty(count, np.intp), B, low, np.zeros(count), np.zeros(count))
    for k in range(targets):
        solution.columns[k] = estimate.solution.columns[k]
        solution.residual_squares[k] = estimate.solution.residual_squares[k]
        solution.doubt[k] = estimate.solution.doubt[k]
        for j in range(p):
            B[k, j], low[k, j] = estimate.solution.coefficients[k, j], estimate.solution.low[k, j]

    k, ingredients, are_proven = targets, 0, len(estimate.gram.misfits) > 0
    for column in range(p):
        if factor.L[column, column] != 0 or (shift.has_constant and column == shift.constant):
            continue
        for j in range(column):  # its row of L is already half of the solve
            B[k, j] = factor.L[column, j]
        cholesky.substitute_backward(factor.L, column, B, k)
        squares = spreads[column] * spreads[column]
        for j in range(column):
            squares += (B[k, j] * spreads[j]) * (B[k, j] * spreads[j])
        error = rounding * math.sqrt(squares)
        for j in range(column):
            if B[k, j] != 0:
                B[k, j] = _rounded(B[k, j], estimate.inverse_norm * error / spreads[j])
                ingredients += B[k, j] != 0
        if shift.has_constant:
            intercept = intercept_of(factor, B, k, column)[0]
            B[k, shift.constant] = _rounded(intercept, math.sqrt(p) * error / norms[shift.constant])
        solution.columns[k], solution.doubt[k] = column, rounding * squares
        are_proven = are_proven and _is_proven(estimate, B[k], column)
        k += 1
    for k in range(targets, count if are_proven else 0):
        solution.doubt[k] = 0.0
    return Recipes(solution, ingredients, are_proven)


@allocating_helper
def _is_proven(estimate: Estimate, recipe: np.ndarray, column: int) -> bool:
    """Whether the recipe leaves no residual at all. Among indicators that takes only sums of small whole numbers."""
    gram, shift = estimate.gram, estimate.factor.shift
    factors, used, count = np.zeros(len(recipe)), np.empty(len(recipe), np.intp), 0
    removed = size = 0.0
    for j in range(len(recipe)):
        factors[j] = -1.0 if j == column else recipe[j]
        if factors[j] != 0 or (shift.has_constant and j == shift.constant):
            if gram.misfits[j] != 0 or factors[j] % 1 != 0 or shift.values[j] % 1 != 0:
                return False
            used[count], count = j, count + 1
            removed += factors[j] * shift.values[j]
            size += abs(factors[j]) * math.sqrt(gram.products[j, j])
            size += abs(factors[j] * shift.values[j]) * math.sqrt(
                gram.products[shift.constant, shift.constant]
            )
    factors[shift.constant] += removed / shift.level

    squares = 0.0
    for i in used[:count]:
        for j in used[:count]:
            squares += factors[i] * factors[j] * gram.products[min(i, j), max(i, j)]
    return squares == 0 and size * size < _MAX_WHOLE


@helper
def _rounded(value: float, error: float) -> float:
    """The nearest multiple of a power of two that is a few times the error."""
    if not error > 0:
        return value
    unit = math.ldexp(4.0, math.frexp(error)[1])
    return np.rint(value / unit) * unit


@kernel
def confirm(factor: Cholesky, solution: Solution, targets: int, within: float) -> tuple[bool, Dependence]:
    """Whether the columns that the factor left out are dependent, as their refined residuals show, and how."""
    norms, spreads, gain, condition, _ = factor.conditioning
    count, p = len(solution.columns) - targets, solution.coefficients.shape[1]
    kept, sensitivities, rank = np.empty(p - count, np.intp), np.zeros(p - count), 0
    for j in range(p):
        is_constant = factor.shift.has_constant and j == factor.shift.constant
        if is_constant or factor.L[j, j] != 0:
            kept[rank] = j
            sensitivities[rank] = condition if is_constant else condition / gain * norms[j] / spreads[j]
            rank += 1
    recipes, distances, confirmed = np.zeros((count, rank)), np.zeros(count), True
    for j in range(count):
        k = targets + j
        norm = largest = norms[solution.columns[k]]
        for i in range(rank):
            term = solution.coefficients[k, kept[i]] * norms[kept[i]]
            recipes[j, i] = term / norm if term else 0.0
            largest = max(largest, abs(term))
        distance = math.sqrt(abs(solution.residual_squares[k]) + solution.doubt[k])
        confirmed &= distance <= within * largest
        if (
            distance and norm
        ):  # rounding along the kept columns changes the recipe, but does not show as a miss
            distances[j] = max(distance, ROUNDING * largest) / norm
    return confirmed, Dependence(kept, solution.columns[targets:], recipes, distances, sensitivities)
