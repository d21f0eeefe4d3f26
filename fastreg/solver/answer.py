"""From a solution on the independent columns to a fit: the least norm, the rank, and the user's units."""

from typing import NamedTuple

import numpy as np

from fastreg.kernels.gradient import Solution
from fastreg.solver import rank
from fastreg.solver.factors.base import Factor
from fastreg.solver.factors.pivoted import Pivoted
from fastreg.solver.least_norm import Dependence, least_norm
from fastreg.solver.result import Fit, Rank, Step


class Context(NamedTuple):
    """What a fit reports beside its solution."""

    intercept: bool
    observations: int
    resolution: float  # of the coarsest numbers in X
    exponents: np.ndarray  # the columns were divided by these powers of two
    rounded: bool  # whether they carry rounding errors that the user's did not


def fit_of(
    solution: Solution, factor: Factor, dependence: Dependence | None, context: Context, route: list[Step]
) -> Fit:
    p, norms, exponents = solution.coefficients.shape[1], factor.conditioning.norms, context.exponents
    targets = len(norms) - p
    if dependence is None or not len(dependence.rest):
        B, found = solution.coefficients, Rank(p, p - context.intercept)
    else:
        route.append(Step.LEAST_NORM)
        if context.rounded:
            dependence = rank.allowing_for_rounding(dependence)
        shared = least_norm(solution, dependence, norms, exponents, context.intercept)
        B, total, dependent = shared.coefficients, len(dependence.kept), shared.is_open.nonzero()[0].tolist()
        found = Rank(
            total, total - shared.has_intercept, dependent, (), not shared.fell_back, shared.is_spoilt
        )
    if isinstance(factor, Pivoted):
        suspect = rank.suspect(context.resolution)
        if factor.conditioning.condition * suspect >= 1:
            found = found._replace(nearly_dependent=factor.nearly_dependent(suspect).tolist())
    residual_norms = np.sqrt(np.abs(solution.residual_squares[:targets]))
    if np.count_nonzero(exponents):
        with np.errstate(over="ignore", under="ignore"):
            B = np.ldexp(B, exponents[p:, None] - exponents[:p])
            residual_norms = np.ldexp(residual_norms, exponents[p:])
        if not np.isfinite(B).all():
            raise ValueError("the coefficients overflow float64; scale X up or y down")
    return Fit(B, found, route, residual_norms, context.observations, factor, exponents, solution, dependence)
