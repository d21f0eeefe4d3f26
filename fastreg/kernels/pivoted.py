"""Cholesky with pivoting, in pairs of floats. It reveals rank as a pivoted QR does, and to as many digits."""

import math
from typing import NamedTuple

import numpy as np

from fastreg.kernels import precise, simd
from fastreg.kernels.jit import helper, kernel
from fastreg.kernels.simd import LANES


class Pairs(NamedTuple):
    """A matrix of pairs of floats. Its rows have room for a vector to overhang."""

    high: np.ndarray
    low: np.ndarray


class Progress(NamedTuple):
    R: Pairs  # a row for each pivot, with the columns in `order`
    order: np.ndarray
    remaining: Pairs  # one row: the part of each column's sum of squares that the pivots leave
    norms: np.ndarray  # 1 for a column of zeros


@helper
def subtract_row(Z: Pairs, i: int, times: precise.Pair, R: Pairs, m: int, first: int, last: int) -> None:
    """Z[i] -= times * R[m], from column `first`. It overhangs `last` by up to a vector."""
    a, a_low = simd.splat(times[0]), simd.splat(times[1])
    for j in range(first, last, LANES):
        product, product_low = precise.multiply(a, a_low, simd.load(R.high, m, j), simd.load(R.low, m, j))
        rest, rest_low = precise.subtract(
            simd.load(Z.high, i, j), simd.load(Z.low, i, j), product, product_low
        )
        simd.store(Z.high, i, j, rest)
        simd.store(Z.low, i, j, rest_low)


@helper
def _divide(Z: Pairs, i: int, j: int, R: Pairs, k: int) -> precise.Pair:
    """Z[i, j] /= R[k, k]"""
    quotient = precise.divide(Z.high[i, j], Z.low[i, j], R.high[k, k], R.low[k, k])
    Z.high[i, j], Z.low[i, j] = quotient
    return quotient


@kernel
def start(gram: np.ndarray, max_rank: int) -> Progress:
    """For a Gram matrix as `precise_gram` lays it out."""
    p, width = gram.shape[1] - 1, gram.shape[2]
    R = Pairs(np.zeros((max_rank, width + LANES)), np.zeros((max_rank, width + LANES)))
    remaining = Pairs(np.zeros((1, width)), np.zeros((1, width)))
    order, norms = np.empty(width, np.intp), np.zeros(width)
    for j in range(width):
        squares = gram[0, min(j, p), j]
        remaining.high[0, j], remaining.low[0, j] = squares, gram[1, min(j, p), j]
        order[j], norms[j] = j, math.sqrt(squares) if squares > 0 else 1.0
    return Progress(R, order, remaining, norms)


@kernel
def extend(
    gram: np.ndarray, progress: Progress, tolerance: float, intercept: bool, first: int, last: int
) -> int:
    """Add rows `first` to `last` to R, and return how many it has.

    Those are fewer once every column is within `tolerance` of the pivots. An intercept, X's last column, goes first.
    """
    p, width = gram.shape[1] - 1, gram.shape[2]
    R, order, remaining, norms = progress
    for k in range(first, last):
        best, largest = k, 0.0
        for j in range(k, p):
            share = remaining.high[0, order[j]] / norms[order[j]] / norms[order[j]]
            if intercept and order[j] == p - 1:
                share *= 2
            if share > largest:
                best, largest = j, share
        if largest <= tolerance * tolerance:
            return k
        pivot = order[best]
        order[k], order[best] = pivot, order[k]
        for m in range(k):
            R.high[m, k], R.high[m, best] = R.high[m, best], R.high[m, k]
            R.low[m, k], R.low[m, best] = R.low[m, best], R.low[m, k]
        for j in range(k + 1, width):
            above, right = min(pivot, order[j]), max(pivot, order[j])
            R.high[k, j], R.low[k, j] = gram[0, above, right], gram[1, above, right]
        for m in range(k):
            subtract_row(R, k, (R.high[m, k], R.low[m, k]), R, m, k + 1, width)
        R.high[k, k], R.low[k, k] = precise.square_root(remaining.high[0, pivot], remaining.low[0, pivot])
        for j in range(k + 1, width):
            high, low = _divide(R, k, j, R, k)
            high, low = precise.multiply(high, low, high, low)
            column = order[j]
            rest = precise.subtract(remaining.high[0, column], remaining.low[0, column], high, low)
            remaining.high[0, column], remaining.low[0, column] = rest
    return last


@helper
def substitute_backward(R: Pairs, rank: int, width: int) -> None:
    """Replace R's columns after the first `rank` by their coefficients on those."""
    for k in range(rank - 1, -1, -1):
        for m in range(k + 1, rank):
            subtract_row(R, k, (R.high[k, m], R.low[k, m]), R, m, rank, width)
        for j in range(rank, width):
            _divide(R, k, j, R, k)


@helper
def substitute_forward(R: Pairs, rank: int, Z: Pairs, i: int) -> None:
    """Replace Z[i] by the solution of R'z = Z[i]."""
    for k in range(rank):
        subtract_row(Z, i, _divide(Z, i, k, R, k), R, k, k + 1, rank)
