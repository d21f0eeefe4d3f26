"""From what a user passed to a source of rows, and on to its fit."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastreg import inputs
from fastreg.covariance.weighting import Given, Weighting
from fastreg.inputs import SparseTable, Table
from fastreg.inputs.sparse import refusal
from fastreg.solver import route, small, small_precise, sparse
from fastreg.solver.estimate import Estimate
from fastreg.solver.result import Fit
from fastreg.solver.route import Want
from fastreg.solver.sources.base import LocalSource, Source
from fastreg.solver.sources.generalised import rows_of
from fastreg.solver.sources.rows import resolution_of
from fastreg.solver.stream import Stream

_MAX_COPIED_CELLS = 1 << 17


class Problem(NamedTuple):
    """Checked input, except that NaN and infinity are found by the first pass over the rows."""

    X: Table  # with no rows, for a Dask collection
    Y: Table
    weighting: Weighting = None
    chunks: tuple[Any, Any, Given | None] | None = None  # the arguments, if any is a Dask collection

    @classmethod
    def of(cls, X: Any, y: Any, given: Given | None = None, allow_no_rows: bool = False) -> "Problem":
        if inputs.any_dask(X, y, given and given.value):
            from fastreg.inputs.chunks import outline

            outlines = outline("X", X), None if y is None else outline("y", y)
            return cls(*inputs.regression(*outlines, allow_no_rows=True), chunks=(X, y, given))
        return cls.in_memory(X, y, given, allow_no_rows)

    @classmethod
    def in_memory(cls, X: Any, y: Any, given: Given | None = None, allow_no_rows: bool = False) -> "Problem":
        """This refuses a Dask collection."""
        features, targets = inputs.regression(inputs.keeping_sparse(X), y, allow_no_rows)
        if given is None:
            return cls(features, targets)
        inputs.require_same_order(X=features, y=targets, **{given.name: given.value})
        return cls(features, targets, given.checked(features.shape[0], allow_all_zero=allow_no_rows))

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
        if isinstance(X, SparseTable) or self.mixes_rows or not small.suits(rows, p + intercept, targets):
            return None
        needs_copy = len(X.groups) > 1 or X.groups[0].dtype != inputs.FLOAT64
        if needs_copy and rows * (p + targets) > _MAX_COPIED_CELLS:
            return None
        return X.dense(), Y.dense(), small.NO_WEIGHTS if self.weights is None else self.weights

    def source(self, intercept: bool, want: Want) -> Source:
        if isinstance(self.X, SparseTable):
            return sparse.source_of(self.X, self.Y, self.weights, intercept)
        if self.chunks is None:
            return rows_of(self.X, self.Y, self.weighting, intercept, count_rank=want == "stderr")
        from fastreg.solver.sources.chunks import ChunkedRows

        # Residuals come from a second pass, so only standard errors need more of a chunk than coefficients do.
        summarise = partial(route.summarise, want="stderr" if want == "stderr" else "coefficients")
        return ChunkedRows(*self.chunks, intercept, summarise)

    def fit(self, intercept: bool = False, want: Want = "coefficients", keep_summary: bool = False) -> Fit:
        if isinstance(self.X, SparseTable):
            return sparse.fit(self.X, self.Y, self.weights, intercept, want, keep_summary)
        first = None
        if arrays := self.small_arrays(intercept):
            first = small.estimate_of(*arrays, intercept)
        return route.fit(self.source(intercept, want), want, keep_summary, first)

    def stream(self, intercept: bool, want: Want) -> Stream:
        """These rows, for adding to others."""
        source = self.source(intercept, want)
        summary = (
            route.summarise(source, want)
            if isinstance(source, LocalSource) and not isinstance(self.X, SparseTable)
            else route.precise_summary(source)
        )
        return Stream(summary, intercept, has_residuals=want == "stderr")

    def coefficients(self, stacklevel: int, first: Estimate | None = None) -> np.ndarray:
        """A row for each target, with no intercept, and a warning if one is due. `first` is as for `route.fit`."""
        if isinstance(self.X, SparseTable):
            return self._reported(self.fit(), stacklevel + 1)
        equivalent = rows_of(self.X, self.Y, self.weighting, False) if self.mixes_rows else None
        plain = Problem(equivalent.X, equivalent.Y) if equivalent else self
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
