"""X'W(y - Xb) and the residual sum of squares, from the original data and far beyond float64's precision."""

import numpy as np

from fastreg.kernels import precise, simd
from fastreg.kernels.jit import helper, kernel
from fastreg.kernels.panel import BLOCK_ROWS, new_panel, pack
from fastreg.kernels.simd import LANES

_RESIDUAL, _WEIGHTED = 0, 2  # rows of the scratch panel; each has its low part in the next


@helper
def _residuals(panel: np.ndarray, length: int, B: np.ndarray, k: int, weights: int, out: np.ndarray) -> None:
    p, zero = B.shape[2], simd.splat(0.0)
    for row in range(0, length, LANES):
        high, low = simd.load(panel, p + k, row), zero
        for j in range(p):
            x, b = simd.load(panel, j, row), simd.splat(-B[0, k, j])
            high, error = precise.two_sum(high, x * b)
            low = low + (error + simd.fma(x, simd.splat(-B[1, k, j]), simd.fms(x, b, x * b)))
        high, low = precise.two_sum(high, low)
        simd.store(out, _RESIDUAL, row, high)
        if weights:
            high, low = precise.multiply(high, low, simd.load(panel, weights, row), zero)
        simd.store(out, _WEIGHTED, row, high)
        simd.store(out, _WEIGHTED + 1, row, low)
    for row in range(length if weights else 0):
        if panel[weights, row] == 0:  # its residual may even have overflowed
            out[_RESIDUAL, row] = out[_WEIGHTED, row] = out[_WEIGHTED + 1, row] = 0.0


@helper
def _add_dot(
    A: np.ndarray, i: int, scratch: np.ndarray, length: int, thorough: bool, total: np.ndarray, k: int, j: int
) -> None:
    """total[k, j] += A[i] @ the weighted residuals"""
    high = middle = low = simd.splat(0.0)
    for row in range(0, length, LANES):
        x = simd.load(A, i, row)
        r, r_low = simd.load(scratch, _WEIGHTED, row), simd.load(scratch, _WEIGHTED + 1, row)
        high, error = precise.two_sum(high, x * r)
        if thorough:
            small, first = precise.two_sum(simd.fms(x, r, x * r), x * r_low)
            small, second = precise.two_sum(small, error)
            middle, third = precise.two_sum(middle, small)
            low = low + ((first + second) + (third + simd.fms(x, r_low, x * r_low)))
        else:
            middle = middle + (error + simd.fma(x, r_low, simd.fms(x, r, x * r)))
    a, b, c = total[0, k, j], total[1, k, j], total[2, k, j] + simd.total(low)
    for lane in range(LANES):
        a, b, c = precise.extend(a, b, c, simd.lane(high, lane))
        b, error = precise.two_sum(b, simd.lane(middle, lane))
        c += error
    total[0, k, j], total[1, k, j], total[2, k, j] = a, b, c


@kernel
def accumulate(
    layout: np.ndarray,
    first: int,
    last: int,
    p: int,
    width: int,
    weighted: bool,
    B: np.ndarray,
    thorough: bool,
) -> np.ndarray:
    """Triples with a row for each target: its gradient, and then its residual sum of squares.

    `thorough` sums to 45 digits instead of 31, which large residuals need at high condition numbers.
    """
    total = np.zeros((3, width - p, p + 1))
    block = min(BLOCK_ROWS, last - first)
    panel, scratch = new_panel(width + 1, block), new_panel(4, block)
    for start in range(first, last, block):
        length = pack(layout, start, min(block, last - start), 1, panel)
        for k in range(width - p):
            _residuals(panel, length, B, k, width if weighted else 0, scratch)
            for j in range(p):
                _add_dot(panel, j, scratch, length, thorough, total, k, j)
            _add_dot(scratch, _RESIDUAL, scratch, length, False, total, k, p)
    return precise.put_in_order(total)
