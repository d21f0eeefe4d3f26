"""From what a user passed to a source of rows, and on to its fit."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastreg import inputs
from fastreg.covariance.weighting import Given, Weighting
from fastreg.inputs import SparseTable, Table
from fastreg.inputs.sparse import refusal
from fastreg.solver import route, small, small_precise, sparse
from fastreg.solver.estimate import Estimate
from fastreg.solver.result import Fit
from fastreg.solver.route import Want
from fastreg.solver.sources.base import Source
from fastreg.solver.sources.generalised import rows_of
from fastreg.solver.sources.rows import resolution_of
from fastreg.solver.stream import Stream

_MAX_COPIED_CELLS = 1 << 17


@dataclass
class Problem:
    """Checked input, except that NaN and infinity are found by the first pass over the rows."""

    X: Table
    Y: Table
    weighting: Weighting

    @staticmethod
    def of(X: Any, y: Any, given: Given | None = None, allow_no_rows: bool = False) -> "Problem":
        if inputs.any_dask(X, y, given and given.value):
            from fastreg.inputs.chunks import outline

            outlines = outline("X", X), None if y is None else outline("y", y)
            return ChunkedProblem(*inputs.regression(*outlines, allow_no_rows=True), None, (X, y, given))
        return Problem.in_memory(X, y, given, allow_no_rows)

    @staticmethod
    def in_memory(X: Any, y: Any, given: Given | None = None, allow_no_rows: bool = False) -> "Problem":
        """This refuses a Dask collection."""
        features, targets = inputs.regression(inputs.keeping_sparse(X), y, allow_no_rows)
        kind: type[Problem] = SparseProblem if isinstance(features, SparseTable) else Problem
        if given is None:
            return kind(features, targets, None)
        inputs.require_same_order(X=features, y=targets, **{given.name: given.value})
        return kind(features, targets, given.checked(features.shape[0], allow_all_zero=allow_no_rows))

    @property
    def mixes_rows(self) -> bool:
        """Whether the weighting is a matrix or a covariance, and not a vector."""
        return not (self.weighting is None or isinstance(self.weighting, np.ndarray))

    @property
    def weights(self) -> np.ndarray | None:
        """Where the weighting can only be a vector. Any other needs a dense X."""
        if self.weighting is None or isinstance(self.weighting, np.ndarray):
            return self.weighting
        raise refusal("X")

    def small_arrays(self, intercept: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """X, Y and weights for the single compiled call, if it suits and any float64 copy costs next to nothing."""
        X, Y = self.X, self.Y
        (rows, p), targets = X.shape, Y.shape[1]
        if self.mixes_rows or not small.suits(rows, p + intercept, targets):
            return None
        needs_copy = len(X.groups) > 1 or X.groups[0].dtype != inputs.FLOAT64
        if needs_copy and rows * (p + targets) > _MAX_COPIED_CELLS:
            return None
        return X.dense(), Y.dense(), small.NO_WEIGHTS if self.weights is None else self.weights

    def source(self, intercept: bool, want: Want) -> Source:
        return rows_of(self.X, self.Y, self.weighting, intercept, count_rank=want == "stderr")

    def fit(self, intercept: bool = False, want: Want = "coefficients", keep_summary: bool = False) -> Fit:
        arrays = self.small_arrays(intercept)
        first = small.estimate_of(*arrays, intercept) if arrays else None
        return route.fit(self.source(intercept, want), want, keep_summary, first)

    def stream(self, intercept: bool, want: Want) -> Stream:
        """These rows, for adding to others."""
        return Stream(
            route.summarise(self.source(intercept, want), want), intercept, has_residuals=want == "stderr"
        )

    def coefficients(self, stacklevel: int, first: Estimate | None = None) -> np.ndarray:
        """A row for each target, with no intercept, and a warning if one is due. `first` is as for `route.fit`."""
        equivalent = rows_of(self.X, self.Y, self.weighting, False) if self.mixes_rows else None
        plain = Problem(equivalent.X, equivalent.Y, None) if equivalent else self
        if first is None and (arrays := plain.small_arrays(False)):
            out = np.empty((self.Y.shape[1], self.X.shape[1] + 1))
            needs = route.needs_of("coefficients", resolution_of(self.X))
            first = small.solve(*arrays, needs, out)
            if first is None:
                return out[:, :-1]
            if not equivalent and (rank := small_precise.solve(*arrays, first, needs, out)):
                rank.warn(self.X.labels, self.X.shape[1], stacklevel + 1)
                return out[:, :-1]
        found = route.fit(equivalent or self.source(False, "coefficients"), first=first)
        return self._reported(found, stacklevel + 1)

    def _reported(self, found: Fit, stacklevel: int) -> np.ndarray:
        found.rank.warn(self.X.labels, self.X.shape[1], stacklevel + 1)
        return found.coefficients


@dataclass
class SparseProblem(Problem):
    X: SparseTable

    def small_arrays(self, intercept: bool) -> None:
        return None

    def source(self, intercept: bool, want: Want) -> Source:
        return sparse.source_of(self.X, self.Y, self.weights, intercept)

    def fit(self, intercept: bool = False, want: Want = "coefficients", keep_summary: bool = False) -> Fit:
        return sparse.fit(self.X, self.Y, self.weights, intercept, want, keep_summary)

    def coefficients(self, stacklevel: int, first: Estimate | None = None) -> np.ndarray:
        return self._reported(self.fit(), stacklevel + 1)


@dataclass
class ChunkedProblem(Problem):
    """Where any argument is a Dask collection. X and Y have their columns, but no rows."""

    arguments: tuple[Any, Any, Given | None]

    def source(self, intercept: bool, want: Want) -> Source:
        from fastreg.solver.sources.chunks import ChunkedRows

        # Residuals come from a second pass, so only standard errors need more of a chunk than coefficients do.
        summarise = partial(route.summarise, want="stderr" if want == "stderr" else "coefficients")
        return ChunkedRows(*self.arguments, self.X.shape[1], self.Y.shape[1], intercept, summarise)
