"""The variances of coefficients, and of their linear combinations."""

import numpy as np

from fastreg.inference.estimates import Estimates, directions_of, lengths_of
from fastreg.inference.kernels.quadratic_forms import roots_of_dense


def deviations(estimates: Estimates, coordinates: np.ndarray) -> np.ndarray:
    """The standard error of x @ b, for each target and each row of coordinates, for residuals of norm 1."""
    lengths = lengths_of(coordinates)
    if estimates.meats is None:
        return lengths[None] / (estimates.freedom**0.5 if estimates.freedom > 0 else np.nan)
    return lengths * robust_deviations(estimates, directions_of(coordinates, lengths))


def robust_deviations(estimates: Estimates, coordinates: np.ndarray) -> np.ndarray:
    """The same, for estimates that have meats, and coordinates whose squares are in range."""
    assert estimates.meats is not None
    roots = np.empty((len(estimates.meats), len(coordinates)))
    for k in range(len(roots)):
        roots_of_dense()(coordinates, coordinates.dot(estimates.meats[k]), roots[k])
    if estimates.lone_rows is not None:
        roots[:, estimates.lean_on_lone_rows(coordinates)] = np.nan
    return roots


def covariances(estimates: Estimates, is_unknown: np.ndarray) -> np.ndarray:
    """(K, P, P), with NaN in the rows and columns of the coefficients that have no standard error."""
    matrices = np.empty((len(estimates.coefficients), estimates.p, estimates.p))
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        for k, matrix in enumerate(matrices):
            if estimates.meats is None:
                root = estimates.root * estimates.residual_deviations[k]
                product = root @ root.T
            else:
                root = estimates.root * estimates.residual_norms[k]
                product = root @ estimates.meats[k] @ root.T
            matrix[:] = product / 2 + product.T / 2
            matrix[is_unknown[k]] = matrix[:, is_unknown[k]] = np.nan
    return matrices
