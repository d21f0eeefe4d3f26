"""The float64 route in a single compiled call, for problems so small that Python's overhead would dominate."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import types

from fastreg.jit import helper, kernel
from fastreg.solver import cholesky, simd
from fastreg.solver.gram import accumulate, choose_shift
from fastreg.solver.panel import ADDRESS, BLOCK_ROWS, COLUMN_STRIDE, COLUMNS, FIELDS, KIND, ROW_STRIDE, new_panel

_MOST_GAIN = 1e9


@helper
def _describe(layout: np.ndarray, group: int, address: int, down: int, across: int, columns: int) -> None:
    layout[group, ADDRESS], layout[group, ROW_STRIDE], layout[group, COLUMN_STRIDE] = address, down, across
    layout[group, COLUMNS], layout[group, KIND] = columns, simd.FLOAT64


@kernel
def _solve(X: np.ndarray, y: np.ndarray, weights: np.ndarray, B: np.ndarray) -> bool:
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
    growth, _, gain = cholesky.solve(gram, L, shift, constant, rows <= BLOCK_ROWS, B)
    return growth <= cholesky.MOST_GROWTH and gain <= _MOST_GAIN


@cache
def compiled() -> Callable[..., bool]:
    """One signature takes every order and stride, so nothing compiles twice."""
    matrix, column = (types.Array(types.float64, dimensions, "A", readonly=True) for dimensions in (2, 1))
    return _solve.compile((matrix, column, column, types.float64[:, ::1]))
