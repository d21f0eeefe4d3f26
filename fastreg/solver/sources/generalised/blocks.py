"""Blocks, and the products of their columns.

A block holds rows of data side by side, as in a C-ordered array. A weighting mixes whole rows, so that is the order
in which its loops use whole vectors, and summing the products in the same order spares transposing into a panel.
"""

from typing import NamedTuple, TypeVar

import numpy as np
from numba import float64

from fastreg.kernels import simd
from fastreg.kernels.jit import allocating_helper, entry, helper, kernel
from fastreg.kernels.panel import round_up
from fastreg.kernels.row_tiles import (
    HEIGHT,
    TRIO,
    Addresses,
    add_tiles,
    memory_of,
    new_sums,
)
from fastreg.kernels.simd import LANES
from fastreg.solver.sources.rows import THREADED_WORK
from fastreg.threads import reduce_parts

Arrays = TypeVar("Arrays", bound=tuple[np.ndarray, ...])

# A run is the rows that are summed in registers. Short runs stay in cache, and keep rounding errors from piling up.
RUN_ROWS = 128

_SPARE_ROWS = TRIO // HEIGHT  # for a trio to overhang into, however narrow the block
_MAX_PART_ROWS = 1 << 15


class Products(NamedTuple):
    """Sums of weighted products of columns."""

    cross: np.ndarray  # of each feature with itself and with every later column
    target_squares: np.ndarray
    cancellation: float = 1.0  # how many times smaller than its terms any sum of squares came out


def new_block(rows: int, width: int) -> np.ndarray:
    """Zeros. The memory goes on past the last row, and each row may have a few more columns."""
    return simd.aligned_zeros(rows + _SPARE_ROWS, round_up(width, HEIGHT))[:rows]


@allocating_helper
def new_scratch(rows: int, width: int) -> np.ndarray:
    """`new_block`, for kernels."""
    return np.zeros((rows + _SPARE_ROWS, round_up(width, HEIGHT)))[:rows]


@helper
def add_run(
    cross: np.ndarray,
    target_squares: np.ndarray,
    A: np.ndarray,
    B: np.ndarray,
    rows: int,
    p: int,
    upcoming: Addresses,
) -> None:
    """Add the products of the first rows of two blocks, where A'B is symmetric once all rows are in."""
    width = p + len(target_squares)
    covered = add_tiles(cross, A, B, 0, rows, p, 0, width, True, upcoming)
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


def add_sums(total: Arrays, other: Arrays) -> Arrays:
    """The first ones are used up. All are C-ordered."""
    for mine, theirs in zip(total, other, strict=True):
        _add()(mine.ravel(), theirs.ravel())
    return total


@entry(float64[::1], float64[::1])
def _add(total: np.ndarray, other: np.ndarray) -> None:
    """Unlike numpy, this does not warn of an overflow, which the caller reports."""
    for i in range(len(total)):
        total[i] += other[i]


def own_sums(block: np.ndarray, p: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The cross products and the targets' squares of a block that is already whitened."""

    def part(first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        return _sum_own_products(block[first:last], p, width)

    return reduce_parts(part, len(block), part_rows(len(block), (p + 16) * width, p), add_sums)


@kernel
def _sum_own_products(block: np.ndarray, p: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    cross, target_squares = new_sums(p, width), np.zeros(width - p)
    for top in range(0, len(block), RUN_ROWS):
        run, upcoming = block[top : top + RUN_ROWS], block[top + RUN_ROWS : top + 2 * RUN_ROWS]
        add_run(cross, target_squares, run, run, len(run), p, memory_of(upcoming))
    return cross, target_squares
