"""V'WV for a sparse W."""

import numpy as np

from fastreg.covariance.weight_matrix import SparseWeights
from fastreg.kernels import simd
from fastreg.kernels.jit import kernel
from fastreg.kernels.panel import round_up
from fastreg.kernels.simd import LANES
from fastreg.solver.sources.generalised import blocks, cancellation
from fastreg.solver.sources.generalised.blocks import RUN_ROWS, Products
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
    image = blocks.new_scratch(RUN_ROWS, round_up(width, 2 * LANES))
    for top in range(first, last, RUN_ROWS):
        rows = min(RUN_ROWS, last - top)
        for row in range(rows):
            start, end = _index(starts[top + row]), _index(starts[top + row + 1])
            for j in range(0, width, 2 * LANES):
                left = right = simd.splat(0.0)
                for at in range(start, end):
                    entry, other = simd.splat(entries[at]), np.intp(columns[at])
                    left = simd.multiply_add(entry, simd.load(V, other, j), left)
                    right = simd.multiply_add(entry, simd.load(V, other, j + LANES), right)
                simd.store(image, row, j, left)
                simd.store(image, row, j + LANES, right)
        blocks.add_run(cross, target_squares, V[top:], image, rows, p)
        cancellation.add_diagonal_squares(sizes, V[top:], diagonal[top : top + rows])
    return cross, target_squares, sizes
