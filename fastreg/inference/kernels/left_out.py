"""Each row's error when it is left out of a ridge fit, for many alphas in one pass.

That error is the row's residual over 1 - h, where its leverage h is a weighted sum of its squared coordinates.
"""

from typing import NamedTuple

import numpy as np

from fastreg.kernels import prefetch, simd
from fastreg.kernels.jit import helper, kernel
from fastreg.kernels.panel import Span, new_panel, pack, round_up
from fastreg.kernels.row_tiles import TRIO, load_trio, plus_multiple, store_trio, zero_trio
from fastreg.kernels.simd import LANES

HEIGHT = 4  # matrices that multiply a panel have a whole number of that many rows
_BLOCK = 96


class Smoother(NamedTuple):
    """What turns a row of [X Y] into its leverages and residuals."""

    shift: np.ndarray  # taken off the row first
    combinations: np.ndarray  # give its coordinates and then its residuals; empty if the row is those already
    shrinkage: np.ndarray  # for each alpha, the weights of the squared coordinates
    alphas: int  # rising, so that the first has the largest leverages
    targets: int
    max_leverage: float  # beyond it, 1 - h has lost too many digits


@kernel
def sum_squares(span: Span, smoother: Smoother, is_skipped: np.ndarray) -> np.ndarray:
    """The weighted squares of the errors, for each alpha. Rows of too much leverage are skipped, and marked."""
    combinations, shrinkage = smoother.combinations, smoother.shrinkage
    rank, width = shrinkage.shape[1], span.width
    panel, leverages, weights = (
        new_panel(width + 1, _BLOCK),
        new_panel(len(shrinkage), _BLOCK),
        new_panel(1, _BLOCK),
    )
    combined = new_panel(len(combinations), _BLOCK) if len(combinations) else panel
    sums, addresses = np.zeros(smoother.alphas), prefetch.new_list()
    for start in range(span.first, span.last, _BLOCK):
        rows = min(_BLOCK, span.last - start)
        pack(span.layout, start, rows, 1, smoother.shift, panel)
        upcoming = prefetch.list_rows(
            span.layout, start + rows, min(_BLOCK, span.last - start - rows), addresses
        )
        length = round_up(rows, TRIO)
        _multiply(combinations, panel, length, combined, upcoming)
        for j in range(rank):
            for row in range(0, length, LANES):
                simd.store(combined, j, row, simd.load(combined, j, row) * simd.load(combined, j, row))
        _multiply(shrinkage, combined, length, leverages, upcoming[:0])

        for row in range(length):
            weight = 0.0 if row >= rows else panel[width, row] if span.weighted else 1.0
            if weight * leverages[0, row] > smoother.max_leverage:
                is_skipped[start + row], weight = True, 0.0
            weights[0, row] = weight
        for a in range(smoother.alphas):
            total = simd.splat(0.0)
            for row in range(0, length, LANES):
                w = simd.load(weights, 0, row)
                rest, squares = simd.splat(1.0) - w * simd.load(leverages, a, row), simd.splat(0.0)
                for k in range(smoother.targets):
                    residual = simd.load(combined, rank + a * smoother.targets + k, row)
                    squares = simd.multiply_add(residual, residual, squares)
                total = total + simd.where_nonzero(w, w * squares / (rest * rest))
            sums[a] += simd.total(total)
    return sums


@helper
def _multiply(M: np.ndarray, panel: np.ndarray, length: int, out: np.ndarray, upcoming: np.ndarray) -> None:
    """out[:, :length] = M @ panel[:, :length], with the `upcoming` addresses fetched meanwhile."""
    height, depth = M.shape
    fetched, per_fetch = 0, prefetch.share(upcoming, length // TRIO * (height // HEIGHT))
    for row in range(0, length, TRIO):
        for i in range(0, height, HEIGHT):
            fetched = prefetch.fetch(upcoming, fetched, per_fetch)
            a = b = c = d = zero_trio()
            m0, m1, m2, m3 = M[i], M[i + 1], M[i + 2], M[i + 3]
            for j in range(depth):
                x = load_trio(panel, j, row)
                a, b = plus_multiple(a, m0[j], x), plus_multiple(b, m1[j], x)
                c, d = plus_multiple(c, m2[j], x), plus_multiple(d, m3[j], x)
            store_trio(out, i, row, a)
            store_trio(out, i + 1, row, b)
            store_trio(out, i + 2, row, c)
            store_trio(out, i + 3, row, d)
