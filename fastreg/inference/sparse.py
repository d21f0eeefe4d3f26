"""A second pass over a sparse X.

Coordinates are dense, so the scores are summed in X's own columns instead. That squares the condition, so an
ill-conditioned X is read as dense rows, a block at a time.
"""

from typing import Any

import numpy as np
import scipy

from fastreg.inference.estimates import Estimates
from fastreg.inference.kernels import quadratic_forms
from fastreg.inference.kernels.combine import MAX_CANCELLATION
from fastreg.inference.kernels.scores import MIN_SLACK
from fastreg.inference.options import Clusters, Errors
from fastreg.inference.sandwich import Sandwich
from fastreg.inputs import SparseTable, Table
from fastreg.solver.sources.rows import Rows

_MAX_ROOT_CANCELLATION = 2e3  # whose square leaves 9 digits
_MAX_NORM = 1e70  # between this and its inverse, no product of four columns is out of range
_SPARSE_PRODUCT_COST = 40  # in dense products


class DenseBlocks(Rows):
    """The rows of a sparse X, made dense only a part at a time."""

    is_computed = True

    def __init__(self, X: SparseTable, Y: Table, weights: np.ndarray | None, intercept: bool) -> None:
        only_a_shape = Table("X", [np.broadcast_to(np.nan, X.shape)])
        super().__init__(only_a_shape, Y, weights, intercept)
        self._matrix = X.matrix

    def values(self, first: int, last: int, step: int = 1) -> list[np.ndarray]:
        return [self._matrix[first:last:step].toarray(), *super().values(first, last, step)[1:]]


def dense_rows(X: Table, Y: Table, weights: np.ndarray | None, intercept: bool) -> Rows:
    if isinstance(X, SparseTable):
        return DenseBlocks(X, Y, weights, intercept)
    return Rows(X, Y, weights, intercept)


def can_stay_sparse(estimates: Estimates, X: SparseTable, errors: Errors) -> bool:
    """Whether sparse products are both quicker and exact enough."""
    norms = np.append(estimates.norms[estimates.norms > 0], estimates.residual_norms)
    if not ((norms > 1 / _MAX_NORM) & (norms < _MAX_NORM)).all():
        return False
    products = (errors.lags + 1) * np.square(np.diff(X.entries.starts) + 1.0).sum()
    root_cancellations = estimates.norms[: estimates.p] @ np.abs(estimates.root)
    return bool(
        _SPARSE_PRODUCT_COST * products < X.shape[0] * estimates.p * estimates.rank
        and root_cancellations.max(initial=0) <= _MAX_ROOT_CANCELLATION
        and (estimates.term_norms() <= MAX_CANCELLATION * estimates.residual_norms).all()
    )


def sandwiches(
    estimates: Estimates,
    X: SparseTable,
    Y: Table,
    weights: np.ndarray | None,
    errors: Errors,
    clusters: Clusters | None,
) -> list[Sandwich]:
    """One for each target."""
    root, count = estimates.root, X.shape[0]
    design = X.matrix
    if estimates.has_intercept:
        design = scipy.sparse.hstack([design, scipy.sparse.csr_array(np.ones((count, 1)))], format="csr")
    roots = np.ones(count) if weights is None else np.sqrt(weights)
    design = _scale_rows(design, roots)
    residuals = (Y.dense() * roots[:, None] - design @ estimates.coefficients.T) / estimates.residual_norms

    lone_rows = []
    if errors.kind in ("HC2", "HC3"):
        leverages = np.empty(count)
        starts, columns = design.indptr.astype(np.intp), design.indices.astype(np.intp)
        quadratic_forms.of_sparse(starts, columns, design.data, root @ root.T, leverages)
        is_lone = 1 - leverages < MIN_SLACK
        lone_rows, slacks = list(design[is_lone] @ root), np.where(is_lone, np.inf, 1 - leverages)
        residuals /= (np.sqrt(slacks) if errors.kind == "HC2" else slacks)[:, None]

    cluster_count = 0 if clusters is None else int(np.count_nonzero(np.bincount(clusters.numbers, roots)))
    products = (_sum_products(_scale_rows(design, each), errors.lags, clusters) for each in residuals.T)
    return [Sandwich(root.T @ each @ root, 1.0, cluster_count, lone_rows) for each in products]


def _scale_rows(matrix: Any, factors: np.ndarray) -> Any:
    values = matrix.data * factors.repeat(np.diff(matrix.indptr))
    return scipy.sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def _sum_products(scores: Any, lags: int, clusters: Clusters | None) -> np.ndarray:
    count = scores.shape[0]
    if clusters is not None:
        membership = (np.ones(count), clusters.numbers, np.arange(count + 1))
        scores = scipy.sparse.csc_array(membership, shape=(clusters.limit, count)).tocsr() @ scores
        if scores.nnz * _SPARSE_PRODUCT_COST**0.5 > np.prod(scores.shape):  # large clusters fill their rows
            totals = scores.toarray()
            return totals.T @ totals
    products = (scores.T @ scores).toarray()
    for lag in range(1, lags + 1):
        lagged = (scores[lag:].T @ scores[:-lag]).toarray()
        products += (1 - lag / (lags + 1)) * (lagged + lagged.T)
    return products
