"""Dask collections: a summary of each chunk where it lies, merged in a tree on whatever scheduler is active."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastreg import inputs
from fastreg.covariance.weighting import Given
from fastreg.inputs.chunks import Chunks, outline
from fastreg.kernels import precise
from fastreg.solver.fit import Want, fit_summary
from fastreg.solver.refine import gradient_of
from fastreg.solver.result import Fit
from fastreg.solver.rows import Rows
from fastreg.solver.summary import Summary, summarise_chunk


def fit_chunks(X: Any, y: Any, given: Given | None, intercept: bool, want: Want) -> Fit:
    chunks, read = _problem(X, y, given, intercept)
    summary = chunks.reduce(partial(_summarise, read, want != "stderr"), Summary.merge)
    if not summary.count:
        raise ValueError("X is empty: it has no rows, or none of positive weight")

    def measure(B: np.ndarray, thorough: bool) -> np.ndarray:
        return chunks.reduce(partial(_gradient, read, summary.exponents, B, thorough), _add_triples)

    return fit_summary(summary, intercept, want, measure)


def summarise_chunks(X: Any, y: Any, given: Given | None, intercept: bool, may_round: bool) -> Summary:
    chunks, read = _problem(X, y, given, intercept)
    return chunks.reduce(partial(_summarise, read, may_round), Summary.merge)


def _problem(X: Any, y: Any, given: Given | None, intercept: bool) -> tuple[Chunks, Callable[..., Rows]]:
    named = {"X": X, "y": y}
    inputs.regression(outline("X", X), None if y is None else outline("y", y), allow_no_rows=True)
    if given is not None:
        name, value = given
        if name == "sample_weight" and np.isscalar(value):
            return Chunks(named), partial(_read, intercept, name, weights=value)
        if not (inputs.is_dask(value) or np.ndim(value) == 1) or outline(name, value).shape[1] != 1:
            raise ValueError(f"{name} must be a vector when X or y is a Dask collection")
        named[name] = value
    return Chunks(named), partial(_read, intercept, given.name if given else "")


def _read(intercept: bool, name: str, X: Any, y: Any, weights: Any = None) -> Rows:
    features, targets = inputs.regression(X, y, allow_no_rows=True)
    checked = (
        None if weights is None else Given(name, weights).checked(features.shape[0], allow_all_zero=True)
    )
    assert checked is None or isinstance(checked, np.ndarray)
    return Rows(features, targets, checked, intercept)


def _summarise(read: Callable[..., Rows], may_round: bool, *blocks: Any) -> Summary:
    return summarise_chunk(read(*blocks), may_round)


def _gradient(
    read: Callable[..., Rows], exponents: np.ndarray, B: np.ndarray, thorough: bool, *blocks: Any
) -> np.ndarray:
    rows = read(*blocks)
    if not rows.count:
        return np.zeros((3, B.shape[1], B.shape[2] + 1))
    return gradient_of(rows.scaled(exponents))(B.copy(), thorough)  # what arrives may be read-only


def _add_triples(total: np.ndarray, other: np.ndarray) -> np.ndarray:
    return precise.add(total.copy(), other.copy())  # a task may run twice, so it leaves its inputs whole
