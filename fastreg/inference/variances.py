"""The variances of coefficients, and of their linear combinations."""

import numpy as np

from fastreg.inference.estimates import Estimates, directions_of, lengths_of


def deviations(estimates: Estimates, coordinates: np.ndarray) -> np.ndarray:
    """The standard error of x @ b, for each target and each row of coordinates, for residuals of norm 1."""
    lengths = lengths_of(coordinates)
    if estimates.meats is None:
        return lengths[None] / (estimates.freedom**0.5 if estimates.freedom > 0 else np.nan)
    directions = directions_of(coordinates, lengths)
    variances = np.array([np.einsum("ij,ij->i", directions @ meat, directions) for meat in estimates.meats])
    variances[:, estimates.lean_on_lone_rows(directions)] = np.nan
    return lengths * np.sqrt(np.maximum(variances, 0))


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
