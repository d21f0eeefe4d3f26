"""Which standard errors were asked for."""

import numbers
from typing import Any, NamedTuple

import numpy as np

ROBUST = ("HC0", "HC1", "HC2", "HC3", "cluster", "HAC")


class Clusters(NamedTuple):
    numbers: np.ndarray  # for each row; the same within a cluster
    limit: int  # they all lie below it


class Errors(NamedTuple):
    kind: str  # "classical", or one of ROBUST
    lags: int = 0

    @property
    def are_robust(self) -> bool:
        return self.kind != "classical"


def errors_of(stderr: Any, lags: Any, has_clusters: bool) -> Errors | None:
    """From an estimator's options."""
    is_truth_value = isinstance(stderr, bool | np.bool_)
    if not (is_truth_value or (isinstance(stderr, str) and stderr in ROBUST)):
        raise ValueError(
            f"stderr must be True or False, or one of {', '.join(map(repr, ROBUST))}, but is {stderr!r}"
        )
    kind = "classical" if is_truth_value else str(stderr)
    if kind == "cluster" and not has_clusters:
        raise ValueError("stderr='cluster' needs each row's cluster; call fit(X, y, clusters=...)")
    if kind != "cluster" and has_clusters:
        raise ValueError(f"clusters is only for stderr='cluster', but stderr is {stderr!r}")
    if kind == "HAC":
        if isinstance(lags, bool) or not isinstance(lags, numbers.Integral) or lags < 0:
            raise ValueError(f"stderr='HAC' needs lags, a whole number of at least 0, but lags is {lags!r}")
        return Errors(kind, int(lags))
    if lags is not None:
        raise ValueError(f"lags is only for stderr='HAC', but stderr is {stderr!r}")
    return Errors(kind) if stderr else None
