"""A covariance with no structure."""

from typing import Any, Self

import numpy as np
import scipy

from fastreg import inputs
from fastreg.covariance.base import Covariance
from fastreg.covariance.definite import MIN_PIVOT, SUSPECT_PIVOT, null_vector, refuse_indefinite
from fastreg.covariance.symmetry import require_symmetric
from fastreg.kernels.jit import MATRIX, VECTOR, entry


class Dense(Covariance):
    def __init__(self, factor: np.ndarray) -> None:
        self.factor, self.size = np.ascontiguousarray(factor), len(factor)

    @classmethod
    def of(cls, name: str, matrix: Any) -> Self:
        """Check and factor what the user gave under that name."""
        table = inputs.square(name, matrix)
        size = table.shape[0]
        copies = 1 if len(table.groups) == 1 and table.groups[0].dtype == inputs.FLOAT64 else 2
        inputs.require_memory(8 * copies * size**2, f"factoring {name}, a {size:,} x {size:,} matrix,")
        values, lower = table.dense(), np.zeros((size, size))
        variances = values.diagonal()
        by_rows = values.T if values.flags.f_contiguous else values
        require_symmetric(table, by_rows, np.sqrt(np.abs(variances)), lower)
        # LAPACK sees a C-ordered matrix as its transpose, so it is asked for the upper factor.
        upper, failed_order = scipy.linalg.lapack.dpotrf(lower.T, clean=False, overwrite_a=True)
        if failed_order:
            refuse_indefinite(name, failed_order - 1)
        covariance = cls(upper.T)
        row, pivot = _smallest_pivot()(covariance.factor, variances)
        if pivot <= MIN_PIVOT or (
            pivot < SUSPECT_PIVOT and null_vector(covariance._solve, variances) is not None
        ):
            refuse_indefinite(name, row)
        return covariance

    def whiten(self, values: np.ndarray) -> np.ndarray:
        # BLAS sees both matrices as their transposes, so the factor is applied from the right.
        transposed = values.T
        white = scipy.linalg.blas.dtrsm(1.0, self.factor.T, transposed, side=1, overwrite_b=True)
        return values if white is transposed else white.T

    def _solve(self, vector: np.ndarray) -> np.ndarray:
        return scipy.linalg.cho_solve((self.factor.T, False), vector, check_finite=False)

    def _arrays(self) -> dict[str, Any]:
        return {"factor": self.factor}

    def _restore(self, arrays: dict[str, Any]) -> None:
        self.factor, self.size = np.ascontiguousarray(arrays["factor"]), len(arrays["factor"])


@entry(MATRIX, VECTOR)
def _smallest_pivot(factor: np.ndarray, variances: np.ndarray) -> tuple[int, float]:
    """Its row, and its value."""
    weakest, smallest = 0, 1.0
    for row in range(len(factor)):
        pivot = factor[row, row] ** 2 / variances[row]
        if pivot < smallest:
            weakest, smallest = row, pivot
    return weakest, smallest
