"""The float64 route: a shifted Gram matrix and its Cholesky factor."""

from typing import NamedTuple

import numpy as np

from fastreg.kernels import cholesky, gram, simd
from fastreg.kernels.gram import NO_CONSTANT
from fastreg.kernels.jit import helper, kernel
from fastreg.kernels.panel import BLOCK_ROWS, panel_shape
from fastreg.solver.rows import ROUNDING, Rows, gram_work

MOST_REFINABLE = 1e11  # the inverse's norm; beyond it a more exact factor is cheaper than more steps
_FACTOR_ROWS = 48  # stay in cache while the rows above stream past them


class ShiftedGram(NamedTuple):
    """As `gram.accumulate` and `gram.choose_shift` lay them out."""

    matrix: np.ndarray
    shift: np.ndarray
    constant: int


def shifted_gram(rows: Rows, may_shift: bool = True) -> ShiftedGram:
    if may_shift and not rows.whiten:
        sample = rows.part(0, rows.count, gram.sample_step(rows.count))
        shift, constant = gram.choose_shift(sample.layout, sample.last, rows.p, rows.width, rows.weighted)
    else:
        shift, constant = np.zeros((4, rows.width)), NO_CONSTANT
    matrix = rows.reduce(gram.accumulate, (shift, constant), gram_work(rows.p, rows.width - rows.p))
    return shifted_gram(rows, False) if matrix[-1, 0] else ShiftedGram(matrix, shift, constant)


def factorise(matrix: np.ndarray, p: int) -> np.ndarray | None:
    L = np.zeros(panel_shape(p, p))
    for first in range(0, p, _FACTOR_ROWS):
        if not cholesky.factor(matrix, L, first, min(p, first + _FACTOR_ROWS)):
            return None
    return L


@helper
def contraction(inverse_norm: float, condition: float) -> float:
    """The most of an error that a correction leaves."""
    return 4 * ROUNDING * (inverse_norm + condition)


class QuickFit:
    """`growth` and `inverse_norm` are infinite where the factor fails or a column is out of range."""

    def __init__(self, rows: Rows, may_shift: bool = True) -> None:
        self.gram = matrix, shift, constant = shifted_gram(rows, may_shift)
        self._L = factorise(matrix, rows.p)
        solution = np.empty((rows.width - rows.p, rows.p + 1))
        self.growth, self.inverse_norm, gain = np.inf, np.inf, 1.0
        if self._L is not None:
            # With one block of rows a second pass is cheap, so even a small intercept gets all its digits.
            few_rows = rows.count <= BLOCK_ROWS
            self.growth, self.inverse_norm, gain = cholesky.solve(
                matrix, self._L, shift, constant, few_rows, solution
            )
        self.coefficients, self.residual_squares = solution[:, :-1], solution[:, -1]
        self.norms = shift[2, : rows.width]
        self.condition = gain * self.inverse_norm**0.5
        self.contraction = contraction(self.inverse_norm, self.condition)

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        """The Gram matrix's inverse times each row."""
        triples = np.zeros((3, len(vectors), vectors.shape[1] + 1))
        triples[0, :, :-1] = vectors
        return self.correction(triples)

    def correction(self, gradient: np.ndarray) -> np.ndarray:
        return correction(self._L, self.gram.shift, self.gram.constant, gradient)


@kernel
def correction(L: np.ndarray, shift: np.ndarray, constant: int, gradient: np.ndarray) -> np.ndarray:
    targets, p = gradient.shape[1], gradient.shape[2] - 1
    step, ratios = np.zeros((targets, p)), np.zeros((1, p))
    for j in range(p):
        if constant != NO_CONSTANT and j != constant:
            ratios[0, j] = -shift[0, j] / shift[0, constant]
    for k in range(targets):
        for j in range(p):
            high = simd.fma(ratios[0, j], gradient[0, k, constant], gradient[0, k, j])
            step[k, j] = high + (ratios[0, j] * gradient[1, k, constant] + gradient[1, k, j])
        cholesky.substitute(L, p, step, k)
        for j in range(p):
            step[k, constant] += ratios[0, j] * step[k, j]
    return step
