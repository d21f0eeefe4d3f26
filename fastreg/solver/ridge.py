"""Ridge regression for any number of alphas: which source of rows the router gets, and what the fits share."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fastreg.solver import route, small, small_ridge
from fastreg.solver.dual import Dual, is_wide
from fastreg.solver.estimate import Estimate
from fastreg.solver.problem import ChunkedProblem, Problem, SparseProblem
from fastreg.solver.result import Fit
from fastreg.solver.route import Want
from fastreg.solver.sources.penalised import Penalties
from fastreg.solver.sources.rows import Rows, gram_work, resolution_of
from fastreg.solver.sources.summarised import summarised
from fastreg.solver.stream import Stream

_MAX_SUMMARY_CONDITION = 1e8  # up to which a Gram matrix of 30 digits leaves 12, with a margin


class RidgeProblem:
    """`is_path` says that there will be several fits, which then share a pass over the rows."""

    def __init__(self, problem: Problem, intercept: bool, is_path: bool = False) -> None:
        self.problem, self.intercept, self._is_path = problem, intercept, is_path
        self._is_chunked = isinstance(problem, ChunkedProblem)

    @cached_property
    def primal(self) -> Penalties:
        return Penalties(self.problem.source(self.intercept, "coefficients"), self._is_path)

    @cached_property
    def dual(self) -> Dual:
        return Dual(self.problem.X, self.problem.Y, self.problem.weights, self.intercept)

    def fit(
        self,
        alpha: float,
        want: Want = "coefficients",
        keep_summary: bool = False,
        first: Estimate | None = None,
    ) -> Fit:
        """A summary that it keeps holds the penalty too. `first` is as for `route.fit`."""
        if alpha == 0:
            return self.problem.fit(self.intercept, want, keep_summary)
        if not self._is_chunked and is_wide(self.problem.X, self.intercept):
            found = self.dual.fit(alpha)
            if found is not None:
                return found
        if first is None and not self._is_path and (arrays := self.problem.small_arrays(self.intercept)):
            first = small_ridge.solve()(*arrays, self.intercept, alpha, small.COEFFICIENTS, small.NO_RESULT)
        return route.fit(self.primal.with_alpha(alpha), want, keep_summary, first)

    def fit_and_stream(self, alpha: float) -> tuple[Fit, Stream | None, float]:
        """Also the rows, for adding to others, and the alpha that their summary holds already."""
        if alpha and isinstance(self.problem, SparseProblem):
            found = self.fit(alpha)
            found, held = found._replace(summary=None if found.factor is None else self.primal.summary()), 0.0
        else:
            found, held = self.fit(alpha, keep_summary=True), alpha
        return found, found.summary and Stream(found.summary, self.intercept, has_residuals=False), held

    def fits(self, alphas: list[float]) -> Iterator[Fit]:
        """One at a time, since each holds a factor."""
        if not self._summary_pays(len(alphas)):
            yield from map(self.fit, alphas)
            return
        summary = route.precise_summary(self.primal.source)
        stand_in = Penalties(summarised(summary, self.intercept), is_path=True)
        for alpha in alphas:
            found = route.fit(stand_in.with_alpha(alpha))
            assert found.factor is not None
            yield found if found.factor.conditioning.condition <= _MAX_SUMMARY_CONDITION else self.fit(alpha)

    def _summary_pays(self, fits: int) -> bool:
        """Whether a Gram matrix of 30 digits costs less than to refine each fit on the rows."""
        if fits < 2 or self._is_chunked or is_wide(self.problem.X, self.intercept):
            return False
        rows = self.primal.source
        if not isinstance(rows, Rows):
            return False
        targets = rows.width - rows.p
        return 3 * gram_work(rows.p, targets) < fits * 24 * rows.p * targets


def ridge_path(problem: Problem, alphas: list[float], stacklevel: int) -> np.ndarray:
    """(A, K, P), with no intercept. Only an alpha of 0 can bring a warning."""
    if len(alphas) == 1 and alphas[0] and (arrays := problem.small_arrays(False)):
        out = np.empty((problem.Y.shape[1], problem.X.shape[1] + 1))
        needs = route.needs_of("coefficients", resolution_of(problem.X))
        first = small_ridge.solve()(*arrays, False, alphas[0], needs, out)
        if first is None:
            return out[None, :, :-1]
        return RidgeProblem(problem, False).fit(alphas[0], first=first).coefficients[None]
    distinct, coefficients = sorted(set(alphas)), {}
    fits = RidgeProblem(problem, False, is_path=len(distinct) > 1).fits(distinct)
    for alpha, found in zip(distinct, fits, strict=True):
        if alpha == 0:
            found.rank.warn(problem.X.labels, problem.X.shape[1], stacklevel + 1)
        coefficients[alpha] = found.coefficients
    return np.array([coefficients[alpha] for alpha in alphas])


def fit_stream(stream: Stream, alpha: float) -> Fit:
    """With that much more penalty than the stream holds."""
    if not alpha or not stream.summary.observations:
        return stream.fit("coefficients")
    return route.fit(Penalties(summarised(stream.summary.widened(), stream.intercept)).with_alpha(alpha))
