"""V'WV for a dense W, in one read of it, which also checks it.

Only the lower triangle is multiplied by V, which halves the work. The upper one is multiplied by a single random
vector, the probe. That is enough to tell whether the two triangles would give the same products.
"""

import math

import numpy as np
from numba import boolean, float64, intp, types

from fastreg.covariance.symmetry import MAX_ASYMMETRY
from fastreg.covariance.weight_matrix import DenseWeights
from fastreg.inputs import FLOAT64
from fastreg.kernels import row_tiles, simd
from fastreg.kernels.compressed import unsigned
from fastreg.kernels.jit import RESULT, VECTOR, entry, helper
from fastreg.kernels.panel import round_down, round_up
from fastreg.kernels.products import dot
from fastreg.kernels.simd import LANES
from fastreg.solver.sources.generalised import blocks, cancellation
from fastreg.solver.sources.generalised.blocks import RUN_ROWS, Products
from fastreg.solver.sources.generalised.cancellation import Sums
from fastreg.solver.sources.generalised.columns import Columns
from fastreg.threads import reduce_parts

# The side of the squares on the diagonal, which belong to neither triangle. No tile overhangs one.
_SQUARE = 16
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


def dense_products(W: DenseWeights, columns: Columns) -> Products:
    sums, looks_symmetric = dense_sums(W.values, W.diagonal, columns.copy(), columns.p, columns.width)
    if not looks_symmetric:
        W.require_symmetric()
    return cancellation.assessed(W, columns, *sums)


def dense_sums(W: np.ndarray, diagonal: np.ndarray, V: np.ndarray, p: int, width: int) -> tuple[Sums, bool]:
    """The sums for a block V under the symmetric part of W, and whether W looks finite and symmetric.

    If it does not, only another read of W can tell.
    """
    cross, target_squares, sizes, gaps = _triangle(W, diagonal, V, p, width, True)
    gap = _relative_gap()(gaps, sizes, len(W))
    if gap > _ROUNDING_GAP:
        upper_cross, upper_squares, _, _ = _triangle(W, diagonal, V, p, width, False)
        with np.errstate(all="ignore"):  # the caller reports what is not finite
            cross, target_squares = cross / 2 + upper_cross / 2, target_squares / 2 + upper_squares / 2
    return (cross, target_squares, sizes), gap <= _FAINT * MAX_ASYMMETRY / len(W)


def _triangle(
    W: np.ndarray, diagonal: np.ndarray, V: np.ndarray, p: int, width: int, is_lower: bool
) -> tuple[np.ndarray, ...]:
    size = len(W)
    in_place, work = W.dtype == FLOAT64 and W.flags.c_contiguous, size * size * (width / 2 + _READ_WORK)
    if in_place and work < 2 * _PART_WORK:
        return _band()(W, 0, diagonal, V, p, width, is_lower)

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
        return _band()(rows, first, diagonal, V, p, width, is_lower)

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
        probe[i] = state / 2**30 - 1
    for i in range(len(diagonal)):  # apart from the loop above, this one runs on vectors
        probe[i] = probe[i] / math.sqrt(diagonal[i]) if diagonal[i] > 0 else 0.0


@helper
def _add_combination(
    sums: np.ndarray, factors: np.ndarray, B: np.ndarray, left: int, first: int, last: int
) -> None:
    """sums[0, first:last] += factors @ B[: len(factors), left + first : left + last]"""
    j = first
    while j + row_tiles.TRIO <= last:
        totals = row_tiles.zero_trio()
        for row in range(len(factors)):
            totals = row_tiles.plus_multiple(totals, factors[row], row_tiles.load_trio(B, row, left + j))
        row_tiles.add_to_row(sums, 0, j, totals, 3)
        j += row_tiles.TRIO
    while j + LANES <= last:
        total = simd.load(sums, 0, j)
        for row in range(len(factors)):
            total = simd.multiply_add(simd.splat(factors[row]), simd.load(B, row, left + j), total)
        simd.store(sums, 0, j, total)
        j += LANES
    for column in range(j, last):
        rest = 0.0
        for row in range(len(factors)):
            rest += factors[row] * B[row, unsigned(left + column)]
        sums[0, column] += rest


@helper
def _multiply(
    band: np.ndarray,
    first: int,
    V: np.ndarray,
    width: int,
    probe: np.ndarray,
    is_lower: bool,
    halved: np.ndarray,
    image: np.ndarray,
    probed: np.ndarray,
) -> None:
    """image += V'T and probed += probe'S, for the band's rows of T and S. `halved` is room for a square."""
    size = len(V)
    streams = _SQUARE // 2 if width <= _NARROW and size > _MAX_CACHED_ROWS else _SQUARE
    for top in range(first, first + len(band), streams):
        rows, corner = band[top - first : top - first + streams], round_down(top, _SQUARE)
        count, beyond = len(rows), min(corner + _SQUARE, size)
        start, end = (0, corner) if is_lower else (beyond, size)
        upcoming = row_tiles.memory_of(V[top + count : top + count + streams])
        row_tiles.add_tiles(image, V[top:], rows, 0, count, width, start, end, False, upcoming)
        start, end = (beyond, size) if is_lower else (0, corner)
        _add_combination(probed, probe[top : top + count], rows, 0, start, end)
        for row in range(count):
            for j in range(beyond - corner):
                halved[row, j] = rows[row, unsigned(corner + j)] / 2
        row_tiles.add_tiles(image, V[top:], halved, -corner, count, width, corner, beyond, False, upcoming)
        _add_combination(probed, probe[top : top + count], halved, -corner, corner, beyond)


@entry(_CONTIGUOUS, intp, VECTOR, RESULT, intp, intp, boolean)
def _band(
    band: np.ndarray, first: int, diagonal: np.ndarray, V: np.ndarray, p: int, width: int, is_lower: bool
) -> tuple[np.ndarray, ...]:
    """What a band, which is W's rows from `first` on, adds to the `Sums` under T + T', and to the gaps V'(T - S')probe.

    T is the chosen triangle and S is the other, each with half of the squares on the diagonal.
    So for a symmetric W, T + T' is W and the gaps are 0.
    """
    size, last = len(V), first + len(band)
    image, probed, probe = row_tiles.new_sums(width, size), row_tiles.new_sums(1, size), np.empty((1, size))
    _fill_probe(diagonal, probe[0])
    _multiply(band, first, V, width, probe[0], is_lower, blocks.new_scratch(_SQUARE, _SQUARE), image, probed)

    sums, transposed = row_tiles.new_sums(width, width), blocks.new_scratch(RUN_ROWS, width)
    start, end = (0, last) if is_lower else (first, size)
    for top in range(start, end, RUN_ROWS):
        count = min(RUN_ROWS, end - top)
        for k in range(width):
            for row in range(count):
                transposed[row, k] = image[k, unsigned(top + row)]
        row_tiles.add_tiles(
            sums,
            V[top:],
            transposed,
            0,
            count,
            width,
            0,
            width,
            False,
            row_tiles.memory_of(V[top + count : end]),
        )
    target_squares = np.empty(width - p)
    for i in range(p):
        for j in range(i, width):
            sums[i, j] += sums[j, i]
    for j in range(p, width):
        target_squares[j - p] = 2 * sums[j, j]

    sizes, gaps = row_tiles.new_sums(1, width), row_tiles.new_sums(1, width)
    for j in range(0, width, row_tiles.TRIO):
        squares = row_tiles.zero_trio()
        for row in range(first, last):
            squares = cancellation.plus_squares(
                squares, diagonal[unsigned(row)], row_tiles.load_trio(V, row, j)
            )
        row_tiles.add_to_row(sizes, 0, j, squares, 3)
    _add_combination(gaps, probed[0, :size], V, 0, 0, round_up(width, row_tiles.TRIO))
    for k in range(width):
        gaps[0, k] = dot(image, k, probe, 0, size) - gaps[0, k]
    return sums[:p], target_squares, sizes[0, :width], gaps[0, :width]


@entry(_VALUES, _VALUES, intp)
def _relative_gap(gaps: np.ndarray, sizes: np.ndarray, rows: int) -> float:
    """The largest, over the norms of its column and of the probe. NaN or infinity anywhere makes it infinite."""
    largest = 0.0
    for k in range(len(gaps)):
        if gaps[k] != 0:
            gap = abs(gaps[k]) / math.sqrt(sizes[k]) / math.sqrt(rows / 3)
            largest = max(largest, gap) if gap < math.inf else math.inf
    return largest
