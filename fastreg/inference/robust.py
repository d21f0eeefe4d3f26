"""Robust standard errors: the pass that suits the data, and the small-sample corrections."""

import numpy as np

from fastreg.inference import sandwich, sparse
from fastreg.inference.estimates import Estimates
from fastreg.inference.options import Clusters, Errors
from fastreg.inference.sandwich import Sandwich
from fastreg.inputs import SparseTable, require_memory
from fastreg.solver.problem import Problem


def make_robust(
    estimates: Estimates, problem: Problem, errors: Errors, clusters: Clusters | None
) -> Estimates:
    """The same estimates with another kind of error. The problem is the one that was fitted."""
    rows, targets = problem.Y.shape
    if errors.lags >= rows:
        raise ValueError(f"lags must be below the {rows:,} rows of X, but is {errors.lags:,}")
    require_memory(8 * (7 * targets + 8) * estimates.p * estimates.rank, f"stderr={errors.kind!r}")
    sandwiches = _sandwiches(estimates, problem, errors, clusters)
    cluster_count, lone_rows = sandwiches[0].cluster_count, sandwiches[0].lone_rows

    freedom = estimates.freedom if estimates.freedom > 0 else np.nan
    observations = freedom + estimates.rank
    kind, test_freedom = errors.kind, estimates.freedom
    correction = 1.0 if estimates.freedom > 0 else np.nan
    if kind == "HC1":
        correction = observations / freedom
    elif kind == "HAC":
        kind = f"HAC ({errors.lags:,} lag{'s' * (errors.lags != 1)})"
    elif kind == "cluster":
        if cluster_count < 2:
            raise ValueError("clusters has only 1 cluster among the fitted rows, and at least 2 are needed")
        kind, test_freedom = f"clustered ({cluster_count:,} clusters)", cluster_count - 1
        correction = cluster_count / (cluster_count - 1) * (observations - 1) / freedom
    meats = np.empty((targets, estimates.rank, estimates.rank))
    for k, each in enumerate(sandwiches):
        np.multiply(each.products, correction * each.scale, out=meats[k])
    return estimates._replace(
        kind=kind,
        test_freedom=test_freedom,
        meats=meats,
        lone_rows=np.array(lone_rows) if lone_rows else None,
    )


def _sandwiches(
    estimates: Estimates, problem: Problem, errors: Errors, clusters: Clusters | None
) -> list[Sandwich]:
    X, Y, weighting = problem.X, problem.Y, problem.weighting
    if isinstance(X, SparseTable) and sparse.can_stay_sparse(estimates, X, errors):
        return sparse.sandwiches(estimates, X, Y, problem.weights, errors, clusters)
    weights, whitener = (weighting, None) if isinstance(weighting, np.ndarray) else (None, weighting)
    rows = sparse.dense_rows(X, Y, weights, estimates.has_intercept)
    return sandwich.sandwiches(estimates, rows, whitener, errors, clusters)
