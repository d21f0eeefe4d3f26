"""The float64 route in a single compiled call, for problems so small that Python's overhead would dominate.

Each `try_` function gives None where the general route must decide: bad input too.
"""

import math
from typing import Any

import numpy as np

from fastreg import simd
from fastreg.inputs import FLOAT64
from fastreg.jit import MATRIX, RESULT, VECTOR, entry, helper, merged
from fastreg.solver import cholesky
from fastreg.solver.fit import most_condition
from fastreg.solver.gram import accumulate, choose_shift
from fastreg.solver.panel import (
    ADDRESS,
    BLOCK_ROWS,
    COLUMN_STRIDE,
    COLUMNS,
    FIELDS,
    KIND,
    ROW_STRIDE,
    new_panel,
)
from fastreg.solver.rows import ROUNDING, THREADED_WORK, gram_work

_NO_WEIGHTS = np.empty(0)
_MOST_CONDITION = most_condition(ROUNDING)


def try_arrays(X: Any, y: Any, weights: Any = None) -> np.ndarray | None:
    """The coefficients, for float64 arrays and one target."""
    B = _try(X, y, weights)
    return None if B is None else B[0, :-1]


def try_error(X: Any, y: Any) -> float | None:
    B = _try(X, y, None)
    return float(B[0, -1]) / len(X) if B is not None and B[0, -1] >= 0 else None


def are_plain(X: Any, y: Any) -> bool:
    """Whether they are a tall float64 matrix and a float64 vector to match."""
    if not (type(X) is type(y) is np.ndarray and X.dtype is y.dtype is FLOAT64 and X.ndim == 2):
        return False
    rows, p = X.shape
    return y.shape == (rows,) and 0 < p <= rows


def _try(X: Any, y: Any, weights: Any) -> np.ndarray | None:
    if not are_plain(X, y):
        return None
    rows, p = X.shape
    if weights is None:
        weights = _NO_WEIGHTS
    elif not (type(weights) is np.ndarray and weights.dtype is FLOAT64 and weights.shape == (rows,)):
        return None
    if rows * gram_work(p, 1) > THREADED_WORK:
        return None
    B = np.empty((1, p + 1))
    return B if _solve()(X, y, weights, B) else None


@entry(MATRIX, VECTOR, VECTOR, RESULT)
def _solve(X: np.ndarray, y: np.ndarray, weights: np.ndarray, B: np.ndarray) -> bool:
    _, gram, shift, constant = shifted_gram(X, y, weights)
    return growth_of(gram, shift, constant, len(X), B) <= cholesky.MOST_GROWTH


@helper
def _describe(layout: np.ndarray, group: int, address: int, down: int, across: int, columns: int) -> None:
    layout[group, ADDRESS], layout[group, ROW_STRIDE], layout[group, COLUMN_STRIDE] = address, down, across
    layout[group, COLUMNS], layout[group, KIND] = columns, simd.FLOAT64


@merged
def shifted_gram(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The layout, and then what `quick.shifted_gram` gives."""
    (rows, p), weighted = X.shape, len(weights) > 0
    layout = np.empty((2 + weighted, FIELDS), np.intp)
    _describe(layout, 0, simd.address_of(X), X.strides[0], X.strides[1], p)
    _describe(layout, 1, simd.address_of(y), y.strides[0], 0, 1)
    if weighted:
        _describe(layout, 2, simd.address_of(weights), weights.strides[0], 0, 1)
    shift, constant = choose_shift(layout, rows, p, p + 1, weighted)
    first = np.intp(0)  # a literal would compile the kernels a second time
    return layout, accumulate(layout, first, rows, p, p + 1, weighted, shift, constant), shift, constant


@merged
def growth_of(gram: np.ndarray, shift: np.ndarray, constant: int, rows: int, B: np.ndarray) -> float:
    """Solve into B, and return the growth of rounding errors: infinite if another route must decide."""
    p = B.shape[1] - 1
    L, growth = new_panel(p, p), math.inf
    if not gram[-1, 0] and cholesky.factor(gram, L, np.intp(0), p):
        found, inverse_norm, gain = cholesky.solve(gram, L, shift, constant, rows <= BLOCK_ROWS, B)
        if gain * simd.sqrt(inverse_norm) <= _MOST_CONDITION:
            growth = found
    return growth
