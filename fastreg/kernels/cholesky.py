"""The Cholesky factor of a float64 Gram matrix, the solution from it, and how far that can be trusted."""

import math

import numpy as np

from fastreg.kernels import simd
from fastreg.kernels.gram import NO_CONSTANT
from fastreg.kernels.jit import helper, kernel
from fastreg.kernels.products import add_multiple, dot
from fastreg.kernels.simd import LANES, TILE

# Between these sums of squares, neither a product nor its rounding error leaves the range of float64.
LEAST_SQUARES, MOST_SQUARES = 1e-150, 1e150
MOST_GROWTH = 1e3  # of rounding errors, in an answer that is accepted unrefined
_LEAST_PIVOT = 1e-13


@kernel
def factor(gram: np.ndarray, L: np.ndarray, first: int, last: int) -> bool:
    """Extend L, which starts as zeros, by rows `first` to `last`. Its diagonal holds reciprocals."""
    for left in range(0, last, TILE):
        top, length = max(first, left), left & -LANES
        for i in range(top, last if length else top, TILE):
            tile = simd.empty_tile(L)
            for k in range(0, length, LANES):
                tile = simd.extend_tile(tile, L, i, L, left, k)
            simd.add_tile(L, i, left, tile)
        for j in range(left, min(left + TILE, last)):
            for i in range(max(top, j), last):
                value = gram[j, i] - L[i, j]
                for k in range(length, j):
                    value -= L[i, k] * L[j, k]
                if i > j:
                    L[i, j] = value * L[j, j]
                elif value > _LEAST_PIVOT * gram[j, j] and LEAST_SQUARES < gram[j, j] < MOST_SQUARES:
                    L[j, j] = 1 / math.sqrt(value)
                else:
                    return False
    return True


@helper
def substitute(L: np.ndarray, p: int, Z: np.ndarray, k: int) -> None:
    """Replace Z[k] by the solution of L L' z = Z[k]."""
    for i in range(p):
        Z[k, i] = (Z[k, i] - dot(L, i, Z, k, i)) * L[i, i]
    for i in range(p - 1, -1, -1):
        Z[k, i] *= L[i, i]
        add_multiple(Z, k, -Z[k, i], L, i, i)


@kernel
def solve(
    gram: np.ndarray, L: np.ndarray, shift: np.ndarray, constant: int, few_rows: bool, B: np.ndarray
) -> tuple[float, float, float]:
    """Fill each row of B with a target's coefficients and then its residual sum of squares, or NaN if that
    is lost in rounding. The rows of `shift` after the first get the norms of the columns, shifted and not.

    Returns how much rounding errors may have grown in the coefficients, the norm of the equilibrated Gram
    matrix's inverse, and the factor by which the shift lowered the condition number.
    """
    p = B.shape[1] - 1
    value = shift[0, constant] if constant != NO_CONSTANT else 1.0
    widest = offsets = 0.0
    for j in range(p + len(B)):
        squares = full = gram[j, j] if j < p else gram[-1, j]
        if constant != NO_CONSTANT and j != constant:
            ratio, cross = shift[0, j] / value, gram[j, constant] if j < constant else gram[constant, j]
            full += ratio * (2 * cross + ratio * gram[constant, constant])
            if j < p:
                offsets += ratio * ratio * gram[constant, constant] / squares
                widest = max(widest, full / squares)
        if not LEAST_SQUARES < full < MOST_SQUARES:
            return math.inf, math.inf, 1.0
        shift[1, j], shift[2, j] = math.sqrt(squares), math.sqrt(full)
        shift[3, j] = (j * j * 0.6180339887 + j * 0.4142135623) % 1.0 - 0.45
    gain = math.sqrt(max(widest, 1 + offsets))

    # Two steps of inverse iteration, from a start that no pattern in the data is orthogonal to.
    before = after = 1.0
    for _ in range(2):
        for j in range(p):
            shift[3, j] *= shift[1, j]
        substitute(L, p, shift, 3)
        before, after = after, 0.0
        for j in range(p):
            shift[3, j] *= shift[1, j]
            after += shift[3, j] * shift[3, j]
    inverse_norm = math.sqrt(after / before)

    growth = 0.0
    for k in range(len(B)):
        for j in range(p):
            B[k, j] = gram[j, p + k]
        substitute(L, p, B, k)
        residual, moved = gram[-1, p + k], shift[0, p + k]
        squares, largest = 0.0, 5e-324
        for j in range(p):
            term = abs(B[k, j]) * shift[1, j]
            squares, largest = squares + term * term, max(largest, term)
            residual -= B[k, j] * gram[j, p + k]
            moved -= 0.0 if j == constant else B[k, j] * shift[0, j]
        B[k, p] = residual if squares + gram[-1, p + k] < MOST_GROWTH / 4 * residual else math.nan
        error = inverse_norm * (math.sqrt(squares) + shift[1, p + k] / 3)
        if constant != NO_CONSTANT:
            B[k, constant] += moved / value
            unshifted = 0.0
            for j in range(constant if few_rows else 0, constant + 1 if few_rows else p):
                unshifted = max(unshifted, abs(B[k, j]) * shift[2, j])
            growth = max(growth, (gain * error + shift[2, p + k]) / unshifted)
        growth = max(growth, error / largest)
    return growth, inverse_norm, gain
