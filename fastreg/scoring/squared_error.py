"""The sum of squared differences in one fused pass, with no temporary array."""

import math
import operator
from typing import Any

import numpy as np

from fastreg.inputs import FLOAT64, Table
from fastreg.kernels import simd
from fastreg.kernels.jit import VECTOR, entry, inline, kernel
from fastreg.kernels.panel import KINDS
from fastreg.kernels.simd import LANES
from fastreg.threads import reduce_parts

_THREADED_VALUES = 1 << 20
_MOST_PART_VALUES = 1 << 21
_CONVERTED_VALUES = 1 << 15
_RUN = 2048  # short runs of additions keep rounding errors from piling up
_SHRINK = 2.0**-32

Column = tuple[int, int, int]  # address, stride and kind


def mean_square(y: Table, y_hat: Table, divisor: int) -> float:
    """The sum of squared differences over `divisor`."""
    total = _sum_tables(y, y_hat)
    if math.isfinite(total):
        return total / divisor
    y.require_finite()
    y_hat.require_finite()
    pairs = zip(y.chunks(), y_hat.chunks(), strict=True)  # the sum overflowed, but the mean may not
    shrunk = sum(_sum_whole()(a.ravel() * _SHRINK, b.ravel() * _SHRINK) for (_, a), (_, b) in pairs)
    return shrunk / divisor / _SHRINK**2


def _sum_tables(y: Table, y_hat: Table) -> float:
    a, b = y.groups[0], y_hat.groups[0]
    if (
        a.size > _CONVERTED_VALUES // 8
        and a.shape == b.shape == y.shape
        and a.dtype in KINDS
        and b.dtype in KINDS
    ):
        if a.shape[1] == 1:
            return _sum_vectors(a[:, 0], b[:, 0])
        if a.flags.forc and a.strides == b.strides:
            return _sum_vectors(a.ravel("K"), b.ravel("K"))

    def converted(first: int, last: int) -> float:
        some, others = y.rows(first, last), y_hat.rows(first, last)
        if some.strides[0] < some.strides[1]:
            some, others = some.T, others.T
        return _sum_whole()(some.ravel(), others.ravel())

    step = max(_CONVERTED_VALUES // y.shape[1] + 1, 1024 * (len(y.groups) + len(y_hat.groups) > 2))
    return reduce_parts(converted, y.shape[0], step, operator.add)


def _sum_vectors(a: np.ndarray, b: np.ndarray) -> float:
    columns = [(each.ctypes.data, each.strides[0], KINDS[each.dtype]) for each in (a, b)]
    step = len(a) if len(a) <= _THREADED_VALUES else min(_MOST_PART_VALUES, len(a) // 4 + 1)
    return reduce_parts(lambda first, last: _sum_part(*columns, first, last), len(a), step, operator.add)


@inline
def _difference(a: Column, b: Column, at: int) -> simd.Vector:
    return simd.read(a[0] + at * a[1], a[2]) - simd.read(b[0] + at * b[1], b[2])


@inline
def _sum(a: Column, b: Column, first: int, last: int) -> float:
    packed = a[1] == 8 - 4 * (a[2] == simd.FLOAT32) and b[1] == 8 - 4 * (b[2] == simd.FLOAT32)
    total = 0.0
    for start in range(first, last, _RUN):
        end = min(last, start + _RUN)
        whole = start + ((end - start) & -2 * LANES) * packed
        even = odd = simd.splat(0.0)
        for at in range(start, whole, 2 * LANES):
            one, other = _difference(a, b, at), _difference(a, b, at + LANES)
            even, odd = simd.multiply_add(one, one, even), simd.multiply_add(other, other, odd)
        run = simd.total(even + odd)
        for at in range(whole, end):
            difference = simd.read_one(a[0] + at * a[1], a[2]) - simd.read_one(b[0] + at * b[1], b[2])
            run += difference * difference
        total += run
    return total


@kernel
def _sum_part(a: Column, b: Column, first: int, last: int) -> float:
    return _sum(a, b, first, last)


@entry(VECTOR, VECTOR)
def _sum_whole(a: np.ndarray, b: np.ndarray) -> float:
    kind = np.intp(simd.FLOAT64)
    return _sum((simd.address_of(a), a.strides[0], kind), (simd.address_of(b), b.strides[0], kind), 0, len(a))


def try_small(y: Any, y_hat: Any) -> float | None:
    """The MSE of two short float64 vectors, where checking them in full would take longer than this."""
    if (
        type(y) is type(y_hat) is np.ndarray
        and y.dtype is y_hat.dtype is FLOAT64
        and y.ndim == y_hat.ndim == 1
    ):
        count = len(y)
        if 0 < count == len(y_hat) <= _THREADED_VALUES and (total := _sum_whole()(y, y_hat)) < math.inf:
            return total / count
    return None
