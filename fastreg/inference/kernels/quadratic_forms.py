"""x @ matrix @ x for each row x, which gives variances and leverages."""

import math

import numba
import numpy as np

from fastreg.kernels.jit import MATRIX, entry, lean_kernel


@entry(MATRIX, MATRIX, numba.float64[::1])
def roots_of_dense(rows: np.ndarray, times_matrix: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the roots. A form that rounding has made negative gives 0."""
    for i in range(len(rows)):
        total = 0.0
        for j in range(rows.shape[1]):
            total += rows[i, j] * times_matrix[i, j]
        out[i] = 0.0 if total < 0 else math.sqrt(total)


@lean_kernel
def of_sparse(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, matrix: np.ndarray, out: np.ndarray
) -> None:
    """out[i] = x @ matrix @ x, for a symmetric matrix and each compressed row x, from its entries alone."""
    for row in range(len(out)):
        total = 0.0
        for at in range(starts[row], starts[row + 1]):
            j, before = columns[at], 0.0
            for earlier in range(starts[row], at):
                before += matrix[j, columns[earlier]] * values[earlier]
            total += values[at] * (2 * before + matrix[j, j] * values[at])
        out[row] = total
