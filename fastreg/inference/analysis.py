"""From a fit that wanted standard errors to those errors, and to all that later questions need."""

from typing import NamedTuple

import numpy as np

from fastreg.covariance import AR, Toeplitz
from fastreg.inference.classical import in_user_units, standard_errors
from fastreg.inference.estimates import Estimates
from fastreg.inference.options import Clusters, Errors
from fastreg.inference.robust import make_robust
from fastreg.inference.root import inverse_root
from fastreg.inference.variances import robust_deviations
from fastreg.solver.problem import Problem
from fastreg.solver.result import Fit


class Analysis(NamedTuple):
    standard_errors: np.ndarray  # shaped as the coefficients
    estimates: Estimates


def analyse(
    fit: Fit,
    has_intercept: bool,
    errors: Errors,
    problem: Problem | None = None,
    clusters: Clusters | None = None,
) -> Analysis:
    """A stream has no `problem`, and only classical errors."""
    root = inverse_root(fit)
    estimates = Estimates.of(fit, has_intercept, root.high, root.low)
    if problem is not None and isinstance(problem.weighting, (AR, Toeplitz)):
        estimates = estimates._replace(error_variance=_stationary_variance(problem.weighting))
    if not errors.are_robust:
        return Analysis(standard_errors(fit, root), estimates)
    assert problem is not None
    estimates = make_robust(estimates, problem, errors, clusters)
    return Analysis(in_user_units(fit, robust_deviations(estimates, root.high)), estimates)


def _stationary_variance(covariance: AR | Toeplitz) -> float:
    """That of every row. Whitening divides the first row by its root."""
    return float(covariance.whiten(np.ones((1, 1)))[0, 0] ** -2)
