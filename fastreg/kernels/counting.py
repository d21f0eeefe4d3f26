"""Counts that numpy would need several passes for."""

import math

import numpy as np

from fastreg.kernels.jit import lean_kernel


@lean_kernel
def count_positive(values: np.ndarray) -> int:
    """Of the finite values."""
    count = 0
    for index in range(len(values)):
        count += (values[index] > 0) & (values[index] < math.inf)
    return count
