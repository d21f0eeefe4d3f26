"""GLS for a W that can be multiplied by, but is too costly to factor.

With [X Y] = VR for a nearly orthonormal V, any root of the small matrix V'WV, times R, is a few rows that pose
the same problem. Unlike X'WX, that does not square the condition number of X.
"""

from collections.abc import Callable

import numpy as np

from fastreg.inputs import Table
from fastreg.kernels import simd
from fastreg.kernels.jit import kernel
from fastreg.kernels.panel import BLOCK_ROWS, describe, new_panel, pack
from fastreg.kernels.products import add_multiple
from fastreg.kernels.simd import LANES
from fastreg.solver.sources.rows import THREADED_WORK, Rows
from fastreg.threads import run_parts

Products = Callable[[np.ndarray, int], np.ndarray]  # V'WV, for V in the first rows of a panel

_RIDGE = 1e-13  # lets dependent columns factor; it changes the basis, and never the problem
_ZERO, _NEGATIVE = 1e-13, -1e-6  # eigenvalues of V'WV, for a W scaled to a unit diagonal


def project(rows: Rows, diagonal: np.ndarray, products: Products) -> np.ndarray:
    """Rows whose Gram matrix is [X Y]'W[X Y]. `diagonal` is that of W, or near it."""
    half = int(np.frexp(diagonal.max())[1]) // 2
    rows = Rows(rows.X, rows.Y, np.ldexp(diagonal, -2 * half), rows.intercept)
    groups, gram = _values_and_gram(rows)
    exponents = rows.exponents_for(gram.diagonal())
    if (scaled := rows.scaled(exponents)) is not rows:
        groups, gram = _values_and_gram(scaled)
    norms = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    V, R = _basis(groups, gram / norms / norms[:, None], norms)
    with np.errstate(all="ignore"):
        small = np.ldexp(products(V, len(R)), -2 * half)
    if not np.isfinite(small).all():
        raise ValueError("X or y overflows float64 when multiplied by the weights; scale them down")
    values, vectors = np.linalg.eigh(small)
    if values[0] < _NEGATIVE * max(values[-1], 1):
        raise ValueError("weights is not positive semi-definite: it is indefinite on the columns of X and y")
    values[values <= _ZERO * max(values[-1], 1)] = 0
    projected = (vectors * np.sqrt(values)).T @ R
    projected[:, np.abs(projected).max(axis=0) <= 10 * _ZERO * norms] = 0  # columns that W ignores
    with np.errstate(over="ignore"):
        return np.ldexp(projected, exponents + half)


def _values_and_gram(rows: Rows) -> tuple[list[np.ndarray], np.ndarray]:
    """The columns, followed by the weights, and the upper triangle of their weighted Gram matrix."""
    assert rows.weights is not None
    groups = rows.values(0, rows.count)
    together = Rows(Table("X and y", groups), Table("y", [groups[0][:, :0]]), rows.weights)
    together.may_shift = False
    products = together.gram(np.float64)[0].products
    return [*groups, rows.weights[:, None]], np.triu(products[: rows.width, : rows.width])


def _step(width: int) -> int:
    return max(BLOCK_ROWS, int(THREADED_WORK / width / (width / 2 + 8))) + 7 & -8


def _basis(
    groups: list[np.ndarray], correlations: np.ndarray, norms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count, width = len(groups[0]), len(norms)
    V = new_panel(min(count, width), count)
    if count <= width:
        roots = np.sqrt(np.where(groups[-1] > 0, groups[-1], 1))
        V[:count, :count] = np.diag(1 / roots[:, 0])
        return V, np.hstack(groups[:-1], dtype=float) * roots
    ridge = _RIDGE * max(1, width / 20) * np.eye(width)
    R, layout = np.linalg.cholesky(correlations.T + ridge).T * norms, describe(groups[:-1])
    L = np.ascontiguousarray(R.T)
    run_parts(lambda first, last: _divide(layout, first, last, L, V), count, _step(width))
    return V, R


@kernel
def _divide(layout: np.ndarray, first: int, last: int, L: np.ndarray, V: np.ndarray) -> None:
    """Fill those columns of the panel V with L⁻¹ times the rows of the data."""
    panel, no_shift = new_panel(len(L), BLOCK_ROWS), np.zeros(len(L))
    for start in range(first, last, BLOCK_ROWS):
        length = pack(layout, start, min(BLOCK_ROWS, last - start), 1, no_shift, panel)
        for j in range(len(L)):
            for i in range(j):
                add_multiple(panel, j, -L[j, i], panel, i, length)
            for row in range(0, min(length, last - start), LANES):
                value = simd.load(panel, j, row) * simd.splat(1 / L[j, j])
                simd.store(panel, j, row, value)
                simd.store(V, j, start + row, value)
