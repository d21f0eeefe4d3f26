"""Dask collections: each chunk is read where it lies, and the results merge in a tree."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastreg import inputs
from fastreg.covariance.weighting import Given
from fastreg.inputs.chunks import Chunks, outline
from fastreg.kernels import gradient
from fastreg.kernels.gradient import Gradient, Solution
from fastreg.solver.sources.base import Source
from fastreg.solver.sources.rows import Rows
from fastreg.solver.summaries import Summary

Read = Callable[..., Rows]


class ChunkedRows(Source):
    """`summarise` gives the summary of one chunk's rows, on the worker that holds them."""

    def __init__(
        self,
        X: Any,
        y: Any,
        given: Given | None,
        columns: int,
        targets: int,
        intercept: bool,
        summarise: Callable[[Rows], Summary],
    ) -> None:
        self.p, self.intercept = columns + intercept, intercept
        self.width = self.p + targets
        self._chunks, self._read = _chunks_of(X, y, given, intercept)
        self._summarise, self._exponents = summarise, np.zeros(self.width, int)

    def summary(self) -> Summary:
        return self._chunks.reduce(partial(_summary, self._read, self._summarise), Summary.merge)

    def gradient(self, solution: Solution, norms: np.ndarray, thorough: bool) -> Gradient:
        task = partial(_gradient, self._read, self._exponents, solution, norms, thorough)
        return self._chunks.reduce(task, _merge_gradients)

    def scaled(self, exponents: np.ndarray) -> "ChunkedRows":
        scaled = copy.copy(self)
        scaled._exponents = exponents
        return scaled


def _chunks_of(X: Any, y: Any, given: Given | None, intercept: bool) -> tuple[Chunks, Read]:
    """The chunks, and how a task turns its blocks into rows."""
    named = {"X": X, "y": y}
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
    if weights is not None:
        inputs.require_same_order(X=X, y=y, **{name: weights})
        weights = Given(name, weights).checked(features.shape[0], allow_all_zero=True)
    return Rows(features, targets, weights, intercept)


def _summary(read: Read, summarise: Callable[[Rows], Summary], *blocks: Any) -> Summary:
    return summarise(read(*blocks))


def _gradient(
    read: Read, exponents: np.ndarray, solution: Solution, norms: np.ndarray, thorough: bool, *blocks: Any
) -> Gradient:
    rows, count = read(*blocks), len(solution.columns)
    if not rows.count:
        return Gradient(np.zeros((3, count, rows.p)), np.zeros(count))
    # What arrives may be read-only, which would compile the kernel again.
    return rows.scaled(exponents).gradient(Solution(*map(np.array, solution)), norms.copy(), thorough)


def _merge_gradients(total: Gradient, other: Gradient) -> Gradient:
    """A task may run twice, so it leaves its inputs whole."""
    return gradient.merge(Gradient(*map(np.array, total)), Gradient(*map(np.array, other)))
