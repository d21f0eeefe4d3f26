"""The public functions."""

from typing import Any

import numpy as np

from fastreg import inputs
from fastreg.covariance.weighting import Given, one_of
from fastreg.inputs.alphas import checked_alphas
from fastreg.many.functions import is_stack, ols_of_stack
from fastreg.scoring import squared_error
from fastreg.solver import route, small, small_generalised, small_precise
from fastreg.solver.problem import Problem
from fastreg.solver.ridge import ridge_path
from fastreg.textbook import run as textbook
from fastreg.textbook.registry import Cost, find, register
from fastreg.textbook.ridge import ridge_by_textbook

_ONE_PASS = Cost("simd", 1, cubic=1 / 3)


@register("ols", _ONE_PASS, name="auto")
def ols(X: Any, y: Any, *, method: str = "auto") -> np.ndarray:
    """Ordinary least squares: the b that minimises |y - Xb|, in float64. No intercept is added.

    Parameters
    ----------
    X : array, frame, sparse matrix or Dask collection of (N, P), or a stack of problems of (B, N, P)
    y : (N,) or (N, K); for a stack, (B, N) or (B, N, K)
    method : str
        One of `methods("ols")`.

    Returns
    -------
    ndarray of (P,) or (P, K); for a stack, (B, P) or (B, P, K)
        Dependent columns give the solution of least norm, with a RankWarning.

    Examples
    --------
    >>> ols([[1, 0], [1, 1], [1, 2]], [1, 3, 5])
    array([1., 2.])
    """
    if method == "auto" and small.takes(X, y):
        return _small_coefficients(X, y, small.NO_WEIGHTS)
    if is_stack(X):
        return ols_of_stack(X, y, method)
    return _coefficients("ols", method, X, y, None)


@register("gls", _ONE_PASS, Cost("simd", 1, n=2, p=1), name="auto")
def gls(X: Any, y: Any, weights: Any = None, *, covariance: Any = None, method: str = "auto") -> np.ndarray:
    """Generalised least squares: the b that minimises (y - Xb)'W(y - Xb), in float64. No intercept is added.

    Parameters
    ----------
    X, y
        As for `ols`, except that a stack is not taken, and a Dask collection only with a vector.
    weights : vector, or dense or sparse positive semi-definite matrix
        W, or its diagonal.
    covariance : vector of variances, positive definite matrix, or one of `fastreg.covariance`
        The inverse of W. Give at most one of the two.
    method : str
        One of `methods("gls")`.

    Returns
    -------
    ndarray of (P,) or (P, K)
        Dependent columns give the solution of least norm, with a RankWarning.

    Examples
    --------
    >>> gls([[1], [1]], [1, 5], weights=[3, 1])
    array([2.])
    >>> gls([[1], [1]], [1, 5], covariance=[[2, 1], [1, 4]]).round(6)
    array([2.])
    """
    if method == "auto":
        if covariance is None and small.takes(X, y, weights):
            return _small_coefficients(X, y, weights)
        if (b := small_generalised.try_arrays(X, y, weights, covariance)) is not None:
            return b
    return _coefficients("gls", method, X, y, one_of(weights=weights, covariance=covariance))


@register("ridge", _ONE_PASS, name="auto")
def ridge(X: Any, y: Any, alpha: Any, *, method: str = "auto") -> np.ndarray:
    """Ridge regression: the b that minimises |y - Xb|² + alpha |b|², in float64. No intercept is added.

    Parameters
    ----------
    X : array, frame, sparse matrix or Dask collection of (N, P)
    y : (N,) or (N, K)
    alpha : float, or a list of A floats
        None may be negative, and 0 gives what `ols` does. A list is a path, whose fits share one Gram matrix.
    method : str
        One of `methods("ridge")`.

    Returns
    -------
    ndarray of (P,) or (P, K); for a path, (A, P) or (A, P, K)

    Examples
    --------
    >>> ridge([[1, 0], [0, 1]], [2, 4], 1)
    array([1., 2.])
    >>> ridge([[1, 0], [0, 1]], [2, 4], [1, 3])
    array([[1. , 2. ],
           [0.5, 1. ]])
    """
    find("ridge", method)
    alphas = checked_alphas("alpha", alpha)
    if method == "auto":
        problem = Problem.of(X, y)
        B = ridge_path(problem, alphas.ravel().tolist(), stacklevel=2).transpose(0, 2, 1)
    else:
        problem = Problem.in_memory(X, y)
        B = ridge_by_textbook(method, problem.X, problem.Y, alphas.ravel())
    return np.ascontiguousarray(B).reshape(*alphas.shape, -1, *problem.Y.given_shape[1:])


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
    """The mean squared error of the OLS fit, over every target. It is right even when the fit is nearly perfect.

    Parameters
    ----------
    X, y
        As for `ols`. No intercept is added.
    method : str
        One of `methods("training_mse")`.

    Examples
    --------
    >>> round(training_mse([[1], [1]], [1, 3]), 12)
    1.0
    """
    if method != "auto":
        find("training_mse", method)
        return float(textbook.run("training_mse", method, *textbook.dense(*inputs.regression(X, y))))
    estimate = None
    if small.takes(X, y):
        out = np.empty((1, X.shape[1] + 1))
        if (estimate := small.solve(X, y[:, None], small.NO_WEIGHTS, small.RESIDUALS, out)) is None:
            return float(out[0, -1]) / len(X)
    fit = route.fit(Problem.of(X, y).source(False, "residuals"), "residuals", first=estimate)
    with np.errstate(over="ignore"):
        return float(np.square(fit.residual_norms / (fit.observations * len(fit.coefficients)) ** 0.5).sum())


def _small_coefficients(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    Y, out = y[:, None], np.empty((1, X.shape[1] + 1))
    estimate = small.solve(X, Y, weights, small.COEFFICIENTS, out)
    if estimate is None:
        return out[0, :-1]
    if rank := small_precise.solve(X, Y, weights, estimate, small.COEFFICIENTS, out):
        rank.warn(None, X.shape[1], stacklevel=3)
        return out[0, :-1]
    given = Given("weights", weights) if len(weights) else None
    return Problem.of(X, y, given).coefficients(stacklevel=3, first=estimate)[0]


def _coefficients(name: str, method: str, X: Any, y: Any, given: Given | None) -> np.ndarray:
    find(name, method)
    if method == "auto":
        problem = Problem.of(X, y, given)
        B = problem.coefficients(stacklevel=3).T
    else:
        problem = Problem.in_memory(X, y, given)
        B = textbook.coefficients(name, method, problem.X, problem.Y, problem.weighting)
    return np.ascontiguousarray(B[:, 0] if problem.Y.is_vector else B)
