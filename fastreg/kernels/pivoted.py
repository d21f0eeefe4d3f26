"""Cholesky with pivoting, in pairs of floats. It reveals rank as a pivoted QR does, and to as many digits.

R keeps its high and low parts in two matrices, with the columns in the order chosen.
"""

import numpy as np

from fastreg.kernels import precise, simd
from fastreg.kernels.jit import helper, kernel
from fastreg.kernels.simd import LANES


@helper
def _subtract_row(
    high: np.ndarray,
    low: np.ndarray,
    i: int,
    times: precise.Pair,
    R: np.ndarray,
    R_low: np.ndarray,
    m: int,
    first: int,
    last: int,
) -> None:
    """Row i -= times * R[m], from column `first`. It overhangs `last` by up to a vector."""
    a, a_low = simd.splat(times[0]), simd.splat(times[1])
    for j in range(first, last, LANES):
        product, product_low = precise.multiply(a, a_low, simd.load(R, m, j), simd.load(R_low, m, j))
        rest, rest_low = precise.subtract(simd.load(high, i, j), simd.load(low, i, j), product, product_low)
        simd.store(high, i, j, rest)
        simd.store(low, i, j, rest_low)


@kernel
def extend(
    gram: np.ndarray,
    merit: np.ndarray,
    least: float,
    R: np.ndarray,
    R_low: np.ndarray,
    remaining: np.ndarray,
    order: np.ndarray,
    first: int,
    last: int,
) -> int:
    """Add rows `first` to `last`, and return how many R has: fewer once no column is worth `least`.

    A column's worth is its `merit` times its `remaining` sum of squares, a pair that is kept up to date.
    """
    p, width = gram.shape[1] - 1, gram.shape[2]
    for k in range(first, last):
        best = k
        for j in range(k, p):
            if remaining[0, order[j]] * merit[order[j]] > remaining[0, order[best]] * merit[order[best]]:
                best = j
        pivot = order[best]
        if not remaining[0, pivot] * merit[pivot] > least:
            return k
        order[k], order[best] = pivot, order[k]
        for m in range(k):
            R[m, k], R[m, best] = R[m, best], R[m, k]
            R_low[m, k], R_low[m, best] = R_low[m, best], R_low[m, k]
        for j in range(k + 1, width):
            above, right = min(pivot, order[j]), max(pivot, order[j])
            R[k, j], R_low[k, j] = gram[0, above, right], gram[1, above, right]
        for m in range(k):
            _subtract_row(R, R_low, k, (R[m, k], R_low[m, k]), R, R_low, m, k + 1, width)
        R[k, k], R_low[k, k] = precise.square_root(remaining[0, pivot], remaining[1, pivot])
        for j in range(k + 1, width):
            high, low = R[k, j], R_low[k, j] = precise.divide(R[k, j], R_low[k, j], R[k, k], R_low[k, k])
            high, low = precise.multiply(high, low, high, low)
            c = order[j]
            remaining[0, c], remaining[1, c] = precise.subtract(remaining[0, c], remaining[1, c], high, low)
    return last


@kernel
def forward(R: np.ndarray, R_low: np.ndarray, kept: np.ndarray, triples: np.ndarray) -> np.ndarray:
    """Solve R'q = g for the kept columns of each row g. The cancellation is all here, so q can be float64."""
    rank, targets = len(kept), triples.shape[1]
    high, low = np.zeros((targets, rank + LANES)), np.zeros((targets, rank + LANES))
    for i in range(targets):
        for k in range(rank):
            high[i, k], low[i, k] = triples[0, i, kept[k]], triples[1, i, kept[k]]
        for k in range(rank):
            q = high[i, k], low[i, k] = precise.divide(high[i, k], low[i, k], R[k, k], R_low[k, k])
            _subtract_row(high, low, i, q, R, R_low, k, k + 1, rank)
    return high
