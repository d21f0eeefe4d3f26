"""Ordinary and generalised least squares, as scikit-learn estimators."""

from typing import Any, Self

from sklearn.utils.metaestimators import available_if

from fastreg import inputs
from fastreg.covariance.weighting import Given, one_of
from fastreg.estimators import storage
from fastreg.estimators.base import split
from fastreg.estimators.inferring import InferringModel, Unavailable
from fastreg.estimators.sample import complete_sample, whole_sample
from fastreg.inference.analysis import Analysis, analyse
from fastreg.inference.options import Errors, errors_of
from fastreg.inputs.missing import is_drop
from fastreg.solver.problem import Problem
from fastreg.solver.result import Fit
from fastreg.solver.stream import Stream
from fastreg.textbook import run as textbook
from fastreg.textbook.registry import find

_Shape = storage.Shape  # pickles of format 0 look for it here


class _LeastSquares(InferringModel):
    _results = (
        *("coef_", "intercept_", "rank_", "route_"),
        *("stderr_", "intercept_stderr_", "cov_", "r2_", "_residuals", "_estimates"),
    )
    fit_intercept: bool
    stderr: bool | str
    lags: int | None
    missing: str
    method: str

    def _fit(self, name: str, X: Any, y: Any, given: Given | None, clusters: Any) -> None:
        errors = self._checked_errors(name, clusters)
        intercept, is_auto = bool(self.fit_intercept), self.method == "auto"
        are_robust = errors is not None and errors.are_robust
        if are_robust and inputs.any_dask(X, y, given and given.value, clusters):
            raise ValueError(
                f"stderr={self.stderr!r} is not available for Dask collections; "
                "use stderr=True, or pass data that is in memory or memory-mapped"
            )
        if is_drop(self.missing):
            sample = complete_sample(X, y, given, clusters)
        else:
            sample = whole_sample(
                (Problem.of if is_auto else Problem.in_memory)(X, y, given), given, clusters
            )
        problem, can_continue = sample.problem, is_auto and name == "ols" and not are_robust
        fit = problem.fit(intercept, "stderr" if errors else "coefficients", keep_summary=can_continue)
        if not is_auto:  # the textbook method gives the coefficients alone
            B = textbook.coefficients(name, self.method, problem.X, problem.Y, problem.weighting, intercept)
            fit = fit._replace(coefficients=B.T)
        analysis = errors and analyse(fit, intercept, errors, problem, sample.clusters)
        fit.rank.warn(problem.X.labels, problem.X.shape[1], stacklevel=3, method=self.method)
        with self._locked():
            self._remember(problem, intercept)
            self._adopt(fit, analysis)
            self.n_dropped_ = sample.dropped
            self._stream = fit.summary and Stream(fit.summary, intercept, has_residuals=errors is not None)

    def _checked_errors(self, problem: str, clusters: Any = None) -> Errors | None:
        find(problem, self.method)
        inputs.true_or_false("fit_intercept", self.fit_intercept)
        return errors_of(self.stderr, self.lags, has_clusters=clusters is not None)

    def _solve_stream(self, stream: Stream) -> None:
        wants_errors = stream.has_residuals and bool(self.stderr)
        fit = stream.fit("stderr" if wants_errors else "coefficients")
        fit.rank.warn(vars(self)["_labels"], self.n_features_in_, stacklevel=3)
        self._adopt(fit, analyse(fit, stream.intercept, Errors("classical")) if wants_errors else None)

    def _adopt(self, fit: Fit, analysis: Analysis | None) -> None:
        self._forget_results()
        shape = self._has_intercept, self._one_target
        self.coef_, self.intercept_ = split(fit.coefficients, *shape)
        self.rank_, self.route_ = fit.rank.without_intercept, tuple(map(str, fit.route))
        if analysis is not None:
            self.stderr_, self.intercept_stderr_ = split(analysis.standard_errors, *shape)
            self._residuals = fit.residual_norms, fit.observations, analysis.estimates.freedom
            self._estimates = analysis.estimates._asdict()

    def __setstate__(self, saved: dict[str, Any]) -> None:
        """Pickles of format 0 are older than these options."""
        counts = {"n_dropped_": 0} if "n_features_in_" in saved else {}
        super().__setstate__({"lags": None, "missing": "raise", **counts, **saved})


class OLS(_LeastSquares):
    """Ordinary least squares: a faster and more accurate `LinearRegression`, with standard errors and tests.

    Parameters
    ----------
    fit_intercept : bool
        The intercept costs no copy of X, and stays out of the least norm where columns are dependent.
    stderr : bool, "HC0", "HC1", "HC2", "HC3", "cluster" or "HAC"
        The standard errors to compute. True gives the classical ones, the four HC kinds allow for unequal
        variances, "cluster" also for any correlation within `clusters`, and "HAC" for that of nearby rows.
        `summary`, `wald`, `leverage`, `predict_interval`, and the attributes from `stderr_` on, need one.
    lags : int, optional
        For "HAC": up to how many rows apart errors may be correlated.
    missing : "raise" or "drop"
        What becomes of a row with a missing value in any argument of `fit`.
    method : str
        One of `fastreg.methods("ols")`.

    Attributes
    ----------
    coef_ : ndarray of shape (P,), or (K, P) for K targets
    intercept_ : float, or ndarray of shape (K,)
    rank_ : int
        Of X, not counting the intercept.
    route_ : tuple of str
        The steps that the solver took.
    n_dropped_ : int
        The rows that `missing="drop"` left out.
    stderr_, intercept_stderr_
        Shaped as `coef_` and `intercept_`. NaN for a coefficient that the data leave open.
    cov_ : ndarray
        The covariance matrix of the coefficients, with any intercept first. Several targets get one each.
    r2_ : float, or ndarray of shape (K,)
    df_resid_ : int

    Examples
    --------
    >>> from fastreg import OLS
    >>> model = OLS(stderr="HC3").fit([[0], [1], [2], [3]], [0, 2, 1, 4])
    >>> model.coef_.round(3), model.stderr_.round(3), round(model.r2_, 3)
    (array([1.1]), array([0.646]), 0.691)
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        stderr: bool | str = False,
        lags: int | None = None,
        missing: str = "raise",
        method: str = "auto",
    ) -> None:
        self.fit_intercept, self.stderr, self.lags = fit_intercept, stderr, lags
        self.missing, self.method = missing, method

    def fit(self, X: Any, y: Any, sample_weight: Any = None, clusters: Any = None) -> Self:
        """Fit these rows alone.

        Parameters
        ----------
        X : array, frame, memory map or Dask collection of shape (N, P)
        y : the same, of shape (N,) or (N, K)
        sample_weight : the same, of shape (N,), optional
            Precisions, of which none may be negative.
        clusters : vector of N labels, optional
            For `stderr="cluster"`. They may be numbers, text, dates or categories, in any order.

        Examples
        --------
        >>> from fastreg import OLS
        >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 2, 1, 4, 4, 7]
        >>> OLS(stderr="cluster").fit(X, y, clusters=list("aabbcc")).stderr_.round(3)
        array([0.162])
        """
        self._fit("ols", X, y, one_of(sample_weight=sample_weight), clusters)
        return self

    def _why_no_partial_fit(self) -> str | None:
        method, stderr = vars(self).get("method"), vars(self).get("stderr")
        if method != "auto":
            return f"partial_fit needs method='auto', but method is {method!r}"
        if isinstance(stderr, str):
            return (
                f"partial_fit keeps no rows to read again, so it needs stderr=True or False, not {stderr!r}"
            )
        return None

    @available_if(lambda self: self._why_no_partial_fit() is None)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows to those already fitted, in O(P²) memory. The solve waits until a result is read.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Examples
        --------
        >>> from fastreg import OLS
        >>> OLS().partial_fit([[0]], [1]).partial_fit([[1]], [3]).coef_
        array([2.])
        """
        errors, given = self._checked_errors("ols"), one_of(sample_weight=sample_weight)
        if vars(self).get("_estimates", {}).get("meats") is not None:
            raise ValueError("partial_fit cannot add to a fit with robust standard errors; start a new OLS")
        if is_drop(self.missing):
            problem, _, dropped = complete_sample(X, y, given, None, allow_no_rows=True)
        else:
            problem, dropped = Problem.of(X, y, given, allow_no_rows=True), 0
        self._add_rows(problem, X, bool(self.fit_intercept), "stderr" if errors else "coefficients")
        with self._locked():
            self.n_dropped_ = vars(self).get("n_dropped_", 0) + dropped
        return self

    def __getattr__(self, name: str) -> Any:
        if name == "partial_fit":
            raise Unavailable(self._why_no_partial_fit())
        return super().__getattr__(name)


class GLS(_LeastSquares):
    """Generalised least squares. The attributes, and the other parameters, are those of `OLS`.

    Robust standard errors are those of the rows after whitening by the covariance's Cholesky factor.

    Parameters
    ----------
    weights : vector, or dense or sparse positive semi-definite matrix
    covariance : vector of variances, positive definite matrix, or one of `fastreg.covariance`
        Give at most one of these. Except for `AR`, they are bound to a number of rows.
    method : str
        One of `fastreg.methods("gls")`.

    Examples
    --------
    >>> from fastreg import GLS
    >>> from fastreg.covariance import AR
    >>> GLS(covariance=AR(0.5)).fit([[0], [1], [2], [3]], [0, 2, 1, 4]).coef_.round(3)
    array([1.258])
    """

    def __init__(
        self,
        weights: Any = None,
        *,
        covariance: Any = None,
        fit_intercept: bool = True,
        stderr: bool | str = False,
        lags: int | None = None,
        missing: str = "raise",
        method: str = "auto",
    ) -> None:
        self.weights, self.covariance = weights, covariance
        self.fit_intercept, self.stderr, self.lags = fit_intercept, stderr, lags
        self.missing, self.method = missing, method

    def fit(self, X: Any, y: Any, sample_weight: Any = None, clusters: Any = None) -> Self:
        """Fit these rows.

        Parameters
        ----------
        X, y, clusters
            As for `OLS.fit`.
        sample_weight : vector of length N, optional
            It stands in for `weights`, and unlike it is split along with X in cross-validation.

        Examples
        --------
        >>> from fastreg import GLS
        >>> GLS(fit_intercept=False).fit([[1], [1]], [1, 5], sample_weight=[3, 1]).coef_.round(6)
        array([2.])
        """
        given = one_of(weights=self.weights, covariance=self.covariance, sample_weight=sample_weight)
        self._fit("gls", X, y, given, clusters)
        return self
