"""The float64 route for a dense W: X'WX itself, where it is well-conditioned. It spares the projection's cost."""

from typing import Any

import numpy as np

from fastreg.inputs import FLOAT64, Table
from fastreg.kernels import cholesky
from fastreg.kernels.gram import NO_CONSTANT
from fastreg.kernels.jit import MATRIX, RESULT, VECTOR, entry, kernel
from fastreg.kernels.panel import new_panel, pack
from fastreg.solver import small
from fastreg.solver.quadratic_form import looks_symmetric, quadratic_form

_SLACK = 1e-9  # lets the target of a perfect fit pass the test of definiteness


def try_arrays(X: Any, y: Any, W: np.ndarray) -> np.ndarray | None:
    """The coefficients, for float64 arrays and one target. None where the general route must decide."""
    if not (small.are_plain(X, y) and W.dtype is FLOAT64 and W.shape == (len(X), len(X))):
        return None
    B = np.empty((1, X.shape[1] + 1))
    promising, V, gram, shift, constant = _prepare()(X, y[:, None], W.diagonal(), B)
    if promising and _finish(
        quadratic_form(Table("W", [W]), V, B.shape[1]), gram, shift, constant, len(X), B
    ):
        return B[0, :-1]
    return None


@entry(MATRIX, MATRIX, VECTOR, RESULT)
def _prepare(
    X: np.ndarray, Y: np.ndarray, diagonal: np.ndarray, B: np.ndarray
) -> tuple[bool, np.ndarray, np.ndarray, np.ndarray, int]:
    """The shifted columns. A fit with W's diagonal alone tells whether reading W this way is likely to pay."""
    rows, p = X.shape
    layout, gram, shift, constant = small.shifted_gram(X, Y, diagonal)
    V = new_panel(p + 1, rows)
    pack(layout[:2], 0, rows, 1, V)
    for j in range(0 if constant == NO_CONSTANT else p + 1):
        for row in range(0 if j == constant else rows):
            V[j, row] -= shift[0, j]
    return (
        small.solve_into(B, gram, shift, constant, rows, 1.0) <= small.MOST_CONDITION,
        V,
        gram,
        shift,
        constant,
    )


@kernel
def _finish(
    products: np.ndarray, gram: np.ndarray, shift: np.ndarray, constant: int, rows: int, B: np.ndarray
) -> bool:
    """`gram` holds the diagonal's Gram matrix, whose size sets that of the products' rounding errors."""
    p, cancellation = len(products) - 1, 1.0
    gram[p, p] = gram[-1, p]
    for i in range(p + 1):
        cancellation = max(cancellation, gram[i, i] / products[i, i])
        for j in range(i, p + 1):
            gram[i, j] = (products[i, j] + products[j, i]) / 2
    gram[-1, p] = gram[p, p]
    gram[p, p] *= 1 + _SLACK
    return (
        looks_symmetric(products, rows)
        and cholesky.factor(gram, new_panel(p + 1, p + 1), np.intp(0), p + 1)
        and small.solve_into(B, gram, shift, constant, rows, cancellation) <= small.MOST_CONDITION
    )
