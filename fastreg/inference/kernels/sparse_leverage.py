"""The leverages of sparse rows, at the cost of their own entries' products."""

import numpy as np

from fastreg.kernels.jit import lean_kernel


@lean_kernel
def quadratic_forms(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, matrix: np.ndarray, out: np.ndarray
) -> None:
    """out[i] = x @ matrix @ x, for a symmetric matrix and each compressed row x."""
    for row in range(len(out)):
        total = 0.0
        for at in range(starts[row], starts[row + 1]):
            j, before = columns[at], 0.0
            for earlier in range(starts[row], at):
                before += matrix[j, columns[earlier]] * values[earlier]
            total += values[at] * (2 * before + matrix[j, j] * values[at])
        out[row] = total
