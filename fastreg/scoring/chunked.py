"""The mean squared error of Dask collections."""

import operator
from typing import Any

from fastreg import inputs
from fastreg.inputs.chunks import Chunks
from fastreg.scoring.squared_error import mean_square


def mse_of_chunks(y: Any, y_hat: Any) -> float:
    mean, count = Chunks({"y": y, "y_hat": y_hat}).reduce(_mean_square, _merge_means)
    if not count:
        raise ValueError("y is empty: it has no rows")
    return mean


def _mean_square(y: Any, y_hat: Any) -> tuple[float, int]:
    truth, estimate = inputs.predictions(y, y_hat, allow_no_rows=True)
    count = operator.mul(*truth.shape)
    return (mean_square(truth, estimate, count) if count else 0.0), count


def _merge_means(a: tuple[float, int], b: tuple[float, int]) -> tuple[float, int]:
    count = a[1] + b[1]
    return (a[0] * (a[1] / count) + b[0] * (b[1] / count) if count else 0.0), count
