"""Leverage and intervals, for rows that need not be those of the fit."""

from collections.abc import Callable

import numpy as np
import scipy

from fastreg.inference.combinations import for_each_block
from fastreg.inference.estimates import Estimates, lengths_of
from fastreg.inference.sparse import dense_rows
from fastreg.inference.variances import deviations
from fastreg.inputs import Table

# From a block's place, its rows' coordinates and its predictions, a row of results for each of its rows.
Compute = Callable[[slice, np.ndarray, np.ndarray], np.ndarray]


def leverage(estimates: Estimates, X: Table, weights: np.ndarray | None) -> np.ndarray:
    def compute(block: slice, coordinates: np.ndarray, _predictions: np.ndarray) -> np.ndarray:
        squares = np.einsum("ij,ij->i", coordinates, coordinates)
        return squares if weights is None else weights[block] * squares

    return _for_each_row(estimates, X, compute, ())


def intervals(
    estimates: Estimates, X: Table, weights: np.ndarray | None, level: float, with_noise: bool
) -> np.ndarray:
    """(2, N, K): the lower and the upper ends. `with_noise` adds a new error's variance to that of the mean."""
    quantile = -scipy.special.stdtrit(estimates.test_freedom, (1 - level) / 2)
    noise = estimates.residual_deviations * estimates.error_variance**0.5

    def compute(block: slice, coordinates: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        errors = deviations(estimates, coordinates).T * estimates.residual_norms
        if with_noise:
            errors = np.hypot(errors, noise if weights is None else noise / np.sqrt(weights[block, None]))
        return np.stack([predictions - quantile * errors, predictions + quantile * errors], axis=1)

    return _for_each_row(estimates, X, compute, (2, len(estimates.coefficients))).swapaxes(0, 1).copy()


def _for_each_row(estimates: Estimates, X: Table, compute: Compute, shape: tuple[int, ...]) -> np.ndarray:
    """A row that breaks a dependence of the fitted columns gets NaN."""
    rank, target_norms = estimates.rank, estimates.norms[estimates.p :]
    combinations = estimates.with_coordinates(
        estimates.coefficients, estimates.coefficients_low, target_norms
    )
    rows = dense_rows(X, Table("y", [np.empty((X.shape[0], 0))]), None, estimates.has_intercept)
    results = np.empty((rows.count, *shape))

    def use(block: slice, values: np.ndarray) -> None:
        coordinates = values[:rank].T
        results[block] = compute(block, coordinates, values[rank:].T)
        is_finite = np.isfinite(values).all()
        if estimates.recipes is not None:
            columns = np.hstack(rows.values(block.start, block.stop))
            results[block][estimates.are_open(columns, lengths_of(coordinates))] = np.nan
            is_finite &= np.isfinite(columns).all()  # the combinations skip the dependent columns
        if not is_finite:
            X.require_finite()

    for_each_block(rows, combinations, use)
    return results
