"""Of all the best fits with dependent columns, the one of least norm in the user's units.

All but the choice itself works on columns at unit norm, where a coefficient is called a term.
"""

import math
from typing import NamedTuple

import numpy as np

from fastreg.kernels.gradient import Solution
from fastreg.kernels.jit import allocating_helper, helper, kernel
from fastreg.kernels.precise import ROUNDING
from fastreg.kernels.products import add_multiple, dot
from fastreg.solver.factors.base import largest_term

_INTERCEPT_SIZE = 4000.0  # log2 of a norm above any column's, which keeps the intercept out of the least norm
_MAX_INGREDIENT = 2.0  # log2 of the largest entry that a recipe may have in the user's units
_MAX_SWEEPS = 50
_CANCELLED = 1e-11  # a difference this much smaller than its terms is rounding

# A start, an end and a tiny duration share a coefficient only through huge terms that cancel. Their rounding
# must stay under one of these shares, which raise the squared error by 1e-8 of itself or 1e-12 of the target's.
_UNSEEN_IN_RESIDUAL, _UNSEEN_IN_TARGET = 1e-4, 1e-6
_WORTH_FALLING_BACK = 16


class Dependence(NamedTuple):
    """Each of the `rest` of X's columns, as a combination of the `kept` ones."""

    kept: np.ndarray
    rest: np.ndarray
    recipes: np.ndarray  # a row for each of the rest
    distances: np.ndarray  # by how much each recipe misses its column
    sensitivities: np.ndarray  # the most that a miss of 1 can change each kept column's share by


class LeastNorm(NamedTuple):
    coefficients: np.ndarray
    is_open: np.ndarray  # for each column of X, whether the data leave its coefficient open
    has_intercept: bool  # False if there is none, or if the weighting has made its column zero
    is_spoilt: bool  # whether the least norm needs terms whose rounding would show in the fit
    fell_back: bool  # and, for that reason, some target has the kept columns' coefficients alone


@kernel
def least_norm(
    solution: Solution, dependence: Dependence, norms: np.ndarray, exponents: np.ndarray, intercept: bool
) -> LeastNorm:
    """From the best fit on the kept columns, which have those norms once divided by 2**exponents."""
    kept, rest, recipes = dependence.kept, dependence.rest, dependence.recipes
    p, count = solution.coefficients.shape[1], len(rest)
    targets = len(norms) - p
    sizes = np.zeros(p)  # log2 of each column's norm in the user's units, which may be beyond float64
    for j in range(p):
        sizes[j] = _INTERCEPT_SIZE if intercept and j == p - 1 else math.log2(norms[j]) + exponents[j]

    # The table's rows express the dependent columns, and then the fits, in a basis of the columns involved.
    involved = _involved(dependence)
    table = np.zeros((count + targets, len(involved)))
    basis, others = np.empty(len(involved), np.intp), np.empty(count, np.intp)
    is_open = np.zeros(p, np.bool_)
    for j in range(count):
        others[j], is_open[rest[j]] = rest[j], True
    for i in range(len(involved)):
        basis[i], is_open[kept[involved[i]]] = kept[involved[i]], True
        for j in range(count):
            table[j, i] = recipes[j, involved[i]] if _is_ingredient(dependence, j, involved[i]) else 0.0
        for k in range(targets):
            table[count + k, i] = solution.coefficients[k, basis[i]] * norms[basis[i]]
    _bring_in_larger_columns(table, basis, others, sizes)
    own, shared = _project(table, basis, others, sizes)

    has_intercept = intercept
    for j in range(count):
        if others[j] == p - 1:  # an intercept that any recipe uses has been brought into the basis
            has_intercept = False

    B, is_spoilt, fell_back = np.zeros((targets, p)), False, False
    for k in range(targets):
        for j in range(p):
            B[k, j] = solution.coefficients[k, j]
        for i in range(len(basis)):
            B[k, basis[i]] = own[k, i] / norms[basis[i]]
        for j in range(count):
            B[k, others[j]] = shared[k, j] / norms[others[j]] if shared[k, j] else 0.0
        _restore_fit(B, k, solution.coefficients, dependence, norms)
        largest = largest_term(B, k, norms)
        residual_norm = math.sqrt(abs(solution.residual_squares[k]))
        if not ROUNDING * largest <= max(
            _UNSEEN_IN_RESIDUAL * residual_norm, _UNSEEN_IN_TARGET * norms[p + k]
        ):
            is_spoilt = True
            if not largest <= _WORTH_FALLING_BACK * largest_term(solution.coefficients, k, norms):
                fell_back = True
                for j in range(p):
                    B[k, j] = solution.coefficients[k, j]
    return LeastNorm(B, is_open, has_intercept, is_spoilt, fell_back)


@helper
def _is_ingredient(dependence: Dependence, j: int, i: int) -> bool:
    """Whether the share is more than the recipe's miss explains. In small units, noise would rule the norm."""
    noise = 2 * dependence.sensitivities[i] * dependence.distances[j]
    return abs(dependence.recipes[j, i]) > noise


@allocating_helper
def _involved(dependence: Dependence) -> np.ndarray:
    """The places in `kept` of the columns that some recipe uses."""
    places, count = np.empty(len(dependence.kept), np.intp), 0
    for i in range(len(dependence.kept)):
        for j in range(len(dependence.rest)):
            if _is_ingredient(dependence, j, i):
                places[count] = i
                count += 1
                break
    return places[:count]


@helper
def _bring_in_larger_columns(
    table: np.ndarray, basis: np.ndarray, others: np.ndarray, sizes: np.ndarray
) -> None:
    """The projection is well-conditioned only if the basis holds the larger of any dependent columns."""
    for _ in range(_MAX_SWEEPS):
        settled = True
        for j in range(len(others)):
            best, largest = 0, -math.inf
            for i in range(len(basis)):
                if table[j, i] != 0:
                    ingredient = math.log2(abs(table[j, i])) + sizes[others[j]] - sizes[basis[i]]
                    if ingredient > largest:
                        best, largest = i, ingredient
            if largest > _MAX_INGREDIENT:
                _exchange(table, j, best, len(others))
                basis[best], others[j] = others[j], basis[best]
                settled = False
        if settled:
            break


@helper
def _exchange(table: np.ndarray, j: int, i: int, recipes: int) -> None:
    """Swap row j's column into place i of the basis, as the simplex method does."""
    pivot = table[j, i]
    table[j, i] = -1.0
    for place in range(table.shape[1]):
        table[j, place] /= -pivot
    for row in range(len(table)):
        share = table[row, i]
        if row != j and share != 0:
            table[row, i] = 0.0
            limit = _CANCELLED if row < recipes else 0.0
            for place in range(table.shape[1]):
                change = share * table[j, place]
                total = table[row, place] + change
                table[row, place] = total if abs(total) > limit * abs(change) else 0.0


@allocating_helper
def _project(
    table: np.ndarray, basis: np.ndarray, others: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The terms of the basis and of the other columns, a row for each target.

    For recipes T and fit b, they are `own` = b - T'shared and `shared` = S own, where S is T weighted by the
    squared ratios of the columns' sizes. Putting either into the other gives a system; this solves the smaller.
    """
    count, size = len(others), len(basis)
    targets = len(table) - count
    S = np.zeros((count, size))
    for j in range(count):
        for i in range(size):
            if table[j, i] != 0:
                S[j, i] = table[j, i] * math.exp(math.log(4.0) * (sizes[others[j]] - sizes[basis[i]]))
    unknowns = min(count, size)
    system = np.zeros((unknowns, unknowns + targets))
    for j in range(count):
        if count <= size:
            for row in range(count + targets):
                system[j, row] = dot(S, j, table, row, size)
        else:
            for i in range(size):
                add_multiple(system, i, table[j, i], S, j, size)
    for i in range(unknowns):
        system[i, i] += 1
        for k in range(0 if count <= size else targets):
            system[i, size + k] = table[count + k, i]
    _eliminate(system)

    own, shared = np.zeros((targets, size)), np.zeros((targets, count))
    for k in range(targets):
        for i in range(size):
            own[k, i] = table[count + k, i] if count <= size else system[i, size + k]
        for j in range(count):
            if count <= size:
                shared[k, j] = system[j, count + k]
                add_multiple(own, k, -shared[k, j], table, j, size)
            else:
                shared[k, j] = dot(S, j, own, k, size)
    return own, shared


@helper
def _eliminate(system: np.ndarray) -> None:
    """Replace the right sides by the solutions. A rescaled positive definite matrix needs no pivoting."""
    size, width = system.shape
    for i in range(size):
        pivot = system[i, i]
        for j in range(width):
            system[i, j] /= pivot
        for row in range(size):
            if row != i and system[row, i] != 0:
                add_multiple(system, row, -system[row, i], system, i, width)


@helper
def _restore_fit(B: np.ndarray, k: int, best: np.ndarray, dependence: Dependence, norms: np.ndarray) -> None:
    """Whatever was taken for noise, and whatever the exchanges lost, the fitted values must stay the best fit's."""
    kept, rest, recipes = dependence.kept, dependence.rest, dependence.recipes
    largest = largest_term(B, k, norms)
    for i in range(len(kept)):
        missing, magnitude = (best[k, kept[i]] - B[k, kept[i]]) * norms[kept[i]], largest
        for j in range(len(rest)):
            term = recipes[j, i] * B[k, rest[j]] * norms[rest[j]]
            missing, magnitude = missing - term, magnitude + abs(term)
        if abs(missing) > 8 * ROUNDING * magnitude:
            B[k, kept[i]] += missing / norms[kept[i]]
