"""V W V' for a sparse W."""

from typing import Any

import numpy as np

from fastreg.kernels import simd
from fastreg.kernels.jit import kernel
from fastreg.kernels.panel import BLOCK_ROWS, new_panel
from fastreg.kernels.products import add_products
from fastreg.kernels.simd import LANES
from fastreg.solver.sources.rows import THREADED_WORK
from fastreg.threads import reduce_parts

_index = np.uintp  # spares each access numba's test for a negative index


def sparse_form(W: Any, V: np.ndarray, count: int) -> np.ndarray:
    """For W in CSR form, and the first `count` rows of the panel V."""
    size = W.shape[0]
    step = max(BLOCK_ROWS, int(THREADED_WORK / count / (count + 8 * W.nnz / size))) + 7 & -8

    def part(first: int, last: int) -> np.ndarray:
        return _share(W.indptr, W.indices, W.data, first, last, V, count)

    return np.ascontiguousarray(reduce_parts(part, size, step, np.add)[:count, :count])


@kernel
def _share(
    starts: np.ndarray,
    columns: np.ndarray,
    entries: np.ndarray,
    first: int,
    last: int,
    V: np.ndarray,
    count: int,
) -> np.ndarray:
    total, no_errors, no_lines = new_panel(count, count), np.zeros((0, 0)), np.empty(0, np.intp)
    image, near = new_panel(count, BLOCK_ROWS), new_panel(count, BLOCK_ROWS)
    for top in range(first, last, BLOCK_ROWS):
        rows = min(BLOCK_ROWS, last - top)
        length = (rows + LANES - 1) & -LANES
        for i in range(0, count, 4):  # a panel has spare rows to overhang into
            for row in range(rows):
                a = b = c = d = 0.0
                for at in range(_index(starts[top + row]), _index(starts[top + row + 1])):
                    entry, j = entries[at], _index(columns[at])
                    a, b = a + entry * V[i, j], b + entry * V[i + 1, j]
                    c, d = c + entry * V[i + 2, j], d + entry * V[i + 3, j]
                image[i, row], image[i + 1, row], image[i + 2, row], image[i + 3, row] = a, b, c, d
        for i in range(count):
            for row in range(0, length, LANES):
                simd.store(near, i, row, simd.load(V, i, top + row))
        add_products(total, no_errors, image, count, near, count, 0, length, False, no_lines)
    return total
