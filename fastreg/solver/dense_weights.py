"""The float64 route for a dense W: X'WX itself, where it is well-conditioned. It spares the projection's cost."""

from typing import Any

import numpy as np

from fastreg.inputs import FLOAT64, Table
from fastreg.kernels import cholesky
from fastreg.kernels.gram import Gram, Shift
from fastreg.kernels.jit import MATRIX, VECTOR, entry, kernel
from fastreg.kernels.panel import new_panel, pack
from fastreg.solver import estimate, small
from fastreg.solver.estimate import Precision
from fastreg.solver.route import Verdict, judge
from fastreg.solver.sources.generalised.quadratic_form import looks_symmetric, quadratic_form

_SLACK = 1e-9  # lets the target of a perfect fit pass the test of definiteness


def try_arrays(X: Any, y: Any, W: np.ndarray) -> np.ndarray | None:
    """The coefficients, for float64 arrays and one target. None where the general route must decide."""
    if not (small.are_plain(X, y) and W.dtype is FLOAT64 and W.shape == (len(X), len(X))):
        return None
    promising, V, gram, shift = _prepare()(X, y[:, None], W.diagonal())
    if not promising:
        return None
    accepted, b = _finish(quadratic_form(Table("W", [W]), V, X.shape[1] + 1), gram, shift, len(X))
    return b if accepted else None


@entry(MATRIX, MATRIX, VECTOR)
def _prepare(X: np.ndarray, Y: np.ndarray, diagonal: np.ndarray) -> tuple[bool, np.ndarray, Gram, Shift]:
    """The shifted columns. A fit with W's diagonal alone tells whether reading W this way is likely to pay."""
    rows, p = X.shape
    span = small.span_of(X, Y, diagonal)
    gram, shift = small.gram_of(span)
    V = new_panel(p + 2, rows)
    pack(span.layout, 0, rows, 1, shift.values, V)
    found = small.estimate_from(gram, shift, p, rows, estimate.FLOAT64)
    return judge(found, small.COEFFICIENTS) == Verdict.ACCEPT, V, gram, shift


@kernel
def _finish(products: np.ndarray, gram: Gram, shift: Shift, rows: int) -> tuple[bool, np.ndarray]:
    """`gram` holds the diagonal's Gram matrix, whose size sets that of the products' rounding errors."""
    p, cancellation, G = len(products) - 1, 1.0, gram.products
    G[p, p] = gram.target_squares[0]
    for i in range(p + 1):
        cancellation = max(cancellation, G[i, i] / products[i, i])
        for j in range(i, p + 1):
            G[i, j] = (products[i, j] + products[j, i]) / 2
    gram.target_squares[0] = G[p, p]
    G[p, p] *= 1 + _SLACK
    L = new_panel(p + 1, p + 1)
    cholesky.factor(G, np.zeros(p + 1), 1e-13, L, np.intp(0), p + 1)
    rounding, min_squares, min_pivot = estimate.FLOAT64
    found = small.estimate_from(
        gram, shift, p, rows, Precision(rounding * cancellation, min_squares, min_pivot)
    )
    accepted = L[p, p] > 0 and looks_symmetric(products, rows)
    return accepted and judge(found, small.COEFFICIENTS) == Verdict.ACCEPT, found.solution.coefficients[0]
