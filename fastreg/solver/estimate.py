"""A first solution from a float64 or float32 Gram matrix, with bounds on its errors."""

import math
from typing import NamedTuple

import numpy as np

from fastreg.kernels import cholesky, precise
from fastreg.kernels.gradient import Solution
from fastreg.kernels.gram import MAX_SQUARES, MIN_SQUARES, Gram, Shift
from fastreg.kernels.jit import helper, in_kernels, kernel, lean_kernel
from fastreg.kernels.panel import BLOCK_ROWS, new_panel
from fastreg.kernels.precise import ROUNDING
from fastreg.solver.factors.base import Conditioning
from fastreg.solver.factors.cholesky import Cholesky, factorise

_THREADED_COLUMNS = 400
_SMALLEST = 5e-324  # keeps a ratio to a solution of zeros from being NaN


class Precision(NamedTuple):
    """Of the products in a Gram matrix."""

    rounding: float  # of the matrix as a whole, at a unit diagonal
    min_squares: float  # below this sum of squares, underflow takes digits from a column
    min_pivot: float  # a column with no more of its sum of squares to itself may be dependent


FLOAT64 = Precision(ROUNDING, MIN_SQUARES, 1e-11)


def float32_precision(p: int) -> Precision:
    """Nothing else of the solver's is rounded as coarsely, so this counts the errors of all P² products."""
    rounding = float(np.finfo(np.float32).eps) * (1 + math.sqrt(p) / 4)
    return Precision(rounding, 1e-20, 40 * rounding)


class Estimate(NamedTuple):
    gram: Gram
    factor: Cholesky
    solution: Solution  # of the targets
    inverse_norm: float  # of the centred Gram matrix at a unit diagonal; infinite if a column is out of range
    error: float  # a bound on that of the coefficients, relative to their largest term
    left_out: int  # how many columns seem dependent


def estimate_from(gram: Gram, shift: Shift, p: int, rows: int, precision: Precision) -> Estimate:
    """In one compiled call, unless the factor is so large that it needs threads, and Ctrl-C must reach it."""
    return (_estimate_in_one_call if p < _THREADED_COLUMNS else _estimate)(gram, shift, p, rows, precision)


def _estimate(gram: Gram, shift: Shift, p: int, rows: int, precision: Precision) -> Estimate:
    targets = len(gram.target_squares)
    width = p + targets
    sums, offsets, spreads, norms = np.zeros(width), np.zeros(width), np.zeros(width), np.zeros(width)
    in_range = _measure(gram, shift, precision.min_squares, sums, offsets, spreads, norms)

    L = new_panel(p, p)
    if in_range:
        factorise(gram.products, sums, precision.min_pivot, L)
    inverse_norm, gain, left_out = _examine(L, shift, offsets, spreads, norms, np.zeros((1, p)))
    if not in_range:
        inverse_norm = math.inf
    condition = gain * math.sqrt(inverse_norm)
    contraction = 4 * (precision.rounding * inverse_norm + ROUNDING * condition)
    factor = Cholesky(L, shift, offsets, Conditioning(norms, spreads, gain, condition, contraction))

    B, low = np.zeros((targets, p)), np.zeros((targets, p))
    solution = Solution(np.empty(targets, np.intp), B, low, np.zeros(targets), np.zeros(targets))
    error = _solve(gram.products, sums, factor, solution, precision.rounding, inverse_norm, rows)
    return Estimate(gram, factor, solution, inverse_norm, error, left_out)


_estimate_in_one_call = kernel(_estimate)
in_kernels(estimate_from, lambda *_kinds: _estimate)


@lean_kernel
def _measure(
    gram: Gram,
    shift: Shift,
    min_squares: float,
    sums: np.ndarray,
    offsets: np.ndarray,
    spreads: np.ndarray,
    norms: np.ndarray,
) -> bool:
    """Fill in what the Gram matrix says of each column, and return whether all are in range.

    `sums` are the shifted columns' products with the constant column at unit norm.
    """
    p, constant = len(norms) - len(gram.target_squares), shift.constant
    constant_norm = math.sqrt(gram.products[constant, constant])
    in_range = True
    for j in range(len(norms)):
        squares = full = gram.products[j, j] if j < p else gram.target_squares[j - p]
        spreads[j] = math.sqrt(squares)
        if shift.has_constant:
            sums[j] = gram.products[min(j, constant), max(j, constant)] / constant_norm
            offsets[j] = sums[j] / constant_norm
            removed = shift.values[j] / shift.level * constant_norm
            full += removed * (2 * sums[j] + removed)
        norms[j] = math.sqrt(full)
        may_be_zero = j < p and shift.values[j] == 0 and squares == 0  # a pass over the rows will tell
        in_range &= may_be_zero or MIN_SQUARES < full < MAX_SQUARES
        in_range &= squares == 0 or squares > min_squares
    if shift.has_constant:
        spreads[constant] = offsets[constant] = 0.0
    return in_range


@lean_kernel
def _examine(
    L: np.ndarray,
    shift: Shift,
    offsets: np.ndarray,
    spreads: np.ndarray,
    norms: np.ndarray,
    vector: np.ndarray,
) -> tuple[float, float, int]:
    """The inverse's norm, the gain of undoing the shift, and the number of columns that L leaves out."""
    p = vector.shape[1]
    left_out = -1 if shift.has_constant else 0  # the constant column is always left out, and does not count
    widest, ratio_squares = 1.0, 1.0
    for j in range(p):
        if L[j, j] == 0:
            left_out += 1
        elif shift.has_constant:
            ratio = (shift.values[j] / shift.level + offsets[j]) * norms[shift.constant] / spreads[j]
            widest, ratio_squares = max(widest, norms[j] / spreads[j]), ratio_squares + ratio * ratio
        # No pattern in the data is orthogonal to this start.
        turns = j * j * 0.6180339887 + j * 0.4142135623
        vector[0, j] = turns - int(turns) - 0.45

    before = after = 1.0
    for _ in range(2):  # steps of inverse iteration
        for j in range(p):
            vector[0, j] *= spreads[j]
        cholesky.substitute(L, p, vector, 0)
        before, after = after, 0.0
        for j in range(p):
            vector[0, j] *= spreads[j]
            after += vector[0, j] * vector[0, j]
    inverse_norm = 1.0 if after <= before else math.sqrt(after / before)
    return inverse_norm, max(widest, math.sqrt(ratio_squares)), left_out


@lean_kernel
def _solve(
    products: np.ndarray,
    sums: np.ndarray,
    factor: Cholesky,
    solution: Solution,
    rounding: float,
    inverse_norm: float,
    rows: int,
) -> float:
    """Fill in the solution, and return the bound on its error."""
    B, shift = solution.coefficients, factor.shift
    norms, spreads, gain, _, _ = factor.conditioning
    p, error = B.shape[1], 0.0
    for k in range(len(B)):
        column = solution.columns[k] = p + k
        for j in range(p):
            B[k, j] = products[j, column] - sums[j] * sums[column]
        cholesky.substitute(factor.L, p, B, k)

        spread = spreads[column]
        residual, term_squares, largest = spread * spread - sums[column] * sums[column], 0.0, _SMALLEST
        for j in range(p):
            term = abs(B[k, j]) * spreads[j]
            term_squares, largest = term_squares + term * term, max(largest, term)
            residual -= B[k, j] * (products[j, column] - sums[j] * sums[column])
        solution.residual_squares[k] = residual
        solution.doubt[k] = 4 * rounding * (term_squares + spread * spread)
        centred_error = rounding * inverse_norm * (math.sqrt(term_squares) + spread / 3)
        error = max(error, centred_error / largest)

        if shift.has_constant:
            B[k, shift.constant], solution.low[k, shift.constant] = intercept_of(factor, B, k, column)
            # With few rows a second pass is cheap, so even a small intercept gets all its digits.
            size = max(_SMALLEST, abs(B[k, shift.constant]) * norms[shift.constant])
            for j in range(p if rows > BLOCK_ROWS else 0):
                size = max(size, abs(B[k, j]) * norms[j])
            error = max(error, (gain * centred_error + rounding * norms[column]) / size)
    return error


@helper
def intercept_of(factor: Cholesky, B: np.ndarray, k: int, column: int) -> precise.Pair:
    """The constant column's coefficient, where B[k] holds the others for explaining that column."""
    shift = factor.shift
    high, low, offset = shift.values[column], 0.0, factor.offsets[column]
    for j in range(B.shape[1]):
        high, low = precise.add_product(high, low, -B[k, j], 0.0, shift.values[j], 0.0)
        offset -= B[k, j] * factor.offsets[j]
    high, low = precise.add_product(high, low, offset, 0.0, shift.level, 0.0)
    return precise.divide(high, low, shift.level, 0.0)
