"""A covariance with no structure."""

from typing import Any

import numpy as np
import scipy

from fastreg import inputs
from fastreg.covariance.base import LEAST_PIVOT, Factored, refuse_indefinite, require_symmetric
from fastreg.inputs import Table
from fastreg.kernels.jit import kernel
from fastreg.threads import reduce_parts

_TILE = 64
_SUSPECT_PIVOT, _LEAST_EIGENVALUE = 1e-6, 1e-14  # both for a matrix scaled to a unit diagonal


class Dense(Factored):
    sequential = False

    def __init__(self, name: str, matrix: Any) -> None:
        table = inputs.square(name, matrix)
        self.size = size = table.shape[0]
        inputs.require_memory(8 * size**2, f"factoring {name}, a {size:,} x {size:,} matrix,")
        symmetrise(table, half := np.zeros((size, size)))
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


def symmetrise(table: Table, half: np.ndarray | None) -> None:
    """Refuse a matrix that is not finite or not symmetric, and write its symmetric part's upper triangle."""
    size, in_place = table.shape[0], len(table.groups) == 1 and table.groups[0].dtype == float
    inputs.require_memory(0 if in_place else 16 * size**2, f"converting {table.name} to float64")
    values, out = table.dense(), np.empty((0, 0)) if half is None else half
    values = values.T if values.flags.f_contiguous else values

    def fill(first: int, last: int) -> np.ndarray:
        return np.array(_symmetrise(values, first, last, out))

    gap, largest, total = reduce_parts(fill, size, max(_TILE, (1 << 18) // size), np.maximum)
    if not np.isfinite(total):
        table.require_finite()
    require_symmetric(table.name, gap, largest)


@kernel
def _symmetrise(matrix: np.ndarray, first: int, last: int, half: np.ndarray) -> tuple[float, float, float]:
    """For those rows of the upper triangle. The last result is finite if all that was read is."""
    gap = largest = total = 0.0
    for left in range(first, len(matrix), _TILE):
        for i in range(first, last):
            for j in range(np.uintp(max(i, left)), np.uintp(min(left + _TILE, len(matrix)))):
                above, below = matrix[i, j], matrix[j, i]
                if len(half):
                    half[i, j] = above / 2 + below / 2
                if above != below:  # as NaN always is
                    gap, total = max(gap, abs(above - below)), total + abs(above - below)
                if abs(above) > largest:
                    largest = abs(above)
    return gap, largest, total + largest
