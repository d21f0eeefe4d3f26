"""Dot products of rows with rows: the inner loops of the Gram matrix and of its factor."""

import numpy as np

from fastreg.kernels import occupancy, precise, prefetch, simd, tiles
from fastreg.kernels.jit import helper
from fastreg.kernels.panel import round_down, round_up
from fastreg.kernels.simd import LANES
from fastreg.kernels.tiles import HEIGHT, WIDTH

_STRIP = 96  # rows of B that stay in the second cache while those of A pass by
_STEPS_PER_FETCH = 16
_FEW_COLUMNS = 14  # whose tiles are so few that, at that pace, each burst of fetches would stall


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
    panel: np.ndarray,
    height: int,
    width: int,
    length: int,
    occupied: np.ndarray,
    upcoming: np.ndarray,
) -> None:
    """out[i, j] += panel[i, :length] @ panel[j, :length], for i below `height` and j from i up to `width`.

    Tiles overhang, so `out` is a panel too. The rounding errors of the additions to it gather in `errors`, unless that
    is empty. So may `occupied` be; it is from `occupancy.find`. The `upcoming` addresses are fetched at an even pace.
    """
    step = tiles.step_of(panel)
    stretch = (_STEPS_PER_FETCH if width > _FEW_COLUMNS else _STEPS_PER_FETCH // 2) * step
    products = height * width - height * (height - 1) // 2
    per_fetch = prefetch.share(upcoming, products * length // (HEIGHT * WIDTH * stretch))
    fetched = 0
    for strip in range(0, width, _STRIP):
        strip_end = min(strip + _STRIP, width)
        for i in range(0, min(height, strip_end), HEIGHT):
            # Each row of tiles starts on the diagonal.
            for j in range(i + round_up(max(strip - i, 0), WIDTH), strip_end, WIDTH):
                tile, start = tiles.empty(panel), 0
                if len(occupied):
                    steps = occupancy.of_columns(occupied, i, HEIGHT)
                    steps &= occupancy.of_columns(occupied, j, WIDTH)
                    if steps == occupancy.EMPTY:
                        continue
                    if occupancy.size(steps) <= occupancy.MAX_STEPS:
                        fetched = prefetch.fetch(upcoming, fetched, per_fetch)
                        while steps != occupancy.EMPTY:
                            tile = tiles.extend(tile, panel, i, panel, j, occupancy.first_of(steps) * step)
                            steps = occupancy.without_first(steps)
                        start = length
                while start < length:
                    end = min(start + stretch, length) if fetched < len(upcoming) else length
                    fetched = prefetch.fetch(upcoming, fetched, per_fetch)
                    if width - j <= WIDTH // 2:
                        for k in range(start, end, step):
                            tile = tiles.extend_left_half(tile, panel, i, panel, j, k)
                    elif i == j:
                        for k in range(start, end, step):
                            tile = tiles.extend_upper_triangle(tile, panel, i, panel, i, k)
                    else:
                        for k in range(start, end, step):
                            tile = tiles.extend(tile, panel, i, panel, j, k)
                    start = end
                totals = tiles.totals(tile, panel)
                for down in range(HEIGHT):
                    total, error = precise.two_sum(simd.load(out, i + down, j), totals[down])
                    simd.store(out, i + down, j, total)
                    if len(errors):
                        simd.store(errors, i + down, j, simd.load(errors, i + down, j) + error)
