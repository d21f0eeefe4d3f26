"""The mean squared error and R² of Dask collections."""

import operator
from typing import Any

import numpy as np

from fastreg import inputs
from fastreg.covariance.weighting import Given
from fastreg.inputs.chunks import Chunks
from fastreg.scoring.squared_error import mean_square


def mse_of_chunks(y: Any, y_hat: Any) -> float:
    mean, count = Chunks({"y": y, "y_hat": y_hat}).reduce(_mean_square, _merge_means)
    if not count:
        raise ValueError("y is empty: it has no rows")
    return mean


def r_squared(y: Any, y_hat: Any, weights: Any) -> float:
    """As scikit-learn defines it."""
    named = {"y": y, "y_hat": y_hat} | ({} if weights is None else {"sample_weight": weights})
    mass, _, spread, errors = Chunks(named).reduce(_spread, _merge_spreads)
    if not mass:
        raise ValueError("y is empty: it has no rows, or none of positive weight")
    return float(np.where(spread > 0, 1 - errors / np.where(spread > 0, spread, 1), errors == 0).mean())


def _mean_square(y: Any, y_hat: Any) -> tuple[float, int]:
    truth, estimate = inputs.predictions(y, y_hat, allow_no_rows=True)
    count = operator.mul(*truth.shape)
    return (mean_square(truth, estimate, count) if count else 0.0), count


def _merge_means(a: tuple[float, int], b: tuple[float, int]) -> tuple[float, int]:
    count = a[1] + b[1]
    return (a[0] * (a[1] / count) + b[0] * (b[1] / count) if count else 0.0), count


def _spread(y: Any, y_hat: Any, weights: Any = None) -> tuple[Any, ...]:
    """The total weight, and each target's mean, squares about it, and squared errors."""
    truth, estimate = inputs.predictions(y, y_hat, allow_no_rows=True)
    truth.require_finite()
    values, count = truth.dense(), truth.shape[0]
    w: Any = Given("sample_weight", 1.0 if weights is None else weights).checked(count, allow_all_zero=True)
    mean = w @ values / (w.sum() or 1)
    return w.sum(), mean, w @ (values - mean) ** 2, w @ (values - estimate.dense()) ** 2


def _merge_spreads(a: tuple[Any, ...], b: tuple[Any, ...]) -> tuple[Any, ...]:
    share, gap = b[0] / (a[0] + b[0] or 1), b[1] - a[1]
    return a[0] + b[0], a[1] + share * gap, a[2] + b[2] + a[0] * share * gap**2, a[3] + b[3]
