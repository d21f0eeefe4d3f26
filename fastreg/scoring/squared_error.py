"""The mean squared difference in one fused pass, summed in float64 with no temporary array."""

import math
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np

from fastreg.inputs import FLOAT64, Table
from fastreg.kernels import simd
from fastreg.kernels.jit import entry
from fastreg.kernels.panel import KINDS
from fastreg.kernels.simd import LANES
from fastreg.threads import reduce_parts

_MAX_UNTHREADED_BYTES = 1 << 22
_MAX_PART_VALUES = 1 << 21  # Ctrl-C is noticed between parts
_CONVERTED_VALUES = 1 << 15  # in a block that stays in cache
_MIN_COLUMN_ROWS = 1024  # from here on, a call for each column costs less than joining the columns
_RUN = 2048  # short runs of additions keep rounding errors from piling up
_SHRINK = 2.0**-32


def try_small(y: Any, y_hat: Any) -> float | None:
    """The MSE of two plain arrays, where checking them in full would take about as long. Otherwise None."""
    if not (type(y) is type(y_hat) is np.ndarray and y.shape == y_hat.shape):
        return None
    if not (0 < y.nbytes <= _MAX_UNTHREADED_BYTES and y.dtype in KINDS and y_hat.dtype in KINDS):
        return None
    if y.ndim != 1:
        if not (y.ndim == 2 and _are_stored_alike(y, y_hat)):
            return None
        y, y_hat = y.ravel("K"), y_hat.ravel("K")
    total = _compiled_sum(y.dtype, y_hat.dtype)(y, y_hat)
    return total / y.size if total < math.inf else None


def mean_square(y: Table, y_hat: Table) -> float:
    """The MSE of two tables of one shape. NaN or infinity in either is an error."""
    count = math.prod(y.shape)
    total = _sum_tables(y, y_hat)
    if math.isfinite(total):
        return total / count
    y.require_finite()
    y_hat.require_finite()
    # The sum has overflowed, but the mean may not.
    pairs = zip(y.chunks(), y_hat.chunks(), strict=True)
    shrunk = sum(_sum_blocks(a * _SHRINK, b * _SHRINK) for (_, a), (_, b) in pairs)
    return shrunk / count / _SHRINK**2


def _sum_tables(y: Table, y_hat: Table) -> float:
    """In the caller's memory where its dtypes and layout allow, or else through float64 blocks."""
    rows, columns = y.shape
    if all(group.dtype in KINDS for group in (*y.groups, *y_hat.groups)):
        a, b = y.groups[0], y_hat.groups[0]
        if a.shape == b.shape == y.shape and _are_stored_alike(a, b):
            return _sum_vectors(a.ravel("K"), b.ravel("K"))
        if columns == 1 or (rows >= _MIN_COLUMN_ROWS and len(y.groups) == len(y_hat.groups) == columns):
            return sum(_sum_vectors(a[:, 0], b[:, 0]) for a, b in zip(y.groups, y_hat.groups, strict=True))

    def sum_part(first: int, last: int) -> float:
        return _sum_blocks(y.rows(first, last), y_hat.rows(first, last))

    step = math.ceil(_CONVERTED_VALUES / columns)
    if len(y.groups) > 1 or len(y_hat.groups) > 1:
        step = max(step, _MIN_COLUMN_ROWS)
    return reduce_parts(sum_part, rows, step, operator.add)


def _are_stored_alike(a: np.ndarray, b: np.ndarray) -> bool:
    return (a.flags.c_contiguous and b.flags.c_contiguous) or (a.flags.f_contiguous and b.flags.f_contiguous)


def _sum_blocks(a: np.ndarray, b: np.ndarray) -> float:
    if a.strides[0] < a.strides[1]:  # stored by column
        a, b = a.T, b.T
    return _compiled_sum(FLOAT64, FLOAT64)(a.ravel(), b.ravel())


def _sum_vectors(a: np.ndarray, b: np.ndarray) -> float:
    compiled = _compiled_sum(a.dtype, b.dtype)
    if a.nbytes <= _MAX_UNTHREADED_BYTES:
        return compiled(a, b)
    step = min(_MAX_PART_VALUES, math.ceil(len(a) / 4))
    return reduce_parts(
        lambda first, last: compiled(a[first:last], b[first:last]), len(a), step, operator.add
    )


@cache
def _compiled_sum(a_dtype: np.dtype, b_dtype: np.dtype) -> Callable[[np.ndarray, np.ndarray], float]:
    return sum_kernel(a_dtype, b_dtype)()


@cache
def sum_kernel(a_dtype: np.dtype, b_dtype: np.dtype) -> Any:
    """The sum of (a - b)² for two vectors of those dtypes and of one length, which it does not check."""
    a_kind, b_kind = KINDS[a_dtype], KINDS[b_dtype]
    a_size, b_size = a_dtype.itemsize, b_dtype.itemsize

    def sum_of_squares(a: np.ndarray, b: np.ndarray) -> float:
        is_packed = a.strides[0] == a_size and b.strides[0] == b_size
        total = 0.0
        for first in range(0, len(a), _RUN):
            last = min(len(a), first + _RUN)
            rest = last - (last - first) % (2 * LANES) if is_packed else first
            # Two sums in turn, so that neither addition waits for the other.
            even = odd = simd.splat(0.0)
            for at in range(first, rest, 2 * LANES):
                a_at, b_at = simd.address_of(a) + at * a_size, simd.address_of(b) + at * b_size
                low = simd.read(a_at, a_kind) - simd.read(b_at, b_kind)
                high = simd.read(a_at + LANES * a_size, a_kind) - simd.read(b_at + LANES * b_size, b_kind)
                even = simd.multiply_add(low, low, even)
                odd = simd.multiply_add(high, high, odd)
            run = simd.total(even + odd)
            for at in range(rest, last):
                difference = np.float64(a[at]) - np.float64(b[at])
                run += difference * difference
            total += run
        return total

    vectors = [
        numba.types.Array(numba.from_dtype(dtype), 1, "A", readonly=True) for dtype in (a_dtype, b_dtype)
    ]
    return entry(*vectors)(sum_of_squares)
