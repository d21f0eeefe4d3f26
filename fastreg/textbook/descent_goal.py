"""Whether a descent has arrived.

A small gradient does not show that: along nearly dependent columns the cost can be flat, and yet far above its least
value. So the excess over that value is measured too. It only judges the weights, and never changes them.
"""

import math
from typing import Any

import numpy as np

from fastreg.inputs import Table
from fastreg.textbook.moments import Moments

_ROUNDING = 16 * np.finfo(float).eps
_MIN_TRUSTED_CURVATURE = 1e-8  # of the largest; rounding in the moments blurs smaller ones


class Goal:
    """The least cost, for the columns of [X Y] less `centre` and scaled to a root mean square of 1.

    For weights w, twice the excess cost is |factor @ w - projection|².
    """

    def __init__(self, X: Table, Y: Table, moments: Moments, centre: np.ndarray) -> None:
        self._size = size = len(centre) - Y.shape[1]
        spread = np.hypot(moments.deviation, moments.mean - centre)
        self._varies = spread > 0
        self._scale = np.where(self._varies, spread, 1.0)
        # How large each column is before centring, which its rounding errors are relative to.
        self._magnitude = np.where(self._varies, np.hypot(moments.deviation, moments.mean) / self._scale, 1.0)

        deviation, mean = moments.deviation / self._scale, (moments.mean - centre) / self._scale
        products = moments.correlation * np.outer(deviation, deviation) + np.outer(mean, mean)
        curvatures, directions = np.linalg.eigh(products[:size, :size])
        kept = slice(
            np.count_nonzero(~self._varies[:size]), None
        )  # each column of zeros has a curvature of 0
        curvatures, directions = curvatures[kept], directions[:, kept]
        if (curvatures > _MIN_TRUSTED_CURVATURE * curvatures.max(initial=0)).all():
            roots = np.sqrt(curvatures)[:, None]
            self._factor = roots * directions.T
            self._projection = directions.T @ products[:size, size:] / roots
        else:
            self._factor, self._projection = self._from_rows(X, Y, centre)

    def is_reached(self, weights: np.ndarray, costs: np.ndarray, unit: np.ndarray, tol: float) -> bool:
        """The weights (a row for each target) and their costs are for columns divided by `unit`."""
        size, scale = self._size, self._scale / unit
        weights = weights.T * scale[:size, None] / scale[size:]
        excess = np.linalg.norm(self._factor @ weights - self._projection, axis=0)
        residual = np.sqrt(2 * costs) / scale[size:]
        rounding = _ROUNDING * (self._magnitude[:size] @ np.abs(weights) + self._magnitude[size:])
        return bool((excess <= math.sqrt(tol) * residual + tol + rounding).all())

    def _from_rows(self, X: Table, Y: Table, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By a QR factorization, which tells columns that are dependent from those that nearly are."""
        size, count = self._size, X.shape[0]
        R: Any = np.empty((0, len(centre)))
        for first, rows in X.chunks():
            ones = np.ones((len(rows), size - X.shape[1]))  # the intercept's column, if there is one
            block = np.hstack([rows, ones, Y.rows(first, first + len(rows))])
            block = (block - centre) / self._scale * self._varies
            R = np.linalg.qr(np.vstack([R, block / math.sqrt(count)]), mode="r")
        left, singular_values, _ = np.linalg.svd(R[:, :size] / self._magnitude[:size], full_matrices=False)
        reachable = left[:, singular_values > _ROUNDING * math.sqrt(size)].T @ R
        return reachable[:, :size], reachable[:, size:]
