"""A covariance with no structure."""

from typing import Any, Self

import numpy as np
import scipy

from fastreg import inputs
from fastreg.covariance.base import Covariance
from fastreg.covariance.definite import MIN_PIVOT, SUSPECT_PIVOT, null_vector, refuse_indefinite
from fastreg.covariance.symmetry import require_symmetric


class Dense(Covariance):
    def __init__(self, factor: np.ndarray) -> None:
        self.factor, self.size = np.asfortranarray(factor), len(factor)

    @classmethod
    def of(cls, name: str, matrix: Any) -> Self:
        """Check and factor what the user gave under that name."""
        table = inputs.square(name, matrix)
        size = table.shape[0]
        copies = 1 if len(table.groups) == 1 and table.groups[0].dtype == inputs.FLOAT64 else 2
        inputs.require_memory(8 * copies * size**2, f"factoring {name}, a {size:,} x {size:,} matrix,")
        values, upper = table.dense(), np.zeros((size, size))
        variances = values.diagonal()
        require_symmetric(
            table, values.T if values.flags.f_contiguous else values, np.abs(variances) ** 0.5, upper
        )
        factor, failed_order = scipy.linalg.lapack.dpotrf(upper.T, lower=True, clean=False, overwrite_a=True)
        if failed_order:
            refuse_indefinite(name, failed_order - 1)
        pivots = factor.diagonal() ** 2 / variances
        row = int(pivots.argmin())
        covariance = cls(factor)
        if pivots[row] <= MIN_PIVOT:
            refuse_indefinite(name, row)
        if pivots[row] < SUSPECT_PIVOT and null_vector(covariance._solve, variances) is not None:
            refuse_indefinite(name, row)
        return covariance

    def whiten(self, values: np.ndarray) -> np.ndarray:
        # BLAS sees a C-ordered matrix as its transpose, so the factor is applied from the right.
        return scipy.linalg.blas.dtrsm(
            1.0, self.factor, values.T, side=1, lower=True, trans_a=True, overwrite_b=True
        ).T

    def _solve(self, vector: np.ndarray) -> np.ndarray:
        return scipy.linalg.cho_solve((self.factor, True), vector, check_finite=False)

    def _arrays(self) -> dict[str, Any]:
        return {"factor": self.factor}

    def _restore(self, arrays: dict[str, Any]) -> None:
        self.factor, self.size = np.asfortranarray(arrays["factor"]), len(arrays["factor"])
