"""X times the coefficients, with no copy of X whatever its dtype or order."""

from typing import Any

import numpy as np

from fastreg.inputs import Table
from fastreg.kernels import simd
from fastreg.kernels.jit import kernel
from fastreg.kernels.panel import BLOCK_ROWS, KINDS, describe, list_lines, new_panel, pack
from fastreg.kernels.simd import LANES
from fastreg.threads import reduce_parts

_THREADED_CELLS = 1 << 18
_MOST_PART_CELLS = 1 << 21
_MOST_TARGETS = 4  # with more, BLAS's tiles win


def predict(coefficients: np.ndarray, intercept: Any, X: Table) -> np.ndarray:
    """Shaped as `X @ coefficients.T + intercept`. NaN or infinity in X is an error."""
    coefficients = np.asarray(coefficients, float)
    if coefficients.shape[-1:] != X.shape[1:]:
        raise ValueError(f"coef_ has shape {coefficients.shape}, but X has {X.shape[1]} columns")
    B = np.empty((coefficients.size // X.shape[1], X.shape[1] + 1))
    B[:, :-1], B[:, -1] = coefficients, intercept
    out = np.empty((X.shape[0], len(B)))
    if len(B) <= _MOST_TARGETS and all(group.dtype in KINDS for group in X.groups):
        layout, cells = describe(X.groups), X.shape[0] * X.shape[1]
        step = min(max(cells // 4, _THREADED_CELLS), _MOST_PART_CELLS) // X.shape[1] + 8 & -8
        finite = reduce_parts(lambda first, last: _fill(layout, first, last, B, out), len(out), step, min)
    else:
        finite = True
        for first, chunk in X.chunks():
            with np.errstate(all="ignore"):
                rows = np.matmul(chunk, B[:, :-1].T, out=out[first : first + len(chunk)])
                rows += B[:, -1]
            finite &= bool(np.isfinite(chunk).all())
    if not finite:
        X.require_finite()
    return out[:, 0] if coefficients.ndim == 1 else out


@kernel
def _fill(layout: np.ndarray, first: int, last: int, B: np.ndarray, out: np.ndarray) -> bool:
    """Returns whether every result is finite."""
    p, zero = B.shape[1] - 1, simd.splat(0.0)
    block = min(BLOCK_ROWS, max(LANES, (4096 // p) & -LANES), last - first)
    panel, zeros, lines = new_panel(p + 1, block), zero, np.empty((1, 1024), np.intp)
    for start in range(first, last, max(block, 1)):
        rows = min(block, last - start)
        length = pack(layout, start, rows, 1, panel)
        fetched = list_lines(layout, start + rows, min(block, last - start - rows), lines)
        progress, pace = 0, min((fetched << 16) // (len(B) * p * length // LANES), 1 << 16)
        for k in range(len(B)):
            for row in range(0, rows, LANES):
                total = zero
                for j in range(p):
                    total = simd.multiply_add(simd.load(panel, j, row), simd.splat(B[k, j]), total)
                    simd.prefetch(lines, progress >> 16)
                    progress += pace
                zeros = simd.multiply_add(total, zero, zeros)
                if len(B) == 1 and row + LANES <= rows:
                    simd.store(out, start + row, 0, total + simd.splat(B[k, p]))
                else:
                    for lane in range(min(LANES, rows - row)):
                        out[start + row + lane, k] = simd.lane(total, lane) + B[k, p]
    return simd.total(zeros) == 0
