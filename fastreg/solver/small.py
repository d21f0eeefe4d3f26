"""The float64 stage in a single compiled call, for problems so small that Python's overhead would dominate.

What that call cannot finish, the router takes up from its estimate. So does bad input, which it then names.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from fastreg.inputs import FLOAT64
from fastreg.kernels import gradient, gram, simd
from fastreg.kernels.gram import Gram, Shift
from fastreg.kernels.jit import MATRIX, RESULT, VECTOR, entry, helper, kernel, merged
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

estimate_from = merged(estimate.estimate_from)
_refine_inline = merged(refinement(gradient.accumulate, correction_of))


class Unfinished(NamedTuple):
    estimate: Estimate
    span: Span
    needs_refining: bool  # and nothing else


def are_plain(X: Any, y: Any) -> bool:
    """Whether they are a tall float64 matrix and a float64 vector to match."""
    if not (type(X) is type(y) is np.ndarray and X.dtype is y.dtype is FLOAT64 and X.ndim == 2):
        return False
    rows, p = X.shape
    return y.shape == (rows,) and 0 < p <= rows


def takes(X: Any, y: Any, weights: Any = NO_WEIGHTS) -> bool:
    """Whether they can go to `solve` as they are, ahead of any other check."""
    if not are_plain(X, y):
        return False
    rows, p = X.shape
    if weights is not NO_WEIGHTS and not (
        type(weights) is np.ndarray and weights.dtype is FLOAT64 and weights.shape == (rows,)
    ):
        return False
    return rows * gram_work(p, 1) <= THREADED_WORK


def solve(
    X: np.ndarray, Y: np.ndarray, weights: np.ndarray, needs: Needs, out: np.ndarray
) -> Estimate | None:
    """Fill each row of `out` with a target's coefficients and then its residual sum of squares.

    If that takes more than refinement, the estimate is returned instead. The arrays are float64, with X tall.
    """
    unfinished = solve_once()(X, Y, weights, needs, out)
    if unfinished is None:
        return None
    # This is a call of its own so that a program with only easy problems never compiles it.
    if unfinished.needs_refining and finish(unfinished, needs, out):
        return None
    return unfinished.estimate


@helper
def _describe(layout: np.ndarray, index: int, address: int, down: int, across: int, columns: int) -> None:
    group = layout[index]
    group.address, group.row_stride, group.column_stride = address, down, across
    group.columns, group.kind = columns, simd.FLOAT64


@merged
def span_of(X: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> Span:
    (rows, p), targets, weighted = X.shape, Y.shape[1], len(weights) > 0
    layout = np.empty(3 if weighted else 2, GROUP)
    _describe(layout, 0, simd.address_of(X), X.strides[0], X.strides[1], p)
    _describe(layout, 1, simd.address_of(Y), Y.strides[0], Y.strides[1], targets)
    if weighted:
        _describe(layout, 2, simd.address_of(weights), weights.strides[0], 0, 1)
    return Span(layout, FIRST, rows, p, p + targets, weighted)


@merged
def gram_of(span: Span) -> tuple[Gram, Shift]:
    """What `Rows.gram` gives for a span of one part."""
    p, width = span.p, span.width
    panel, shift = new_panel(width + 1, min(BLOCK_ROWS, span.last)), gram.choose_shift(span)
    while True:
        sums = Gram(new_panel(p, width), new_panel(p, width), np.zeros(width - p))
        if gram.accumulate(span, shift, panel, sums):
            break
        shift = gram.no_shift(width)
    return sums, shift


@helper
def _write(found: Estimate, out: np.ndarray) -> None:
    p = out.shape[1] - 1
    for k in range(len(out)):
        out[k, p] = found.solution.residual_squares[k]
        for j in range(p):
            out[k, j] = found.solution.coefficients[k, j]


@entry(MATRIX, MATRIX, VECTOR, numba.typeof(COEFFICIENTS), RESULT)
def solve_once(
    X: np.ndarray, Y: np.ndarray, weights: np.ndarray, needs: Needs, out: np.ndarray
) -> Unfinished | None:
    span = span_of(X, Y, weights)
    sums, shift = gram_of(span)
    found = estimate_from(sums, shift, span.p, span.last, estimate.FLOAT64)
    verdict = judge(found, needs)
    if verdict == Verdict.ACCEPT:
        _write(found, out)
        return None
    return Unfinished(found, span, verdict == Verdict.REFINE and not found.left_out)


@kernel
def finish(unfinished: Unfinished, needs: Needs, out: np.ndarray) -> bool:
    found = unfinished.estimate
    goal = Goal(LAST_DIGITS, needs.residual_tolerance)
    converged = _refine_inline(unfinished.span, found.factor, found.solution, goal)
    _write(found, out)
    return converged
