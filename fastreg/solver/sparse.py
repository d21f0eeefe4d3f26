"""Least squares on a sparse X, through the Gram matrix of its columns, or of its rows if those are fewer."""

import numpy as np

from fastreg.inputs import SparseTable, Table
from fastreg.solver import route
from fastreg.solver.dual import Dual, is_wide
from fastreg.solver.result import Fit
from fastreg.solver.route import Want
from fastreg.solver.sources.sparse import summary_of
from fastreg.solver.sources.summarised import Summarised, summarised


def source_of(X: SparseTable, Y: Table, weights: np.ndarray | None, intercept: bool) -> Summarised:
    return summarised(summary_of(X, Y, weights, intercept), intercept)


def fit(
    X: SparseTable, Y: Table, weights: np.ndarray | None, intercept: bool, want: Want, keep_summary: bool
) -> Fit:
    if want != "stderr" and is_wide(X, intercept):
        found = Dual(X, Y, weights, intercept).fit(0.0)
        if found is not None:
            return found
    source = source_of(X, Y, weights, intercept)
    return route.fit(source, want)._replace(summary=source.summary() if keep_summary else None)
