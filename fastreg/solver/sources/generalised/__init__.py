"""Every weighting, turned into the rows of an ordinary problem."""

from functools import partial

import numpy as np
import scipy

from fastreg.covariance import AR, Toeplitz
from fastreg.covariance.base import Factored, require_symmetric
from fastreg.covariance.dense import symmetrise
from fastreg.covariance.weighting import Weighting, WeightMatrix
from fastreg.inputs import Table, require_memory
from fastreg.solver.sources.generalised.projection import project
from fastreg.solver.sources.generalised.quadratic_form import looks_symmetric, quadratic_form
from fastreg.solver.sources.generalised.sparse_form import sparse_form
from fastreg.solver.sources.generalised.whitened import ComputedRows, WhitenedRows
from fastreg.solver.sources.rows import THREADED_WORK, Rows
from fastreg.threads import reduce_parts


def rows_of(X: Table, Y: Table, weighting: Weighting, intercept: bool, count_rank: bool = False) -> Rows:
    """`count_rank` finds how many observations a weight matrix leaves, as standard errors need."""
    if weighting is None or isinstance(weighting, np.ndarray):
        return Rows(X, Y, weighting, intercept)
    if isinstance(weighting, AR):
        return WhitenedRows(X, Y, intercept, weighting.whiten_rows)
    rows = Rows(X, Y, None, intercept)
    require_memory(8 * rows.count * rows.width, "a whitened copy of X")
    if isinstance(weighting, Factored):
        return ComputedRows(rows, _whiten(weighting, rows), rows.count)
    if isinstance(weighting, Toeplitz):
        diagonal = np.full(rows.count, 1 / weighting.noise_variance)
        projected = project(rows, diagonal, lambda V, k: weighting.products(V[:k, : rows.count]))
        return ComputedRows(rows, [projected], rows.count)
    assert isinstance(weighting, WeightMatrix)
    products = _dense_products if isinstance(weighting.entries, Table) else _sparse_products
    projected = project(rows, weighting.diagonal, partial(products, weighting.entries))
    return ComputedRows(rows, [projected], rank_of(weighting) if count_rank else rows.count)


def _whiten(covariance: Factored, rows: Rows) -> list[np.ndarray]:
    if not covariance.sequential:  # one product serves every column
        return [covariance.whiten(Table("X and y", [group for each in rows.tables for group in each.groups]))]

    def some(first: int, last: int) -> list[np.ndarray]:
        return [covariance.whiten(table) for table in rows.tables[first:last]]

    step = 1 if 100 * rows.count > THREADED_WORK else len(rows.tables)
    return reduce_parts(some, len(rows.tables), step, list.__add__)


def _dense_products(W: Table, V: np.ndarray, count: int) -> np.ndarray:
    """W is read again only if the products give cause."""
    products = quadratic_form(W, V, count)
    if not looks_symmetric(products, W.shape[0]):
        symmetrise(W, None)
    return products / 2 + products.T / 2


def _sparse_products(W: "scipy.sparse.csr_array", V: np.ndarray, count: int) -> np.ndarray:
    products = sparse_form(W, V, count)
    if not looks_symmetric(products, W.shape[0]):
        require_symmetric("weights", np.abs((W - W.T).data).max(initial=0), np.abs(W.data).max())
    return products / 2 + products.T / 2


def rank_of(W: WeightMatrix) -> int:
    """The observations that W leaves, for the degrees of freedom. It costs a factorization."""
    used = np.flatnonzero(W.diagonal)
    scale = W.diagonal[used] ** -0.5
    if isinstance(W.entries, Table):
        require_memory(24 * len(W.diagonal) ** 2, "finding the rank of weights, for standard errors,")
        unit = W.entries.dense()[np.ix_(used, used)] * scale * scale[:, None]
        return int(scipy.linalg.lapack.dpstrf((unit + unit.T) / 2, tol=1e-11, overwrite_a=True)[2])
    unit = W.entries[used][:, used] * scale * scale[:, None]
    nudged = (unit + unit.T) / 2 + 1e-14 * scipy.sparse.eye_array(len(used))
    factor = scipy.sparse.linalg.splu(nudged.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    return int((factor.U.diagonal() > 1e-13 * max(100, len(used))).sum())
