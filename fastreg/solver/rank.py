"""What counts as dependent, and the dependences that a float64 factor finds."""

import math

import numpy as np

from fastreg.kernels.gradient import Solution
from fastreg.kernels.jit import kernel
from fastreg.solver.factors.cholesky import Cholesky
from fastreg.solver.least_norm import Dependence

SUSPECT = 1e-12  # a dependence this close gets a warning; in data that was rounded on the way, it is exact
_RESIDUAL_ROUNDING = 1e-26  # of a residual that is not exactly 0, relative to its terms


def tolerance(p: int, rounded: bool) -> float:
    """The distance from the others, at unit norm, within which a column is dependent."""
    return SUSPECT if rounded else max(1e-14, 4e-15 * p**0.5)  # a few times what rounding leaves


def suspect(resolution: float) -> float:
    """The distance within which a dependence may be exact but for the rounding of the user's numbers."""
    return max(SUSPECT, 2.5 * resolution)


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
        distances[j] = (distance + _RESIDUAL_ROUNDING * largest) / norm if norm else 0.0
    return confirmed, Dependence(kept, solution.columns[targets:], recipes, distances, sensitivities)
