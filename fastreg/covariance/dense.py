"""A covariance with no structure."""

from typing import Any

import numpy as np
import scipy

from fastreg import inputs
from fastreg.covariance.base import LEAST_PIVOT, Factored, refuse_indefinite, require_symmetric
from fastreg.inputs import Table
from fastreg.jit import kernel
from fastreg.threads import reduce_parts

_TILE = 64
_SUSPECT_PIVOT, _LEAST_EIGENVALUE = 1e-6, 1e-14  # both for a matrix scaled to a unit diagonal


class Dense(Factored):
    sequential = False

    def __init__(self, name: str, matrix: Any) -> None:
        table = inputs.square(name, matrix)
        self.size = size = table.shape[0]
        copies = 1 if len(table.groups) == 1 and table.groups[0].dtype == float else 2
        inputs.require_memory(8 * copies * size**2, f"factoring {name}, a {size:,} x {size:,} matrix,")
        values, half = table.dense(), np.zeros((size, size))
        values = values.T if values.flags.f_contiguous else values

        def fill(first: int, last: int) -> np.ndarray:
            return np.array(_symmetrise(values, first, last, half))

        gap, largest, total = reduce_parts(fill, size, max(_TILE, (1 << 18) // size), np.maximum)
        if not np.isfinite(total):
            table.require_finite()
        require_symmetric(name, gap, largest)
        variances = half.diagonal().copy()
        self._L, failed = scipy.linalg.lapack.dpotrf(half.T, lower=True, clean=False, overwrite_a=True)
        if failed:
            refuse_indefinite(name, failed - 1)
        pivots = self._L.diagonal() ** 2 / variances
        if pivots.min() <= LEAST_PIVOT or (pivots.min() < _SUSPECT_PIVOT and self._is_singular(variances)):
            refuse_indefinite(name, int(pivots.argmin()))

    def _is_singular(self, variances: np.ndarray) -> bool:
        """Rounding can leave a singular matrix a fair pivot, but a step of inverse iteration sees through it."""
        deviations = np.sqrt(variances)
        start = np.random.default_rng(0).standard_normal(len(variances))
        image = deviations * scipy.linalg.cho_solve((self._L, True), deviations * start, check_finite=False)
        return bool(image @ start <= _LEAST_EIGENVALUE * (image @ image))

    def whiten(self, table: Table) -> np.ndarray:
        return scipy.linalg.blas.dtrsm(1.0, self._L, table.dense(), lower=True)


@kernel
def _symmetrise(matrix: np.ndarray, first: int, last: int, half: np.ndarray) -> tuple[float, float, float]:
    """Fill those rows of the upper triangle. The last result is finite if all that was read is."""
    gap = largest = total = 0.0
    for left in range(first, len(matrix), _TILE):
        for i in range(first, last):
            for j in range(np.uintp(max(i, left)), np.uintp(min(left + _TILE, len(matrix)))):
                above, below = matrix[i, j], matrix[j, i]
                half[i, j] = above / 2 + below / 2
                if above != below:  # as NaN always is
                    gap, total = max(gap, abs(above - below)), total + abs(above - below)
                if abs(above) > largest:
                    largest = abs(above)
    return gap, largest, total + largest
