"""The single compiled call of `small`, with a ridge penalty."""

from typing import NamedTuple

import numba
import numpy as np

from fastreg.kernels import gradient, penalty
from fastreg.kernels.gradient import Gradient, Solution
from fastreg.kernels.gram import Gram
from fastreg.kernels.jit import MATRIX, RESULT, VECTOR, entry
from fastreg.kernels.panel import Span
from fastreg.solver import estimate, small
from fastreg.solver.estimate import Estimate
from fastreg.solver.route import Needs


class _PenalisedSpan(NamedTuple):
    span: Span
    penalties: np.ndarray

    def gradient(self, solution: Solution, norms: np.ndarray, thorough: bool) -> Gradient:
        found = gradient.accumulate(self.span, solution, norms, thorough)
        penalty.add_to_gradient(self.penalties, solution, found)
        return found


@entry(MATRIX, MATRIX, VECTOR, numba.boolean, numba.float64, numba.typeof(small.COEFFICIENTS), RESULT)
def solve(
    X: np.ndarray,
    Y: np.ndarray,
    weights: np.ndarray,
    intercept: bool,
    alpha: float,
    needs: Needs,
    out: np.ndarray,
) -> Estimate | None:
    """As `small.solve_refined`. The intercept has no penalty."""
    span = small.span_of(X, Y, weights, intercept)
    penalties = np.zeros(span.p)
    for j in range(X.shape[1]):
        penalties[j] = alpha
    sums, shift = small.gram_of(span)
    penalised = Gram(sums.products, sums.errors, sums.target_squares, np.zeros(0))
    penalty.add_to_gram(penalties, shift, penalised)
    found = estimate.estimate_from(penalised, shift, span.p, span.last, estimate.FLOAT64)
    return None if small.finish(_PenalisedSpan(span, penalties), found, needs, out) else found
