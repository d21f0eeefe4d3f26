"""X times the coefficients, read in place whatever its dtype or order.

Unlike BLAS, this takes float32, integers and a frame's separate columns without a copy, notices NaN on the way,
and gives the same bits on any number of threads.
"""

import math
import operator
from typing import Any

import numba
import numpy as np

from fastreg.inputs import FLOAT64, SparseTable, Table
from fastreg.kernels import simd
from fastreg.kernels.jit import MATRIX, entry, inline, kernel
from fastreg.kernels.panel import COLUMN_KINDS, describe
from fastreg.kernels.simd import LANES
from fastreg.scoring.sparse import predict_sparse
from fastreg.threads import reduce_parts

_MAX_UNTHREADED_CELLS = 1 << 19
_MAX_PART_CELLS = 1 << 23  # Ctrl-C is noticed between parts
_MAX_KERNEL_TARGETS = 4  # with more, BLAS's tiles win
_BLOCK_ROWS = 1024  # whose totals stay in the first-level cache
_PACKED = numba.types.Array(numba.float64, 1, "C", readonly=True)


def predict(coefficients: np.ndarray, intercept: Any, X: Table) -> np.ndarray:
    """Shaped as `X @ coefficients.T + intercept`. NaN or infinity in X is an error."""
    coefficients = np.ascontiguousarray(coefficients, FLOAT64)
    rows, columns = X.shape
    if coefficients.shape[-1] != columns:
        raise ValueError(f"coef_ has shape {coefficients.shape}, but X has {columns} columns")
    if isinstance(X, SparseTable):
        return predict_sparse(coefficients, intercept, X)
    is_small = rows * columns <= _MAX_UNTHREADED_CELLS and len(X.groups) == 1 and X.groups[0].dtype == FLOAT64
    if is_small and coefficients.ndim == 1 and isinstance(intercept, float):
        out = np.empty(rows)
        finite = _fill_small()(X.groups[0], coefficients, intercept, out)
    else:
        B = coefficients.reshape(-1, columns)
        in_place = len(B) <= _MAX_KERNEL_TARGETS and all(group.dtype in COLUMN_KINDS for group in X.groups)
        out, finite = (_by_kernel if in_place else _by_blas)(X, B, np.full(len(B), intercept, FLOAT64))
        out = out[:, 0] if coefficients.ndim == 1 else out
    if not finite:
        X.require_finite()
    return out


def _by_blas(X: Table, B: np.ndarray, intercepts: np.ndarray) -> tuple[np.ndarray, bool]:
    """A column of predictions for each row of B, and whether they show that X is finite."""
    out = np.empty((X.shape[0], len(B)))
    finite = bool(B.any(axis=0).all())  # BLAS may skip a column whose coefficients are all 0
    for first, chunk in X.chunks():
        with np.errstate(all="ignore"):
            rows = np.matmul(chunk, B.T, out=out[first : first + len(chunk)])
            rows += intercepts
        finite &= bool(np.isfinite(rows).all())
    return out, finite


def _by_kernel(X: Table, B: np.ndarray, intercepts: np.ndarray) -> tuple[np.ndarray, bool]:
    """The same predictions, and whether they are finite."""
    rows, columns = X.shape
    layout, out = describe(X.groups), np.empty((len(B), rows))
    step = rows
    if rows * columns > _MAX_UNTHREADED_CELLS:
        step = min(math.ceil(rows / 4), math.ceil(_MAX_PART_CELLS / columns))
    finite = reduce_parts(
        lambda first, last: _fill_part(layout, first, last, B, intercepts, out), rows, step, operator.and_
    )
    return out.T, finite


@entry(MATRIX, _PACKED, numba.float64, numba.float64[::1])
def _fill_small(X: np.ndarray, b: np.ndarray, intercept: float, out: np.ndarray) -> bool:
    """For one float64 array and one target. Returns whether every result is finite."""
    down, across = X.strides
    finite = True
    for start in range(0, len(X), _BLOCK_ROWS):
        totals = out[start : start + _BLOCK_ROWS]
        _clear(totals)
        _add_products(simd.address_of(X) + start * down, down, across, simd.FLOAT64, b, totals)
        finite &= _finish(totals, intercept)
    return finite


@kernel
def _fill_part(
    layout: np.ndarray, first: int, last: int, B: np.ndarray, intercepts: np.ndarray, out: np.ndarray
) -> bool:
    """`out` has a row for each target. Returns whether every result is finite."""
    finite = True
    for start in range(first, last, _BLOCK_ROWS):
        for k in range(len(B)):
            totals = out[k, start : min(start + _BLOCK_ROWS, last)]
            _clear(totals)
            column = 0
            for group in layout:
                down, across = group.row_stride, group.column_stride
                b = B[k, column : column + group.columns]
                _add_products(group.address + start * down, down, across, group.kind, b, totals)
                column += group.columns
            finite &= _finish(totals, intercepts[k])
    return finite


@inline
def _clear(totals: np.ndarray) -> None:
    for row in range(len(totals)):
        totals[row] = 0.0


@inline
def _add_products(address: int, down: int, across: int, kind: int, b: np.ndarray, totals: np.ndarray) -> None:
    """totals += X @ b, for the X at that address with those strides. Vectors follow the order of its memory."""
    size = simd.size_of(kind)
    if across == size and len(b) >= LANES:
        _add_rows(address, down, size, kind, b, totals)
        return
    in_vectors = len(totals) - len(totals) % LANES if down == size else 0
    as_matrix = totals[np.newaxis, :]
    for j in range(len(b)):
        column, coefficient = address + j * across, b[j]
        for row in range(0, in_vectors, LANES):
            values, earlier = simd.read(column + row * size, kind), simd.load(as_matrix, 0, row)
            simd.store(as_matrix, 0, row, simd.multiply_add(values, simd.splat(coefficient), earlier))
        for row in range(in_vectors, len(totals)):
            value = simd.read_one(column + row * down, kind)
            totals[row] = simd.multiply_add(value, coefficient, totals[row])


@inline
def _add_rows(address: int, down: int, size: int, kind: int, b: np.ndarray, totals: np.ndarray) -> None:
    in_vectors = len(b) - len(b) % LANES
    for row in range(len(totals)):
        start, sums = address + row * down, simd.splat(0.0)
        for j in range(0, in_vectors, LANES):
            coefficients = simd.read_float64(simd.address_of(b) + j * b.itemsize)
            sums = simd.multiply_add(simd.read(start + j * size, kind), coefficients, sums)
        total = simd.total(sums)
        for j in range(in_vectors, len(b)):
            total = simd.multiply_add(simd.read_one(start + j * size, kind), b[j], total)
        totals[row] += total


@inline
def _finish(totals: np.ndarray, intercept: float) -> bool:
    finite = True
    for row in range(len(totals)):
        finite &= abs(totals[row]) < math.inf
        totals[row] += intercept
    return finite
