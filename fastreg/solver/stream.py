"""The rows that a model has seen, in O(P²) numbers, so that more can be added."""

from typing import NamedTuple

from fastreg.solver import route
from fastreg.solver.result import Fit
from fastreg.solver.summaries import AnchoredSummary, Summary


class Stream(NamedTuple):
    """It never changes: adding rows gives a new one, so a failure leaves the old one whole."""

    summary: Summary | AnchoredSummary
    intercept: bool
    has_residuals: bool  # whether every row was summed exactly enough for standard errors

    def add(self, later: "Stream") -> "Stream":
        summary = self.summary.widened().merge(later.summary.widened())
        return Stream(summary, self.intercept, self.has_residuals and later.has_residuals)

    def fit(self, want: route.Want) -> Fit:
        if not self.summary.observations:
            raise ValueError("X is empty: partial_fit has had no row of positive weight yet")
        return route.fit_summary(self.summary.widened(), self.intercept, want)
