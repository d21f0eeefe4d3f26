"""All that a fit needs to know about some rows, in O(P²) numbers. Summaries of different rows merge."""

import math
from typing import NamedTuple

import numpy as np

from fastreg.kernels import precise
from fastreg.kernels.gradient import Solution
from fastreg.kernels.gram import Gram, Shift
from fastreg.kernels.jit import helper, kernel
from fastreg.kernels.panel import BLOCK_ROWS
from fastreg.kernels.precise import ROUNDING
from fastreg.solver.factors.base import Conditioning, largest_term

ALL_ZERO = -5000  # the exponent of a column of zeros, which is below that of any number


class Summary(NamedTuple):
    gram: np.ndarray  # as `precise_gram` lays it out, of columns divided by 2**exponents
    exponents: np.ndarray
    observations: int  # rows of positive weight
    resolution: float  # of the coarsest numbers in X
    noise: float = 0.0  # the relative error of the fitted values that float64 sums may have brought in

    @classmethod
    def of_no_rows(cls, p: int, width: int) -> "Summary":
        return cls(np.zeros((3, p + 1, width)), np.full(width, ALL_ZERO), 0, ROUNDING)

    @property
    def p(self) -> int:
        return self.gram.shape[1] - 1

    def widened(self) -> "Summary":
        return self

    def merge(self, other: "Summary") -> "Summary":
        """Both stay whole."""
        exponents = np.maximum(self.exponents, other.exponents)
        return Summary(
            precise.add(self.rescaled(exponents), other.rescaled(exponents)),
            exponents,
            self.observations + other.observations,
            max(self.resolution, other.resolution),
            max(self.noise, other.noise),
        )

    def rescaled(self, exponents: np.ndarray) -> np.ndarray:
        change = self.exponents - exponents
        if not change.any():
            return self.gram.copy()
        return np.ldexp(self.gram, np.vstack([change[: self.p, None] + change, 2 * change]))


class AnchoredSummary(NamedTuple):
    """The float64 Gram matrix of the independent columns, and every other column's regression on those.

    The rounding of the matrix then costs digits only of what later rows change. A fit keeps this, and pays for
    widening it only if more rows come.
    """

    gram: Gram
    shift: Shift
    solution: Solution
    observations: int
    resolution: float
    noise: float

    def widened(self) -> Summary:
        p = self.solution.coefficients.shape[1]
        width = p + len(self.gram.target_squares)
        triples = unshift(self.gram.products, self.gram.errors, self.gram.target_squares, self.shift, p)
        _anchor(triples, self.solution)
        return Summary(triples, np.zeros(width, int), self.observations, self.resolution, self.noise)


def squares_of(gram: np.ndarray) -> np.ndarray:
    """Each column's sum of squares, in float64."""
    p = gram.shape[1] - 1
    return np.concatenate([gram[0].diagonal()[:p], gram[0, p, p:]])


@kernel
def unshift(
    products: np.ndarray, errors: np.ndarray, target_squares: np.ndarray, shift: Shift, p: int
) -> np.ndarray:
    """The columns' own Gram matrix, as triples. The rounding errors stay small beside the columns' spreads."""
    width, constant = p + len(target_squares), shift.constant
    gram = np.zeros((3, p + 1, width))
    # Each column is its shifted self, plus a multiple of a column of ones. The constant is that multiple alone.
    multiples, sums, sums_low = np.zeros(width), np.zeros(width), np.zeros(width)
    count = count_low = 0.0
    for j in range(width if shift.has_constant else 0):
        above, right = min(j, constant), max(j, constant)
        high, low = precise.divide(products[above, right], errors[above, right], shift.level, 0.0)
        if j == constant:
            multiples[j] = shift.level
            count, count_low = precise.divide(high, low, shift.level, 0.0)
        else:
            multiples[j], sums[j], sums_low[j] = shift.values[j], high, low
    for i in range(width):
        row = min(i, p)
        for j in range(i, width if i < p else i + 1):
            if i >= p:
                gram[0, row, j] = target_squares[i - p]
            elif not (shift.has_constant and (i == constant or j == constant)):
                gram[0, row, j], gram[1, row, j] = products[i, j], errors[i, j]
            both, both_low = precise.multiply(multiples[i], 0.0, multiples[j], 0.0)
            _add_product(gram, row, j, count, count_low, both, both_low)
            _add_product(gram, row, j, multiples[i], 0.0, sums[j], sums_low[j])
            _add_product(gram, row, j, multiples[j], 0.0, sums[i], sums_low[i])
    return precise.put_in_order(gram)


@helper
def _add_product(gram: np.ndarray, i: int, j: int, a: float, a_low: float, b: float, b_low: float) -> None:
    high, low = precise.multiply(a, a_low, b, b_low)
    precise.add_to(gram, i, j, high)
    precise.add_to(gram, i, j, low)


@kernel
def _anchor(gram: np.ndarray, solution: Solution) -> None:
    """Rewrite the products of each explained column as those of its fit, plus a residual orthogonal to X."""
    p, entry = gram.shape[1] - 1, np.zeros((3, 1, 1))
    for k in range(len(solution.columns) - 1, -1, -1):  # the dependent columns come before the targets
        column = solution.columns[k]
        for step in range(p + 1):
            # The column's product with itself comes last, as it builds on the others.
            other = step if step < p else column
            if other == column and step < p:
                continue
            entry[0, 0, 0] = max(solution.residual_squares[k], 0.0) if other >= p else 0.0
            entry[1, 0, 0] = entry[2, 0, 0] = 0.0
            for j in range(p):
                if solution.coefficients[k, j] != 0:
                    above, right = min(other, j), max(other, j)
                    b, b_low = solution.coefficients[k, j], solution.low[k, j]
                    _add_product(entry, 0, 0, b, b_low, gram[0, above, right], gram[1, above, right])
            above, right = min(other, column, p), max(other, column)
            precise.put_in_order(entry)
            for term in range(3):
                gram[term, above, right] = entry[term, 0, 0]


@kernel
def measure_rounding(
    gram: Gram, shift: Shift, solution: Solution, conditioning: Conditioning, rows: int
) -> float:
    """The Gram matrix's error times the refined coefficients. Times the inverse's norm, it is their relative error.

    Those coefficients solve the exact normal equations, so what they leave of the rounded ones is that error.
    """
    norms, spreads, gain, _, _ = conditioning
    p, targets, constant = solution.coefficients.shape[1], len(gram.target_squares), shift.constant
    b, b_low, left, left_low = np.zeros(p), np.zeros(p), np.zeros(p), np.zeros(p)
    worst = 0.0
    for k in range(targets):
        moved, moved_low, term_squares = -shift.values[p + k], 0.0, 0.0
        for j in range(p):
            b[j], b_low[j] = solution.coefficients[k, j], solution.low[k, j]
            left[j], left_low[j] = gram.products[j, p + k], gram.errors[j, p + k]
            multiple = shift.level if shift.has_constant and j == constant else shift.values[j]
            moved, moved_low = precise.add_product(moved, moved_low, b[j], b_low[j], multiple, 0.0)
            term_squares += (b[j] * spreads[j]) * (b[j] * spreads[j])
        if shift.has_constant:
            moved, moved_low = precise.two_sum(moved, moved_low)
            b[constant], b_low[constant] = precise.divide(moved, moved_low, shift.level, 0.0)
        squares = 0.0
        for i in range(p):
            high, low = left[i], left_low[i]
            for j in range(i, p):
                entry, error = -gram.products[i, j], -gram.errors[i, j]
                high, low = precise.add_product(high, low, entry, error, b[j], b_low[j])
                left[j], left_low[j] = precise.add_product(left[j], left_low[j], entry, error, b[i], b_low[i])
            if spreads[i]:
                squares += ((high + low) / spreads[i]) * ((high + low) / spreads[i])
        # These coefficients may just miss the errors, so it is never less than independent blocks would give.
        usual = ROUNDING / 8 * math.sqrt(term_squares / (1 + rows / BLOCK_ROWS))
        typical = max(math.sqrt(squares / p), usual)
        worst = max(worst, gain * typical / (largest_term(solution.coefficients, k, norms) + 5e-324))
    return worst
