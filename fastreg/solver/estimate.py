"""A first solution from a float64 or float32 Gram matrix, with bounds on its errors."""

import math
from typing import NamedTuple

import numpy as np

from fastreg.kernels import cholesky, precise
from fastreg.kernels.gradient import Solution
from fastreg.kernels.gram import MAX_SQUARES, MIN_SQUARES, Gram, Shift
from fastreg.kernels.jit import helper, kernel
from fastreg.kernels.methods import shared
from fastreg.kernels.panel import BLOCK_ROWS, new_panel
from fastreg.kernels.precise import ROUNDING
from fastreg.solver.factors.base import Conditioning
from fastreg.solver.factors.cholesky import Cholesky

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
    factor: Cholesky
    solution: Solution
    inverse_norm: float  # of the centred Gram matrix at a unit diagonal; infinite if a column is out of range
    error: float  # a bound on that of the targets' coefficients, relative to their largest term
    ingredients: int  # how many columns the dependent ones are made of, counted for each


class _Columns(NamedTuple):
    """What the Gram matrix says of each column of [X Y]."""

    sums: np.ndarray  # of the shifted columns, times the constant column at unit norm
    spreads: np.ndarray
    norms: np.ndarray
    in_range: bool


@shared
def estimate_from(gram: Gram, shift: Shift, p: int, rows: int, precision: Precision) -> Estimate:
    columns = _measure(gram, shift, p, precision.min_squares)
    L = new_panel(p, p)
    for first in range(0, p if columns.in_range else 0, cholesky.STRIP):
        cholesky.factor(
            gram.products, columns.sums, precision.min_pivot, L, first, min(p, first + cholesky.STRIP)
        )
    return _solve(gram, shift, columns, L, p, rows, precision.rounding)


@helper
def _product(gram: Gram, i: int, j: int) -> float:
    return gram.products[min(i, j), max(i, j)]


@helper
def _squares(gram: Gram, p: int, j: int) -> float:
    return gram.products[j, j] if j < p else gram.target_squares[j - p]


@kernel
def _measure(gram: Gram, shift: Shift, p: int, min_squares: float) -> _Columns:
    width = p + len(gram.target_squares)
    sums, spreads, norms = np.zeros(width), np.zeros(width), np.zeros(width)
    constant_norm = math.sqrt(gram.products[shift.constant, shift.constant])
    in_range = True
    for j in range(width):
        squares = full = _squares(gram, p, j)
        if shift.has_constant:
            sums[j] = _product(gram, j, shift.constant) / constant_norm
            removed = shift.values[j] / shift.level * constant_norm
            full += removed * (2 * sums[j] + removed)
        may_be_zero = j < p and shift.values[j] == 0 and squares == 0  # the pass over the rows will tell
        in_range &= may_be_zero or MIN_SQUARES < full < MAX_SQUARES
        in_range &= squares == 0 or squares > min_squares
        spreads[j], norms[j] = math.sqrt(squares), math.sqrt(full)
    if shift.has_constant:
        spreads[shift.constant] = 0.0
    return _Columns(sums, spreads, norms, in_range)


@kernel
def _solve(
    gram: Gram, shift: Shift, columns: _Columns, L: np.ndarray, p: int, rows: int, rounding: float
) -> Estimate:
    targets, (sums, spreads, norms, in_range) = len(gram.target_squares), columns
    explained, count = np.empty(targets + p, np.intp), targets
    for k in range(targets):
        explained[k] = p + k
    offsets = np.zeros(p)
    widest, ratio_squares = 1.0, 1.0
    for j in range(p if in_range else 0):
        if shift.has_constant and j == shift.constant:
            continue
        offsets[j] = sums[j] / norms[shift.constant] if shift.has_constant else 0.0
        if L[j, j] == 0:
            explained[count] = j
            count += 1
        elif shift.has_constant:
            mean = (shift.values[j] / shift.level + offsets[j]) * norms[shift.constant]
            widest = max(widest, norms[j] / spreads[j])
            ratio_squares += (mean / spreads[j]) * (mean / spreads[j])
    gain = max(widest, math.sqrt(ratio_squares))
    inverse_norm = _inverse_norm(L, spreads, np.zeros((1, p))) if in_range else math.inf
    condition = gain * math.sqrt(inverse_norm)
    contraction = 4 * (rounding * inverse_norm + ROUNDING * condition)
    factor = Cholesky(L, shift, offsets, Conditioning(norms, spreads, gain, condition, contraction))

    B = np.zeros((count, p))
    solution = Solution(explained[:count], B, np.zeros((count, p)), np.zeros(count), np.zeros(count))
    error, ingredients = 0.0, 0
    for k in range(count if in_range else 0):
        column = explained[k]
        for j in range(p):
            B[k, j] = _product(gram, j, column) - sums[j] * sums[column]
        cholesky.substitute(L, p, B, k)
        residual = _squares(gram, p, column) - sums[column] * sums[column]
        term_squares, largest = 0.0, _SMALLEST
        for j in range(p):
            term = abs(B[k, j]) * spreads[j]
            term_squares, largest = term_squares + term * term, max(largest, term)
            residual -= B[k, j] * (_product(gram, j, column) - sums[j] * sums[column])
        solution.residual_squares[k] = residual
        solution.doubt[k] = 4 * rounding * (term_squares + spreads[column] * spreads[column])
        centred_error = rounding * inverse_norm * (math.sqrt(term_squares) + spreads[column] / 3)
        if k >= targets:
            ingredients += _round_recipe(B, k, spreads, centred_error)
        if shift.has_constant:
            _add_intercept(factor, solution, k, sums[column], rounding if k >= targets else 0.0)
        if k < targets:
            error = max(error, centred_error / largest)
            if shift.has_constant:
                size = _size(B, k, norms, shift.constant, rows)
                error = max(error, (gain * centred_error + rounding * norms[column]) / size)
    return Estimate(factor, solution, inverse_norm, error, ingredients)


@helper
def _inverse_norm(L: np.ndarray, spreads: np.ndarray, vector: np.ndarray) -> float:
    """Two steps of inverse iteration, from a start that no pattern in the data is orthogonal to."""
    p = vector.shape[1]
    for j in range(p):
        vector[0, j] = (j * j * 0.6180339887 + j * 0.4142135623) % 1.0 - 0.45
    before = after = 1.0
    for _ in range(2):
        for j in range(p):
            vector[0, j] *= spreads[j]
        cholesky.substitute(L, p, vector, 0)
        before, after = after, 0.0
        for j in range(p):
            vector[0, j] *= spreads[j]
            after += vector[0, j] * vector[0, j]
    return 1.0 if after <= before else math.sqrt(after / before)


@helper
def _size(B: np.ndarray, k: int, norms: np.ndarray, constant: int, rows: int) -> float:
    """The largest term. With few rows a second pass is cheap, so even a small intercept gets all its digits."""
    size = _SMALLEST
    for j in range(B.shape[1]):
        if j == constant or rows > BLOCK_ROWS:
            size = max(size, abs(B[k, j]) * norms[j])
    return size


@helper
def _rounded(value: float, error: float) -> float:
    """The nearest multiple of a power of two that is a few times the error."""
    if not error > 0:
        return value
    unit = math.ldexp(4.0, math.frexp(error)[1])
    return np.rint(value / unit) * unit


@helper
def _round_recipe(B: np.ndarray, k: int, spreads: np.ndarray, error: float) -> int:
    """Most dependent columns are plain sums of a few others. Rounding finds those exactly; refining mends the rest.

    Returns how many ingredients are left.
    """
    ingredients = 0
    for j in range(B.shape[1]):
        if B[k, j] != 0:
            B[k, j] = _rounded(B[k, j], error / spreads[j])
            ingredients += B[k, j] != 0
    return ingredients


@helper
def _add_intercept(factor: Cholesky, solution: Solution, k: int, own_sum: float, rounding: float) -> None:
    """The constant column's coefficient, in a pair of floats. Given a `rounding`, it is rounded as a recipe is."""
    shift, spreads, column = factor.shift, factor.conditioning.spreads, solution.columns[k]
    constant_norm = factor.conditioning.norms[shift.constant]
    high, low = shift.values[column], 0.0
    offset, terms = own_sum / constant_norm, spreads[column]
    for j in range(len(factor.offsets)):
        b = solution.coefficients[k, j]
        high, low = precise.add_product(high, low, -b, 0.0, shift.values[j], 0.0)
        offset -= b * factor.offsets[j]
        terms += abs(b) * spreads[j]
    high, low = precise.add_product(high, low, offset, 0.0, shift.level, 0.0)
    high, low = precise.divide(high, low, shift.level, 0.0)
    solution.coefficients[k, shift.constant] = _rounded(high, rounding * terms / constant_norm)
    solution.low[k, shift.constant] = 0.0 if rounding else low
