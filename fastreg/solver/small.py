"""The float64 route in a single compiled call, for problems so small that Python's overhead would dominate.

Each `try_` function gives None where the general route must decide: bad input too.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types

from fastreg import simd
from fastreg.inputs import FLOAT64
from fastreg.jit import helper, kernel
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


def _try(X: Any, y: Any, weights: Any) -> np.ndarray | None:
    if not (type(X) is type(y) is np.ndarray and X.dtype is y.dtype is FLOAT64 and X.ndim == 2):
        return None
    rows, p = X.shape
    if weights is None:
        weights = _NO_WEIGHTS
    elif not (type(weights) is np.ndarray and weights.dtype is FLOAT64 and weights.shape == (rows,)):
        return None
    if y.shape != (rows,) or not 0 < p <= rows or rows * gram_work(p, 1) > THREADED_WORK:
        return None
    B = np.empty((1, p + 1))
    return B if _compiled()(X, y, weights, _MOST_CONDITION, B) else None


@helper
def _describe(layout: np.ndarray, group: int, address: int, down: int, across: int, columns: int) -> None:
    layout[group, ADDRESS], layout[group, ROW_STRIDE], layout[group, COLUMN_STRIDE] = address, down, across
    layout[group, COLUMNS], layout[group, KIND] = columns, simd.FLOAT64


@kernel
def _solve(X: np.ndarray, y: np.ndarray, weights: np.ndarray, condition: float, B: np.ndarray) -> bool:
    (rows, p), weighted = X.shape, len(weights) > 0
    layout = np.empty((2 + weighted, FIELDS), np.intp)
    _describe(layout, 0, simd.address_of(X), X.strides[0], X.strides[1], p)
    _describe(layout, 1, simd.address_of(y), y.strides[0], 0, 1)
    if weighted:
        _describe(layout, 2, simd.address_of(weights), weights.strides[0], 0, 1)
    shift, constant = choose_shift(layout, rows, p, p + 1, weighted)
    first = np.intp(0)  # a literal would compile the kernels a second time
    gram, L = accumulate(layout, first, rows, p, p + 1, weighted, shift, constant), new_panel(p, p)
    if gram[-1, 0] or not cholesky.factor(gram, L, first, p):
        return False
    growth, inverse_norm, gain = cholesky.solve(gram, L, shift, constant, rows <= BLOCK_ROWS, B)
    return growth <= cholesky.MOST_GROWTH and gain * simd.sqrt(inverse_norm) <= condition


@cache
def _compiled() -> Callable[..., bool]:
    """One signature takes every order and stride, so nothing compiles twice. It checks no type."""
    matrix, column = (types.Array(types.float64, dimensions, "A", readonly=True) for dimensions in (2, 1))
    return _solve.compile((matrix, column, column, types.float64, types.float64[:, ::1]))
