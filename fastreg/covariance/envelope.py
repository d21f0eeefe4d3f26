"""Cholesky for a matrix whose rows each reach only a short way left of the diagonal.

Row i is `values[starts[i] : starts[i + 1]]`, and ends on the diagonal. The factor has the same shape.
"""

import math

import numpy as np

from fastreg.covariance.base import LEAST_PIVOT
from fastreg.inputs import Table
from fastreg.kernels import simd
from fastreg.kernels.jit import kernel
from fastreg.kernels.simd import LANES

_WORK_PER_CALL = 1 << 26  # Ctrl-C is noticed between calls
_CHUNK_CELLS = 1 << 16
_index = np.uintp  # spares each access numba's test for a negative index


def factorise(values: np.ndarray, starts: np.ndarray, reach: int) -> int | None:
    """In place, with reciprocals on the diagonal. Returns the row at which it fails, if any."""
    size, step = len(starts) - 1, _WORK_PER_CALL // reach**2 + 1
    for first in range(0, size, step):
        last = min(size, first + step)
        if (reached := _factorise(values, starts, first, last)) < last:
            return reached
    return None


def substitute(values: np.ndarray, starts: np.ndarray, table: Table) -> np.ndarray:
    """The factor's inverse times the table."""
    # Each row is read just after it is written, which is slow for a vector that straddles two cache lines.
    white, step = simd.aligned_zeros(*table.shape), _CHUNK_CELLS // table.shape[1] + 1
    for first in range(0, len(white), step):
        white[first : first + step] = table.rows(first, first + step)
        _substitute(values, starts, white, first, min(len(white), first + step))
    return white


@kernel
def _factorise(values: np.ndarray, starts: np.ndarray, first: int, last: int) -> int:
    for i in range(first, last):
        own, diagonal = starts[_index(i)], starts[_index(i + 1)] - 1
        pivot = variance = values[_index(diagonal)]
        for at in range(own, diagonal):
            j = i - (diagonal - at)
            other = starts[_index(j + 1)] - 1
            entry = values[_index(at)]
            for back in range(min(at - own, other - starts[_index(j)]), 0, -1):
                entry -= values[_index(at - back)] * values[_index(other - back)]
            values[_index(at)] = entry = entry * values[_index(other)]
            pivot -= entry * entry
        if not pivot > LEAST_PIVOT * abs(variance):
            return i
        values[_index(diagonal)] = math.sqrt(pivot) * (1 / pivot)  # these two run side by side
    return last


@kernel
def _substitute(values: np.ndarray, starts: np.ndarray, Z: np.ndarray, first: int, last: int) -> None:
    whole = Z.shape[1] & -LANES
    for i in range(first, last):
        own, diagonal = starts[_index(i)], starts[_index(i + 1)] - 1
        scale = values[_index(diagonal)]
        for j in range(0, whole, LANES):
            rest = simd.load(Z, i, j)
            for at in range(own, diagonal):
                earlier = simd.load(Z, i - (diagonal - at), j)
                rest = simd.multiply_add(simd.splat(-values[_index(at)]), earlier, rest)
            simd.store(Z, i, j, rest * simd.splat(scale))
        for j in range(whole, Z.shape[1]):
            value = Z[_index(i), _index(j)]
            for at in range(own, diagonal):
                value -= values[_index(at)] * Z[_index(i - (diagonal - at)), _index(j)]
            Z[_index(i), _index(j)] = value * scale
