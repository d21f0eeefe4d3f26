"""The strength of a ridge penalty."""

from typing import Any

import numpy as np

from fastreg.inputs.cells import real_numbers
from fastreg.inputs.columns import FLOAT64


def checked_alphas(name: str, value: Any) -> np.ndarray:
    """One number or a list of them, as a float64 array of that shape."""
    if isinstance(value, float) and 0 <= value < np.inf:
        return np.array(value)
    try:
        given = np.asarray(value)
        alphas = real_numbers(name, given.ravel()).astype(FLOAT64).reshape(given.shape)
    except (TypeError, ValueError):
        raise _refusal(name, value) from None
    are_in_range = np.count_nonzero((alphas >= 0) & (alphas < np.inf)) == alphas.size
    if not are_in_range or not alphas.size or alphas.ndim > 1 or given.dtype == bool:
        raise _refusal(name, value)
    return alphas


def _refusal(name: str, value: Any) -> ValueError:
    return ValueError(
        f"{name} must be a number or a list of numbers, each finite and at least 0, but is {value!r:.200}"
    )
