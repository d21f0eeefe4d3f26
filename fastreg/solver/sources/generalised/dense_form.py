"""V'WV for a dense W, in one read of it, which also checks it.

With a few columns the read is all that counts, so W is streamed row by row. With more, each entry is first added
to its mirror image. That is a slower way to read W, but halves the multiplications.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import float64, intp, types

from fastreg.covariance.symmetry import MAX_ASYMMETRY
from fastreg.covariance.weight_matrix import DenseWeights
from fastreg.inputs import FLOAT64
from fastreg.kernels import simd
from fastreg.kernels.jit import RESULT, VECTOR, entry, helper, inline
from fastreg.kernels.panel import KINDS, round_down, round_up
from fastreg.kernels.simd import LANES
from fastreg.solver.sources.generalised import blocks, cancellation
from fastreg.solver.sources.generalised.blocks import Products
from fastreg.solver.sources.generalised.columns import Columns
from fastreg.threads import reduce_parts

_MAX_STREAMED_WIDTH = 8
_STREAMS = 8  # rows of W that are read side by side
_STRIP = 96  # columns of W that are folded together
_TILE = 32  # rows of a strip, which stay in the nearest cache
_PER_LINE = simd.CACHE_LINE // 8
_PART_WORK = 2e6
_FAINT = 1e-4
_MIN_SQUARABLE = 1e-140
_CONTIGUOUS = types.Array(float64, 2, "C", readonly=True)

# A matrix whose symmetric part is V'WV; the sums of squares under W's diagonal; the squared gaps from mirror images.
Share = tuple[np.ndarray, np.ndarray, float]


class Sums(NamedTuple):
    cross: np.ndarray
    target_squares: np.ndarray
    sizes: np.ndarray  # the columns' sums of squares under W's diagonal
    is_symmetric: bool  # if not, W must be read again to tell


def dense_products(W: DenseWeights, columns: Columns) -> Products:
    sums = dense_sums(W.values, W.diagonal, columns.copy(), columns.p, columns.width)
    if not sums.is_symmetric:
        W.require_symmetric()
    return cancellation.assessed(W, columns, sums.cross, sums.target_squares, sums.sizes)


def dense_sums(W: np.ndarray, diagonal: np.ndarray, V: np.ndarray, p: int, width: int) -> Sums:
    """For a block V, and a W whose rows are contiguous."""
    size = len(W)
    is_streamed = width <= _MAX_STREAMED_WIDTH and W.dtype is FLOAT64 and W.flags.c_contiguous

    def part(first: int, last: int) -> Share:
        if is_streamed:
            return _stream()(W, diagonal, V, width, first, last)
        return _fold()(W.ctypes.data, W.strides[0], KINDS[W.dtype], diagonal, V, width, first, last)

    work = size * (width + 8)  # for each row of W
    step = size if size * work < 2 * _PART_WORK else _part_size(size, work)
    return Sums(*_conclude()(*reduce_parts(part, size, step, _merge), diagonal, p, is_streamed))


def _part_size(size: int, work: int) -> int:
    """Each part has a cost of its own, so there are few, unless Ctrl-C would then have to wait."""
    parts = max(min(size * work / _PART_WORK, 16), size * work / 1e9)
    return round_up(int(size / parts) + 1, _STRIP)


def _merge(total: Share, other: Share) -> Share:
    half, sizes = blocks.add_sums(total[:2], other[:2])
    return half, sizes, total[2] + other[2]


@helper
def _add_strip(
    sums: np.ndarray,
    V: np.ndarray,
    image: np.ndarray,
    first: int,
    count: int,
    width: int,
    scratch: np.ndarray,
) -> None:
    """sums += V[:count].T @ image[:, first : first + count].T"""
    for i in range(count):
        for k in range(width):
            scratch[i, k] = image[k, np.uintp(first + i)]
    blocks.add_cross_products(sums, V, scratch, count, width, width, False)


@entry(_CONTIGUOUS, VECTOR, RESULT, intp, intp, intp)
def _stream(W: np.ndarray, diagonal: np.ndarray, V: np.ndarray, width: int, first: int, last: int) -> Share:
    """The share of rows `first` to `last` of W."""
    size = len(W)
    sums, sizes, image = blocks.new_sums(width, width), np.zeros(width), blocks.new_sums(width, size)
    # A tile reads up to two vectors past the end of a row, so W's last rows are copied to a block.
    inside = min(last, max(first, size - 1 - 2 * LANES // size))
    for top in range(first, inside, _STREAMS):
        blocks.add_cross_products(image, V[top:], W[top:], min(_STREAMS, inside - top), width, size, False)
    if inside < last:
        rest = blocks.new_scratch(last - inside, size)
        for row in range(inside, last):
            for j in range(size):
                rest[row - inside, j] = W[row, j]
        blocks.add_cross_products(image, V[inside:], rest, last - inside, width, size, False)
    scratch = blocks.new_scratch(_STRIP, width)
    for left in range(0, size, _STRIP):
        _add_strip(sums, V[left:], image, left, min(_STRIP, size - left), width, scratch)
    cancellation.add_diagonal_squares(sizes, V[first:], diagonal[first:last])
    return sums, sizes, 0.0


@inline
def _fold_tile(
    address: int, stride: int, kind: int, top: int, rows: int, left: int, columns: int, tile: np.ndarray
) -> float:
    """tile[j, i] = W[top + j, left + i] + W[left + i, top + j]. Returns the sum of the pairs' squared gaps."""
    size = 4 if kind == simd.FLOAT32 else 8
    below, above = address + top * stride + left * size, address + left * stride + top * size
    whole_rows, whole_columns = round_down(rows, 2), round_down(columns, LANES)
    gaps = next_gaps = simd.splat(0.0)
    for near in range(0, whole_rows, _PER_LINE):
        for i in range(0, whole_columns, LANES):
            for k in range(LANES):  # the prefetches are for the next tile
                simd.prefetch(above + (i + k) * stride + (near + _TILE) * size)
            for j in range(near, min(near + _PER_LINE, whole_rows), 2):
                entries = below + j * stride + i * size
                simd.prefetch(entries + (_TILE + i // LANES % 2) * stride)
                mirrors, next_mirrors = simd.read_two_columns(above + i * stride + j * size, stride, kind)
                row, next_row = simd.read(entries, kind), simd.read(entries + stride, kind)
                simd.store(tile, j, i, row + mirrors)
                simd.store(tile, j + 1, i, next_row + next_mirrors)
                gaps = simd.multiply_add(row - mirrors, row - mirrors, gaps)
                next_gaps = simd.multiply_add(next_row - next_mirrors, next_row - next_mirrors, next_gaps)
    squared_gaps = simd.total(gaps + next_gaps)
    for j in range(rows):
        for i in range(whole_columns if j < whole_rows else 0, columns):
            value = simd.read_one(below + j * stride + i * size, kind)
            mirror = simd.read_one(above + i * stride + j * size, kind)
            tile[j, i] = value + mirror
            squared_gaps += (value - mirror) ** 2
    return squared_gaps


@entry(intp, intp, intp, VECTOR, RESULT, intp, intp, intp)
def _fold(
    address: int,
    stride: int,
    kind: int,
    diagonal: np.ndarray,
    V: np.ndarray,
    width: int,
    first: int,
    last: int,
) -> Share:
    """The share of columns `first` to `last` of W's lower triangle, and of their mirror images."""
    sums, sizes, squared_gaps = blocks.new_sums(width, width), np.zeros(width), 0.0
    tile, scratch = blocks.new_scratch(_TILE, _STRIP), blocks.new_scratch(_STRIP, width)
    for left in range(first, last, _STRIP):
        right, image = min(left + _STRIP, last), blocks.new_sums(width, _STRIP)
        for top in range(left, len(V), _TILE):
            rows = min(_TILE, len(V) - top)
            columns = min(right, top + rows) - left
            if kind == simd.FLOAT64:  # a constant kind spares the loop its choice of conversion
                squared_gaps += _fold_tile(address, stride, simd.FLOAT64, top, rows, left, columns, tile)
            else:
                squared_gaps += _fold_tile(address, stride, kind, top, rows, left, columns, tile)
            if top < right:  # the square on the diagonal holds each pair twice
                for j in range(rows):
                    for i in range(np.uintp(top - left), np.uintp(columns)):
                        tile[j, i] *= 0.5
            blocks.add_cross_products(image, V[top:], tile, rows, width, columns, False)
        _add_strip(sums, V[left:], image, 0, right - left, width, scratch)
        cancellation.add_diagonal_squares(sizes, V[left:], diagonal[left:right])
    return sums, sizes, squared_gaps


@entry(RESULT, float64[::1], float64, VECTOR, intp, types.boolean)
def _conclude(
    sums: np.ndarray, sizes: np.ndarray, squared_gaps: float, diagonal: np.ndarray, p: int, is_streamed: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """The fields of `Sums`. NaN or infinity anywhere in W fails the test of symmetry."""
    width, min_diagonal = len(sizes), math.inf
    for value in diagonal:
        min_diagonal = min(min_diagonal, value)
    is_symmetric = min_diagonal > _MIN_SQUARABLE and math.sqrt(squared_gaps) <= MAX_ASYMMETRY * min_diagonal
    if is_streamed:
        # The products must show far less asymmetry than one entry just over the limit would cause.
        limit = _FAINT * MAX_ASYMMETRY / len(diagonal)
        for i in range(width):
            for j in range(i):
                is_symmetric &= abs(sums[i, j] - sums[j, i]) <= limit * math.sqrt(sizes[i]) * math.sqrt(
                    sizes[j]
                )
    target_squares = np.empty(width - p)
    for j in range(p, width):
        target_squares[j - p] = sums[j, j]
    for i in range(p):
        for j in range(i + 1, width):
            sums[i, j] = sums[i, j] / 2 + sums[j, i] / 2
    return sums, target_squares, sizes, is_symmetric
