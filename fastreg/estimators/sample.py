"""The rows that an estimator fits: those that are complete, with their clusters."""

from typing import Any, NamedTuple

import numpy as np

from fastreg import inputs
from fastreg.covariance.base import Covariance
from fastreg.covariance.weighting import Given
from fastreg.inference.options import Clusters
from fastreg.inputs.missing import find_missing, take_rows, with_nan
from fastreg.many.grouping import number_rows
from fastreg.many.keys import key_columns
from fastreg.solver.problem import Problem


class Sample(NamedTuple):
    problem: Problem
    clusters: Clusters | None = None
    dropped: int = 0  # rows with a missing value


def whole_sample(problem: Problem, given: Given | None, clusters: Any) -> Sample:
    if clusters is None:
        return Sample(problem)
    numbered, has_no_cluster = _read_clusters(clusters, problem.X, problem.Y, given)
    if len(has_no_cluster):
        raise ValueError(
            f"clusters has a missing value at row {has_no_cluster[0]}; "
            "fill it in, or pass missing='drop' to leave such rows out"
        )
    return Sample(problem, numbered)


def complete_sample(
    X: Any, y: Any, given: Given | None, clusters: Any, allow_no_rows: bool = False
) -> Sample:
    """Without the rows that miss a value in any argument. Where there are any, the others are copied."""
    if inputs.any_dask(X, y, given and given.value):
        raise ValueError(
            "missing='drop' is not available for Dask collections; drop the incomplete rows first"
        )
    X, y = inputs.keeping_sparse(with_nan(X)), None if y is None else with_nan(y)
    features, targets = inputs.regression(X, y, allow_no_rows)
    is_missing = find_missing(features)[0] | find_missing(targets)[0]
    if given is not None:
        inputs.require_same_order(X=features, y=targets, **{given.name: given.value})
    numbered = None
    if clusters is not None:
        numbered, has_no_cluster = _read_clusters(clusters, features, targets, given)
        is_missing[has_no_cluster] = True
    if given is not None:
        given = _complete_weighting(given, is_missing)
    dropped = int(np.count_nonzero(is_missing))
    if dropped == len(is_missing) and not allow_no_rows:
        raise ValueError(f"missing='drop' leaves no row: all {dropped:,} have a missing value")
    if dropped:
        complete = np.flatnonzero(~is_missing)
        features, targets = take_rows(features, complete), take_rows(targets, complete)
        numbered = numbered and numbered._replace(numbers=numbered.numbers[complete])
    return Sample(Problem.in_memory(features, targets, given, allow_no_rows), numbered, dropped)


def _complete_weighting(given: Given, is_missing: np.ndarray) -> Given:
    """That of the complete rows. A missing weight or variance is first marked in `is_missing`."""
    name, value = given
    if np.isscalar(value):
        return given
    if not (isinstance(value, Covariance) or inputs.is_sparse(value)):
        table, rows = inputs.table(name, with_nan(value)), len(is_missing)
        if table.shape[1] == 1:
            values = table.dense()[:, 0]
            Given(name, np.where(np.isnan(values), 1.0, values)).checked(rows, allow_all_zero=True)
            is_missing |= np.isnan(values)
            return Given(name, values[~is_missing])
        if table.shape != (rows, rows) or name == "sample_weight":
            given.checked(rows)  # which names the fault
        if name == "covariance" and is_missing.any():
            return Given(name, inputs.square(name, table).dense()[np.ix_(~is_missing, ~is_missing)])
    if is_missing.any():
        raise ValueError(
            f"row {is_missing.argmax()} has a missing value, but missing='drop' cannot take a row out of this "
            f"form of {name}; give a vector or a dense covariance, or fit the complete rows with their own {name}"
        )
    return given


def _read_clusters(
    clusters: Any, X: inputs.Table, Y: inputs.Table, given: Given | None
) -> tuple[Clusters, np.ndarray]:
    """Also returns the rows that have no cluster."""
    inputs.require_same_order(X=X, y=Y, **({given.name: given.value} if given else {}), clusters=clusters)
    column, *others = key_columns(clusters, X.shape[0], "clusters")
    if others:
        raise ValueError(
            f"clusters must be one label for each row, but has {len(others) + 1} columns; "
            "errors are clustered one way only"
        )
    numbers, limit = number_rows([column.labels])
    numbered = Clusters(numbers, limit)
    dtype = getattr(clusters, "dtype", None)
    cannot_be_missing = isinstance(dtype, np.dtype) and dtype.kind in "biuSU"
    if cannot_be_missing and not isinstance(clusters, np.ma.MaskedArray):
        return numbered, np.empty(0, np.intp)
    some_row = np.zeros(limit, np.intp)
    some_row[numbers] = np.arange(len(numbers))
    return numbered, np.flatnonzero(column.take(some_row).is_missing[numbers])
