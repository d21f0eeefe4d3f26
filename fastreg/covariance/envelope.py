"""Cholesky for a matrix whose rows each reach only a short way left of the diagonal.

One routine serves bands and blocks of any sizes. On such short rows it is faster than scipy's `cholesky_banded` and
numpy's stacked `solve`, which pay for a call to BLAS or LAPACK on each row or block.
"""

import math
from typing import NamedTuple

import numpy as np

from fastreg.covariance.definite import MIN_PIVOT, SUSPECT_PIVOT, null_vector
from fastreg.kernels import row_tiles, simd
from fastreg.kernels.compressed import unsigned
from fastreg.kernels.jit import kernel
from fastreg.kernels.panel import round_down
from fastreg.kernels.row_tiles import TRIO
from fastreg.kernels.simd import LANES

_WORK_PER_CALL = 1 << 26  # Ctrl-C is noticed between calls


class Envelope(NamedTuple):
    """Row i is `values[starts[i] : starts[i + 1]]`, and ends on the diagonal.

    Once factored, it holds the lower Cholesky factor, with reciprocals on the diagonal.
    """

    values: np.ndarray
    starts: np.ndarray

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def factorise(self, longest_row: int) -> int | None:
        """In place. Returns a row at which the matrix is singular or indefinite, if there is one."""
        step, min_pivot = _WORK_PER_CALL // longest_row**2 + 1, 1.0
        for first in range(0, self.size, step):
            row, pivot = _factorise(*self, first, min(self.size, first + step))
            if not pivot > MIN_PIVOT:
                return row
            min_pivot = min(min_pivot, pivot)
        if min_pivot >= SUSPECT_PIVOT:
            return None
        direction = null_vector(self._solve, self._variances())
        return None if direction is None else int(np.abs(direction).argmax())

    def reach(self, row: int) -> int:
        """How many earlier rows that row depends on. No later row reaches further back."""
        return int(self.starts[row + 1] - self.starts[row]) - 1

    def whiten(self, Z: np.ndarray, first: int = 0) -> np.ndarray:
        """Replace Z by the factor's inverse times Z.

        To go on from row `first`, start Z with the whitened rows within that row's reach.
        """
        past = self.reach(first)
        starts = self.starts[first - past :]
        step = _WORK_PER_CALL * self.size // (len(self.values) * Z.shape[1]) + 1
        for top in range(past, len(Z), step):
            _substitute(self.values, starts, Z, top, min(len(Z), top + step))
        return Z

    def _solve(self, vector: np.ndarray) -> np.ndarray:
        solution = self.whiten(vector[:, None].copy())[:, 0]
        _substitute_backward(*self, solution)
        return solution

    def _variances(self) -> np.ndarray:
        squares, diagonal = self.values**2, self.starts[1:] - 1
        squares[diagonal] = 1 / squares[diagonal]
        return np.add.reduceat(squares, self.starts[:-1])


@kernel
def _factorise(values: np.ndarray, starts: np.ndarray, first: int, last: int) -> tuple[int, float]:
    """Returns the row with the smallest pivot, and that pivot. It stops at one that is too small."""
    weakest, min_pivot = first, 1.0
    for i in range(first, last):
        start, diagonal = starts[unsigned(i)], starts[unsigned(i + 1)] - 1
        unexplained = variance = values[unsigned(diagonal)]
        for at in range(start, diagonal):
            j = i - (diagonal - at)
            other_start, other_diagonal = starts[unsigned(j)], starts[unsigned(j + 1)] - 1
            entry = values[unsigned(at)]
            for back in range(min(at - start, other_diagonal - other_start), 0, -1):
                entry -= values[unsigned(at - back)] * values[unsigned(other_diagonal - back)]
            entry *= values[unsigned(other_diagonal)]
            values[unsigned(at)] = entry
            unexplained -= entry * entry
        if not unexplained > min_pivot * abs(variance):
            weakest, min_pivot = i, unexplained / abs(variance)
            if not min_pivot > MIN_PIVOT:
                break
        # The root and the division run side by side, which 1 / sqrt would not.
        values[unsigned(diagonal)] = math.sqrt(unexplained) * (1 / unexplained)
    return weakest, min_pivot


@kernel
def _substitute(values: np.ndarray, starts: np.ndarray, Z: np.ndarray, first: int, last: int) -> None:
    """Columns go three vectors at a time, and those that are left over go by one vector, or singly."""
    trios, whole = round_down(Z.shape[1], TRIO), round_down(Z.shape[1], LANES)
    for i in range(first, last):
        start, diagonal = starts[unsigned(i)], starts[unsigned(i + 1)] - 1
        scale = values[unsigned(diagonal)]
        for j in range(0, trios, TRIO):
            rests = row_tiles.load_trio(Z, i, j)
            for at in range(start, diagonal):
                rests = row_tiles.plus_multiple(
                    rests, -values[unsigned(at)], row_tiles.load_trio(Z, i - (diagonal - at), j)
                )
            row_tiles.store_trio(Z, i, j, row_tiles.plus_multiple(row_tiles.zero_trio(), scale, rests))
        for j in range(trios, whole, LANES):
            rest = simd.load(Z, i, j)
            for at in range(start, diagonal):
                earlier = simd.load(Z, i - (diagonal - at), j)
                rest = simd.multiply_add(simd.splat(-values[unsigned(at)]), earlier, rest)
            simd.store(Z, i, j, rest * simd.splat(scale))
        for j in range(whole, Z.shape[1]):
            value = Z[unsigned(i), unsigned(j)]
            for at in range(start, diagonal):
                value -= values[unsigned(at)] * Z[unsigned(i - (diagonal - at)), unsigned(j)]
            Z[unsigned(i), unsigned(j)] = value * scale


@kernel
def _substitute_backward(values: np.ndarray, starts: np.ndarray, vector: np.ndarray) -> None:
    for i in range(len(vector) - 1, -1, -1):
        diagonal = starts[i + 1] - 1
        vector[i] *= values[diagonal]
        for at in range(starts[i], diagonal):
            vector[i - (diagonal - at)] -= values[at] * vector[i]
