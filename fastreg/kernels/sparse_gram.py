"""The Gram matrix of a sparse X and some dense columns, as `precise_gram` lays it out, from exact products.

A call fills only its own band of the matrix's rows, and adds the data's rows in their order. So threads share one
matrix, and no number of them changes a bit of it.
"""

from typing import NamedTuple

import numpy as np

from fastreg.kernels import simd, triples
from fastreg.kernels.compressed import Compressed, unsigned
from fastreg.kernels.jit import inline, kernel, lean_kernel
from fastreg.kernels.precise import Triple


class Piece(NamedTuple):
    """What the data's rows `first` to `last` add to the Gram matrix's rows `top` to `bottom`."""

    first: int
    last: int
    top: int
    bottom: int


@inline
def _weighted(value: float, weights: np.ndarray, row: int) -> tuple[float, float]:
    """As a pair. Without weights, that array is empty."""
    if not len(weights):
        return value, 0.0
    return value * weights[row], simd.fms(value, weights[row], value * weights[row])


@lean_kernel
def add_whole_products(X: Compressed, weights: np.ndarray, piece: Piece, gram: np.ndarray) -> None:
    """X'WX in plain floats, which is exact for whole numbers until a sum reaches 2⁵³."""
    starts, columns, values = X
    top, bottom, plane = np.uint32(piece.top), np.uint32(piece.bottom), gram[0]
    for row in range(piece.first, piece.last):
        end = unsigned(starts[row + 1])
        for at in range(unsigned(starts[row]), end):
            i = columns[at]
            if i >= bottom:
                break
            if i >= top:
                value = _weighted(values[at], weights, row)[0]
                for other in range(at, end):
                    plane[i, columns[other]] += value * values[other]


@lean_kernel
def add_products(X: Compressed, weights: np.ndarray, piece: Piece, gram: np.ndarray) -> None:
    """X'WX in triples."""
    starts, columns, values = X
    top, bottom = np.uint32(piece.top), np.uint32(piece.bottom)
    for row in range(piece.first, piece.last):
        end = unsigned(starts[row + 1])
        for at in range(unsigned(starts[row]), end):
            i = columns[at]
            if i >= bottom:
                break
            if i >= top:
                value, value_low = _weighted(values[at], weights, row)
                for other in range(at, end):
                    term = triples.pair_times(value, value_low, values[other])
                    triples.add_at(gram, i, columns[other], term)


@lean_kernel
def put_in_order(gram: np.ndarray, top: int, bottom: int) -> None:
    for i in range(top, bottom):
        for j in range(i, gram.shape[2]):
            if gram[1, i, j] != 0 or gram[2, i, j] != 0:
                gram[0, i, j], gram[1, i, j], gram[2, i, j] = triples.in_order(triples.get(gram, i, j))


@kernel
def border(X: Compressed, p: int, Y: np.ndarray, weights: np.ndarray, first: int, last: int) -> np.ndarray:
    """[X 1]'W[1 Y] over those rows, and then a row with the squares of Y. `p` counts the columns of X."""
    starts, columns, values = X
    width = 1 + Y.shape[1]
    # The terms of a triple are side by side, and a vector holds those of several dense columns.
    sums = np.zeros((3 * (p + 2), width + simd.LANES))
    plain = np.zeros((1, width + simd.LANES))
    plain[0, 0] = 1.0
    for row in range(first, last):
        for k in range(Y.shape[1]):
            plain[0, 1 + k] = Y[row, k]
        for k in range(0, width, simd.LANES):
            y, weight = simd.load(plain, 0, k), simd.splat(weights[row] if len(weights) else 1.0)
            weighted, weighted_low = y * weight, simd.fms(y, weight, y * weight)
            for at in range(unsigned(starts[row]), unsigned(starts[row + 1])):
                term = triples.pair_times(weighted, weighted_low, simd.splat(values[at]))
                _add_vectors(sums, np.intp(columns[at]), k, term)
            _add_vectors(sums, p, k, (weighted, weighted_low, simd.splat(0.0)))
            _add_vectors(sums, p + 1, k, triples.pair_times(weighted, weighted_low, y))
    return sums


@inline
def _add_vectors(sums: np.ndarray, i: int, k: int, term: Triple) -> None:
    before = simd.load(sums, 3 * i, k), simd.load(sums, 3 * i + 1, k), simd.load(sums, 3 * i + 2, k)
    high, middle, low = triples.add(before, term)
    simd.store(sums, 3 * i, k, high)
    simd.store(sums, 3 * i + 1, k, middle)
    simd.store(sums, 3 * i + 2, k, low)
