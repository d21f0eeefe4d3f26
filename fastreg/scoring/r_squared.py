"""R² as scikit-learn defines it, from sums that merge, so that rows may come in chunks."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from fastreg import inputs
from fastreg.covariance.weighting import Given


class Sums(NamedTuple):
    """Of some rows. Each array has a value for each target."""

    rows: int
    weight: float
    mean: np.ndarray
    total_squares: np.ndarray  # about the mean
    residual_squares: np.ndarray

    @classmethod
    def of(cls, y: Any, y_hat: Any, sample_weight: Any = None) -> "Sums":
        truth, estimate = inputs.predictions(y, y_hat, allow_no_rows=True)
        truth.require_finite()
        rows, targets = truth.shape
        given = Given("sample_weight", 1.0 if sample_weight is None else sample_weight)
        weights = given.checked(rows, allow_all_zero=True)
        assert isinstance(weights, np.ndarray)
        weight = float(weights.sum())
        if not weight:
            return cls(rows, 0.0, *np.zeros((3, targets)))
        values = truth.dense()
        # Measured from one of its own values, a constant target has a spread of exactly 0.
        origin = values[weights.argmax()]
        mean = origin + weights @ (values - origin) / weight
        return cls(
            rows, weight, mean, weights @ (values - mean) ** 2, weights @ (values - estimate.dense()) ** 2
        )

    def merge(self, other: "Sums") -> "Sums":
        weight = self.weight + other.weight
        share = other.weight / weight if weight else 0.0
        gap = other.mean - self.mean
        return Sums(
            rows=self.rows + other.rows,
            weight=weight,
            mean=self.mean + share * gap,
            total_squares=self.total_squares + other.total_squares + self.weight * share * gap**2,
            residual_squares=self.residual_squares + other.residual_squares,
        )

    def r_squared(self) -> float:
        """Averaged over the targets. A constant target scores 1 if it is predicted exactly, and otherwise 0."""
        if not self.weight:
            raise ValueError("y is empty: it has no rows, or none of positive weight")
        if self.rows < 2:
            from sklearn.exceptions import UndefinedMetricWarning

            warnings.warn("R² is not defined for a single row", UndefinedMetricWarning, stacklevel=3)
            return math.nan
        scores = (self.residual_squares == 0).astype(float)
        varies = self.total_squares > 0
        scores[varies] = 1 - self.residual_squares[varies] / self.total_squares[varies]
        return float(scores.mean())
