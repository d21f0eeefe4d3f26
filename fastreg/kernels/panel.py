"""Copying a block of rows from the caller's memory into a panel: an aligned matrix that stays in cache.

A panel is transposed, so that `panel[j]` is column j of the data and a vector holds neighbouring rows.
A layout says where the data is: for each group of columns, the fields that `describe` lists.
"""

from collections.abc import Sequence

import numpy as np

from fastreg.kernels import simd
from fastreg.kernels.jit import allocating_helper, helper, inline
from fastreg.kernels.simd import LANES

BLOCK_ROWS = 256
_NEAR_ROWS = 64  # whose cache lines last until their every column is read
_LINE_PAIR = 128
KINDS = {
    np.dtype(np.float64): simd.FLOAT64,
    np.dtype(np.float32): simd.FLOAT32,
    np.dtype(np.int64): simd.INT64,
}

ADDRESS, ROW_STRIDE, COLUMN_STRIDE, COLUMNS, KIND = range(5)
FIELDS = 5


def describe(groups: Sequence[np.ndarray]) -> np.ndarray:
    """The layout of side-by-side matrices whose dtypes are in KINDS. It does not keep them alive."""
    fields = [(group.ctypes.data, *group.strides, group.shape[1], KINDS[group.dtype]) for group in groups]
    return np.array(fields, np.intp)


@inline
def panel_shape(columns: int, rows: int) -> tuple[int, int]:
    """With room for a tile to overhang. An odd number of cache lines a row keeps rows from colliding."""
    return columns + 4, ((rows + 10) // 8 | 1) * 8


@allocating_helper
def new_panel(columns: int, rows: int) -> np.ndarray:
    """Zeros, in a kernel. Python calls `simd.aligned_zeros` with the same shape."""
    height, length = panel_shape(columns, rows)
    return simd.aligned(np.zeros((height + 1, length)))


@helper
def pack(layout: np.ndarray, first: int, rows: int, step: int, panel: np.ndarray) -> int:
    """Copy `rows` rows, `step` apart, from `first`. Zeros pad them to whole vectors, and that length is returned."""
    length, top = (rows + LANES - 1) & -LANES, 0
    for group in range(layout.shape[0]):
        down, across = layout[group, ROW_STRIDE] * step, layout[group, COLUMN_STRIDE]
        columns, kind = layout[group, COLUMNS], layout[group, KIND]
        start, size = layout[group, ADDRESS] + first * down, 8 - 4 * (kind == simd.FLOAT32)
        whole = rows & -LANES
        if down == size:
            for j in range(columns):
                for row in range(0, whole, LANES):
                    simd.store(panel, top + j, row, simd.read(start + j * across + row * down, kind))
        elif across == size and columns > 1:
            for near in range(0, whole, _NEAR_ROWS):
                for pair in range(0, columns, 2):
                    j = pair - (pair + 1 == columns)  # an odd last column pairs with the one before it
                    for row in range(near, min(near + _NEAR_ROWS, whole), LANES):
                        left, right = simd.read_two_columns(start + row * down + j * across, down, kind)
                        simd.store(panel, top + j, row, left)
                        simd.store(panel, top + j + 1, row, right)
        else:
            whole = 0
        for j in range(columns):
            for row in range(whole, length):
                value = simd.read_one(start + row * down + j * across, kind) if row < rows else 0.0
                panel[top + j, row] = value
        top += columns
    return length


@helper
def list_lines(layout: np.ndarray, first: int, rows: int, lines: np.ndarray) -> int:
    """Write the addresses of those rows' cache lines in pairs, as many as fit, and return their number."""
    count, lines[0, 0] = 0, layout[0, ADDRESS]
    for group in range(layout.shape[0]):
        near, inner = layout[group, ROW_STRIDE], rows
        far, outer = layout[group, COLUMN_STRIDE], layout[group, COLUMNS]
        start = layout[group, ADDRESS] + first * near
        if abs(near) > abs(far) and outer > 1:
            near, inner, far, outer = far, outer, near, inner
        if far == near * inner:
            inner, outer = inner * outer, 1
        gap = max(near, _LINE_PAIR)
        each = min(max(0, (near * inner + gap - 1) // gap), lines.shape[1] // 2)
        for run in range(outer):
            if count + each <= lines.shape[1]:
                address = start + run * far
                for line in range(each):
                    lines[0, np.uintp(count + line)] = address
                    address += gap
                count += each
    return count
