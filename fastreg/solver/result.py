"""What a fit found, in the user's units."""

import warnings
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from fastreg.kernels.gradient import Solution
from fastreg.solver.factors.base import Factor
from fastreg.solver.least_norm import Dependence
from fastreg.solver.summaries import AnchoredSummary, Summary

_MAX_NAMES = 20


class RankWarning(UserWarning):
    """Columns of X are linearly dependent, or are so within rounding."""


class Step(StrEnum):
    """The stages of a route. docs/numerics.md has the table."""

    FLOAT32 = "float32"
    FLOAT64 = "float64"
    PRECISE = "30 digits"
    REFINE = "refinement"
    ROW_GRAM = "row Gram"
    PIVOTED_QR = "pivoted QR"
    LEAST_NORM = "least norm"


class Rank(NamedTuple):
    """What was found about dependent columns. An intercept is the last column."""

    total: int  # of X with its intercept
    without_intercept: int  # of X, once the intercept is taken out
    dependent: Sequence[int] = ()  # the columns whose coefficients the data leave open
    nearly_dependent: Sequence[int] = ()
    is_least_norm: bool = True  # unless its rounding would have spoilt the fit
    has_large_terms: bool = False  # whether it would have

    def warn(self, labels: Sequence[Any] | None, columns: int, stacklevel: int, method: str = "auto") -> None:
        """`columns` does not count an intercept."""
        findings = []
        if len(self.dependent):
            if method != "auto":
                outcome = f"method {method!r} does not allow for that, so use method='auto'"
            elif self.is_least_norm:
                outcome = "this is the solution of least norm"
            else:
                outcome = "the least norm would lose the fit to rounding, so the redundant columns get 0"
            findings.append(
                f"X has rank {self.without_intercept} of {columns}, with a linear dependence in "
                f"{_names(self.dependent, labels, columns)}; {outcome}"
            )
        if len(self.nearly_dependent):
            findings.append(
                f"X has a linear dependence, within its rounding, in {_names(self.nearly_dependent, labels, columns)}; "
                "it was solved as given, so those coefficients mostly reflect rounding. Drop one of the columns"
            )
        if findings:
            warnings.warn(". ".join(findings), RankWarning, stacklevel=stacklevel + 1)


def _names(chosen: Sequence[int], labels: Sequence[Any] | None, columns: int) -> str:
    own = [j for j in chosen if j < columns]
    if not own:
        return "the intercept"
    text = ", ".join([str(j) if labels is None else repr(labels[j]) for j in own[:_MAX_NAMES]])
    more = f" and {len(own) - _MAX_NAMES:,} more" if len(own) > _MAX_NAMES else ""
    with_intercept = " and the intercept" if len(own) < len(chosen) else ""
    return f"column{'s' * (len(own) != 1)} {text}{more}{with_intercept}"


class Fit(NamedTuple):
    coefficients: np.ndarray  # a row for each target, with any intercept last
    rank: Rank
    route: Sequence[Step]  # every step that was tried, in order
    residual_norms: np.ndarray  # weighted, for each target; accurate only if they were wanted
    observations: int
    factor: Factor | None  # of the columns divided by 2**exponents; none for an exact fit of a wide X
    exponents: np.ndarray  # for X and then Y; all 0 unless a column's squares are out of range
    solution: Solution | None = None  # on the kept columns, in the factor's units; the targets come first
    dependence: Dependence | None = None
    summary: Summary | AnchoredSummary | None = None  # if one was asked for, so that more rows can be added
