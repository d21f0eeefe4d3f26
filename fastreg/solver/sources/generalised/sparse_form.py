"""V'WV for a sparse W."""

import numpy as np

from fastreg.covariance.weight_matrix import SparseWeights
from fastreg.kernels import simd
from fastreg.kernels.jit import helper, kernel
from fastreg.kernels.panel import round_up
from fastreg.kernels.simd import LANES
from fastreg.solver.sources.generalised import blocks, cancellation
from fastreg.solver.sources.generalised.blocks import RUN_ROWS, TRIO, Products
from fastreg.solver.sources.generalised.columns import Columns
from fastreg.threads import reduce_parts

_index = np.uintp  # spares each access numba's test for a negative index


def sparse_products(W: SparseWeights, columns: Columns) -> Products:
    return cancellation.assessed(W, columns, *sparse_sums(W, columns.copy(), columns.p, columns.width))


def sparse_sums(W: SparseWeights, V: np.ndarray, p: int, width: int) -> tuple[np.ndarray, ...]:
    """For a block V: the cross products, the targets' squares, and the sums of squares under W's diagonal."""
    matrix = W.matrix

    def part(first: int, last: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _share(matrix.indptr, matrix.indices, matrix.data, W.diagonal, V, p, width, first, last)

    step = blocks.part_rows(len(V), (p + 16 + 8 * len(matrix.data) / len(V)) * width, p)
    return reduce_parts(part, len(V), step, blocks.add_sums)


@helper
def _multiply(
    starts: np.ndarray, columns: np.ndarray, entries: np.ndarray, V: np.ndarray, width: int, image: np.ndarray
) -> None:
    """Fill the top of `image` with some rows of W, times V."""
    for j in range(0, width, TRIO):
        for row in range(len(starts) - 1):
            totals = blocks.zero_trio()
            for at in range(_index(starts[row]), _index(starts[row + 1])):
                totals = blocks.plus_multiple(
                    totals, entries[at], blocks.load_trio(V, np.intp(columns[at]), j)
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
    """What rows `first` to `last` of W add to the products, and to the sums of squares under its diagonal."""
    cross, target_squares, sizes = blocks.new_sums(p, width), np.zeros(width - p), np.zeros(width)
    image = blocks.new_scratch(RUN_ROWS, round_up(width, TRIO))
    for top in range(first, last, RUN_ROWS):
        rows = min(RUN_ROWS, last - top)
        _multiply(starts[top : top + rows + 1], columns, entries, V, width, image)
        blocks.add_run(cross, target_squares, V[top:], image, rows, p)
        cancellation.add_diagonal_squares(sizes, V[top:], diagonal[top : top + rows])
    return cross, target_squares, sizes
