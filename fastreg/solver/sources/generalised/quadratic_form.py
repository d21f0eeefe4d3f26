"""V W V' for a dense W, in one read of it."""

import numpy as np

from fastreg.covariance.base import MOST_ASYMMETRY
from fastreg.inputs import Table
from fastreg.kernels import simd
from fastreg.kernels.jit import kernel
from fastreg.kernels.panel import new_panel
from fastreg.kernels.products import add_multiple, add_products
from fastreg.kernels.simd import LANES
from fastreg.kernels.tiles import HEIGHT as TILE
from fastreg.threads import reduce_parts

_PART_WORK = 1 << 23
_MOST_VECTORS = 32  # more would not stay in cache, and are left to BLAS
_LENGTH = 256  # of a piece of W, which is TILE rows high: memory is faster in a few long rows than in many
_PAIRS = TILE * _LENGTH // 16  # of cache lines in a piece
_BLAS_CELLS = 1 << 22
_FAINT = 1e-4


def quadratic_form(W: Table, V: np.ndarray, count: int) -> np.ndarray:
    """For the first `count` rows of the panel V. The result may be transposed."""
    size = W.shape[0]
    if len(W.groups) == 1 and W.groups[0].flags.f_contiguous:
        W = Table(W.name, [W.groups[0].T])
    if count > _MOST_VECTORS or size < TILE:
        vectors, step = V[:count, :size], _BLAS_CELLS // size + 1
        with np.errstate(all="ignore"):
            images = np.hstack([vectors @ W.rows(first, first + step).T for first in range(0, size, step)])
            return images @ vectors.T

    def part(first: int, last: int) -> np.ndarray:
        top = min(first, last - TILE)
        rows = np.ascontiguousarray(W.rows(top, last))
        rows.flags.writeable = False  # so that one compiled kernel serves every input
        return _share(rows, top, first, V, count)

    step = (_PART_WORK // (size * (count + 8) * TILE) + 4) * TILE
    return np.ascontiguousarray(reduce_parts(part, size, step, np.add)[:count, :count])


@kernel
def _share(rows: np.ndarray, top: int, first: int, V: np.ndarray, count: int) -> np.ndarray:
    """That of W's rows from `first`. At least TILE rows are given, from row `top`."""
    total, image, lines = new_panel(count, count), new_panel(TILE, count), np.empty(_PAIRS, np.intp)
    no_errors = np.zeros((0, 0))
    size, whole = rows.shape[1], rows.shape[1] & -LANES
    for wanted in range(first - top, len(rows), TILE):
        start = min(wanted, len(rows) - TILE)
        piece = rows[start : start + TILE]
        for row in range(TILE):
            for i in range(count):
                tail = 0.0
                for k in range(whole, size):
                    tail += piece[row, k] * V[i, k]
                image[row, i] = tail
        for left in range(0, whole, _LENGTH):
            right = min(whole, left + _LENGTH)
            following = simd.address_of(piece) + 8 * (right if right < whole else TILE * size)
            for pair in range(_PAIRS):
                lines[pair] = following + pair % TILE * 8 * size + pair // TILE * 128
            add_products(image, no_errors, piece, TILE, V, count, left, right, False, lines)
        for i in range(count):
            for row in range(wanted - start, TILE):
                add_multiple(total, i, V[i, top + start + row], image, row, (count + LANES - 1) & -LANES)
    return total


@kernel
def looks_symmetric(products: np.ndarray, size: int) -> bool:
    """Whether they are finite, and show far less asymmetry than one entry of W just over the limit would."""
    symmetric = True
    for i in range(len(products)):
        for j in range(i + 1):
            scale = simd.sqrt(abs(products[i, i] * products[j, j]))
            symmetric &= abs(products[i, j] - products[j, i]) <= _FAINT * MOST_ASYMMETRY / size * scale
    return symmetric
