"""Ordinary and generalised least squares, as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fastreg.covariance.weighting import Given, one_of
from fastreg.estimators import storage
from fastreg.estimators.base import split
from fastreg.estimators.coefficient_table import coefficient_table
from fastreg.estimators.streaming import StreamingModel
from fastreg.inference.classical import standard_errors
from fastreg.solver.problem import Problem
from fastreg.solver.result import Fit
from fastreg.solver.route import Want
from fastreg.solver.stream import Stream
from fastreg.textbook import run as textbook
from fastreg.textbook.registry import find

_Shape = storage.Shape  # pickles of format 0 look for it here


class _LeastSquares(StreamingModel):
    _results = ("coef_", "intercept_", "rank_", "route_", "stderr_", "intercept_stderr_", "_residuals")
    fit_intercept: bool
    stderr: bool
    method: str

    def _fit(self, name: str, X: Any, y: Any, given: Given | None) -> None:
        want = self._checked_want(name)
        intercept, is_auto = bool(self.fit_intercept), self.method == "auto"
        problem = Problem.of(X, y, given) if is_auto else Problem.in_memory(X, y, given)
        fit = problem.fit(intercept, want, keep_summary=is_auto and name == "ols")
        if not is_auto:  # the textbook method gives the coefficients alone
            B = textbook.coefficients(name, self.method, problem.X, problem.Y, problem.weighting, intercept)
            fit = fit._replace(coefficients=B.T)
        fit.rank.warn(problem.X.labels, problem.X.shape[1], stacklevel=3, method=self.method)
        with self._locked():
            self._remember(problem, intercept)
            self._adopt(fit, want)
            self._stream = fit.summary and Stream(fit.summary, intercept, has_residuals=want == "stderr")

    def _checked_want(self, problem: str) -> Want:
        find(problem, self.method)
        for name in ("fit_intercept", "stderr"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False, but is {getattr(self, name)!r}")
        return "stderr" if self.stderr else "coefficients"

    def _solve_stream(self, stream: Stream) -> None:
        want = self._checked_want("ols") if stream.has_residuals else "coefficients"
        fit = stream.fit(want)
        fit.rank.warn(vars(self)["_labels"], self.n_features_in_, stacklevel=3)
        self._adopt(fit, want)

    def _adopt(self, fit: Fit, want: Want) -> None:
        self._forget_results()
        shape = self._has_intercept, self._one_target
        self.coef_, self.intercept_ = split(fit.coefficients, *shape)
        self.rank_, self.route_ = fit.rank.without_intercept, tuple(step.value for step in fit.route)
        if want == "stderr":
            self.stderr_, self.intercept_stderr_ = split(standard_errors(fit), *shape)
            self._residuals = fit.residual_norms, fit.observations, fit.observations - fit.rank.total

    def summary(self) -> str:
        """Each coefficient with its standard error, t, p-value and 95% interval. It needs `stderr=True`."""
        check_is_fitted(self)
        if not hasattr(self, "stderr_"):
            raise ValueError(f"summary() needs standard errors; fit a {type(self).__name__}(stderr=True)")
        names = getattr(self, "_labels", None) or [f"x{j}" for j in range(self.n_features_in_)]
        values, errors = np.atleast_2d(self.coef_, self.stderr_)
        if self._has_intercept:
            names = ["intercept", *names]
            values = np.column_stack([self.intercept_, values])
            errors = np.column_stack([self.intercept_stderr_, errors])
        norms, count, freedom = self._residuals
        tables = []
        for k, target in enumerate(self._target_labels or range(len(values))):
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

    def __init__(self, *, fit_intercept: bool = True, stderr: bool = False, method: str = "auto") -> None:
        self.fit_intercept, self.stderr, self.method = fit_intercept, stderr, method

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit these rows alone. X and y may be arrays, frames, memory maps or Dask collections."""
        self._fit("ols", X, y, one_of(sample_weight=sample_weight))
        return self

    @available_if(lambda self: self.method == "auto")
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows to those already fitted, in O(P²) memory. The solve waits until a result is read."""
        want = self._checked_want("ols")
        problem = Problem.of(X, y, one_of(sample_weight=sample_weight), allow_no_rows=True)
        self._add_rows(problem, X, bool(self.fit_intercept), want)
        return self

    def __getattr__(self, name: str) -> Any:
        if name == "partial_fit":
            raise AttributeError(
                f"partial_fit needs method='auto', but method is {vars(self).get('method')!r}"
            )
        return super().__getattr__(name)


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
