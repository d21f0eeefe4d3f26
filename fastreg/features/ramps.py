"""The kernel of the piecewise maps: one pass, where numpy would take several for each piece."""

import math

import numba
import numpy as np

from fastreg.kernels import simd
from fastreg.kernels.jit import MATRIX, VECTOR, entry, inline
from fastreg.kernels.simd import LANES

_TILE_ROWS = 256  # whose cache lines last until their every column is done


@entry(MATRIX, numba.intp, VECTOR, numba.intp, numba.intp, numba.float64[:, :])
def fill_pieces(
    X: np.ndarray, feature: int, cutoffs: np.ndarray, degree: int, jumps: int, out: np.ndarray
) -> bool:
    """Write X with that column replaced by its ramps, squares and jumps. Returns whether all is finite."""
    pieces = len(cutoffs) + 1
    first_jump = feature + degree * pieces
    finite = True
    for first in range(0, len(X), _TILE_ROWS):
        rows, tile = X[first : first + _TILE_ROWS], out[first : first + _TILE_ROWS]
        finite &= _copy(rows[:, :feature], tile[:, :feature])
        finite &= _copy(rows[:, feature + 1 :], tile[:, first_jump + jumps :])
        x = rows[:, feature]
        for row in range(len(x)):
            finite &= abs(x[row]) < math.inf
        for piece in range(pieces if degree else 0):
            left = cutoffs[piece - 1] if piece > 0 else -math.inf
            right = cutoffs[piece] if piece < len(cutoffs) else math.inf
            anchor = left if piece > 0 else right
            finite &= _write_ramp(x, left, right, anchor, tile[:, feature + piece])
            if degree == 2:
                finite &= _write_square(tile[:, feature + piece], tile[:, feature + pieces + piece])
        for jump in range(jumps):
            _write_jump(x, cutoffs[jump], tile[:, first_jump + jump])
    return finite


@inline
def _copy(source: np.ndarray, out: np.ndarray) -> bool:
    rows, columns = source.shape
    finite = True
    if out.strides[0] > out.strides[1] and columns >= LANES:  # long rows, each in one piece of memory
        for row in range(rows):
            finite &= _copy_vector(source[row], out[row])
    else:
        for j in range(columns):
            finite &= _copy_vector(source[:, j], out[:, j])
    return finite


@inline
def _copy_vector(x: np.ndarray, out: np.ndarray) -> bool:
    are_packed = x.strides[0] == out.strides[0] == x.itemsize
    in_vectors = len(x) - len(x) % LANES if are_packed else 0
    zero = zero_if_finite = simd.splat(0.0)  # infinity or NaN times 0 is NaN
    for at in range(0, in_vectors, LANES):
        values = simd.read_float64(simd.address_of(x) + at * x.itemsize)
        simd.store(out[np.newaxis, :], 0, at, values)
        zero_if_finite = zero_if_finite + values * zero
    finite = simd.total(zero_if_finite) == 0
    for at in range(in_vectors, len(x)):
        out[at] = value = x[at]
        finite &= abs(value) < math.inf
    return finite


@inline
def _write_ramp(x: np.ndarray, left: float, right: float, anchor: float, out: np.ndarray) -> bool:
    finite = True
    for row in range(len(x)):
        above_left = x[row] if x[row] > left else left
        out[row] = ramp = (above_left if above_left < right else right) - anchor
        finite &= abs(ramp) < math.inf
    return finite


@inline
def _write_square(x: np.ndarray, out: np.ndarray) -> bool:
    finite = True
    for row in range(len(x)):
        out[row] = square = x[row] * x[row]
        finite &= square < math.inf
    return finite


@inline
def _write_jump(x: np.ndarray, cutoff: float, out: np.ndarray) -> None:
    for row in range(len(x)):
        out[row] = x[row] >= cutoff
