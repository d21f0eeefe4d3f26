"""A covariance with no structure."""

import math
from typing import Any, Self

import numpy as np
import scipy
from numba import boolean

from fastreg import inputs
from fastreg.covariance.base import Covariance
from fastreg.covariance.definite import MIN_PIVOT, SUSPECT_PIVOT, null_vector, refuse_indefinite
from fastreg.covariance.symmetry import require_symmetric
from fastreg.kernels import row_tiles
from fastreg.kernels.jit import RESULT, VECTOR, entry, helper

# While the work fits in the second cache, the kernel below is faster than LAPACK and BLAS.
_MAX_CACHED_ROWS = 320  # of a matrix to factor
_MAX_CACHED_CELLS = 1 << 15  # of values to whiten


class Dense(Covariance):
    """`upper` is the upper Cholesky factor. It is C-ordered, so LAPACK and BLAS see it as the lower one.

    What lies below its diagonal means nothing.
    """

    def __init__(self, upper: np.ndarray) -> None:
        self.upper, self.size = np.ascontiguousarray(upper), len(upper)

    @classmethod
    def of(cls, name: str, matrix: Any) -> Self:
        """Check and factor what the user gave under that name."""
        table = inputs.square(name, matrix)
        size = table.shape[0]
        copies = 1 if len(table.groups) == 1 and table.groups[0].dtype == inputs.FLOAT64 else 2
        inputs.require_memory(8 * copies * size**2, f"factoring {name}, a {size:,} x {size:,} matrix,")
        values, upper = table.dense(), np.empty((size, size))
        variances = values.diagonal()
        by_rows = values.T if values.flags.f_contiguous else values
        require_symmetric(table, by_rows, np.sqrt(np.abs(variances)), upper)
        if size <= _MAX_CACHED_ROWS:
            _substitute()(upper, upper, True)
        else:
            lower, failed_order = scipy.linalg.lapack.dpotrf(
                upper.T, lower=True, clean=False, overwrite_a=True
            )
            if failed_order:
                refuse_indefinite(name, failed_order - 1)
            upper = lower.T
        covariance = cls(upper)
        row, pivot = _smallest_pivot()(upper, variances)
        if not pivot > MIN_PIVOT:
            refuse_indefinite(name, row)
        if pivot < SUSPECT_PIVOT and null_vector(covariance._solve, variances) is not None:
            refuse_indefinite(name, row)
        return covariance

    @property
    def lower(self) -> np.ndarray:
        """The lower Cholesky factor, as a new array."""
        return np.triu(self.upper).T

    def whiten(self, values: np.ndarray) -> np.ndarray:
        # Tiles would overhang the end of a narrower matrix.
        if (
            values.size <= _MAX_CACHED_CELLS
            and values.shape[1] >= row_tiles.HEIGHT
            and values.flags.c_contiguous
        ):
            _substitute()(self.upper, values, False)
            return values
        # BLAS sees the values as their transpose, so the factor is applied from the right.
        transposed = values.T
        white = scipy.linalg.blas.dtrsm(
            1.0, self.upper.T, transposed, side=1, lower=True, trans_a=True, overwrite_b=True
        )
        return values if white is transposed else white.T

    def _solve(self, vector: np.ndarray) -> np.ndarray:
        return scipy.linalg.cho_solve((self.upper.T, True), vector, check_finite=False)

    def _arrays(self) -> dict[str, Any]:
        return {"factor": self.lower}

    def _restore(self, arrays: dict[str, Any]) -> None:
        Dense.__init__(self, arrays["factor"].T)


@entry(RESULT, RESULT, boolean)
def _substitute(U: np.ndarray, B: np.ndarray, is_factoring: bool) -> None:
    """Replace B by the solution of U'Z = B.

    That also factors a matrix S in place, as U solves U'U = S: both arguments are then its upper triangle.
    From a pivot that is not positive on, the rows come out as NaN.
    """
    size, width = B.shape
    explained = row_tiles.new_sums(row_tiles.HEIGHT, width)
    # Any short strip comes first. It needs no tiles, and the others' overhang then stays within the matrices.
    top, bottom = 0, size % row_tiles.HEIGHT
    while top < size:
        first = top if is_factoring else 0
        for i in range(row_tiles.HEIGHT):
            explained[i, first:] = 0.0
        if top:
            strip = row_tiles.memory_of(B[top:bottom])
            row_tiles.add_tiles(
                explained, U[:, top:], B, 0, top, row_tiles.HEIGHT, first, width, False, strip
            )
        for i in range(top, bottom):
            first = i if is_factoring else 0
            row = B[i, first:]
            _subtract(row, 1.0, explained[i - top, first:])
            for earlier in range(top, i):
                _subtract(row, U[earlier, i], B[earlier, first:])
            scale = 1 / (math.sqrt(U[i, i]) if is_factoring else U[i, i])
            for j in range(len(row)):
                row[j] *= scale
        top, bottom = bottom, bottom + row_tiles.HEIGHT


@helper
def _subtract(row: np.ndarray, factor: float, other: np.ndarray) -> None:
    for j in range(len(row)):
        row[j] -= factor * other[j]


@entry(RESULT, VECTOR)
def _smallest_pivot(factor: np.ndarray, variances: np.ndarray) -> tuple[int, float]:
    """Returns the row with the smallest pivot, and that pivot. It stops at one that is too small, or NaN."""
    weakest, smallest = 0, 1.0
    for row in range(len(factor)):
        pivot = factor[row, row] ** 2 / variances[row]
        if not pivot > MIN_PIVOT:
            return row, pivot
        if pivot < smallest:
            weakest, smallest = row, pivot
    return weakest, smallest
