"""Blocks, and the products of their columns.

A block holds rows of data side by side, as in a C-ordered array. A weighting mixes whole rows, so that is the order
in which its loops use whole vectors, and summing the products in the same order spares transposing into a panel.
"""

from typing import NamedTuple

import numpy as np

from fastreg.kernels import simd
from fastreg.kernels.jit import allocating_helper, helper, inline, kernel
from fastreg.kernels.panel import round_up
from fastreg.kernels.simd import LANES
from fastreg.solver.sources.rows import THREADED_WORK
from fastreg.threads import reduce_parts

RUN_ROWS = 128  # are summed in registers; short runs stay in cache, and keep rounding errors from piling up

Trio = tuple[simd.Vector, simd.Vector, simd.Vector]

_HEIGHT = 4  # of a tile of sums
TRIO = 3 * LANES  # columns
_SPARE_ROWS = TRIO // _HEIGHT  # for a trio to overhang into, however narrow the block
_MAX_PART_ROWS = 1 << 15
_index = np.uintp  # spares each access numba's test for a negative index


class Products(NamedTuple):
    """Sums of weighted products of columns."""

    cross: np.ndarray  # of each feature with itself and with every later column
    target_squares: np.ndarray
    cancellation: float = 1.0  # how many times smaller than its terms any sum of squares came out


def new_block(rows: int, width: int) -> np.ndarray:
    """Zeros. The memory goes on past the last row, and each row may have a few more columns."""
    return simd.aligned_zeros(rows + _SPARE_ROWS, round_up(width, _HEIGHT))[:rows]


@allocating_helper
def new_scratch(rows: int, width: int) -> np.ndarray:
    """`new_block`, for kernels."""
    return np.zeros((rows + _SPARE_ROWS, round_up(width, _HEIGHT)))[:rows]


@allocating_helper
def new_sums(height: int, width: int) -> np.ndarray:
    """Zeros, with room for whole tiles."""
    return np.zeros((round_up(height, _HEIGHT), round_up(width, _HEIGHT) + TRIO))


@inline
def zero_trio() -> Trio:
    zero = simd.splat(0.0)
    return zero, zero, zero


@inline
def load_trio(block: np.ndarray, row: int, j: int) -> Trio:
    return simd.load(block, row, j), simd.load(block, row, j + LANES), simd.load(block, row, j + 2 * LANES)


@inline
def plus_multiple(totals: Trio, factor: float, vectors: Trio) -> Trio:
    factors = simd.splat(factor)
    return (
        simd.multiply_add(factors, vectors[0], totals[0]),
        simd.multiply_add(factors, vectors[1], totals[1]),
        simd.multiply_add(factors, vectors[2], totals[2]),
    )


@inline
def _add_to_row(sums: np.ndarray, i: int, j: int, totals: Trio, vectors: int) -> None:
    for k in range(vectors):
        simd.store(sums, i, j + k * LANES, simd.load(sums, i, j + k * LANES) + totals[k])


@inline
def _add_tile(
    sums: np.ndarray, A: np.ndarray, i: int, B: np.ndarray, left: int, j: int, rows: int, vectors: int
) -> None:
    """Four of A's columns, against two or three vectors of B's. The compiler drops the third if it is not stored."""
    first = second = third = fourth = zero_trio()
    for row in range(rows):
        values = load_trio(B, row, left + j)
        first = plus_multiple(first, A[row, _index(i)], values)
        second = plus_multiple(second, A[row, _index(i + 1)], values)
        third = plus_multiple(third, A[row, _index(i + 2)], values)
        fourth = plus_multiple(fourth, A[row, _index(i + 3)], values)
    _add_to_row(sums, i, j, first, vectors)
    _add_to_row(sums, i + 1, j, second, vectors)
    _add_to_row(sums, i + 2, j, third, vectors)
    _add_to_row(sums, i + 3, j, fourth, vectors)


@inline
def _add_row_of_tiles(
    sums: np.ndarray, A: np.ndarray, i: int, B: np.ndarray, left: int, rows: int, first: int, last: int
) -> None:
    """They overhang by under two vectors, and not at all on a whole number of pairs of vectors."""
    j = first
    while j < last:
        vectors_left = round_up(last - j, LANES) // LANES
        if vectors_left == 3 or vectors_left > 4:
            _add_tile(sums, A, i, B, left, j, rows, 3)
            j += 3 * LANES
        else:
            _add_tile(sums, A, i, B, left, j, rows, 2)
            j += 2 * LANES


@helper
def add_tiles(
    sums: np.ndarray, A: np.ndarray, B: np.ndarray, left: int, rows: int, height: int, first: int, last: int
) -> None:
    """sums[:height, first:last] += A[:rows, :height].T @ B[:rows, left + first : left + last], for a block A."""
    for i in range(0, height, _HEIGHT):
        _add_row_of_tiles(sums, A, i, B, left, rows, first, last)


@helper
def add_run(
    cross: np.ndarray, target_squares: np.ndarray, A: np.ndarray, B: np.ndarray, rows: int, p: int
) -> None:
    """Add the products of the first rows of two blocks, where A'B is symmetric once all rows are in."""
    width, covered = p + len(target_squares), round_up(p, _HEIGHT)
    for i in range(0, p, _HEIGHT):
        _add_row_of_tiles(cross, A, i, B, 0, rows, i, width)
    for j in range(p, min(covered, width)):  # the last tiles reach these targets too
        target_squares[j - p] = cross[j, j]
    for j in range(covered, width, LANES):
        total = simd.splat(0.0)
        for row in range(rows):
            total = simd.multiply_add(simd.load(A, row, j), simd.load(B, row, j), total)
        for k in range(j, min(j + LANES, width)):
            target_squares[k - p] += simd.lane(total, k - j)


def part_rows(count: int, work: float, p: int) -> int:
    """How many rows a thread takes at a time, given the multiplications for one. No count of threads changes it."""
    pairs = int(min(count * work / THREADED_WORK, count / (8 * p), 8))
    if not pairs:
        return min(count, _MAX_PART_ROWS)
    return min(count // (2 * pairs) + 1, _MAX_PART_ROWS)


def add_sums(total: tuple[np.ndarray, ...], other: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
    with np.errstate(all="ignore"):  # the caller reports what is not finite
        for mine, theirs in zip(total, other, strict=True):
            mine += theirs
    return total


def own_products(block: np.ndarray, p: int, width: int) -> Products:
    def part(first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        return _sum_own_products(block[first:last], p, width)

    return Products(*reduce_parts(part, len(block), part_rows(len(block), (p + 16) * width, p), add_sums))


@kernel
def _sum_own_products(block: np.ndarray, p: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    cross, target_squares = new_sums(p, width), np.zeros(width - p)
    for top in range(0, len(block), RUN_ROWS):
        add_run(cross, target_squares, block[top:], block[top:], min(RUN_ROWS, len(block) - top), p)
    return cross, target_squares
