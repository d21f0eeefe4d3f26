"""V'WV for a sparse W."""

import numpy as np
from numba import boolean, float64, int32, intp, types

from fastreg.covariance.weight_matrix import SparseWeights
from fastreg.kernels import simd
from fastreg.kernels.jit import MATRIX, VECTOR, entry, helper, kernel
from fastreg.kernels.panel import round_up
from fastreg.kernels.simd import LANES
from fastreg.solver.sources.generalised import blocks, cancellation
from fastreg.solver.sources.generalised.blocks import RUN_ROWS, TRIO, Products
from fastreg.solver.sources.generalised.columns import Columns, write_rows
from fastreg.threads import reduce_parts

_MAX_BANDED_REACH = RUN_ROWS // 2
_INDICES, _ENTRIES = (types.Array(kind, 1, "C", readonly=True) for kind in (int32, float64))
_index = np.uintp  # spares each access numba's test for a negative index


def sparse_products(W: SparseWeights, columns: Columns) -> Products:
    return cancellation.assessed(W, columns, *sparse_sums(W, columns))


def sparse_sums(W: SparseWeights, columns: Columns) -> tuple[np.ndarray, ...]:
    """The cross products, the targets' squares, and the sums of squares under W's diagonal."""
    csr, (count, p, width) = (
        (W.matrix.indptr, W.matrix.indices, W.matrix.data),
        (columns.count, columns.p, columns.width),
    )
    step = blocks.part_rows(count, (p + 16 + 8 * len(W.matrix.data) / count) * width, p)
    if W.reach <= _MAX_BANDED_REACH and _is_usual(*csr):

        def banded_part(first: int, last: int) -> tuple[np.ndarray, ...]:
            start = max(0, first - W.reach)
            X, Y = columns.values(start, last + W.reach)
            return _banded_share()(
                *csr, W.diagonal, X, Y, columns.shift, columns.has_ones, W.reach, start, first, last
            )

        return reduce_parts(banded_part, count, step, blocks.add_sums)
    V = columns.copy()
    return reduce_parts(
        lambda first, last: _share(*csr, W.diagonal, V, p, width, first, last), count, step, blocks.add_sums
    )


def _is_usual(starts: np.ndarray, columns: np.ndarray, entries: np.ndarray) -> bool:
    """Whether the arrays are as scipy makes them for all but the largest matrices."""
    is_contiguous = starts.flags.c_contiguous and columns.flags.c_contiguous and entries.flags.c_contiguous
    return is_contiguous and starts.dtype == columns.dtype == np.int32


@helper
def _multiply(
    starts: np.ndarray,
    columns: np.ndarray,
    entries: np.ndarray,
    V: np.ndarray,
    offset: int,
    width: int,
    image: np.ndarray,
) -> None:
    """Fill the top of `image` with some rows of W, times V. The block V starts at row `offset`."""
    for j in range(0, width, TRIO):
        for row in range(len(starts) - 1):
            totals = blocks.zero_trio()
            for at in range(_index(starts[row]), _index(starts[row + 1])):
                totals = blocks.plus_multiple(
                    totals, entries[at], blocks.load_trio(V, columns[at] - offset, j)
                )
            for k in range(3):
                simd.store(image, row, j + k * LANES, totals[k])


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
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What rows `first` to `last` of W add to the sums."""
    cross, target_squares, sizes = blocks.new_sums(p, width), np.zeros(width - p), np.zeros(width)
    image = blocks.new_scratch(RUN_ROWS, round_up(width, TRIO))
    for top in range(first, last, RUN_ROWS):
        bottom = min(top + RUN_ROWS, last)
        _multiply(starts[top : bottom + 1], columns, entries, V, 0, width, image)
        blocks.add_run(cross, target_squares, V[top:], image, bottom - top, p)
        cancellation.add_diagonal_squares(sizes, V[top:], diagonal[top:bottom])
    return cross, target_squares, sizes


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
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`_share`, with no copy of the data: a run needs only the rows near it. X and Y start at row `offset`."""
    p, width = has_ones + X.shape[1], len(shift)
    cross, target_squares, sizes = blocks.new_sums(p, width), np.zeros(width - p), np.zeros(width)
    image, near = (
        blocks.new_scratch(RUN_ROWS, round_up(width, TRIO)),
        blocks.new_scratch(RUN_ROWS + 2 * reach, width),
    )
    for top in range(first, last, RUN_ROWS):
        start, bottom = max(0, top - reach), min(top + RUN_ROWS, last)
        needed = slice(start - offset, bottom + reach - offset)
        write_rows(X[needed], Y[needed], shift, has_ones, near)
        _multiply(starts[top : bottom + 1], columns, entries, near, start, width, image)
        run = near[top - start :]
        blocks.add_run(cross, target_squares, run, image, bottom - top, p)
        cancellation.add_diagonal_squares(sizes, run, diagonal[top:bottom])
    return cross, target_squares, sizes
