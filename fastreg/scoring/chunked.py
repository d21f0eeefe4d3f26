"""The mean squared error of Dask collections."""

import math
from typing import Any, NamedTuple

from fastreg import inputs
from fastreg.inputs.chunks import Chunks, outline
from fastreg.scoring.squared_error import mean_square


class _Mean(NamedTuple):
    """Means are merged rather than sums, which would overflow sooner."""

    value: float
    size: int

    @classmethod
    def of(cls, y: Any, y_hat: Any) -> "_Mean":
        truth, estimate = inputs.predictions(y, y_hat, allow_no_rows=True)
        size = math.prod(truth.shape)
        return cls(mean_square(truth, estimate) if size else 0.0, size)

    def merge(self, other: "_Mean") -> "_Mean":
        size = self.size + other.size
        if not size:
            return self
        return _Mean(self.value * (self.size / size) + other.value * (other.size / size), size)


def mse_of_chunks(y: Any, y_hat: Any) -> float:
    # Chunks keep the column labels of pandas alone, so those of other frames are compared here.
    inputs.require_same_columns("y_hat", outline("y_hat", y_hat).labels, "y", outline("y", y).labels)
    mean = Chunks({"y": y, "y_hat": y_hat}).reduce(_Mean.of, _Mean.merge)
    if not mean.size:
        raise ValueError("y is empty: it has no rows")
    return mean.value
