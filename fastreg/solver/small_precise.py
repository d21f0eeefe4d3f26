"""The router's 30-digit stage in a single compiled call, for a tiny problem that the float64 stage has not settled.

At this size 30 digits cost less than Python's overhead would on any cheaper route.
"""

import math

import numpy as np
from numba import float64, intp

from fastreg.kernels import precise_gram
from fastreg.kernels.gram import MAX_SQUARES, MIN_SQUARES
from fastreg.kernels.jit import MATRIX, RESULT, VECTOR, entry
from fastreg.kernels.panel import BLOCK_ROWS
from fastreg.solver import rank
from fastreg.solver.estimate import Estimate
from fastreg.solver.factors.pivoted import basis_of
from fastreg.solver.least_norm import least_norm
from fastreg.solver.refine import Goal, refine
from fastreg.solver.result import Rank
from fastreg.solver.route import LAST_DIGITS, Needs, is_exact_enough
from fastreg.solver.small import PlainSpan, span_of, write_coefficients
from fastreg.solver.sources.rows import gram_work

_MAX_WORK = 1e6  # multiplications, in the Gram matrix and its factor


def solve(
    X: np.ndarray, Y: np.ndarray, weights: np.ndarray, first: Estimate, needs: Needs, out: np.ndarray
) -> Rank | None:
    """Fill in the coefficients that `small.solve` did not, given its estimate. None if the router must."""
    rows, p = X.shape
    if first.inverse_norm == math.inf or rows * gram_work(p, len(out)) + p**3 > _MAX_WORK:
        return None
    observations = np.count_nonzero(weights) if len(weights) else rows
    found = _solve()(X, Y, weights, observations, needs.max_condition, out)
    if found is None:
        return None
    total, is_open = found
    return Rank(total, total, is_open.nonzero()[0].tolist())


@entry(MATRIX, MATRIX, VECTOR, intp, float64, RESULT)
def _solve(
    X: np.ndarray,
    Y: np.ndarray,
    weights: np.ndarray,
    observations: int,
    max_condition: float,
    out: np.ndarray,
) -> tuple[int, np.ndarray] | None:
    """The rank, and which coefficients the data leave open. Rescaling, and any other warning, are the router's."""
    span = span_of(X, Y, weights, False)
    p, width = span.p, span.width
    gram, columns = precise_gram.accumulate(span, min(BLOCK_ROWS, span.last)), np.empty(width, np.intp)
    for j in range(width):
        columns[j] = j
        if not MIN_SQUARES < gram[0, min(j, p), j] < MAX_SQUARES:
            return None

    basis = basis_of(gram, observations, rank.tolerance(p, False), False, p, columns)
    conditioning = basis.factor.conditioning
    if not conditioning.condition <= max_condition:
        return None
    if not is_exact_enough(basis, 0.0):
        refine(PlainSpan(span), basis.factor, basis.solution, Goal(LAST_DIGITS, math.inf))

    B, is_open = basis.solution.coefficients, np.zeros(p, np.bool_)
    if len(basis.dependence.rest):
        shared = least_norm(
            basis.solution, basis.dependence, conditioning.norms, np.zeros(width, np.intp), False
        )
        if shared.is_spoilt:
            return None
        B, is_open = shared.coefficients, shared.is_open
    write_coefficients(B, out)
    return len(basis.dependence.kept), is_open
