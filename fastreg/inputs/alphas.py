"""The strength of a ridge penalty."""

from typing import Any

import numpy as np

from fastreg.inputs.cells import real_numbers
from fastreg.inputs.columns import FLOAT64


def checked_alphas(name: str, value: Any) -> np.ndarray:
    """One number or a list of them, as a float64 array of that shape."""
    if isinstance(value, float) and 0 <= value < np.inf:
        return np.array(value)
    wanted = f"{name} must be a number or a list of numbers, each finite and at least 0, but is"
    try:
        given = np.asarray(value)
        alphas = real_numbers(name, given.ravel()).astype(FLOAT64).reshape(given.shape)
    except (TypeError, ValueError):
        raise ValueError(f"{wanted} {value!r:.200}") from None
    if (
        given.dtype == bool
        or alphas.ndim > 1
        or not alphas.size
        or not (0 <= alphas.min() <= alphas.max() < np.inf)
    ):
        raise ValueError(f"{wanted} {value!r:.200}")
    return alphas
