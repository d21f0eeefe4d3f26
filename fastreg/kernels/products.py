"""Dot products of rows with rows: the inner loops of the Gram matrix and of its factor."""

import numpy as np

from fastreg.kernels import simd
from fastreg.kernels.jit import helper
from fastreg.kernels.simd import LANES, NARROW, TILE

STRIP = 12  # rows that stay in the nearest cache while the others stream past them


@helper
def dot(A: np.ndarray, i: int, B: np.ndarray, j: int, length: int) -> float:
    even = odd = simd.splat(0.0)
    whole = length & -2 * LANES
    for k in range(0, whole, 2 * LANES):
        even = simd.multiply_add(simd.load(A, i, k), simd.load(B, j, k), even)
        odd = simd.multiply_add(simd.load(A, i, k + LANES), simd.load(B, j, k + LANES), odd)
    total = simd.total(even + odd)
    for k in range(whole, length):
        total += A[i, k] * B[j, k]
    return total


@helper
def add_multiple(A: np.ndarray, i: int, factor: float, B: np.ndarray, j: int, length: int) -> None:
    """A[i] += factor * B[j]"""
    whole = length & -LANES
    for k in range(0, whole, LANES):
        simd.store(A, i, k, simd.multiply_add(simd.splat(factor), simd.load(B, j, k), simd.load(A, i, k)))
    for k in range(whole, length):
        A[i, k] += factor * B[j, k]


@helper
def add_products(
    out: np.ndarray,
    A: np.ndarray,
    height: int,
    B: np.ndarray,
    width: int,
    first: int,
    last: int,
    upper: bool,
    lines: np.ndarray,
    line_count: int,
) -> None:
    """out[i, j] += A[i, first:last] @ B[j, first:last], for j >= i alone if `upper`, where B is A.

    Tiles overhang, so all three need spare rows. The cache lines that the caller needs next are fetched
    meanwhile, at an even pace.
    """
    down, across = (height + TILE - 1) // TILE, (width + TILE - 1) // TILE
    steps = (down * across - upper * down * (down - 1) // 2) * ((last - first) // LANES)
    progress, pace = 0, min((line_count << 16) // steps, 1 << 16)
    for strip in range(0, height, STRIP):
        for j in range(upper * strip, width, TILE):
            for i in range(strip, min(min(strip + STRIP, height), j + 1 if upper else height), TILE):
                tile = simd.empty_tile(out)
                if width - j <= NARROW:
                    for k in range(first, last, LANES):
                        tile = simd.extend_narrow_tile(tile, A, i, B, j, k)
                        simd.prefetch(lines, progress >> 16)
                        progress += pace
                elif upper and i == j:
                    for k in range(first, last, LANES):
                        tile = simd.extend_diagonal_tile(tile, A, i, k)
                        simd.prefetch(lines, progress >> 16)
                        progress += pace
                else:
                    for k in range(first, last, LANES):
                        tile = simd.extend_tile(tile, A, i, B, j, k)
                        simd.prefetch(lines, progress >> 16)
                        progress += pace
                simd.add_tile(out, i, j, tile)
