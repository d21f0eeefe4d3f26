"""The two products of a refinement step, for a group of columns that is stored row by row.

They read it where it lies, with neighbouring columns in a vector. That spares the transposed copy, which would
cost half as much again. Each fetches half of the next block as it goes, so that memory is never idle.
"""

from typing import Any

import numpy as np

from fastreg.kernels import precise, simd
from fastreg.kernels.jit import helper, inline
from fastreg.kernels.precise import OFFSET
from fastreg.kernels.residuals import Block
from fastreg.kernels.simd import LANES


@inline
def suits(group: Any) -> bool:
    return group.column_stride == simd.size_of(group.kind) and group.columns >= 2 * LANES


@inline
def _fetch(ahead: int, size: int) -> int:
    """Half as many bytes as a step reads, which is four vectors."""
    for _ in range(LANES // 4):
        simd.prefetch(ahead)
        ahead += 8 * size
    return ahead


@helper
def add_terms(group: Any, first: int, rows: int, B: np.ndarray, k: int, block: Block) -> None:
    """Start the block's sums with each row times the pair of B[2k] and B[2k + 1], each column at its `place_of`.

    `rows` is a multiple of 4.
    """
    offsets = block.offsets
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
        simd.store(block.weighted, 0, row, total)
        simd.store(block.weighted_low, 0, row, simd.four_totals(sum0[1], sum1[1], sum2[1], sum3[1]))
    for row in range(0, rows, LANES):
        high, error = precise.two_sum(simd.load(offsets, 0, row), simd.load(block.weighted, 0, row))
        simd.store(block.weighted, 0, row, high)
        simd.store(block.weighted_low, 0, row, error + simd.load(block.weighted_low, 0, row))


@helper
def add_products(
    group: Any,
    first: int,
    rows: int,
    block: Block,
    residual_norm: float,
    norms: np.ndarray,
    running: np.ndarray,
    sums: np.ndarray,
    k: int,
) -> None:
    """Add each column times the weighted residuals to the pair sums[:, k], at the column's `place_of`.

    `running` is room for a pair for each column. Keeping the sums there lets the rows be read in their own order.
    """
    down, size, kind, last = group.row_stride, group.column_stride, group.kind, group.columns - LANES
    start, scale = group.address + first * down, simd.splat(OFFSET * residual_norm)
    ahead = start + (rows + rows // 2) * down
    for j in range(0, last + LANES, LANES):
        simd.store(running, 0, j, _vector_at(norms, min(j, last)) * scale)
        simd.store(running, 1, j, simd.splat(0.0))
    for row in range(0, rows, 4):
        r0, r1 = _residual_at(block, row), _residual_at(block, row + 1)
        r2, r3 = _residual_at(block, row + 2), _residual_at(block, row + 3)
        for j in range(0, last + LANES, LANES):
            address = start + row * down + min(j, last) * size
            total = simd.load(running, 0, j), simd.load(running, 1, j)
            total = precise.add_offset_product(total, simd.read(address, kind), r0[0], r0[1])
            total = precise.add_offset_product(total, simd.read(address + down, kind), r1[0], r1[1])
            total = precise.add_offset_product(total, simd.read(address + 2 * down, kind), r2[0], r2[1])
            total = precise.add_offset_product(total, simd.read(address + 3 * down, kind), r3[0], r3[1])
            simd.store(running, 0, j, total[0])
            simd.store(running, 1, j, total[1])
            ahead = _fetch(ahead, size)
    for j in range(0, last + LANES, LANES):
        high = simd.load(running, 0, j) - _vector_at(norms, min(j, last)) * scale
        precise.add_to_pairs(sums[0], sums[1], k, j, high, simd.load(running, 1, j))


@inline
def _vector_at(values: np.ndarray, j: int) -> simd.Vector:
    return simd.read_float64(simd.address_of(values) + 8 * j)


@inline
def _residual_at(block: Block, row: int) -> precise.Pair:
    return simd.splat(block.weighted[0, np.uintp(row)]), simd.splat(block.weighted_low[0, np.uintp(row)])


@inline
def place_of(column: int, columns: int) -> int:
    """The last vector ends with the last column, so it may overlap the one before. Its own columns move up."""
    left_over = columns % LANES
    return column + LANES - left_over if column >= columns - left_over else column
