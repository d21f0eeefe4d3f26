"""What a fit found, in the user's units."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastreg.solver.summary import QuickSummary, Summary

_MOST_NAMES = 20


class RankWarning(UserWarning):
    """Columns of X are linearly dependent, or are so within rounding."""


class Fit(NamedTuple):
    coefficients: np.ndarray  # a row for each target, with any intercept last
    rank: int
    residual_norms: np.ndarray | None = None  # weighted, for each target
    dependent: Sequence[int] = ()
    nearly_dependent: Sequence[int] = ()
    stderr: np.ndarray | None = None
    observations: int = 0  # rows of positive weight, where `residual_norms` is given
    summary: Summary | QuickSummary | None = None  # from which more rows can be added

    def warn(self, labels: Sequence[Any] | None, intercept: bool, stacklevel: int) -> None:
        if not (len(self.dependent) or len(self.nearly_dependent)):
            return

        def names(columns: Sequence[int]) -> str:
            own = [int(j) for j in columns if j < self.coefficients.shape[1] - intercept]
            text = ", ".join(str(j) if labels is None else repr(labels[j]) for j in own[:_MOST_NAMES])
            more = f" and {len(own) - _MOST_NAMES:,} more" if len(own) > _MOST_NAMES else ""
            with_intercept = " and the intercept" if len(own) < len(columns) else ""
            return f"column{'s' * (len(own) != 1)} {text}{more}{with_intercept}"

        findings = []
        if len(self.dependent):
            findings.append(
                f"X has rank {self.rank - intercept} of {self.coefficients.shape[1] - intercept}, with a linear "
                f"dependence in {names(self.dependent)}; this is the solution of least norm"
            )
        if len(self.nearly_dependent):
            findings.append(
                f"X has a linear dependence, within its rounding, in {names(self.nearly_dependent)}; it was "
                "solved as given, so those coefficients mostly reflect rounding. Drop one of the columns"
            )
        warnings.warn(". ".join(findings), RankWarning, stacklevel=stacklevel + 1)
