"""`partial_fit`, for estimators whose rows reduce to a stream."""

import threading
from typing import Any, ClassVar

from fastreg.estimators.base import LinearModel
from fastreg.inputs import column_names
from fastreg.solver.problem import ChunkedProblem, Problem
from fastreg.solver.route import MAX_WIDE_SUMMARY, Want
from fastreg.solver.stream import Stream


class StreamingModel(LinearModel):
    """A model that adds chunks to its stream, from any number of threads, and solves when a result is read."""

    _results: ClassVar[tuple[str, ...]]  # the attributes that a solve sets
    _stream: Stream | None  # None after a fit that cannot be continued
    _has_intercept: bool
    _targets: int
    _one_target: bool
    _target_labels: Any

    def _solve_stream(self, stream: Stream) -> None:
        """Set the results."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _locked(self) -> Any:
        return self.__dict__.setdefault("_lock", threading.RLock())

    def _remember(self, problem: Problem, intercept: bool) -> None:
        """What later rows, and later input to `predict`, must agree with."""
        column_names.remember(self, problem.X, problem.Y)
        self._has_intercept = intercept
        self._targets, self._one_target = problem.Y.shape[1], problem.Y.is_vector

    def _forget_results(self) -> None:
        for name in self._results:
            self.__dict__.pop(name, None)

    def _add_rows(self, problem: Problem, X: Any, intercept: bool, want: Want) -> None:
        """`X` is as the user gave it. A chunk that is refused changes nothing."""
        with self._locked():
            self._check_continuation(problem, X, intercept, want)
        added = problem.stream(intercept, want)  # the slow part, which threads do side by side
        with self._locked():
            self._check_continuation(problem, X, intercept, want)  # another thread may have come first
            if earlier := vars(self).get("_stream"):
                self._stream = earlier.add(added)
            else:
                self._remember(problem, intercept)
                self._stream = added
            self._forget_results()

    def _check_continuation(self, problem: Problem, X: Any, intercept: bool, want: Want) -> None:
        if "_stream" not in vars(self):
            return
        if isinstance(problem, ChunkedProblem):
            from fastreg.inputs.chunks import sample_of

            X = sample_of(X)
        column_names.check(self, problem.X, X)
        Y, stream = problem.Y, self._stream
        if Y.shape[1] != self._targets:
            raise ValueError(f"y has {Y.shape[1]} target(s), but the earlier rows had {self._targets}")
        if Y.labels and self._target_labels and Y.labels != self._target_labels:
            raise ValueError(f"y has the columns {Y.labels}, but the earlier rows had {self._target_labels}")
        if stream is None:
            raise ValueError(
                f"partial_fit cannot add to this fit: one by a textbook method, or on over {MAX_WIDE_SUMMARY} "
                "columns with fewer rows, keeps no summary. Use partial_fit for the first rows too"
            )
        if intercept != stream.intercept or (want == "stderr" and not stream.has_residuals):
            raise ValueError(
                f"fit_intercept or stderr has changed since the earlier rows; start a new {type(self).__name__}"
            )

    def __getattr__(self, name: str) -> Any:
        """Solve the rows that `partial_fit` has gathered, when a result is first read."""
        state = vars(self)
        if name in self._results and state.get("_stream"):
            with self._locked():
                if "coef_" not in state:
                    self._solve_stream(state["_stream"])
                if name in state:
                    return state[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
