"""Whether a descent has arrived.

A small gradient does not show that: along nearly dependent columns the cost can be flat, and yet far above its least
value. So the excess over that value is measured too. It only judges the weights, and never changes them.
"""

import math

import numpy as np

from fastreg.inputs import Table
from fastreg.kernels.jit import lean_kernel
from fastreg.solver.sources.generalised.projection import factorise
from fastreg.textbook.moments import Moments

_ROUNDING = 16 * np.finfo(float).eps
_MIN_TRUSTED_CURVATURE = 1e-8  # rounding in the moments blurs smaller ones


class Goal:
    """The least cost, for the columns of [X Y] less `centre` and scaled to a root mean square of 1.

    With the first `size` columns of `rows` as R and a target's as z, twice the excess cost of weights w is |Rw - z|².
    """

    def __init__(self, X: Table, Y: Table, moments: Moments, centre: np.ndarray) -> None:
        width = len(centre)
        self._size = size = width - Y.shape[1]
        self._scale, self._magnitude, products = np.empty(width), np.empty(width), np.empty((width, width))
        _scale_columns(*moments, centre, self._scale, self._magnitude, products)
        squares = products.diagonal()
        # The columns' growths add up to the reciprocals of the curvatures.
        max_growth = 1 / (_MIN_TRUSTED_CURVATURE * size)
        rows, weak = factorise(products, squares[size:].copy(), size, max_growth, False)
        self._rows = self._from_rows(X, Y, centre, squares > 0) if len(weak) else rows[:size]

    def is_reached(self, weights: np.ndarray, costs: np.ndarray, unit: np.ndarray, tol: float) -> bool:
        """The weights (a row for each target) and their costs are for columns divided by `unit`."""
        return _is_reached(self._rows, self._scale / unit, self._magnitude, weights, costs, tol)

    def _from_rows(self, X: Table, Y: Table, centre: np.ndarray, varies: np.ndarray) -> np.ndarray:
        """By a QR factorization, which tells columns that are dependent from those that nearly are."""
        size, count = self._size, X.shape[0]
        R = np.empty((0, len(centre)))
        for first, rows in X.chunks():
            ones = np.ones((len(rows), size - X.shape[1]))  # the intercept's column, if there is one
            block = np.hstack([rows, ones, Y.rows(first, first + len(rows))])
            block = (block - centre) / self._scale * varies
            R = np.asarray(np.linalg.qr(np.vstack([R, block / math.sqrt(count)]), mode="r"))
        left, singular_values, _ = np.linalg.svd(R[:, :size] / self._magnitude[:size], full_matrices=False)
        return left[:, singular_values > _ROUNDING * math.sqrt(size)].T @ R


@lean_kernel
def _scale_columns(
    mean: np.ndarray,
    deviation: np.ndarray,
    correlation: np.ndarray,
    centre: np.ndarray,
    scale: np.ndarray,
    magnitude: np.ndarray,
    products: np.ndarray,
) -> None:
    """Fill in each column's scale, and the upper triangle of the scaled columns' mean products.

    `magnitude` is how large a scaled column is before centring, which its rounding errors are relative to.
    """
    for j in range(len(mean)):
        spread = math.hypot(deviation[j], mean[j] - centre[j])
        scale[j] = spread if spread > 0 else 1.0
        magnitude[j] = math.hypot(deviation[j], mean[j]) / spread if spread > 0 else 1.0
        for i in range(j + 1):
            covariance = correlation[i, j] * (deviation[i] / scale[i]) * (deviation[j] / scale[j])
            products[i, j] = covariance + (mean[i] - centre[i]) / scale[i] * (
                (mean[j] - centre[j]) / scale[j]
            )


@lean_kernel
def _is_reached(
    rows: np.ndarray,
    scale: np.ndarray,
    magnitude: np.ndarray,
    weights: np.ndarray,
    costs: np.ndarray,
    tol: float,
) -> bool:
    """`scale` turns the descent's units into the goal's."""
    size = len(scale) - len(costs)
    for k in range(len(costs)):
        target, excess_squares = size + k, 0.0
        for i in range(len(rows)):
            fitted = 0.0
            for j in range(size):
                fitted += rows[i, j] * (weights[k, j] * scale[j])
            excess_squares += (fitted / scale[target] - rows[i, target]) ** 2
        terms = magnitude[target]
        for j in range(size):
            terms += magnitude[j] * abs(weights[k, j] * scale[j] / scale[target])
        residual = math.sqrt(2 * costs[k]) / scale[target]
        if not math.sqrt(excess_squares) <= math.sqrt(tol) * residual + tol + _ROUNDING * terms:
            return False
    return True
