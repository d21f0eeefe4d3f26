"""Least squares on a sparse X, through the Gram matrix of its columns, or of its rows if those are fewer."""

import numpy as np

from fastreg.inputs import SparseTable, Table
from fastreg.solver import route
from fastreg.solver.dual import Dual, is_wide
from fastreg.solver.result import Fit, Rank, Step
from fastreg.solver.route import Want
from fastreg.solver.sources.rows import Rows
from fastreg.solver.sources.sparse import summary_of
from fastreg.solver.sources.summarised import Summarised, summarised


def source_of(X: SparseTable, Y: Table, weights: np.ndarray | None, intercept: bool) -> Summarised:
    return summarised(summary_of(X, Y, weights, intercept), intercept)


def fit(
    X: SparseTable, Y: Table, weights: np.ndarray | None, intercept: bool, want: Want, keep_summary: bool
) -> Fit:
    if want != "stderr" and is_wide(X, intercept):
        dual = Dual(X, Y, weights, intercept)
        found = dual.fit(0.0) or _fit_dependent_rows(X, Y, dual)
        if found is not None:
            return found
    source = source_of(X, Y, weights, intercept)
    return route.fit(source, want)._replace(summary=source.summary() if keep_summary else None)


def _fit_dependent_rows(X: SparseTable, Y: Table, dual: Dual) -> Fit | None:
    """Where rows repeat or are empty. The fitted values of independent rows decide those of all the others.

    So one fit finds the best such values, and a second the coefficients of least norm that give them.
    """
    independent = dual.independent_rows()
    if independent is None:
        return None
    kept, combinations = independent
    rows = Rows(Table("X", [combinations]), Table("y", [Y.dense()[dual.used]]), dual.weights, dual.intercept)
    rows.rounded = True
    best = route.fit(rows, "residuals")
    values, intercepts = np.hsplit(best.coefficients, [len(kept)])
    # If X can fit a constant, the data leave the intercept open, and it is the least norm that chooses it.
    is_open = dual.intercept and best.rank.total == len(kept)
    targets = Table("y", [(values + intercepts if is_open else values).T])
    exact = Dual(SparseTable("X", X.matrix[dual.used[kept]]), targets, None, is_open).fit(0.0)
    if exact is None:
        return None
    B = exact.coefficients if is_open else np.hstack([exact.coefficients, intercepts])
    rank = Rank(best.rank.total, best.rank.without_intercept, range(B.shape[1]))
    steps, exponents = [Step.ROW_GRAM, Step.LEAST_NORM], np.zeros(sum(B.shape), int)
    return Fit(B, rank, steps, best.residual_norms, len(dual.used), None, exponents)
