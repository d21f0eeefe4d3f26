"""Copying a block of rows from the caller's memory into a panel: an aligned matrix that stays in cache.

A panel is transposed, so that `panel[j]` is column j of the data and a vector holds neighbouring rows.
A layout says where the data is, with a record for each group of side-by-side columns.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastreg.kernels import simd
from fastreg.kernels.jit import helper, in_kernels, inline
from fastreg.kernels.simd import CACHE_LINE, LANES

BLOCK_ROWS = 256
KINDS = {
    np.dtype(np.float64): simd.FLOAT64,
    np.dtype(np.float32): simd.FLOAT32,
    np.dtype(np.int64): simd.INT64,
}
# Indicators come in bytes, from pandas and polars alike.
COLUMN_KINDS = KINDS | {np.dtype(np.uint8): simd.UINT8, np.dtype(bool): simd.BOOL}
GROUP = np.dtype(
    [(name, np.intp) for name in ("address", "row_stride", "column_stride", "columns", "kind")], align=True
)

_SPARE_ROWS = 4  # of a panel, for a tile to overhang into
_NEAR_ROWS = 32  # whose cache lines last until their every column is read; twice as many if they are short
_SHORT_ROW = 2 * CACHE_LINE


class Span(NamedTuple):
    """Rows `first` to `last` of a layout: `p` columns of X, then Y's up to `width`, then any weights."""

    layout: np.ndarray
    first: int
    last: int
    p: int
    width: int
    weighted: bool


def describe(groups: Sequence[np.ndarray]) -> np.ndarray:
    """The layout of side-by-side matrices whose dtypes are in COLUMN_KINDS. It does not keep them alive."""
    records = [
        (group.ctypes.data, *group.strides, group.shape[1], COLUMN_KINDS[group.dtype]) for group in groups
    ]
    return np.array(records, GROUP)


@inline
def round_up(count: int, multiple: int) -> int:
    return (count + multiple - 1) // multiple * multiple


@inline
def round_down(count: int, multiple: int) -> int:
    return count // multiple * multiple


@inline
def panel_shape(columns: int, rows: int, itemsize: int) -> tuple[int, int]:
    """With room for tiles and vectors to overhang. An odd number of cache lines keeps rows from colliding."""
    per_line = CACHE_LINE // itemsize
    lines = round_up(rows + LANES, per_line) // per_line
    return columns + _SPARE_ROWS, (lines if lines % 2 else lines + 1) * per_line


def new_panel(columns: int, rows: int, dtype: Any = np.float64) -> np.ndarray:
    """Zeros, for that many columns and rows of data. Python and kernels can both call it."""
    height, length = panel_shape(columns, rows, np.dtype(dtype).itemsize)
    return simd.aligned_zeros(height, length, dtype)


@inline
def size_of(panel: np.ndarray) -> int:
    """The number of columns of data that it was made for."""
    return len(panel) - _SPARE_ROWS


def _new_panel_in_a_kernel(columns: int, rows: int) -> np.ndarray:
    height, length = panel_shape(columns, rows, 8)
    return simd.aligned(np.zeros((height + 1, length)))


in_kernels(new_panel, lambda *_kinds: _new_panel_in_a_kernel)


@helper
def pack(layout: np.ndarray, first: int, rows: int, step: int, shift: np.ndarray, panel: np.ndarray) -> int:
    """Copy `rows` rows, `step` apart, from `first`, with `shift[j]` taken off column j.

    Zeros pad the copy to an even number of vectors, and that length is returned.
    """
    length = round_up(rows, 2 * LANES)
    top = 0
    for index in range(len(layout)):
        group = layout[index]
        down, across, columns, kind = group.row_stride * step, group.column_stride, group.columns, group.kind
        start = group.address + first * down
        size = simd.size_of(kind)
        whole = round_down(rows, LANES)
        if down == size:
            for j in range(columns):
                centre = simd.splat(shift[top + j])
                for row in range(0, whole, LANES):
                    simd.store(panel, top + j, row, simd.read(start + j * across + row * down, kind) - centre)
        elif across == size and columns > 1 and (columns >= 4 or down >= size * columns):
            # Fewer than four columns are read along with the start of the next row, which the last row lacks.
            # That lands in the panel's next rows, which are written later or are spare.
            whole = round_down(rows if columns >= 4 else rows - 1, LANES)
            last = top + columns - 1
            near_rows = 2 * _NEAR_ROWS if down <= _SHORT_ROW else _NEAR_ROWS
            for near in range(0, whole, near_rows):
                ahead = start + (near + near_rows) * down
                vectors = min(near_rows, whole - near) // LANES
                for left in range(0, columns, 4):
                    j = max(min(left, columns - 4), 0)  # the last four may overlap those before
                    address, to = start + near * down + j * size, top + j
                    centre0, centre1 = simd.splat(shift[to]), simd.splat(shift[to + 1])
                    centre2, centre3 = (
                        simd.splat(shift[min(to + 2, last)]),
                        simd.splat(shift[min(to + 3, last)]),
                    )
                    for vector in range(vectors):
                        column0, column1, column2, column3 = simd.read_four_columns(address, down, kind)
                        row = near + vector * LANES
                        simd.store(panel, to, row, column0 - centre0)
                        simd.store(panel, to + 1, row, column1 - centre1)
                        simd.store(panel, to + 2, row, column2 - centre2)
                        simd.store(panel, to + 3, row, column3 - centre3)
                        address += LANES * down
                        for _ in range(LANES // 2):
                            simd.prefetch(ahead)
                            ahead += 8 * size
        elif down == 0 and columns == 1:
            repeated = simd.splat(simd.read_one(start, kind) - shift[top])
            for row in range(0, whole, LANES):
                simd.store(panel, top, row, repeated)
        else:
            whole = 0
        for j in range(columns):
            for row in range(whole, length):
                address = start + row * down + j * across
                panel[top + j, row] = simd.read_one(address, kind) - shift[top + j] if row < rows else 0.0
        top += columns
    return length
