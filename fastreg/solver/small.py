"""The float64 stage in a single compiled call, for problems so small that Python's overhead would dominate.

What that call cannot finish, the router takes up from its estimate. So does bad input, which it then names.
"""

from typing import Any

import numba
import numpy as np

from fastreg.inputs import FLOAT64
from fastreg.kernels import gradient, gram, simd
from fastreg.kernels.gram import Gram
from fastreg.kernels.jit import MATRIX, RESULT, VECTOR, entry, helper, merged
from fastreg.kernels.panel import BLOCK_ROWS, FIRST, GROUP, Span, new_panel
from fastreg.kernels.precise import ROUNDING
from fastreg.solver import estimate
from fastreg.solver.estimate import Estimate
from fastreg.solver.factors.cholesky import correction_of
from fastreg.solver.refine import Goal, refinement
from fastreg.solver.route import LAST_DIGITS, Needs, Verdict, judge, needs_of
from fastreg.solver.sources.rows import THREADED_WORK, gram_work

COEFFICIENTS, RESIDUALS = needs_of("coefficients", ROUNDING), needs_of("residuals", ROUNDING)
NO_WEIGHTS = np.empty(0)

_SURELY_SMALL = 50_000  # cells of a tall X; counting the work would cost a tenth of the smallest fits
_ONE = np.ones(1)
_NEVER_MET, _NO_RESULT = Needs(0.0, 0.0, 0.0), np.empty((0, 0))
_ARGUMENTS = MATRIX, MATRIX, VECTOR, numba.boolean, numba.typeof(COEFFICIENTS), RESULT
_estimate_from = merged(estimate.estimate_from)
_refine = merged(refinement(gradient.accumulate, correction_of))


def are_plain(X: Any, y: Any) -> bool:
    """Whether they are a tall float64 matrix and a float64 vector to match."""
    if type(X) is type(y) is np.ndarray and X.dtype == y.dtype == FLOAT64 and X.ndim == 2 and y.ndim == 1:
        rows = len(X)
        return rows == len(y) and 0 < X.size <= rows * rows
    return False


def takes(X: Any, y: Any, weights: Any = NO_WEIGHTS) -> bool:
    """Whether they can go to `solve` as they are, ahead of any other check."""
    if weights is not NO_WEIGHTS:
        is_vector = type(weights) is np.ndarray and weights.dtype == FLOAT64 and weights.ndim == 1
        if not (is_vector and type(y) is np.ndarray and weights.shape == y.shape):
            return False
    return are_plain(X, y) and (X.size <= _SURELY_SMALL or len(X) * gram_work(X.shape[1], 1) <= THREADED_WORK)


def solve(
    X: np.ndarray, Y: np.ndarray, weights: np.ndarray, needs: Needs, out: np.ndarray
) -> Estimate | None:
    """Fill each row of `out` with a target's coefficients and then its residual sum of squares.

    If that takes more than refinement, the estimate is returned instead. The arrays are float64, with X tall.
    """
    global _call
    unfinished = _call()(X, Y, weights, False, needs, out)
    if unfinished is not None and _call is _solve_unrefined and _only_needs_refining(unfinished, needs):
        _call = solve_refined
        return solve(X, Y, weights, needs, out)
    return unfinished


def estimate_of(X: np.ndarray, Y: np.ndarray, weights: np.ndarray, intercept: bool) -> Estimate:
    """For a fit that keeps its factor or its summary."""
    return _call()(X, Y, weights, intercept, _NEVER_MET, _NO_RESULT)


@helper
def _describe(layout: np.ndarray, index: int, address: int, down: int, across: int, columns: int) -> None:
    group = layout[index]
    group.address, group.row_stride, group.column_stride = address, down, across
    group.columns, group.kind = columns, simd.FLOAT64


@merged
def _span_of(X: np.ndarray, Y: np.ndarray, weights: np.ndarray, intercept: bool) -> Span:
    (rows, columns), targets, weighted = X.shape, Y.shape[1], len(weights) > 0
    p, layout = columns + intercept, np.empty(2 + intercept + weighted, GROUP)
    _describe(layout, FIRST, simd.address_of(X), X.strides[0], X.strides[1], columns)
    if intercept:
        _describe(layout, FIRST + 1, simd.address_of(_ONE), FIRST, FIRST, FIRST + 1)
    _describe(layout, 1 + intercept, simd.address_of(Y), Y.strides[0], Y.strides[1], targets)
    if weighted:
        _describe(layout, 2 + intercept, simd.address_of(weights), weights.strides[0], FIRST, FIRST + 1)
    return Span(layout, FIRST, rows, p, p + targets, weighted)


@merged
def _estimate_of(span: Span) -> Estimate:
    """The Gram matrix is what `Rows.gram` gives for a span of one part."""
    p, width = span.p, span.width
    panel, shift = new_panel(width + 1, min(BLOCK_ROWS, span.last)), gram.choose_shift(span)
    while True:
        sums = Gram(new_panel(p, width), new_panel(p, width), np.zeros(width - p))
        if gram.accumulate(span, shift, panel, sums):
            break
        shift = gram.no_shift(width)
    return _estimate_from(sums, shift, p, span.last, estimate.FLOAT64)


@helper
def _only_needs_refining(found: Estimate, needs: Needs) -> bool:
    return judge(found, needs) == Verdict.REFINE and not found.left_out


@helper
def _write(found: Estimate, out: np.ndarray) -> None:
    p = out.shape[1] - 1
    for k in range(len(out)):
        out[k, p] = found.solution.residual_squares[k]
        for j in range(p):
            out[k, j] = found.solution.coefficients[k, j]


@entry(*_ARGUMENTS)
def _solve_unrefined(
    X: np.ndarray, Y: np.ndarray, weights: np.ndarray, intercept: bool, needs: Needs, out: np.ndarray
) -> Estimate | None:
    found = _estimate_of(_span_of(X, Y, weights, intercept))
    if judge(found, needs) != Verdict.ACCEPT:
        return found
    _write(found, out)
    return None


@entry(*_ARGUMENTS)
def solve_refined(
    X: np.ndarray, Y: np.ndarray, weights: np.ndarray, intercept: bool, needs: Needs, out: np.ndarray
) -> Estimate | None:
    span = _span_of(X, Y, weights, intercept)
    found = _estimate_of(span)
    is_solved = judge(found, needs) == Verdict.ACCEPT
    if _only_needs_refining(found, needs):
        is_solved = _refine(span, found.factor, found.solution, Goal(LAST_DIGITS, needs.residual_tolerance))
    if not is_solved:
        return found
    _write(found, out)
    return None


# The second call does all that the first does, to the same bits. It takes over when a problem first needs
# refining, so that a program with only easy problems never compiles it.
_call = _solve_unrefined
