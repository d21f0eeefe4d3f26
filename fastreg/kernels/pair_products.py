"""A matrix times vectors, in pairs of floats, for products whose terms cancel.

Vectors in pairs have the shape (2, length): the floats, and what they leave.
"""

import numpy as np

from fastreg.kernels import precise
from fastreg.kernels.compressed import Compressed, unsigned
from fastreg.kernels.jit import kernel, lean_kernel


@kernel
def dense(X: np.ndarray, first: int, last: int, v: np.ndarray, out: np.ndarray) -> None:
    """out[:, first:last] = v @ X[:, first:last], for a C-ordered X."""
    high, low = np.zeros(last - first), np.zeros(last - first)
    for i in range(len(X)):
        row, factor, factor_low = X[i, first:last], v[0, i], v[1, i]
        for j in range(len(row)):
            high[j], low[j] = precise.add_product(high[j], low[j], factor, factor_low, row[j], 0.0)
    for j in range(last - first):
        out[0, first + j], out[1, first + j] = precise.two_sum(high[j], low[j])


@lean_kernel
def sparse(X: Compressed, first: int, last: int, v: np.ndarray, out: np.ndarray) -> None:
    """out[:, first:last] = X[first:last] @ v"""
    starts, columns, values = X
    for row in range(first, last):
        high = low = 0.0
        for at in range(unsigned(starts[row]), unsigned(starts[row + 1])):
            high, low = precise.add_product(high, low, v[0, columns[at]], v[1, columns[at]], values[at], 0.0)
        out[0, row], out[1, row] = precise.two_sum(high, low)
