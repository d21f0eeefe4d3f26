"""The float64 route in a single compiled call, for problems so small that Python's overhead would dominate.

Each `try_` function gives None where the general route must decide: bad input too.
"""

import math
from typing import Any

import numpy as np

from fastreg.covariance.base import Factored
from fastreg.covariance.weighting import Weighting
from fastreg.inputs import FLOAT64, Table
from fastreg.kernels import cholesky, gradient, simd
from fastreg.kernels.gram import accumulate, choose_shift
from fastreg.kernels.jit import MATRIX, RESULT, VECTOR, entry, helper, merged
from fastreg.kernels.panel import (
    ADDRESS,
    BLOCK_ROWS,
    COLUMN_STRIDE,
    COLUMNS,
    FIELDS,
    KIND,
    ROW_STRIDE,
    new_panel,
)
from fastreg.solver import quick, refine
from fastreg.solver.fit import most_condition
from fastreg.solver.rows import ROUNDING, THREADED_WORK, gram_work, resolution_of

MOST_CONDITION = most_condition(ROUNDING)
_REFINABLE = 1e300  # in place of a condition number
_NO_WEIGHTS = np.empty(0)
_MOST_COPIED_CELLS = 1 << 15


def try_arrays(X: Any, y: Any, weights: Any = None) -> np.ndarray | None:
    """The coefficients, for float64 arrays and one target, ahead of any other check."""
    B = _try_plain(X, y, weights)
    return None if B is None else B[0, :-1]


def try_error(X: Any, y: Any) -> float | None:
    B = _try_plain(X, y, None)
    return float(B[0, -1]) / len(X) if B is not None and B[0, -1] >= 0 else None


def try_tables(X: Table, Y: Table, weighting: Weighting) -> np.ndarray | None:
    """A row of coefficients for each target, if a float64 copy costs less than reading the input in place."""
    rows, p = X.shape
    if rows < p or rows * (p + Y.shape[1]) > _MOST_COPIED_CELLS:
        return None
    if isinstance(weighting, Factored):
        columns = weighting.whiten(Table("X and y", [*X.groups, *Y.groups]))
        features, targets, weighting = columns[:, :p], columns[:, p:], None
    elif weighting is None or isinstance(weighting, np.ndarray):
        features, targets = X.dense(), Y.dense()
    else:
        return None
    B = np.empty((Y.shape[1], p + 1))
    arguments = features, targets, _NO_WEIGHTS if weighting is None else weighting, B
    if (condition := _solve()(*arguments)) == _REFINABLE:
        condition = _refine()(*arguments)
    return B[:, :-1] if condition <= most_condition(resolution_of(X)) else None


def are_plain(X: Any, y: Any) -> bool:
    """Whether they are a tall float64 matrix and a float64 vector to match."""
    if not (type(X) is type(y) is np.ndarray and X.dtype is y.dtype is FLOAT64 and X.ndim == 2):
        return False
    rows, p = X.shape
    return y.shape == (rows,) and 0 < p <= rows


def _try_plain(X: Any, y: Any, weights: Any) -> np.ndarray | None:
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
    if (condition := _solve()(X, y[:, None], weights, B)) == _REFINABLE:
        condition = _refine()(X, y[:, None], weights, B)
    return B if condition <= MOST_CONDITION else None


@entry(MATRIX, MATRIX, VECTOR, RESULT)
def _solve(X: np.ndarray, Y: np.ndarray, weights: np.ndarray, B: np.ndarray) -> float:
    _, gram, shift, constant = shifted_gram(X, Y, weights)
    return solve_into(B, gram, shift, constant, len(X), 1.0)


@entry(MATRIX, MATRIX, VECTOR, RESULT)
def _refine(X: np.ndarray, Y: np.ndarray, weights: np.ndarray, B: np.ndarray) -> float:
    """It starts afresh, so that a program with only easy problems never compiles it."""
    (rows, p), first = X.shape, np.intp(0)
    layout, gram, shift, constant = shifted_gram(X, Y, weights)
    L, triples, squares = new_panel(p, p), np.zeros((3, len(B), p)), np.empty(len(B))
    cholesky.factor(gram, L, first, p)
    _, inverse_norm, gain = cholesky.solve(gram, L, shift, constant, rows <= BLOCK_ROWS, B)
    norms, condition, exact_residual = shift[2], gain * simd.sqrt(inverse_norm), np.bool_(False)
    for k in range(len(B)):
        for j in range(p):
            triples[0, k, j] = B[k, j]
    for _ in range(refine.MOST_STEPS):
        thorough = refine.needs_thorough(triples, norms, condition)
        measured = gradient.accumulate(
            layout, first, rows, p, p + len(B), len(weights) > 0, triples, thorough
        )
        step, contraction = (
            quick.correction(L, shift, constant, measured),
            quick.contraction(inverse_norm, condition),
        )
        done = refine.advance(triples, step, measured, norms, contraction, exact_residual, squares)
        if done and (thorough or not refine.needs_thorough(triples, norms, condition)):
            for k in range(len(B)):
                B[k, p] = math.nan
                for j in range(p):
                    B[k, j] = triples[0, k, j]
            return condition
    return math.inf


@helper
def _describe(layout: np.ndarray, group: int, address: int, down: int, across: int, columns: int) -> None:
    layout[group, ADDRESS], layout[group, ROW_STRIDE], layout[group, COLUMN_STRIDE] = address, down, across
    layout[group, COLUMNS], layout[group, KIND] = columns, simd.FLOAT64


@merged
def shifted_gram(
    X: np.ndarray, Y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The layout, and then what `quick.shifted_gram` gives."""
    (rows, p), width, weighted = X.shape, X.shape[1] + Y.shape[1], len(weights) > 0
    layout = np.empty((2 + weighted, FIELDS), np.intp)
    _describe(layout, 0, simd.address_of(X), X.strides[0], X.strides[1], p)
    _describe(layout, 1, simd.address_of(Y), Y.strides[0], Y.strides[1], Y.shape[1])
    if weighted:
        _describe(layout, 2, simd.address_of(weights), weights.strides[0], 0, 1)
    shift, constant = choose_shift(layout, rows, p, width, weighted)
    first = np.intp(0)  # a literal would compile the kernels a second time
    return layout, accumulate(layout, first, rows, p, width, weighted, shift, constant), shift, constant


@merged
def solve_into(
    B: np.ndarray, gram: np.ndarray, shift: np.ndarray, constant: int, rows: int, noise: float
) -> float:
    """Returns the condition number, or a huge one if B is inaccurate. `gram` has `noise` times the usual errors."""
    p = B.shape[1] - 1
    L, condition = new_panel(p, p), math.inf
    if not gram[-1, 0] and cholesky.factor(gram, L, np.intp(0), p):
        growth, inverse_norm, gain = cholesky.solve(gram, L, shift, constant, rows <= BLOCK_ROWS, B)
        if growth * noise <= cholesky.MOST_GROWTH:
            condition = gain * simd.sqrt(inverse_norm)
        elif inverse_norm <= quick.MOST_REFINABLE and gain * simd.sqrt(inverse_norm) <= MOST_CONDITION:
            condition = _REFINABLE
    return condition
