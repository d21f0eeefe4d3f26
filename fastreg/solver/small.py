"""The float64 stage in a single compiled call, for problems so small that Python's overhead would dominate.

What that call cannot finish, the router takes up from its estimate. So does bad input, which it then names.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from fastreg.inputs import FLOAT64
from fastreg.kernels import gradient, gram, simd
from fastreg.kernels.gradient import Gradient, Solution
from fastreg.kernels.gram import Gram, Shift
from fastreg.kernels.jit import MATRIX, RESULT, VECTOR, allocating_helper, entry, helper
from fastreg.kernels.panel import BLOCK_ROWS, GROUP, Span, new_panel
from fastreg.kernels.precise import ROUNDING
from fastreg.solver import estimate
from fastreg.solver.estimate import Estimate
from fastreg.solver.refine import Goal, refine
from fastreg.solver.route import LAST_DIGITS, Needs, Verdict, judge, needs_of
from fastreg.solver.sources.rows import THREADED_WORK, gram_work

COEFFICIENTS, RESIDUALS = needs_of("coefficients", ROUNDING), needs_of("residuals", ROUNDING)
NO_WEIGHTS = np.empty(0)
NO_RESULT = np.empty((0, 0))  # for `out`, to get the estimate alone

_SURELY_SMALL = 50_000  # cells of a tall X; counting the work would cost a tenth of the smallest fits
_ONE = np.ones(1)
_ARGUMENTS = MATRIX, MATRIX, VECTOR, numba.boolean, numba.typeof(COEFFICIENTS), RESULT


def are_plain(X: Any, y: Any) -> bool:
    """Whether they are a tall float64 matrix and a float64 vector to match."""
    if type(X) is type(y) is np.ndarray and X.dtype == y.dtype == FLOAT64 and X.ndim == 2 and y.ndim == 1:
        rows = len(X)
        return rows == len(y) and 0 < X.size <= rows * rows
    return False


@helper
def suits(rows: int, p: int, targets: int) -> bool:
    """Whether the shape is tall, and too small to gain from threads."""
    return 0 < p <= rows and rows * gram_work(p, targets) <= THREADED_WORK


def takes(X: Any, y: Any, weights: Any = NO_WEIGHTS) -> bool:
    """Whether they can go to `solve` as they are, ahead of any other check."""
    if weights is not NO_WEIGHTS:
        is_vector = type(weights) is np.ndarray and weights.dtype == FLOAT64 and weights.ndim == 1
        if not (is_vector and type(y) is np.ndarray and weights.shape == y.shape):
            return False
    return are_plain(X, y) and (X.size <= _SURELY_SMALL or suits(*X.shape, 1))


def solve(
    X: np.ndarray, Y: np.ndarray, weights: np.ndarray, needs: Needs, out: np.ndarray
) -> Estimate | None:
    """Fill each row of `out` with a target's coefficients and then its residual sum of squares.

    If that takes more than refinement, the estimate is returned instead. The arrays are float64, with X tall.
    """
    global _call
    unfinished = _call()(X, Y, weights, False, needs, out)
    if unfinished is not None and _call is _solve_unrefined and _only_needs_refining(unfinished, needs):
        solve_refined()  # first, so that easy problems never wait for it if compiling is interrupted
        _call = solve_refined
        return solve(X, Y, weights, needs, out)
    return unfinished


def estimate_of(X: np.ndarray, Y: np.ndarray, weights: np.ndarray, intercept: bool) -> Estimate:
    """For a fit that keeps its factor or its summary."""
    return _call()(X, Y, weights, intercept, COEFFICIENTS, NO_RESULT)


@helper
def _describe(layout: np.ndarray, index: int, address: int, down: int, across: int, columns: int) -> None:
    group = layout[index]
    group.address, group.row_stride, group.column_stride = address, down, across
    group.columns, group.kind = columns, simd.FLOAT64


@allocating_helper
def span_of(X: np.ndarray, Y: np.ndarray, weights: np.ndarray, intercept: bool) -> Span:
    """The caller keeps the arrays alive."""
    (rows, columns), targets, weighted = X.shape, Y.shape[1], len(weights) > 0
    p, layout = columns + intercept, np.empty(2 + intercept + weighted, GROUP)
    _describe(layout, 0, simd.address_of(X), X.strides[0], X.strides[1], columns)
    if intercept:
        _describe(layout, 1, simd.address_of(_ONE), 0, 0, 1)
    _describe(layout, 1 + intercept, simd.address_of(Y), Y.strides[0], Y.strides[1], targets)
    if weighted:
        _describe(layout, 2 + intercept, simd.address_of(weights), weights.strides[0], 0, 1)
    return Span(layout, 0, rows, p, p + targets, weighted)


class PlainSpan(NamedTuple):
    """Rows for `refine` to read in a kernel."""

    span: Span

    def gradient(self, solution: Solution, norms: np.ndarray, thorough: bool) -> Gradient:
        return gradient.accumulate(self.span, solution, norms, thorough)


@allocating_helper
def gram_of(span: Span) -> tuple[Gram, Shift]:
    """What `Rows.gram` gives for a span of one part."""
    p, width = span.p, span.width
    panel, shift = new_panel(width + 1, min(BLOCK_ROWS, span.last)), gram.choose_shift(span)
    while True:
        sums = Gram(
            new_panel(p, width), new_panel(p, width), np.zeros(width - p), np.zeros(0 if span.weighted else p)
        )
        if gram.accumulate(span, shift, panel, sums):
            return sums, shift
        shift = gram.no_shift(width)


@helper
def _only_needs_refining(found: Estimate, needs: Needs) -> bool:
    return judge(found, needs) == Verdict.REFINE and not found.left_out


@helper
def write_coefficients(B: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(out)):
        for j in range(B.shape[1]):
            out[k, j] = B[k, j]


@helper
def _write(found: Estimate, out: np.ndarray) -> None:
    write_coefficients(found.solution.coefficients, out)
    for k in range(len(out)):
        out[k, -1] = found.solution.residual_squares[k]


@allocating_helper
def finish(rows: Any, found: Estimate, needs: Needs, out: np.ndarray) -> bool:
    """Fill in `out` from the estimate, refined if need be. False if that is not enough, or `out` has no rows."""
    if not len(out):
        return False
    is_solved = judge(found, needs) == Verdict.ACCEPT
    if _only_needs_refining(found, needs):
        is_solved = refine(rows, found.factor, found.solution, Goal(LAST_DIGITS, needs.residual_tolerance))
    if is_solved:
        _write(found, out)
    return is_solved


@entry(*_ARGUMENTS)
def _solve_unrefined(
    X: np.ndarray, Y: np.ndarray, weights: np.ndarray, intercept: bool, needs: Needs, out: np.ndarray
) -> Estimate | None:
    span = span_of(X, Y, weights, intercept)
    sums, shift = gram_of(span)
    found = estimate.estimate_from(sums, shift, span.p, span.last, estimate.FLOAT64)
    if not len(out) or judge(found, needs) != Verdict.ACCEPT:
        return found
    _write(found, out)
    return None


@entry(*_ARGUMENTS)
def solve_refined(
    X: np.ndarray, Y: np.ndarray, weights: np.ndarray, intercept: bool, needs: Needs, out: np.ndarray
) -> Estimate | None:
    span = span_of(X, Y, weights, intercept)
    sums, shift = gram_of(span)
    found = estimate.estimate_from(sums, shift, span.p, span.last, estimate.FLOAT64)
    return None if finish(PlainSpan(span), found, needs, out) else found


# The second call does all that the first does, to the same bits. It takes over when a problem first needs
# refining, so that a program with only easy problems never compiles it.
_call = _solve_unrefined
