"""Every weighting, turned into the rows of an ordinary problem. docs/gls.md has the steps."""

from functools import partial

import numpy as np
import scipy

from fastreg.covariance.base import Covariance
from fastreg.covariance.roots import Root
from fastreg.covariance.weight_matrix import DenseWeights, Groups, SparseWeights, WeightMatrix
from fastreg.covariance.weighting import Weighting
from fastreg.inputs import Table, require_memory
from fastreg.solver.sources.generalised.blocks import Products
from fastreg.solver.sources.generalised.cancellation import HARMLESS, USELESS
from fastreg.solver.sources.generalised.columns import Columns
from fastreg.solver.sources.generalised.dense_form import dense_products
from fastreg.solver.sources.generalised.projection import project, unshifted
from fastreg.solver.sources.generalised.sparse_form import sparse_products
from fastreg.solver.sources.generalised.whitened import whitened_products
from fastreg.solver.sources.rows import Rows, ones


class EquivalentRows(Rows):
    """Rows that stand for the user's X, intercept and Y under a weight matrix or a covariance."""

    rounded = True

    def __init__(self, original: Rows, values: np.ndarray, observations: int) -> None:
        super().__init__(Table("X", [values[:, : original.p]]), Table("y", [values[:, original.p :]]))
        self.intercept, self._original, self._observations = original.intercept, original, observations

    @property
    def observations(self) -> int:
        return self._observations

    @property
    def resolution(self) -> float:
        return self._original.resolution

    def require_finite(self) -> None:
        self._original.require_finite()


def rows_of(X: Table, Y: Table, weighting: Weighting, intercept: bool, count_rank: bool = False) -> Rows:
    """`count_rank` asks for what standard errors need: the residuals' digits, and the observations that W leaves."""
    if weighting is None or isinstance(weighting, np.ndarray):
        return Rows(X, Y, weighting, intercept)
    observations = weighting.root.rank if count_rank and isinstance(weighting, WeightMatrix) else X.shape[0]
    values = equivalent_rows(X, Y, weighting, intercept, count_rank)
    return EquivalentRows(Rows(X, Y, None, intercept), values, observations)


def equivalent_rows(
    X: Table, Y: Table, weighting: Covariance | WeightMatrix, intercept: bool, needs_residuals: bool
) -> np.ndarray:
    """Columns for X, any intercept and Y, whose ordinary fit is their generalised one."""
    if isinstance(weighting, Covariance):
        return _by_whitening(Columns.shifted(X, Y, intercept), weighting, intercept, needs_residuals)
    return _by_weight_matrix(X, Y, weighting, intercept, needs_residuals)


def _by_weight_matrix(
    X: Table, Y: Table, W: WeightMatrix, intercept: bool, needs_residuals: bool
) -> np.ndarray:
    """Multiply by W; if that cancels, take off the offsets that W removes; if it still does, factor W."""
    products_of = partial(_weighted_products, W)
    columns = Columns.shifted(X, Y, intercept)
    is_tall = columns.count > columns.width  # otherwise W's root is smaller than the products

    found = None
    # A row with no weight may hold anything, until it is set to 0 below.
    if is_tall and W.has_positive_diagonal:
        found = project(columns, products_of, intercept, needs_residuals)
        if found.cancellation <= HARMLESS:
            return found.rows

    groups = W.groups()
    if groups.is_removed.any():
        columns, intercept, found = _without_offsets(X, Y, intercept, groups), False, None
    if is_tall:
        found = found or project(columns, products_of, intercept, needs_residuals)
        if found.cancellation <= USELESS:
            return found.rows
    return _by_whitening(columns, W.root, intercept, needs_residuals)


def _weighted_products(W: WeightMatrix, columns: Columns) -> Products:
    if isinstance(W, DenseWeights):
        return dense_products(W, columns)
    assert isinstance(W, SparseWeights)
    return sparse_products(W, columns)


def _without_offsets(X: Table, Y: Table, intercept: bool, groups: Groups) -> Columns:
    """Each group whose offset W removes loses its first row's values. Any intercept becomes a column of X."""
    X.require_finite()
    Y.require_finite()
    require_memory(24 * X.shape[0] * (X.shape[1] + Y.shape[1]), "a copy of X without its groups' offsets")
    features = Table("X", [*X.groups, *ones(X.shape[0]).groups]) if intercept else X
    tables = []
    for table in (features, Y):
        values = table.dense()
        offsets = np.where(groups.is_removed[:, None], values[groups.first_rows], 0)
        tables.append(Table(table.name, [values - offsets]))
    X, Y = tables
    return Columns.unshifted(X, Y) if groups.is_removed.all() else Columns.shifted(X, Y, False)


def _by_whitening(
    columns: Columns, whitener: Covariance | Root, intercept: bool, needs_residuals: bool
) -> np.ndarray:
    if columns.count > columns.p:
        return project(columns, partial(whitened_products, whitener), intercept, needs_residuals).rows
    # With so many features, the whitened rows themselves are the fewest that pose the problem.
    require_memory(32 * columns.count * columns.width, "a whitened copy of X")
    with np.errstate(all="ignore"):  # the router reports what is not finite
        white = np.ascontiguousarray(whitener.whiten(columns.copy())[:, : columns.width])
        if columns.has_ones and white[:, 0].any():
            _reflect_first_column(white)
    return unshifted(white, columns, intercept)


def _reflect_first_column(rows: np.ndarray) -> None:
    """Householder's reflection, which changes no fit, and leaves the first column 0 below its first row."""
    normal = rows[:, 0] / scipy.linalg.norm(rows[:, 0], check_finite=False)
    normal[0] += np.copysign(1, normal[0])
    rows -= np.outer(normal / abs(normal[0]), normal @ rows)
    rows[1:, 0] = 0
