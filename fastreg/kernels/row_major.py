"""The two products of a refinement step, for a group of columns that is stored row by row.

They read it where it lies, with neighbouring columns in a vector. That spares the transposed copy, which would
cost half as much again. Each fetches half of the next block as it goes, so that memory is never idle.
"""

from typing import Any

import numpy as np

from fastreg.kernels import precise, simd
from fastreg.kernels.jit import helper, inline
from fastreg.kernels.precise import OFFSET
from fastreg.kernels.simd import LANES


@inline
def suits(group: Any) -> bool:
    size = 4 if group.kind == simd.FLOAT32 else 8
    return group.column_stride == size and group.columns >= 2 * LANES


@inline
def _fetch(ahead: int, size: int) -> int:
    """Half as many bytes as a step reads, which is four vectors."""
    for _ in range(LANES // 4):
        simd.prefetch(ahead)
        ahead += 8 * size
    return ahead


@helper
def products_with_rows(
    group: Any,
    first: int,
    rows: int,
    B: np.ndarray,
    k: int,
    offsets: np.ndarray,
    high: np.ndarray,
    low: np.ndarray,
) -> None:
    """Each row times the pair of B[2k] and B[2k + 1], with each column at its `place_of`.

    `offsets` bound each row's terms, and `rows` is a multiple of 4.
    """
    down, size, kind, last = group.row_stride, group.column_stride, group.kind, group.columns - LANES
    start, zero = group.address + first * down, simd.splat(0.0)
    ahead = start + rows * down
    for row in range(0, rows, 4):
        offset0, offset1 = simd.splat(offsets[0, row]), simd.splat(offsets[0, row + 1])
        offset2, offset3 = simd.splat(offsets[0, row + 2]), simd.splat(offsets[0, row + 3])
        sum0, sum1, sum2, sum3 = (offset0, zero), (offset1, zero), (offset2, zero), (offset3, zero)
        for j in range(0, last + LANES, LANES):
            address = start + row * down + min(j, last) * size
            b, b_low = simd.load(B, 2 * k, j), simd.load(B, 2 * k + 1, j)
            sum0 = precise.add_offset_product(sum0, simd.read(address, kind), b, b_low)
            sum1 = precise.add_offset_product(sum1, simd.read(address + down, kind), b, b_low)
            sum2 = precise.add_offset_product(sum2, simd.read(address + 2 * down, kind), b, b_low)
            sum3 = precise.add_offset_product(sum3, simd.read(address + 3 * down, kind), b, b_low)
            ahead = _fetch(ahead, size)
        total = simd.four_totals(sum0[0] - offset0, sum1[0] - offset1, sum2[0] - offset2, sum3[0] - offset3)
        simd.store(high, 0, row, total)
        simd.store(low, 0, row, simd.four_totals(sum0[1], sum1[1], sum2[1], sum3[1]))


@helper
def add_products_with_columns(
    group: Any,
    first: int,
    rows: int,
    vector: np.ndarray,
    vector_low: np.ndarray,
    vector_norm: float,
    norms: np.ndarray,
    sums: np.ndarray,
    errors: np.ndarray,
    k: int,
) -> None:
    """Add each column times the vector to the pair of sums[k] and errors[k], at the column's `place_of`."""
    down, size, kind, last = group.row_stride, group.column_stride, group.kind, group.columns - LANES
    start, zero = group.address + first * down, simd.splat(0.0)
    ahead = start + (rows + rows // 2) * down
    for j in range(0, last + LANES, LANES):
        column = min(j, last)
        offset = simd.read(simd.address_of(norms) + 8 * column, simd.FLOAT64) * simd.splat(
            OFFSET * vector_norm
        )
        sum0 = sum1 = sum2 = sum3 = (offset, zero)
        for row in range(0, rows, 4):
            address = start + row * down + column * size
            sum0 = _add_row(sum0, simd.read(address, kind), vector, vector_low, row)
            sum1 = _add_row(sum1, simd.read(address + down, kind), vector, vector_low, row + 1)
            sum2 = _add_row(sum2, simd.read(address + 2 * down, kind), vector, vector_low, row + 2)
            sum3 = _add_row(sum3, simd.read(address + 3 * down, kind), vector, vector_low, row + 3)
            ahead = _fetch(ahead, size)
        high = ((sum0[0] - offset) + (sum1[0] - offset)) + ((sum2[0] - offset) + (sum3[0] - offset))
        precise.add_to_pairs(sums, errors, k, j, high, (sum0[1] + sum1[1]) + (sum2[1] + sum3[1]))


@inline
def _add_row(
    total: precise.Pair, x: simd.Vector, vector: np.ndarray, vector_low: np.ndarray, row: int
) -> precise.Pair:
    at = np.uintp(row)
    return precise.add_offset_product(total, x, simd.splat(vector[0, at]), simd.splat(vector_low[0, at]))


@inline
def place_of(column: int, columns: int) -> int:
    """The last vector ends with the last column, so it may overlap the one before. Its own columns move up."""
    left_over = columns % LANES
    return column + LANES - left_over if column >= columns - left_over else column
