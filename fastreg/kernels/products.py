"""Dot products of rows with rows: the inner loops of the Gram matrix and of its factor."""

import numpy as np

from fastreg.kernels import precise, prefetch, simd, tiles
from fastreg.kernels.jit import helper
from fastreg.kernels.panel import round_down, round_up
from fastreg.kernels.simd import LANES
from fastreg.kernels.tiles import HEIGHT, WIDTH

_STRIP = 96  # rows of B that stay in the second cache while those of A pass by
_STEPS_PER_FETCH = 16


@helper
def dot(A: np.ndarray, i: int, B: np.ndarray, j: int, length: int) -> float:
    """A[i, :length] @ B[j, :length]"""
    even = odd = simd.splat(0.0)
    whole = round_down(length, 2 * LANES)
    for k in range(0, whole, 2 * LANES):
        even = simd.multiply_add(simd.load(A, i, k), simd.load(B, j, k), even)
        odd = simd.multiply_add(simd.load(A, i, k + LANES), simd.load(B, j, k + LANES), odd)
    total = simd.total(even + odd)
    for k in range(whole, length):
        total += A[i, k] * B[j, k]
    return total


@helper
def add_multiple(A: np.ndarray, i: int, factor: float, B: np.ndarray, j: int, length: int) -> None:
    """A[i, :length] += factor * B[j, :length]"""
    whole = round_down(length, LANES)
    for k in range(0, whole, LANES):
        simd.store(A, i, k, simd.multiply_add(simd.splat(factor), simd.load(B, j, k), simd.load(A, i, k)))
    for k in range(whole, length):
        A[i, k] += factor * B[j, k]


@helper
def add_products(
    out: np.ndarray,
    errors: np.ndarray,
    A: np.ndarray,
    height: int,
    B: np.ndarray,
    width: int,
    first: int,
    last: int,
    upper: bool,
    upcoming: np.ndarray,
) -> None:
    """out[i, j] += A[i, first:last] @ B[j, first:last]; if `upper`, where B is A, only for j >= i.

    Tiles overhang, so all the matrices must be panels. The rounding errors of the additions to `out` gather in
    `errors`, unless that is empty. The `upcoming` addresses are fetched meanwhile, at an even pace.
    """
    step = tiles.step_of(A)
    stretch = _STEPS_PER_FETCH * step
    products = height * width - (height * (height - 1) // 2 if upper else 0)
    per_fetch = prefetch.share(upcoming, products * (last - first) // (HEIGHT * WIDTH * stretch))
    fetched = 0
    for strip in range(0, width, _STRIP):
        strip_end = min(strip + _STRIP, width)
        for i in range(0, min(height, strip_end) if upper else height, HEIGHT):
            # In the upper triangle, each row of tiles starts on the diagonal.
            leftmost = i + round_up(max(strip - i, 0), WIDTH) if upper else strip
            for j in range(leftmost, strip_end, WIDTH):
                tile = tiles.empty(A)
                start = first
                while start < last:
                    end = min(start + stretch, last) if fetched < len(upcoming) else last
                    fetched = prefetch.fetch(upcoming, fetched, per_fetch)
                    if width - j <= WIDTH // 2:
                        for k in range(start, end, step):
                            tile = tiles.extend_left_half(tile, A, i, B, j, k)
                    elif upper and i == j:
                        for k in range(start, end, step):
                            tile = tiles.extend_upper_triangle(tile, A, i, A, i, k)
                    else:
                        for k in range(start, end, step):
                            tile = tiles.extend(tile, A, i, B, j, k)
                    start = end
                totals = tiles.totals(tile, A)
                for down in range(HEIGHT):
                    total, error = precise.two_sum(simd.load(out, i + down, j), totals[down])
                    simd.store(out, i + down, j, total)
                    if len(errors):
                        simd.store(errors, i + down, j, simd.load(errors, i + down, j) + error)
