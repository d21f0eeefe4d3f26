"""The Cholesky factor L of a Gram matrix, and solving with it.

L is a panel whose diagonal holds reciprocals. A column that the earlier ones explain has a 0 there, which leaves it
out of every solve. LAPACK's routines stop at such a column, and their threads spin on after they return.
"""

import math

import numpy as np

from fastreg.kernels import simd, tiles
from fastreg.kernels.jit import helper, lean_kernel
from fastreg.kernels.panel import round_down
from fastreg.kernels.products import add_multiple, dot
from fastreg.kernels.simd import LANES
from fastreg.kernels.tiles import HEIGHT, WIDTH

STRIP = 48  # rows that stay in cache while the rows above stream past them; Ctrl-C is noticed between strips


@helper
def _add_tiles(Z: np.ndarray, top: int, bottom: int, L: np.ndarray, left: int, begin: int, end: int) -> None:
    """Z[i, j] += Z[i, begin:end] @ L[j, begin:end], for rows `top` to `bottom` and WIDTH columns from `left`."""
    for i in range(top, bottom, HEIGHT):
        tile = tiles.empty(L)
        for k in range(begin, end, LANES):
            tile = tiles.extend(tile, Z, i, L, left, k)
        totals = tiles.totals(tile, L)
        for down in range(min(HEIGHT, bottom - i)):
            simd.store(Z, i + down, left, simd.load(Z, i + down, left) + totals[down])


@lean_kernel
def factor(
    gram: np.ndarray,
    sums: np.ndarray,
    min_pivot: float,
    L: np.ndarray,
    first: int,
    last: int,
    begin: int,
    end: int,
) -> None:
    """Fill in L[first:last, begin:end] of the factor of `gram - outer(sums, sums)`, where L starts as zeros.

    All of L that is above or to the left must be done.
    A column is left out if no more than `min_pivot` of its sum of squares is its own.
    """
    for left in range(begin, end, WIDTH):
        top, tiled = max(first, left), round_down(left, LANES)
        if tiled:
            _add_tiles(L, top, last, L, left, 0, tiled)
        for j in range(left, min(left + WIDTH, last)):
            for i in range(max(top, j), last):
                value = (gram[j, i] - sums[j] * sums[i]) - L[i, j]
                for k in range(tiled, j):
                    value -= L[i, k] * L[j, k]
                if i > j:
                    L[i, j] = value * L[j, j]
                else:
                    L[j, j] = 1 / math.sqrt(value) if value > min_pivot * gram[j, j] else 0.0


@lean_kernel
def invert(L: np.ndarray, size: int, inverse: np.ndarray, first: int, last: int) -> None:
    """Fill rows `first` to `last` of a panel of zeros with those of the inverse of L'."""
    begin = round_down(first, LANES)
    for left in range(begin, size, WIDTH):
        tiled = round_down(left, LANES)
        _add_tiles(inverse, first, last, L, left, begin, tiled)
        for j in range(left, min(left + WIDTH, size)):
            for i in range(first, last):
                value = (1.0 if i == j else 0.0) - inverse[i, j]
                for k in range(tiled, j):
                    value -= inverse[i, k] * L[j, k]
                inverse[i, j] = value * L[j, j]


@helper
def substitute_backward(L: np.ndarray, size: int, Z: np.ndarray, k: int) -> None:
    """Replace Z[k] by the solution of L' z = Z[k]."""
    for i in range(size - 1, -1, -1):
        Z[k, i] *= L[i, i]
        add_multiple(Z, k, -Z[k, i], L, i, i)


@helper
def substitute(L: np.ndarray, size: int, Z: np.ndarray, k: int) -> None:
    """Replace Z[k] by the solution of L L' z = Z[k]."""
    for i in range(size):
        Z[k, i] = (Z[k, i] - dot(L, i, Z, k, i)) * L[i, i]
    substitute_backward(L, size, Z, k)
