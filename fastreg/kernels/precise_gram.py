"""The Gram matrix of [X Y] to 30 digits, as triples.

Row i < P holds column i's products from the diagonal rightwards, and row P each target's sum of squares.
"""

import math

import numpy as np

from fastreg.kernels import precise, simd
from fastreg.kernels.gram import NO_CONSTANT
from fastreg.kernels.jit import inline, kernel
from fastreg.kernels.panel import new_panel, pack
from fastreg.kernels.products import dot
from fastreg.kernels.simd import LANES, Vector

Running = tuple[Vector, Vector]


@inline
def _start(bound: float) -> Running:
    """A sum that starts at four times its bound keeps its size, so each step's change is exact."""
    return simd.splat(4 * bound), simd.splat(0.0)


@inline
def _step(running: Running, a: Vector, a_low: Vector, b: Vector, weighted: bool) -> Running:
    """Four operations, where a compensated sum that must allow for any size takes ten."""
    before, error = running
    after = simd.fma(a, b, before)
    missed = simd.fms(a, b, after - before)
    return after, error + (simd.fma(a_low, b, missed) if weighted else missed)


@inline
def _finish(running: Running, bound: float, gram: np.ndarray, i: int, j: int) -> None:
    p = gram.shape[1] - 1
    if j < gram.shape[2] and (i == j or i < min(j, p)):
        precise.add_to(gram, min(i, p), j, simd.total(running[0] - simd.splat(4 * bound)))
        precise.add_to(gram, min(i, p), j, simd.total(running[1]))


@kernel
def accumulate(
    layout: np.ndarray, first: int, last: int, p: int, width: int, weighted: bool, block: int
) -> np.ndarray:
    """Shorter blocks are slower and more exact."""
    gram, norms = np.zeros((3, p + 1, width)), np.zeros(width + 3)
    panel = high = low = new_panel(width + 1, block)
    if weighted:
        high, low = new_panel(width, block), new_panel(width, block)
    for start in range(first, last, block):
        length = pack(layout, start, min(block, last - start), 1, panel)
        for j in range(width):
            for row in range(0, length if weighted else 0, LANES):
                value, weight = simd.load(panel, j, row), simd.load(panel, width, row)
                simd.store(high, j, row, value * weight)
                simd.store(low, j, row, simd.fms(value, weight, value * weight))
            norms[j] = math.sqrt(dot(panel, j, high, j, length))
        for j in range(0, width, 4):
            i = 0
            while i < min(j + 4, width):
                n0, n1, n2, n3 = (
                    norms[i] * norms[j],
                    norms[i] * norms[j + 1],
                    norms[i] * norms[j + 2],
                    norms[i] * norms[j + 3],
                )
                s0, s1, s2, s3 = _start(n0), _start(n1), _start(n2), _start(n3)
                for row in range(0, length, LANES):
                    a, a_low = simd.load(high, i, row), simd.load(low, i, row)
                    s0 = _step(s0, a, a_low, simd.load(panel, j, row), weighted)
                    s1 = _step(s1, a, a_low, simd.load(panel, j + 1, row), weighted)
                    s2 = _step(s2, a, a_low, simd.load(panel, j + 2, row), weighted)
                    s3 = _step(s3, a, a_low, simd.load(panel, j + 3, row), weighted)
                _finish(s0, n0, gram, i, j)
                _finish(s1, n1, gram, i, j + 1)
                _finish(s2, n2, gram, i, j + 2)
                _finish(s3, n3, gram, i, j + 3)
                i = i + 1 if i + 1 < p else max(i + 1, j)  # products of different targets are of no use
    return precise.put_in_order(gram)


@kernel
def unshift(shifted: np.ndarray, shift: np.ndarray, constant: int, p: int, width: int) -> np.ndarray:
    """From a float64 Gram matrix of shifted columns. Its rounding errors stay small beside their spread."""
    gram = np.zeros((3, p + 1, width))
    for i in range(width):
        for j in range(i, width if i < p else i + 1):
            row = min(i, p)
            if constant != i and constant != j:
                gram[0, row, j] = shifted[i if i < p else -1, j]
            if constant != NO_CONSTANT:
                value = shift[0, constant]
                count = shifted[constant, constant] / value / value
                high, low = precise.multiply(shift[0, i], 0.0, shift[0, j], 0.0)
                for a, b in (
                    (count, high),
                    (count, low),
                    (shift[0, i], _column_sum(shifted, j, constant) / value),
                    (shift[0, j], _column_sum(shifted, i, constant) / value),
                ):
                    precise.add_to(gram, row, j, a * b)
                    precise.add_to(gram, row, j, simd.fms(a, b, a * b))
    return precise.put_in_order(gram)


@inline
def _column_sum(shifted: np.ndarray, j: int, constant: int) -> float:
    return 0.0 if j == constant else shifted[min(j, constant), max(j, constant)]
