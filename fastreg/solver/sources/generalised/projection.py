"""A few rows that pose the same problem as all the weighted ones: the Cholesky factor of the weighted products.

Products square the condition number, so they are kept only for columns that are well-conditioned. A weak column,
which those before it nearly explain, is replaced by what they leave of it, and the products are taken again.
Putting back what was taken off changes each row of the factor only by rounding errors of that row's own size.
So an offset, or a near dependence, costs no digits.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from fastreg.inputs import Table, require_memory
from fastreg.kernels import cholesky
from fastreg.kernels.gram import MAX_SQUARES, MIN_SQUARES
from fastreg.kernels.jit import kernel
from fastreg.kernels.panel import new_panel
from fastreg.kernels.products import dot
from fastreg.solver.sources.generalised.blocks import Products
from fastreg.solver.sources.generalised.cancellation import USELESS
from fastreg.solver.sources.generalised.columns import Columns, Remainders

ProductsOf = Callable[[Columns], Products]

MAX_GROWTH = 1e3  # of rounding errors, in a feature's pivot
_MIN_RESIDUAL_SHARE = 1e-4  # of a target's sum of squares, below which standard errors would lose digits
_MAX_NEGATIVE_SHARE = 1e-9  # of that sum; rounding leaves the residuals' no further below 0
_MIN_PIVOT = 1e-13
_SAFE_EXPONENT = 30  # values between 2⁻³⁰ and 2³⁰ are not why a sum is out of range


class Projection(NamedTuple):
    rows: np.ndarray  # for X, then any intercept, then Y
    cancellation: float  # the worst of any pass; beyond USELESS, there are no rows


def project(columns: Columns, products_of: ProductsOf, intercept: bool, needs_residuals: bool) -> Projection:
    require_memory(40 * columns.p * columns.width, f"a fit of {columns.X.shape[1]:,} columns")
    products = products_of(columns)
    if products.cancellation <= USELESS and not is_in_range(*products[:2], columns.shift, columns.has_ones):
        exponents = _exponents(columns)
        if np.abs(exponents).max() > _SAFE_EXPONENT:
            return _project_scaled(columns, exponents, products_of, intercept, needs_residuals)
        if not (
            np.isfinite(products.cross[: columns.p, : columns.width]).all()
            and np.isfinite(products.target_squares).all()
        ):
            raise ValueError("X or y overflows float64 when multiplied by the weights; scale them down")

    cancellation, current, replaced = 1.0, columns, set[int]()
    while (cancellation := max(cancellation, products.cancellation)) <= USELESS:
        rows, weak = factorise(
            products.cross, products.target_squares, columns.p, MAX_GROWTH, needs_residuals
        )
        if replaced.issuperset(weak.tolist()):
            while isinstance(current, Remainders):
                current.restore(rows)
                current = current.parent
            return Projection(unshifted(rows, columns, intercept), cancellation)
        if weak[0] < columns.p and not intercept and _has_only_added_ones(columns, products):
            # Features may add up to a constant. Rounding would blur that, if the ones were in the factor too.
            return project(Columns.unshifted(columns.X, columns.Y), products_of, False, needs_residuals)
        replaced.update(weak.tolist())
        current = Remainders(current, weak, _coefficients(rows, weak))
        products = products_of(current)
    return Projection(np.empty((0, 0)), cancellation)


def unshifted(rows: np.ndarray, columns: Columns, intercept: bool) -> np.ndarray:
    """Rows for the user's columns, from rows for these in which the ones are 0 below the first."""
    if not columns.has_ones:
        return rows
    add_shift(rows, columns.shift)
    if not intercept:
        return rows[:, 1:]
    return np.hstack([rows[:, 1 : columns.p], rows[:, :1], rows[:, columns.p :]])


def _has_only_added_ones(columns: Columns, products: Products) -> bool:
    """Whether the ones count, but stand for no constant column of X."""
    squares = products.cross.diagonal()[: columns.p]
    is_constant = (squares == 0) & (columns.shift[: columns.p] != 0)
    return columns.has_ones and squares[0] > 0 and not is_constant.any()


def _coefficients(rows: np.ndarray, weak: np.ndarray) -> np.ndarray:
    """Of each weak column's fit on the features before it. A feature that the factor left out gets 0."""
    p = len(rows) - 1
    factor = rows[:p, :p] + np.diag(rows.diagonal()[:p] == 0)
    earlier = np.where(np.arange(p)[:, None] < weak, rows[:p, weak], 0)
    return scipy.linalg.solve_triangular(factor, earlier, check_finite=False)


def _exponents(columns: Columns) -> np.ndarray:
    """The power of two of each column's largest value, for X and Y. NaN and infinity are refused here."""
    largest = []
    for table in (columns.X, columns.Y):
        table.require_finite()
        largest.append(np.max([np.abs(chunk).max(axis=0) for _, chunk in table.chunks()], axis=0))
    return np.frexp(np.concatenate(largest))[1]


def _project_scaled(
    columns: Columns, exponents: np.ndarray, products_of: ProductsOf, intercept: bool, needs_residuals: bool
) -> Projection:
    require_memory(8 * columns.count * columns.width, "a scaled copy of X")
    features = columns.X.shape[1]
    X = Table("X", [np.ldexp(columns.X.dense(), -exponents[:features])])
    Y = Table("y", [np.ldexp(columns.Y.dense(), -exponents[features:])])
    rows, cancellation = project(Columns.shifted(X, Y, intercept), products_of, intercept, needs_residuals)
    if cancellation <= USELESS:
        with np.errstate(over="ignore"):  # the router reports it
            rows = np.ldexp(rows, np.insert(exponents, features, 0) if intercept else exponents)
    return Projection(rows, cancellation)


@kernel
def is_in_range(cross: np.ndarray, target_squares: np.ndarray, shift: np.ndarray, has_ones: bool) -> bool:
    """Whether no sum of squares can have overflowed or underflowed. NaN is out of range."""
    p = len(shift) - len(target_squares)
    for j in range(len(shift)):
        squares = cross[j, j] if j < p else target_squares[j - p]
        level = 1.0 if has_ones and j == 0 else shift[j]
        is_constant = squares == 0 and MIN_SQUARES < level**2 < MAX_SQUARES
        if not (is_constant or MIN_SQUARES < squares < MAX_SQUARES):
            return False
    return True


@kernel
def factorise(
    cross: np.ndarray, target_squares: np.ndarray, p: int, max_growth: float, needs_residuals: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The upper Cholesky factor, above a row with the norm of each target's residuals; and the weak columns."""
    targets = len(target_squares)
    L, inverse, no_sums = new_panel(p, p), new_panel(p, p), np.zeros(p)
    for first in range(0, p, cholesky.STRIP):
        last = min(first + cholesky.STRIP, p)
        cholesky.factor(cross, no_sums, _MIN_PIVOT, L, first, last, 0, last)
    for first in range(0, p, cholesky.STRIP):
        cholesky.invert(L, p, inverse, first, min(first + cholesky.STRIP, p))

    rows, growths = np.zeros((p + 1, p + targets)), np.zeros(p)
    for i in range(p):
        rows[i, i] = 1 / L[i, i] if L[i, i] else 0.0
        for j in range(i + 1, p):
            rows[i, j] = L[j, i]
        norm = math.sqrt(abs(cross[i, i]))
        for j in range(i, p):
            growths[j] += (inverse[i, j] * norm) ** 2

    weak, count = np.empty(p + targets, np.intp), 0
    for j in range(p):
        if growths[j] > max_growth or (L[j, j] == 0 and cross[j, j] != 0):
            weak[count] = j
            count += 1

    fitted = new_panel(1, p)
    for k in range(targets):
        residual_squares = target_squares[k]
        for i in range(p):
            rows[i, p + k] = fitted[0, i] = (cross[i, p + k] - dot(L, i, fitted, 0, i)) * L[i, i]
            residual_squares -= fitted[0, i] ** 2
        rows[p, p + k] = math.sqrt(max(residual_squares, 0.0))
        # A clearly negative sum is looked into even if it is not needed, since it shows an indefinite W.
        min_share = _MIN_RESIDUAL_SHARE if needs_residuals else -_MAX_NEGATIVE_SHARE
        if residual_squares < min_share * target_squares[k]:
            weak[count] = p + k
            count += 1
    return rows, weak[:count]


@kernel
def add_shift(rows: np.ndarray, shift: np.ndarray) -> None:
    """Give each column back its multiple of the ones, which are 0 below the first row."""
    for j in range(1, len(shift)):
        rows[0, j] += rows[0, 0] * shift[j]
