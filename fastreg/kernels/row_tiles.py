"""The product A'B of matrices that are stored row by row, a tile of sums at a time.

A tile is a few of A's columns against a few vectors of B's, and stays in registers while the rows pass by.
Tiles overhang: they read up to a trio of vectors past the columns that they are asked for, and write junk there.
As they go, they fetch the `upcoming` memory, which the caller is to read next.
"""

import numpy as np

from fastreg.kernels import simd
from fastreg.kernels.compressed import unsigned
from fastreg.kernels.jit import allocating_helper, helper, inline
from fastreg.kernels.panel import round_up
from fastreg.kernels.simd import CACHE_LINE, LANES

Trio = tuple[simd.Vector, simd.Vector, simd.Vector]
Addresses = tuple[int, int]  # where some memory starts and ends

TRIO = 3 * LANES  # columns
HEIGHT = 4  # of a tile that is three vectors wide
_TALL = 6  # of one that is two vectors wide, and so has as many sums


@allocating_helper
def new_sums(height: int, width: int) -> np.ndarray:
    """Zeros, with room for whole tiles."""
    return np.zeros((round_up(height, HEIGHT), round_up(width, HEIGHT) + TRIO))


@inline
def memory_of(rows: np.ndarray) -> Addresses:
    """Exact for C-ordered rows. For others, some of what is fetched is just not used."""
    start = simd.address_of(rows)
    return start, start + len(rows) * rows.strides[0]


@inline
def zero_trio() -> Trio:
    zero = simd.splat(0.0)
    return zero, zero, zero


@inline
def load_trio(block: np.ndarray, row: int, j: int) -> Trio:
    return simd.load(block, row, j), simd.load(block, row, j + LANES), simd.load(block, row, j + 2 * LANES)


@inline
def store_trio(block: np.ndarray, row: int, j: int, vectors: Trio) -> None:
    simd.store(block, row, j, vectors[0])
    simd.store(block, row, j + LANES, vectors[1])
    simd.store(block, row, j + 2 * LANES, vectors[2])


@inline
def plus_multiple(totals: Trio, factor: float, vectors: Trio) -> Trio:
    factors = simd.splat(factor)
    return (
        simd.multiply_add(factors, vectors[0], totals[0]),
        simd.multiply_add(factors, vectors[1], totals[1]),
        simd.multiply_add(factors, vectors[2], totals[2]),
    )


@inline
def _add_vector(sums: np.ndarray, i: int, j: int, total: simd.Vector) -> None:
    simd.store(sums, i, j, simd.load(sums, i, j) + total)


@inline
def add_to_row(sums: np.ndarray, i: int, j: int, totals: Trio, vectors: int) -> None:
    """Add two or three vectors. A loop here would hide from the compiler that the third is not needed."""
    _add_vector(sums, i, j, totals[0])
    _add_vector(sums, i, j + LANES, totals[1])
    if vectors == 3:
        _add_vector(sums, i, j + 2 * LANES, totals[2])


@inline
def _add_tile(
    sums: np.ndarray,
    A: np.ndarray,
    i: int,
    B: np.ndarray,
    left: int,
    j: int,
    rows: int,
    ahead: int,
    is_tall: bool,
    vectors: int,
) -> None:
    """The last two arguments are constants, so the compiler drops the sums that are not stored."""
    first = second = third = fourth = fifth = sixth = zero_trio()
    for row in range(rows):
        simd.prefetch(ahead + row * CACHE_LINE)
        values = load_trio(B, row, left + j)
        first = plus_multiple(first, A[unsigned(row), unsigned(i)], values)
        second = plus_multiple(second, A[unsigned(row), unsigned(i + 1)], values)
        third = plus_multiple(third, A[unsigned(row), unsigned(i + 2)], values)
        fourth = plus_multiple(fourth, A[unsigned(row), unsigned(i + 3)], values)
        if is_tall:
            fifth = plus_multiple(fifth, A[unsigned(row), unsigned(i + 4)], values)
            sixth = plus_multiple(sixth, A[unsigned(row), unsigned(i + 5)], values)
    add_to_row(sums, i, j, first, vectors)
    add_to_row(sums, i + 1, j, second, vectors)
    add_to_row(sums, i + 2, j, third, vectors)
    add_to_row(sums, i + 3, j, fourth, vectors)
    if is_tall:
        add_to_row(sums, i + 4, j, fifth, vectors)
        add_to_row(sums, i + 5, j, sixth, vectors)


@helper
def add_tiles(
    sums: np.ndarray,
    A: np.ndarray,
    B: np.ndarray,
    left: int,
    rows: int,
    height: int,
    first: int,
    last: int,
    is_upper: bool,
    upcoming: Addresses,
) -> int:
    """sums[:height, first:last] += A[:rows, :height].T @ B[:rows, left + first : left + last]

    If `is_upper`, each row of tiles starts on the diagonal. No tile overhangs a range of columns that is a whole
    number of pairs of vectors. Returns the height that the tiles cover, which may be more than was asked for.
    """
    i, (ahead, end) = 0, upcoming
    while i < height:
        is_tall = (
            HEIGHT < height - i <= _TALL
        )  # one or two more of A's columns do not pay for their own tiles
        j = i if is_upper else first
        while j < last:
            vectors_left = round_up(last - j, LANES) // LANES
            if is_tall:
                _add_tile(sums, A, i, B, left, j, rows, ahead, True, 2)
                j += 2 * LANES
            elif vectors_left == 3 or vectors_left > 4:
                _add_tile(sums, A, i, B, left, j, rows, ahead, False, 3)
                j += 3 * LANES
            else:
                _add_tile(sums, A, i, B, left, j, rows, ahead, False, 2)
                j += 2 * LANES
            if ahead + rows * CACHE_LINE < end:
                ahead += rows * CACHE_LINE
        i += _TALL if is_tall else HEIGHT
    return i
