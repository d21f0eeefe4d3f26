"""V'WV for a dense W, in one read of it, which also checks it.

Only the lower triangle is multiplied by V, which halves the work. The upper one is multiplied by a single random
vector, the probe. That is enough to tell whether the two triangles would give the same products.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import boolean, float64, intp, types

from fastreg.covariance.symmetry import MAX_ASYMMETRY
from fastreg.covariance.weight_matrix import DenseWeights
from fastreg.inputs import FLOAT64
from fastreg.kernels import simd
from fastreg.kernels.jit import RESULT, VECTOR, entry, helper
from fastreg.kernels.panel import round_down, round_up
from fastreg.kernels.products import dot
from fastreg.kernels.simd import LANES
from fastreg.solver.sources.generalised import blocks, cancellation
from fastreg.solver.sources.generalised.blocks import RUN_ROWS, Products
from fastreg.solver.sources.generalised.columns import Columns
from fastreg.threads import reduce_parts

_SQUARE = (
    16  # the side of the squares on the diagonal, which belong to neither triangle; a multiple of any tile
)
# Memory is faster in fewer rows at once. That counts if V is narrow, and W is too large for the cache.
_NARROW, _MAX_CACHED_ROWS = 12, 1500
_READ_WORK = 3  # reading an entry takes as long as this many multiplications
_PART_WORK = 4e6
_MAX_PART_WORK = 2e9  # Ctrl-C is noticed between parts
_MAX_CONVERTED_WORK = 1e7
_ROUNDING_GAP = 2e-15  # between the triangles' products: no more than the products' own rounding errors
_FAINT = 1e-4  # of the gap that one entry just over the limit of asymmetry would cause
_CONTIGUOUS = types.Array(float64, 2, "C", readonly=True)
_VALUES = float64[::1]


class Sums(NamedTuple):
    cross: np.ndarray
    target_squares: np.ndarray
    sizes: np.ndarray  # the columns' sums of squares under W's diagonal
    looks_symmetric: bool  # if not, W must be read again to tell whether it is finite and symmetric


def dense_products(W: DenseWeights, columns: Columns) -> Products:
    sums = dense_sums(W.values, W.diagonal, columns.copy(), columns.p, columns.width)
    if not sums.looks_symmetric:
        W.require_symmetric()
    return cancellation.assessed(W, columns, sums.cross, sums.target_squares, sums.sizes)


def dense_sums(W: np.ndarray, diagonal: np.ndarray, V: np.ndarray, p: int, width: int) -> Sums:
    """For a block V, and the symmetric part of W."""
    lower, sizes, gaps = _triangle(W, diagonal, V, width, True)
    gap = _relative_gap()(gaps, sizes, len(W))
    upper = lower if gap <= _ROUNDING_GAP else _triangle(W, diagonal, V, width, False)[0]
    cross, target_squares = _join()(lower, upper, p, width)
    return Sums(cross, target_squares, sizes, gap <= _FAINT * MAX_ASYMMETRY / len(W))


def _triangle(
    W: np.ndarray, diagonal: np.ndarray, V: np.ndarray, width: int, is_lower: bool
) -> tuple[np.ndarray, ...]:
    size = len(W)
    in_place, work = W.dtype == FLOAT64 and W.flags.c_contiguous, size * size * (width / 2 + _READ_WORK)
    if in_place and work < 2 * _PART_WORK:
        return _band()(W, 0, diagonal, V, width, is_lower)

    # Each band ends with a product that is as long as a row of W, so there are few.
    pairs = max(1, int(min(work / _PART_WORK / 2, size / width / 16, 4)))
    count = max(2 * pairs, math.ceil(work / (_MAX_PART_WORK if in_place else _MAX_CONVERTED_WORK)))
    edges = [round_up(int(size * _share_of_rows(k / count, width)), _SQUARE) for k in range(count)] + [size]

    def part(index: int, _next: int) -> tuple[np.ndarray, ...]:
        first = min(edges[index], size)
        rows = W[first : edges[index + 1]]
        if not in_place:
            converted = blocks.new_block(len(rows), size)
            converted[:, :size] = rows
            rows = converted
        return _band()(rows, first, diagonal, V, width, is_lower)

    return reduce_parts(part, count, 1, blocks.add_sums)


def _share_of_rows(share_of_work: float, width: int) -> float:
    """A row costs its read, and a product that grows with its distance from the top."""
    work = share_of_work * (width / 2 + _READ_WORK)
    return (math.sqrt(_READ_WORK**2 + 2 * width * work) - _READ_WORK) / width


@helper
def _fill_probe(diagonal: np.ndarray, probe: np.ndarray) -> None:
    """Random numbers, scaled so that the units of a row do not matter. They are the same in every call."""
    state = 1
    for i in range(len(diagonal)):
        state = (state * 1103515245 + 12345) % 2**31
        uniform = state / 2**30 - 1
        probe[i] = uniform / math.sqrt(diagonal[i]) if diagonal[i] > 0 else 0.0


@helper
def _add_probed(
    probed: np.ndarray, probe: np.ndarray, B: np.ndarray, left: int, first: int, last: int
) -> None:
    """probed[0, first:last] += probe @ B[: len(probe), left + first : left + last]"""
    whole = first + round_down(last - first, 2 * LANES)
    for j in range(first, whole, 2 * LANES):
        total, next_total = simd.load(probed, 0, j), simd.load(probed, 0, j + LANES)
        for row in range(len(probe)):
            factor = simd.splat(probe[row])
            total = simd.multiply_add(factor, simd.load(B, row, left + j), total)
            next_total = simd.multiply_add(factor, simd.load(B, row, left + j + LANES), next_total)
        simd.store(probed, 0, j, total)
        simd.store(probed, 0, j + LANES, next_total)
    for j in range(whole, last):
        rest = 0.0
        for row in range(len(probe)):
            rest += probe[row] * B[row, np.uintp(left + j)]
        probed[0, j] += rest


@helper
def _multiply(
    band: np.ndarray,
    first: int,
    V: np.ndarray,
    width: int,
    probe: np.ndarray,
    is_lower: bool,
    square: np.ndarray,
    image: np.ndarray,
    probed: np.ndarray,
) -> None:
    """image += V'T and probed += probe'S, for the band's rows of T and S."""
    size = len(V)
    streams = _SQUARE // 2 if width <= _NARROW and size > _MAX_CACHED_ROWS else _SQUARE
    for top in range(first, first + len(band), streams):
        rows, corner = band[top - first : top - first + streams], round_down(top, _SQUARE)
        count, beyond = len(rows), min(corner + _SQUARE, size)
        start, end = (0, corner) if is_lower else (beyond, size)
        blocks.add_tiles(image, V[top:], rows, 0, count, width, start, end)
        start, end = (beyond, size) if is_lower else (0, corner)
        _add_probed(probed, probe[top : top + count], rows, 0, start, end)
        for row in range(count):
            for j in range(beyond - corner):
                square[row, j] = rows[row, np.uintp(corner + j)] / 2
        blocks.add_tiles(image, V[top:], square, -corner, count, width, corner, beyond)
        _add_probed(probed, probe[top : top + count], square, -corner, corner, beyond)


@entry(_CONTIGUOUS, intp, VECTOR, RESULT, intp, boolean)
def _band(
    band: np.ndarray, first: int, diagonal: np.ndarray, V: np.ndarray, width: int, is_lower: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The share of W's rows from `first` in three sums: V'TV, the squares under the diagonal, and V'(T - S')probe.

    T is the chosen triangle and S is the other, each with half of the squares on the diagonal.
    """
    size, last = len(V), first + len(band)
    image, probed, probe = blocks.new_sums(width, size), blocks.new_sums(1, size), np.empty((1, size))
    _fill_probe(diagonal, probe[0])
    _multiply(band, first, V, width, probe[0], is_lower, blocks.new_scratch(_SQUARE, _SQUARE), image, probed)

    sums, sizes, gaps = blocks.new_sums(width, width), np.zeros(width), np.zeros(width)
    start, end = (0, last) if is_lower else (first, size)
    transposed = blocks.new_scratch(RUN_ROWS, width)
    for top in range(start, end, RUN_ROWS):
        count = min(RUN_ROWS, end - top)
        for k in range(width):
            for row in range(count):
                transposed[row, k] = image[k, np.uintp(top + row)]
        blocks.add_tiles(sums, V[top:], transposed, 0, count, width, 0, width)
    for k in range(width):
        gaps[k] = dot(image, k, probe, 0, size)
    for row in range(size):
        for k in range(width):
            gaps[k] -= V[row, k] * probed[0, row]
    cancellation.add_diagonal_squares(sizes, V[first:], diagonal[first:last])
    return sums, sizes, gaps


@entry(_VALUES, _VALUES, intp)
def _relative_gap(gaps: np.ndarray, sizes: np.ndarray, rows: int) -> float:
    """The largest, over the norms of its column and of the probe. NaN or infinity anywhere makes it infinite."""
    largest = 0.0
    for k in range(len(gaps)):
        if gaps[k] != 0:
            gap = abs(gaps[k]) / math.sqrt(sizes[k]) / math.sqrt(rows / 3)
            largest = max(largest, gap) if gap < math.inf else math.inf
    return largest


@entry(RESULT, RESULT, intp, intp)
def _join(lower: np.ndarray, upper: np.ndarray, p: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The cross products and the targets' squares, in the symmetric part of the triangles' sum."""
    cross, target_squares = np.zeros((p, width)), np.empty(width - p)
    for i in range(p):
        for j in range(i, width):
            cross[i, j] = (lower[i, j] + lower[j, i]) / 2 + (upper[i, j] + upper[j, i]) / 2
    for j in range(p, width):
        target_squares[j - p] = lower[j, j] + upper[j, j]
    return cross, target_squares
