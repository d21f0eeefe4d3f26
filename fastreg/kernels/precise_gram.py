"""The Gram matrix of [X Y] to 30 digits, as triples.

Row i < P holds column i's products from the diagonal rightwards, and row P each target's sum of squares.
"""

import math

import numpy as np

from fastreg.kernels import precise, prefetch, simd
from fastreg.kernels.jit import inline, kernel
from fastreg.kernels.panel import Span, new_panel, pack
from fastreg.kernels.precise import OFFSET
from fastreg.kernels.products import dot
from fastreg.kernels.simd import LANES, Vector

Running = tuple[Vector, Vector]


@inline
def _start(bound: float) -> Running:
    return simd.splat(OFFSET * bound), simd.splat(0.0)


@inline
def _step(running: Running, a: Vector, a_low: Vector, b: Vector, weighted: bool) -> Running:
    total, errors = running
    total, error = precise.offset_step(total, a, b)
    return total, errors + (simd.fma(a_low, b, error) if weighted else error)


@inline
def _finish(running: Running, bound: float, gram: np.ndarray, i: int, j: int) -> None:
    total, errors = running
    p, width = gram.shape[1] - 1, gram.shape[2]
    if j < width and (i == j or i < min(j, p)):
        precise.add_to(gram, min(i, p), j, simd.total(total - simd.splat(OFFSET * bound)))
        precise.add_to(gram, min(i, p), j, simd.total(errors))


@kernel
def accumulate(span: Span, block: int) -> np.ndarray:
    """Shorter blocks are slower and more exact."""
    p, width, weighted = span.p, span.width, span.weighted
    gram, norms, no_shift = np.zeros((3, p + 1, width)), np.zeros(width + 3), np.zeros(width + 1)
    panel = high = low = new_panel(width + 1, block)
    if weighted:  # these hold the columns times the weights, in pairs
        high, low = new_panel(width, block), new_panel(width, block)
    addresses = prefetch.new_list()
    for start in range(span.first, span.last, block):
        rows = min(block, span.last - start)
        length = pack(span.layout, start, rows, 1, no_shift, panel)
        upcoming = prefetch.list_rows(
            span.layout, start + rows, prefetch.following_rows(span, start + rows, block), addresses
        )
        fetched, per_fetch = 0, prefetch.share(upcoming, p * width // 8)
        for j in range(width):
            if weighted:
                for row in range(0, length, LANES):
                    value, weight = simd.load(panel, j, row), simd.load(panel, width, row)
                    simd.store(high, j, row, value * weight)
                    simd.store(low, j, row, simd.fms(value, weight, value * weight))
            norms[j] = math.sqrt(dot(panel, j, high, j, length))
        for j in range(0, width, 4):  # four sums at once keep the processor busy
            i = 0
            while i < min(j + 4, width):
                fetched = prefetch.fetch(upcoming, fetched, per_fetch)
                bound0, bound1 = norms[i] * norms[j], norms[i] * norms[j + 1]
                bound2, bound3 = norms[i] * norms[j + 2], norms[i] * norms[j + 3]
                sum0, sum1, sum2, sum3 = _start(bound0), _start(bound1), _start(bound2), _start(bound3)
                for row in range(0, length, LANES):
                    a, a_low = simd.load(high, i, row), simd.load(low, i, row)
                    sum0 = _step(sum0, a, a_low, simd.load(panel, j, row), weighted)
                    sum1 = _step(sum1, a, a_low, simd.load(panel, j + 1, row), weighted)
                    sum2 = _step(sum2, a, a_low, simd.load(panel, j + 2, row), weighted)
                    sum3 = _step(sum3, a, a_low, simd.load(panel, j + 3, row), weighted)
                _finish(sum0, bound0, gram, i, j)
                _finish(sum1, bound1, gram, i, j + 1)
                _finish(sum2, bound2, gram, i, j + 2)
                _finish(sum3, bound3, gram, i, j + 3)
                i = i + 1 if i + 1 < p else max(i + 1, j)  # products of different targets are of no use
    return precise.put_in_order(gram)
