"""Ordinary and generalised least squares, as scikit-learn estimators."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fastreg import inputs
from fastreg.api import solve
from fastreg.covariance.weighting import Given, one_of
from fastreg.estimators.base import LinearModel, split
from fastreg.estimators.coefficient_table import coefficient_table
from fastreg.inputs import column_names
from fastreg.solver.fit import MOST_WIDE_SUMMARY, Want, fit_summary
from fastreg.solver.result import Fit
from fastreg.solver.rows import Rows
from fastreg.solver.summary import QuickSummary, Summary, summarise_chunk
from fastreg.textbook import run as textbook
from fastreg.textbook.registry import find

_SOLVED = ("coef_", "intercept_", "rank_", "stderr_", "intercept_stderr_", "_residuals")


class _Shape(NamedTuple):
    """What a fit was given, beside X's columns. Later rows must agree with it."""

    intercept: bool
    targets: int
    one_target: bool
    target_labels: Any


class _LeastSquares(LinearModel):
    fit_intercept: bool
    stderr: bool
    method: str

    def _fit(self, problem: str, X: Any, y: Any, given: Given | None) -> Fit:
        want = self._checked_want(problem)
        intercept, auto = bool(self.fit_intercept), self.method == "auto"
        if not auto:
            X, y = inputs.regression(X, y)
        fit, features, targets = solve(X, y, given, intercept, want, keep_summary=auto and problem == "ols")
        if auto:
            fit.warn(features.labels, intercept, stacklevel=3)
        else:  # the textbook method gives the coefficients alone
            weighting = given.checked(features.shape[0]) if given else None
            B = textbook.coefficients(problem, self.method, features, targets, weighting, intercept)
            fit = fit._replace(coefficients=B.T, summary=None)
        column_names.remember(self, features)
        self._shape = _Shape(intercept, targets.shape[1], targets.is_vector, targets.labels)
        self._adopt(fit)
        return fit

    def _checked_want(self, problem: str) -> Want:
        find(problem, self.method)
        for name in ("fit_intercept", "stderr"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False, but is {getattr(self, name)!r}")
        return "stderr" if self.stderr else "coefficients"

    def _forget_solution(self) -> None:
        for name in _SOLVED:
            self.__dict__.pop(name, None)

    def _adopt(self, fit: Fit) -> None:
        intercept, _, one_target, _ = self._shape
        self._forget_solution()
        self.coef_, self.intercept_ = split(fit.coefficients, intercept, one_target)
        self.rank_ = max(0, fit.rank - intercept)
        if fit.stderr is not None:
            self.stderr_, self.intercept_stderr_ = split(fit.stderr, intercept, one_target)
            self._residuals = fit.residual_norms, fit.observations, fit.observations - fit.rank

    def summary(self) -> str:
        """Each coefficient with its standard error, t, p-value and 95% interval. It needs `stderr=True`."""
        check_is_fitted(self)
        if not hasattr(self, "stderr_"):
            raise ValueError(f"summary() needs standard errors; fit a {type(self).__name__}(stderr=True)")
        names = getattr(self, "_labels", None) or [f"x{j}" for j in range(self.n_features_in_)]
        values, errors = np.atleast_2d(self.coef_, self.stderr_)
        if self._shape.intercept:
            names = ["intercept", *names]
            values = np.column_stack([self.intercept_, values])
            errors = np.column_stack([self.intercept_stderr_, errors])
        norms, count, freedom = self._residuals
        assert norms is not None
        tables = []
        for k, target in enumerate(self._shape.target_labels or range(len(values))):
            title = type(self).__name__ + (f", target {target}" if len(values) > 1 else "")
            tables.append(coefficient_table(title, names, values[k], errors[k], norms[k], count, freedom))
        return _Text("\n\n".join(tables))


class _Text(str):
    """Shown at a prompt as it would be printed."""

    def __repr__(self) -> str:
        return str(self)


class OLS(_LeastSquares):
    """Ordinary least squares: a faster and more accurate `LinearRegression` for dense data.

    Parameters
    ----------
    fit_intercept : bool
        The intercept costs no copy of X, and stays out of the least norm where columns are dependent.
    stderr : bool
        Also compute classical standard errors, for `stderr_` and `summary()`.
    method : str
        One of `fastreg.methods("ols")`.

    Attributes
    ----------
    coef_ : ndarray of shape (P,), or (K, P) for K targets
    intercept_ : float, or ndarray of shape (K,)
    rank_ : int
        Of X, not counting the intercept.
    stderr_, intercept_stderr_
        Shaped as `coef_` and `intercept_`. NaN for a coefficient that the data leave open.
    """

    _summary: Summary | QuickSummary | None

    def __init__(self, *, fit_intercept: bool = True, stderr: bool = False, method: str = "auto") -> None:
        self.fit_intercept, self.stderr, self.method = fit_intercept, stderr, method

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit these rows alone. X and y may be arrays, frames, memory maps or Dask collections."""
        self._summary = self._fit("ols", X, y, one_of(sample_weight=sample_weight)).summary
        return self

    @available_if(lambda self: self.method == "auto")
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows to those already fitted, in O(P²) memory. The solve waits until a result is read."""
        may_round = self._checked_want("ols") != "stderr"
        intercept, given = bool(self.fit_intercept), one_of(sample_weight=sample_weight)
        if inputs.any_dask(X, y, sample_weight):
            from fastreg.inputs import chunks
            from fastreg.solver import cluster

            features, targets = chunks.outline("X", X), chunks.outline("y", y)
            earlier = self._earlier_rows(chunks.sample_of(X), features, targets, may_round)
            added = cluster.summarise_chunks(X, y, given, intercept, may_round)
        else:
            features, targets = inputs.regression(X, y, allow_no_rows=True)
            earlier = self._earlier_rows(X, features, targets, may_round)
            weights = given.checked(features.shape[0], allow_all_zero=True) if given else None
            assert weights is None or isinstance(weights, np.ndarray)
            added = summarise_chunk(Rows(features, targets, weights, intercept), may_round)
        self._summary = earlier.merge(added) if earlier else added
        self._forget_solution()
        if not earlier:
            column_names.remember(self, features)
            self._shape = _Shape(intercept, targets.shape[1], targets.is_vector, targets.labels)
        return self

    def _earlier_rows(
        self, X: Any, features: inputs.Table, Y: inputs.Table, may_round: bool
    ) -> Summary | None:
        if "_summary" not in vars(self):
            return None
        column_names.check(self, features, X)
        shape, summary = self._shape, self._summary
        if Y.shape[1] != shape.targets:
            raise ValueError(f"y has {Y.shape[1]} target(s), but the earlier rows had {shape.targets}")
        if Y.labels and shape.target_labels and Y.labels != shape.target_labels:
            raise ValueError(f"y has the columns {Y.labels}, but the earlier rows had {shape.target_labels}")
        if summary is None:
            raise ValueError(
                f"partial_fit cannot add to this fit: one by a textbook method, or on over {MOST_WIDE_SUMMARY} "
                "columns with fewer rows, keeps no summary. Use partial_fit for the first rows too"
            )
        if self.fit_intercept != shape.intercept or (summary.noise and not may_round):
            raise ValueError("fit_intercept or stderr has changed since the earlier rows; start a new OLS")
        return summary.widen() if isinstance(summary, QuickSummary) else summary

    def __getattr__(self, name: str) -> Any:
        """Solve the rows that `partial_fit` has gathered, when a result is first read."""
        state = vars(self)
        if name == "partial_fit":
            raise AttributeError(f"partial_fit needs method='auto', but method is {state.get('method')!r}")
        if name in _SOLVED and "coef_" not in state and isinstance(summary := state.get("_summary"), Summary):
            if not summary.count:
                raise ValueError("X is empty: partial_fit has had no row of positive weight yet")
            want = "coefficients" if summary.noise else self._checked_want("ols")
            fit = fit_summary(summary, self._shape.intercept, want)
            fit.warn(state["_labels"], self._shape.intercept, stacklevel=2)
            self._adopt(fit)
            return getattr(self, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


class GLS(_LeastSquares):
    """Generalised least squares. The attributes, and the other parameters, are those of `OLS`.

    Parameters
    ----------
    weights : vector, or dense or sparse positive semi-definite matrix
    covariance : vector of variances, positive definite matrix, or one of `fastreg.covariance`
        Give at most one of these. Except for `AR`, they are bound to a number of rows.
    method : str
        One of `fastreg.methods("gls")`.
    """

    def __init__(
        self,
        weights: Any = None,
        *,
        covariance: Any = None,
        fit_intercept: bool = True,
        stderr: bool = False,
        method: str = "auto",
    ) -> None:
        self.weights, self.covariance = weights, covariance
        self.fit_intercept, self.stderr, self.method = fit_intercept, stderr, method

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` stands in for `weights`, and unlike it is split along with X in cross-validation."""
        self._fit(
            "gls", X, y, one_of(weights=self.weights, covariance=self.covariance, sample_weight=sample_weight)
        )
        return self
