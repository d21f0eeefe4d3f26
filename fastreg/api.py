"""The public functions."""

from typing import Any, NamedTuple

import numpy as np

from fastreg import inputs
from fastreg.covariance.weighting import Given, WeightMatrix, one_of
from fastreg.inputs import Table
from fastreg.many.functions import is_stack, ols_of_stack
from fastreg.scoring import squared_error
from fastreg.solver import dense_weights, small
from fastreg.solver.fit import Want, fit_rows
from fastreg.solver.generalised import rank_of, rows_of
from fastreg.solver.result import Fit
from fastreg.textbook import run as textbook
from fastreg.textbook.registry import Cost, find, register

_ONE_PASS = Cost("simd", 1, cubic=1 / 3)


@register("ols", _ONE_PASS, name="auto")
def ols(X: Any, y: Any, *, method: str = "auto") -> np.ndarray:
    """The b that minimises |y - Xb|, in float64. No intercept is added.

    X is (N, P). A y of (N,) gives (P,), and one of (N, K) gives (P, K). Dependent columns give the solution of
    least norm, with a RankWarning. `methods("ols")` lists the names that `method` takes.

    A stack of B problems, with X of (B, N, P) and y of (B, N) or (B, N, K), gives (B, P) or (B, P, K).
    """
    if method == "auto" and (b := small.try_arrays(X, y)) is not None:
        return b
    if is_stack(X):
        return ols_of_stack(X, y, method)
    return _coefficients("ols", method, X, y, None)


@register("gls", _ONE_PASS, Cost("simd", 1, n=2, p=1), name="auto")
def gls(X: Any, y: Any, weights: Any = None, *, covariance: Any = None, method: str = "auto") -> np.ndarray:
    """The b that minimises (y - Xb)'W(y - Xb), shaped as by `ols`.

    Give W as `weights`: a vector, or a dense or sparse positive semi-definite matrix. Or give its inverse as
    `covariance`: a vector of variances, a positive definite matrix, or one of `fastreg.covariance`.
    """
    if method == "auto" and covariance is None:
        route = dense_weights if type(weights) is np.ndarray and weights.ndim == 2 else small
        if (b := route.try_arrays(X, y, weights)) is not None:
            return b
    return _coefficients("gls", method, X, y, one_of(weights=weights, covariance=covariance))


@register("mse", Cost("simd", 3, p=0), name="auto")
def mse(y: Any, y_hat: Any, *, method: str = "auto") -> float:
    """The mean of (y - y_hat)² over every element.

    Parameters
    ----------
    y, y_hat : array, frame or Dask collection
        Of one shape, except that (N,) matches (N, 1). Nothing is broadcast.
    method : str
        One of `methods("mse")`.

    Examples
    --------
    >>> mse([1, 2, 3], [1, 2, 6])
    3.0
    """
    if method == "auto" and (error := squared_error.try_small(y, y_hat)) is not None:
        return error
    function = find("mse", method)
    if method == "auto" and (inputs.is_dask(y) or inputs.is_dask(y_hat)):
        from fastreg.scoring.chunked import mse_of_chunks

        return mse_of_chunks(y, y_hat)
    truth, estimate = inputs.predictions(y, y_hat)
    if method == "auto":
        return squared_error.mean_square(truth, estimate)
    return float(function(*(values.ravel() for values in textbook.dense(truth, estimate))))


@register("training_mse", _ONE_PASS, name="auto")
def training_mse(X: Any, y: Any, *, method: str = "auto") -> float:
    """The MSE of the OLS fit of y on X, over every target. No intercept is added."""
    if method != "auto":
        find("training_mse", method)
        return float(textbook.run("training_mse", method, *textbook.dense(*inputs.regression(X, y))))
    if (error := small.try_error(X, y)) is not None:
        return error
    fit = solve(X, y, want="residuals").fit
    assert fit.residual_norms is not None
    with np.errstate(over="ignore"):
        return float(np.square(fit.residual_norms / (fit.observations * len(fit.coefficients)) ** 0.5).sum())


class Solved(NamedTuple):
    fit: Fit
    X: Table  # with no rows, for a Dask collection
    Y: Table


def solve(
    X: Any,
    y: Any,
    given: Given | None = None,
    intercept: bool = False,
    want: Want = "coefficients",
    keep_summary: bool = False,
) -> Solved:
    """The tuned solver, for any input that the functions and the estimators take."""
    if inputs.any_dask(X, y, given and given.value):
        from fastreg.inputs.chunks import outline
        from fastreg.solver.cluster import fit_chunks

        return Solved(fit_chunks(X, y, given, intercept, want), outline("X", X), outline("y", y))
    features, targets = inputs.regression(X, y)
    weighting = given.checked(features.shape[0]) if given else None
    only_coefficients = want == "coefficients" and not (intercept or keep_summary)
    if only_coefficients and (B := small.try_tables(features, targets, weighting)) is not None:
        return Solved(Fit(B, features.shape[1]), features, targets)
    rows = rows_of(features, targets, weighting, intercept)
    if want == "stderr" and isinstance(weighting, WeightMatrix):
        rows.observations = rank_of(weighting)
    return Solved(fit_rows(rows, want, keep_summary), features, targets)


def _coefficients(problem: str, method: str, X: Any, y: Any, given: Given | None) -> np.ndarray:
    find(problem, method)
    if method == "auto":
        fit, features, targets = solve(X, y, given)
        fit.warn(features.labels, intercept=False, stacklevel=3)
        B = fit.coefficients.T
    else:
        features, targets = inputs.regression(X, y)
        weighting = given.checked(features.shape[0]) if given else None
        B = textbook.coefficients(problem, method, features, targets, weighting)
    return np.ascontiguousarray(B[:, 0] if targets.is_vector else B)
