"""A short cut for `gls` on small float64 arrays, where Python's overhead would otherwise dominate.

It takes the first pass of `sources.generalised`, with the same kernels and the same tests. If no second pass is due,
the factor is triangular and well-conditioned, and back substitution is all that is left to do.
"""

import math
from typing import Any

import numpy as np
from numba import boolean, float64

from fastreg import inputs
from fastreg.covariance import AR
from fastreg.covariance.base import Covariance
from fastreg.covariance.dense import Dense
from fastreg.covariance.weight_matrix import ROUNDED_SUM, SparseWeights
from fastreg.inputs import FLOAT64, Table
from fastreg.kernels.jit import RESULT, VECTOR, entry, helper
from fastreg.solver import small
from fastreg.solver.sources.generalised import cancellation, columns, projection, whitened
from fastreg.solver.sources.generalised.dense_form import dense_sums
from fastreg.solver.sources.generalised.sparse_form import sparse_sums

_MAX_CELLS = 1 << 17  # of X; a larger problem gains little, and would lose more if the short cut failed
_MAX_WEIGHT_ROWS, _MAX_COVARIANCE_ROWS = 2048, 512  # of a dense matrix
_MAX_OFFSET = 1e3  # over the spread; the rotations below round a column by a share of its offset
_NO_SIZES = np.empty(0)
_VALUES = float64[::1]


def try_arrays(X: Any, y: Any, weights: Any, covariance: Any) -> np.ndarray | None:
    """The coefficients, or None where the general route must decide. It also names any bad input."""
    if not (small.are_plain(X, y) and X.size <= _MAX_CELLS and len(X) > X.shape[1] + 2):
        return None
    rows, Y = len(X), y[:, None]
    shift = columns.choose_shift()(X, Y, False)
    width = len(shift)
    p, has_ones, sizes = width - 1, width > X.shape[1] + 1, _NO_SIZES

    if weights is None and isinstance(covariance, AR):
        cross, target_squares = whitened.stream()(X, Y, shift, has_ones, *covariance.filters, 0)
    elif weights is None and (factored := _factored(covariance, rows)):
        V = columns.small_copy()(X, Y, shift, has_ones)
        cross, target_squares, _ = whitened.products_of_block(factored, V, p, width)
    elif covariance is None and rows <= _MAX_WEIGHT_ROWS and _is_plain_square(weights, rows):
        V, W = (
            columns.small_copy()(X, Y, shift, has_ones),
            weights if weights.flags.c_contiguous else weights.T,
        )
        diagonal = W.diagonal()
        cross, target_squares, sizes, looks_symmetric = dense_sums(W, diagonal, V, p, width)
        if not (looks_symmetric and _are_positive()(diagonal)):
            return None
    elif covariance is None and inputs.is_sparse(weights) and weights.shape == (rows, rows):
        matrix = SparseWeights("weights", weights)
        if matrix.is_diagonal or not matrix.min_diagonal > 0 or weights.dtype != FLOAT64:
            return None
        shifted = columns.Columns(Table("X", [X]), Table("y", [Y]), shift, has_ones)
        cross, target_squares, sizes = sparse_sums(matrix, shifted)
    else:
        return None

    b = np.empty(X.shape[1])
    return b if _solve()(cross, target_squares, sizes, shift, has_ones, b) else None


def _factored(covariance: Any, rows: int) -> Covariance | None:
    if rows <= _MAX_COVARIANCE_ROWS and _is_plain_square(covariance, rows):
        return Dense.of("covariance", covariance)
    is_usable = isinstance(covariance, Covariance) and covariance.size == rows
    return covariance if is_usable and not whitened.needs_transforms(covariance) else None


def _is_plain_square(W: Any, rows: int) -> bool:
    return type(W) is np.ndarray and W.dtype == FLOAT64 and W.shape == (rows, rows) and W.flags.forc


@entry(VECTOR)
def _are_positive(values: np.ndarray) -> bool:
    are_positive = True
    for value in values:
        are_positive &= value > 0
    return are_positive


@entry(RESULT, _VALUES, _VALUES, _VALUES, boolean, _VALUES)
def _solve(
    cross: np.ndarray,
    target_squares: np.ndarray,
    sizes: np.ndarray,
    shift: np.ndarray,
    has_ones: bool,
    b: np.ndarray,
) -> bool:
    """Fill in b, if the products are good enough. `sizes` is empty for a covariance."""
    p, first = len(shift) - 1, np.intp(has_ones)
    if len(sizes):
        share = cancellation.lowest_share(cross, target_squares, sizes, has_ones, ROUNDED_SUM)
        if share * cancellation.HARMLESS < 1:
            return False
    if not projection.is_in_range(cross, target_squares, shift, has_ones):
        return False
    rows, weak = projection.factorise(cross, target_squares, p, np.bool_(False))
    if len(weak) or (has_ones and not _offsets_are_modest(cross, shift, p)):
        return False
    if has_ones:
        projection.add_shift(rows, shift)
        _drop_first_column(rows, p)
    for i in range(len(b) - 1, -1, -1):
        rest = rows[i, p]
        for j in range(i + 1, len(b)):
            rest -= rows[i, first + j] * b[j]
        b[i] = rest / rows[i, first + i]
    return True


@helper
def _offsets_are_modest(cross: np.ndarray, shift: np.ndarray, p: int) -> bool:
    """Also whether the constant columns are independent: there may be one, unless W removes it."""
    constants, squared_offsets = 0, 0.0
    for j in range(1, p):
        if cross[j, j] == 0:
            constants += 1
        else:
            squared_offsets += shift[j] ** 2 * (cross[0, 0] / cross[j, j])
    return constants <= (1 if cross[0, 0] else 0) and squared_offsets <= _MAX_OFFSET**2


@helper
def _drop_first_column(rows: np.ndarray, p: int) -> None:
    """Givens rotations, after which the columns from the second on are upper triangular."""
    for j in range(1, p):
        length = math.sqrt(rows[j - 1, j] ** 2 + rows[j, j] ** 2)
        cosine, sine = rows[j - 1, j] / length, rows[j, j] / length
        for k in range(j, p + 1):
            upper, lower = rows[j - 1, k], rows[j, k]
            rows[j - 1, k], rows[j, k] = cosine * upper + sine * lower, cosine * lower - sine * upper
