"""A short cut for `gls` on small float64 arrays, where Python's overhead would otherwise dominate.

It takes the first pass of `sources.generalised`, with the same kernels. If no second pass is due, the equivalent rows
go to `small.solve`, which accepts their fit by the router's rule.
"""

from typing import Any

import numpy as np
from numba import boolean, float64

from fastreg import inputs
from fastreg.covariance import AR
from fastreg.covariance.base import Covariance
from fastreg.covariance.dense import Dense
from fastreg.covariance.weight_matrix import ROUNDED_SUM, SparseWeights, are_positive
from fastreg.inputs import FLOAT64, Table
from fastreg.kernels.jit import RESULT, entry
from fastreg.solver import small
from fastreg.solver.sources.generalised import cancellation, columns, projection, sparse_form, whitened
from fastreg.solver.sources.generalised.cancellation import Sums
from fastreg.solver.sources.generalised.dense_form import dense_sums

_MAX_CELLS = 1 << 17  # of X; a larger problem gains little, and would lose more if the short cut failed
_MAX_WEIGHT_ROWS, _MAX_COVARIANCE_ROWS = 2048, 512  # of a dense matrix
_NO_SIZES = np.empty(0)  # whitened columns are squared, so their sums cannot cancel
_VALUES = float64[::1]


def try_arrays(X: Any, y: Any, weights: Any, covariance: Any) -> np.ndarray | None:
    """The coefficients, or None where the general route must decide. It also names any bad input."""
    if not (small.are_plain(X, y) and X.size <= _MAX_CELLS and len(X) > X.shape[1] + 2):
        return None
    Y = y[:, None]
    shift = columns.choose_shift()(X, Y, False)
    has_ones = len(shift) > X.shape[1] + 1
    if weights is None:
        sums = _under_covariance(X, Y, shift, has_ones, covariance)
    elif covariance is None:
        sums = _under_weights(X, Y, shift, has_ones, weights)
    else:
        return None
    if sums is None or (equivalent := _equivalent_rows()(*sums, shift, has_ones)) is None:
        return None
    features, target = equivalent
    out = np.empty((1, X.shape[1] + 1))
    unfinished = small.solve(features, target, small.NO_WEIGHTS, small.COEFFICIENTS, out)
    return out[0, :-1] if unfinished is None else None


def _under_covariance(
    X: np.ndarray, Y: np.ndarray, shift: np.ndarray, has_ones: bool, covariance: Any
) -> Sums | None:
    """The first pass, if the short cut suits the covariance."""
    if isinstance(covariance, AR):
        cross, target_squares = whitened.stream()(X, Y, shift, has_ones, *covariance.filters, 0)
    elif (factored := _factored(covariance, len(X))) is not None:
        V = columns.small_copy()(X, Y, shift, has_ones)
        cross, target_squares = whitened.whitened_sums(factored, V, len(shift) - 1, len(shift))
    else:
        return None
    return cross, target_squares, _NO_SIZES


def _under_weights(X: np.ndarray, Y: np.ndarray, shift: np.ndarray, has_ones: bool, W: Any) -> Sums | None:
    """The first pass, if the short cut suits the weight matrix."""
    rows, width = len(X), len(shift)
    if rows <= _MAX_WEIGHT_ROWS and _is_plain_square(W, rows):
        V, diagonal = columns.small_copy()(X, Y, shift, has_ones), W.diagonal()
        sums, looks_symmetric = dense_sums(W if W.flags.c_contiguous else W.T, diagonal, V, width - 1, width)
        return sums if looks_symmetric and are_positive()(diagonal) else None
    if not (inputs.is_sparse(W) and W.shape == (rows, rows) and W.dtype == FLOAT64):
        return None
    matrix = SparseWeights("weights", W)
    if matrix.is_diagonal or not matrix.has_positive_diagonal:
        return None
    if sparse_form.is_banded(matrix):
        return sparse_form.banded_sums(matrix, X, Y, shift, has_ones, 0, 0, rows)
    return sparse_form.sparse_sums(matrix, columns.Columns(Table("X", [X]), Table("y", [Y]), shift, has_ones))


def _factored(covariance: Any, rows: int) -> Covariance | None:
    if rows <= _MAX_COVARIANCE_ROWS and _is_plain_square(covariance, rows):
        return Dense.of("covariance", covariance)
    is_usable = isinstance(covariance, Covariance) and covariance.size == rows
    return covariance if is_usable and not whitened.needs_transforms(covariance) else None


def _is_plain_square(W: Any, rows: int) -> bool:
    return type(W) is np.ndarray and W.dtype == FLOAT64 and W.shape == (rows, rows) and W.flags.forc


@entry(RESULT, _VALUES, _VALUES, _VALUES, boolean)
def _equivalent_rows(
    cross: np.ndarray, target_squares: np.ndarray, sizes: np.ndarray, shift: np.ndarray, has_ones: bool
) -> tuple[np.ndarray, np.ndarray] | None:
    """The X and Y that `projection.project` would give, or None if it would take another pass."""
    p = len(shift) - 1
    if len(sizes):
        share = cancellation.lowest_share(cross, target_squares, sizes, has_ones, ROUNDED_SUM)
        if share * cancellation.HARMLESS < 1:
            return None
    if not projection.is_in_range(cross, target_squares, shift, has_ones):
        return None
    rows, weak = projection.factorise(cross, target_squares, p, projection.MAX_GROWTH, np.bool_(False))
    if len(weak):
        return None
    if has_ones:
        projection.add_shift(rows, shift)
    return rows[:, np.intp(has_ones) : p], rows[:, p:]
