"""The Gram matrix of a sparse X and some dense columns, as `precise_gram` lays it out, from exact products.

A call fills only its own band of the matrix's rows, and adds the data's rows in their order. So threads share one
matrix, and no number of them changes a bit of it.
"""

from typing import NamedTuple

import numpy as np

from fastreg.kernels import precise, simd, triples
from fastreg.kernels.compressed import Compressed, unsigned
from fastreg.kernels.jit import allocating_helper, inline, kernel, lean_kernel
from fastreg.kernels.precise import Triple
from fastreg.kernels.simd import LANES

_FULL = 255  # a byte
_AHEAD = 8  # tails, by which fetching leads


class Piece(NamedTuple):
    """What the data's rows `first` to `last` add to the Gram matrix's rows `top` to `bottom`."""

    first: int
    last: int
    top: int
    bottom: int


@kernel
def add_counts(X: Compressed, piece: Piece, gram: np.ndarray) -> None:
    """X'X, where every entry is 1. The counts are kept in bytes, so that they stay in cache, until one is full."""
    starts, columns, _ = X
    top, bottom, p = unsigned(piece.top), unsigned(piece.bottom), gram.shape[1] - 1
    counts = np.zeros((piece.bottom - piece.top, p), np.uint8)
    for row in range(piece.first, piece.last):
        end = unsigned(starts[row + 1])
        for at in range(unsigned(starts[row]), end):
            i = unsigned(columns[at])
            if i >= bottom:
                break
            if i >= top:
                for other in range(at, end):
                    j = columns[other]
                    count = counts[i - top, j]
                    if count == _FULL:
                        gram[0, i, j] += _FULL
                        count = np.uint8(0)
                    counts[i - top, j] = count + 1
    for i in range(top, bottom):
        for j in range(i, unsigned(p)):
            gram[0, i, j] += counts[i - top, j]


@kernel
def add_products(X: Compressed, weights: np.ndarray, piece: Piece, gram: np.ndarray) -> None:
    """X'WX in triples, one row of it at a time, so that the sums stay in cache. `weights` may be empty."""
    _, columns, values = X
    bounds, tails, tail_weights = _tails_by_column(X, weights, piece)
    for i in range(piece.top, piece.bottom):
        for place in range(bounds[i - piece.top], bounds[i - piece.top + 1]):
            upcoming = tails[min(place + _AHEAD, len(tails) - 1), 0]
            simd.prefetch(simd.address_of(columns) + upcoming * columns.itemsize)
            simd.prefetch(simd.address_of(values) + upcoming * values.itemsize)
            at, end = unsigned(tails[place, 0]), unsigned(tails[place, 1])
            weight = tail_weights[place] if len(weights) else 1.0
            value, value_low = values[at] * weight, simd.fms(values[at], weight, values[at] * weight)
            for other in range(at, end):
                term = triples.pair_times(value, value_low, values[other])
                triples.add_at(gram, unsigned(i), columns[other], term)


@allocating_helper
def _tails_by_column(X: Compressed, weights: np.ndarray, piece: Piece) -> tuple[np.ndarray, ...]:
    """A tail runs from an entry to the end of its row. Those that start in the band, sorted by that column.

    Returns where each column's tails begin, each tail's two ends, and its row's weight.
    """
    starts, columns, _ = X
    top, bottom = piece.top, piece.bottom
    bounds = np.zeros(bottom - top + 2, np.intp)
    for at in range(starts[piece.first], starts[piece.last]):
        if top <= columns[at] < bottom:
            bounds[columns[at] - top + 2] += 1
    for i in range(1, len(bounds)):
        bounds[i] += bounds[i - 1]
    tails, tail_weights = np.empty((bounds[-1], 2), np.int64), np.empty(bounds[-1] if len(weights) else 0)
    for row in range(piece.first, piece.last):
        for at in range(starts[row], starts[row + 1]):
            if top <= columns[at] < bottom:
                place = bounds[columns[at] - top + 1]
                bounds[columns[at] - top + 1] = place + 1
                tails[place, 0], tails[place, 1] = at, starts[row + 1]
                if len(weights):
                    tail_weights[place] = weights[row]
    return bounds, tails, tail_weights


@lean_kernel
def put_in_order(gram: np.ndarray, top: int, bottom: int) -> None:
    for i in range(top, bottom):
        for j in range(i, gram.shape[2]):
            if gram[1, i, j] != 0 or gram[2, i, j] != 0:
                gram[0, i, j], gram[1, i, j], gram[2, i, j] = triples.in_order(triples.get(gram, i, j))


@kernel
def border(X: Compressed, p: int, dense: np.ndarray, weights: np.ndarray, first: int) -> np.ndarray:
    """[X 1]'W times the `dense` columns, whose rows start at X's `first`, and then a row with their squares.

    `p` counts the columns of X. The result has three rows for each of those, with the terms of the triples.
    """
    starts, columns, values = X
    width, zero = dense.shape[1], simd.splat(0.0)
    sums = simd.aligned(np.zeros((3 * (p + 2) + 3, width)))
    for k in range(0, width, LANES):
        for row in range(first, first + len(dense)):
            y, weight = simd.load(dense, row - first, k), simd.splat(weights[row] if len(weights) else 1.0)
            weighted, weighted_low = y * weight, simd.fms(y, weight, y * weight)
            for at in range(unsigned(starts[row]), unsigned(starts[row + 1])):
                i = np.intp(columns[at])
                if values[at] == 1 and not len(weights):
                    high, middle, low = _load(sums, i, k)
                    _store(sums, i, k, precise.extend(high, middle, low, y))
                else:
                    term = triples.pair_times(weighted, weighted_low, simd.splat(values[at]))
                    _store(sums, i, k, triples.add(_load(sums, i, k), term))
            _store(sums, p, k, triples.add(_load(sums, p, k), (weighted, weighted_low, zero)))
            square = triples.pair_times(weighted, weighted_low, y)
            _store(sums, p + 1, k, triples.add(_load(sums, p + 1, k), square))
    return sums[: 3 * (p + 2)]


@inline
def _load(sums: np.ndarray, i: int, k: int) -> Triple:
    return simd.load(sums, 3 * i, k), simd.load(sums, 3 * i + 1, k), simd.load(sums, 3 * i + 2, k)


@inline
def _store(sums: np.ndarray, i: int, k: int, total: Triple) -> None:
    simd.store(sums, 3 * i, k, total[0])
    simd.store(sums, 3 * i + 1, k, total[1])
    simd.store(sums, 3 * i + 2, k, total[2])
