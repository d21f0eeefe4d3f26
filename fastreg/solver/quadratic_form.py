"""V W V' for a dense W, in one read that also measures its asymmetry.

Each tile of W is added to its mirror image before it is multiplied, which halves the arithmetic.
"""

import numpy as np

from fastreg import simd
from fastreg.jit import helper, kernel
from fastreg.simd import LANES
from fastreg.solver.panel import (
    ADDRESS,
    COLUMN_STRIDE,
    COLUMNS,
    ROW_STRIDE,
    describe,
    list_lines,
    new_panel,
    pack,
)
from fastreg.solver.products import add_products
from fastreg.threads import reduce_parts

_HEIGHT, _LENGTH = 64, 256  # of a tile
_THREADED_CELLS = 1 << 17


def quadratic_form(W: np.ndarray, V: np.ndarray, count: int) -> tuple[np.ndarray, float, float]:
    """For the first `count` rows of a panel. Also returns W's largest asymmetry and its largest entry."""
    size, layout = len(W), describe([W, W.T])

    def merge(a: tuple[np.ndarray, float, float], b: tuple[np.ndarray, float, float]) -> tuple:
        return a[0] + b[0], max(a[1], b[1]), max(a[2], b[2])

    step = size if W.size <= _THREADED_CELLS else _HEIGHT
    half, gap, largest = reduce_parts(
        lambda first, last: _upper_half(layout, size, first, last, V, count), size, step, merge
    )
    return (half[:count, :count] + half[:count, :count].T) / 2, gap, largest


@helper
def _window(layout: np.ndarray, top: int, height: int, left: int, both: np.ndarray) -> None:
    """The layout of those columns of W and then of W', from row `left`."""
    for side in range(2):
        for field in range(layout.shape[1]):
            both[side, field] = layout[side, field]
        both[side, ADDRESS] += top * layout[side, COLUMN_STRIDE] + left * layout[side, ROW_STRIDE]
        both[side, COLUMNS] = height


@kernel
def _upper_half(
    layout: np.ndarray, size: int, first: int, last: int, V: np.ndarray, count: int
) -> tuple[np.ndarray, float, float]:
    """The share of rows `first` to `last` of W + W', from the diagonal rightwards."""
    half, tile, near = new_panel(count, count), new_panel(2 * _HEIGHT, _LENGTH), new_panel(count, _LENGTH)
    both, lines = layout.copy(), np.empty((1, 2 * _HEIGHT * _LENGTH // 8 + 2 * _LENGTH), np.intp)
    gap = largest = simd.splat(0.0)
    for top in range(first, last, _HEIGHT):
        height, image = min(_HEIGHT, last - top), new_panel(count, _HEIGHT)
        left, span = top, height
        while left < size:
            _window(layout, top, height, left, both)
            length = pack(both, 0, span, 1, tile)
            share = simd.splat(0.5 if left == top else 1.0)  # the tile on the diagonal is its own image
            for i in range(height):
                for k in range(0, length, LANES):
                    below, above = simd.load(tile, i, k), simd.load(tile, height + i, k)
                    gap = simd.larger_magnitude(gap, above - below)
                    largest = simd.larger_magnitude(largest, above)
                    simd.store(tile, i, k, (above + below) * share)
            _copy(V, count, left, length, near)
            following = min(_LENGTH, size - left - span)
            fetched = list_lines(both, span, following, lines) if following else list_lines(both, 0, 1, lines)
            add_products(image, near, count, tile, height, length, False, lines, fetched)
            left, span = left + span, following
        length = (height + LANES - 1) & -LANES
        for i in range(count):
            for k in range(height, length):
                image[i, k] = 0.0
        _copy(V, count, top, length, near)
        add_products(half, image, count, near, count, length, False, lines, 0)
    widest = biggest = 0.0
    for lane in range(LANES):
        widest, biggest = max(widest, simd.lane(gap, lane)), max(biggest, simd.lane(largest, lane))
    return half, widest, biggest


@helper
def _copy(V: np.ndarray, count: int, first: int, length: int, out: np.ndarray) -> None:
    for i in range(count):
        for k in range(0, length, LANES):
            simd.store(out, i, k, simd.load(V, i, first + k))
