"""V'WV for a sparse W."""

from typing import NamedTuple

import numpy as np
from numba import boolean, float64, int32, intp, types

from fastreg.covariance.weight_matrix import SparseWeights
from fastreg.kernels import row_tiles
from fastreg.kernels.compressed import unsigned
from fastreg.kernels.jit import MATRIX, VECTOR, allocating_helper, entry, helper, inline, kernel
from fastreg.kernels.panel import round_up
from fastreg.kernels.row_tiles import TRIO
from fastreg.solver.sources.generalised import blocks, cancellation
from fastreg.solver.sources.generalised.blocks import RUN_ROWS, Products
from fastreg.solver.sources.generalised.cancellation import Sums
from fastreg.solver.sources.generalised.columns import Columns, write_rows
from fastreg.threads import reduce_parts

_MAX_BANDED_REACH = RUN_ROWS // 2
_INDICES, _ENTRIES = (types.Array(kind, 1, "C", readonly=True) for kind in (int32, float64))
_INT32 = np.dtype(np.int32)


def sparse_products(W: SparseWeights, columns: Columns) -> Products:
    return cancellation.assessed(W, columns, *sparse_sums(W, columns))


def sparse_sums(W: SparseWeights, columns: Columns) -> Sums:
    count, p, width, matrix = columns.count, columns.p, columns.width, W.matrix
    if is_banded(W):

        def part(first: int, last: int) -> Sums:
            offset = max(0, first - W.reach)
            X, Y = columns.values(offset, last + W.reach)
            return banded_sums(W, X, Y, columns.shift, columns.has_ones, offset, first, last)
    else:
        V = columns.copy()

        def part(first: int, last: int) -> Sums:
            return _share(matrix.indptr, matrix.indices, matrix.data, W.diagonal, V, p, width, first, last)

    work = (p + 16 + 8 * len(matrix.data) / count) * width
    return reduce_parts(part, count, blocks.part_rows(count, work, p), blocks.add_sums)


def is_banded(W: SparseWeights) -> bool:
    """Whether its entries lie near the diagonal, in arrays as scipy makes them for all but the largest matrices."""
    starts, columns, entries = W.matrix.indptr, W.matrix.indices, W.matrix.data
    is_contiguous = starts.flags.c_contiguous and columns.flags.c_contiguous and entries.flags.c_contiguous
    return W.reach <= _MAX_BANDED_REACH and is_contiguous and starts.dtype == columns.dtype == _INT32


def banded_sums(
    W: SparseWeights,
    X: np.ndarray,
    Y: np.ndarray,
    shift: np.ndarray,
    has_ones: bool,
    offset: int,
    first: int,
    last: int,
) -> Sums:
    """What rows `first` to `last` of a banded W add to the sums. X and Y start at row `offset`."""
    csr = W.matrix.indptr, W.matrix.indices, W.matrix.data
    return _banded_share()(*csr, W.diagonal, X, Y, shift, has_ones, W.reach, offset, first, last)


class _Work(NamedTuple):
    cross: np.ndarray
    target_squares: np.ndarray
    sizes: np.ndarray  # in its first row, the sums of squares under W's diagonal
    image: np.ndarray  # room for a run of the rows of WV


@allocating_helper
def _new_work(p: int, width: int) -> _Work:
    image = blocks.new_scratch(RUN_ROWS, round_up(width, TRIO))
    return _Work(row_tiles.new_sums(p, width), np.zeros(width - p), np.zeros((1, image.shape[1])), image)


@inline
def _plus_entry(
    totals: row_tiles.Trio,
    columns: np.ndarray,
    entries: np.ndarray,
    at: int,
    V: np.ndarray,
    offset: int,
    j: int,
) -> row_tiles.Trio:
    values = row_tiles.load_trio(V, columns[unsigned(at)] - offset, j)
    return row_tiles.plus_multiple(totals, entries[unsigned(at)], values)


@helper
def _add_run(
    work: _Work,
    starts: np.ndarray,
    columns: np.ndarray,
    entries: np.ndarray,
    diagonal: np.ndarray,
    V: np.ndarray,
    offset: int,
    p: int,
    top: int,
    bottom: int,
    upcoming: row_tiles.Addresses,
) -> None:
    """Add the terms of W's rows from `top` to `bottom`. The block V starts at row `offset`."""
    for j in range(0, work.image.shape[1], TRIO):
        sizes, at = row_tiles.zero_trio(), np.intp(starts[top])
        for row in range(top, bottom):
            totals, end = row_tiles.zero_trio(), starts[unsigned(row + 1)]
            # Two entries a turn. The compiler would unroll a plain loop further, at a loss on short rows.
            while at < end:
                totals, at = _plus_entry(totals, columns, entries, at, V, offset, j), at + 1
                if at >= end:
                    break
                totals, at = _plus_entry(totals, columns, entries, at, V, offset, j), at + 1
            row_tiles.store_trio(work.image, row - top, j, totals)
            own = row_tiles.load_trio(V, row - offset, j)
            sizes = cancellation.plus_squares(sizes, diagonal[unsigned(row)], own)
        row_tiles.add_to_row(work.sizes, 0, j, sizes, 3)
    blocks.add_run(work.cross, work.target_squares, V[top - offset :], work.image, bottom - top, p, upcoming)


@kernel
def _share(
    starts: np.ndarray,
    columns: np.ndarray,
    entries: np.ndarray,
    diagonal: np.ndarray,
    V: np.ndarray,
    p: int,
    width: int,
    first: int,
    last: int,
) -> Sums:
    """What rows `first` to `last` of W add to the sums."""
    work = _new_work(p, width)
    for top in range(first, last, RUN_ROWS):
        bottom = min(top + RUN_ROWS, last)
        upcoming = row_tiles.memory_of(V[bottom : bottom + RUN_ROWS])
        _add_run(work, starts, columns, entries, diagonal, V, 0, p, top, bottom, upcoming)
    return work.cross, work.target_squares, work.sizes[0, :width]


@entry(_INDICES, _INDICES, _ENTRIES, _ENTRIES, MATRIX, MATRIX, VECTOR, boolean, intp, intp, intp, intp)
def _banded_share(
    starts: np.ndarray,
    columns: np.ndarray,
    entries: np.ndarray,
    diagonal: np.ndarray,
    X: np.ndarray,
    Y: np.ndarray,
    shift: np.ndarray,
    has_ones: bool,
    reach: int,
    offset: int,
    first: int,
    last: int,
) -> Sums:
    """`_share`, with no copy of the data: a run needs only the rows near it. X and Y start at row `offset`."""
    p, width = has_ones + X.shape[1], len(shift)
    work, near = _new_work(p, width), blocks.new_scratch(RUN_ROWS + 2 * reach, width)
    for top in range(first, last, RUN_ROWS):
        start, bottom = max(0, top - reach), min(top + RUN_ROWS, last)
        needed = slice(start - offset, bottom + reach - offset)
        write_rows(X[needed], Y[needed], shift, has_ones, near)
        upcoming = row_tiles.memory_of(X[needed.stop : needed.stop + RUN_ROWS])
        _add_run(work, starts, columns, entries, diagonal, near, start, p, top, bottom, upcoming)
    return work.cross, work.target_squares, work.sizes[0, :width]
