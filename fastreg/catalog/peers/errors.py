"""The peers of standard errors. Each fits an intercept, and returns the errors of the other coefficients."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse
from numpy import ndarray

from ..ours import Call
from ..scoring import Unread
from ..synthetic.inference import LAGS
from .base import STATSMODELS, Peer, by_hand, cost, polars_frame


def _with_ones(X: ndarray, *rest: ndarray) -> tuple[ndarray, ...]:
    return (np.column_stack([X, np.ones(len(X))]), *rest)


def _fit(X: ndarray, y: ndarray) -> tuple[ndarray, ndarray]:
    """The inverse of X'X, and the residuals."""
    bread = np.linalg.inv(X.T @ X)
    return bread, y - X @ (bread @ (X.T @ y))


def _sandwich(bread: ndarray, meat: ndarray) -> ndarray:
    return np.sqrt((bread @ meat @ bread).diagonal()[:-1])


def _classical(X: ndarray, y: ndarray) -> ndarray:
    """The inverse of the Gram matrix times the residuals' variance, in numpy, with no checks."""
    bread, residuals = _fit(X, y)
    return np.sqrt(bread.diagonal()[:-1] * (residuals @ residuals) / (len(X) - X.shape[1]))


def _hc1(X: ndarray, y: ndarray) -> ndarray:
    """White's sandwich in numpy, with no checks."""
    bread, residuals = _fit(X, y)
    scores = X * residuals[:, None]
    return _sandwich(bread, scores.T @ scores * len(X) / (len(X) - X.shape[1]))


def _hc3(X: ndarray, y: ndarray) -> ndarray:
    """The sandwich of the leave-one-out residuals, in numpy, with no checks."""
    bread, residuals = _fit(X, y)
    leverages = np.einsum("ij,ij->i", X @ bread, X)
    scores = X * (residuals / (1 - leverages))[:, None]
    return _sandwich(bread, scores.T @ scores)


def _clustered(X: ndarray, y: ndarray, clusters: ndarray) -> ndarray:
    """The sandwich of the clusters' sums, from one sparse product, with no checks."""
    (n, k), (bread, residuals) = X.shape, _fit(X, y)
    sums = scipy.sparse.csc_array((residuals, clusters, np.arange(n + 1))) @ X
    return _sandwich(bread, sums.T @ sums * len(sums) / (len(sums) - 1) * (n - 1) / (n - k))


def _newey_west(X: ndarray, y: ndarray) -> ndarray:
    """The Newey-West sandwich, from sliding sums of the scores, with no checks."""
    (n, k), (bread, residuals), width = X.shape, _fit(X, y), LAGS + 1
    running = np.zeros((n + 2 * width - 1, k))
    np.multiply(X, residuals[:, None], out=running[width : n + width])
    np.cumsum(running, axis=0, out=running)
    sums = running[width:] - running[:-width]
    return _sandwich(bread, sums.T @ sums / width)


def _numpy(function: Call, factor: float, copies: float) -> Peer:
    return replace(by_hand(function, cost("blas", factor, copies=copies)), convert=_with_ones)


def _statsmodels(cov_type: str) -> Peer:
    def build(module: Any) -> Call:
        def errors(X: ndarray, y: ndarray, clusters: ndarray | None = None) -> ndarray:
            options = {"cluster": {"groups": clusters}, "HAC": {"maxlags": LAGS}}.get(cov_type)
            return module.OLS(y, X, hasconst=True).fit(cov_type=cov_type, cov_kwds=options).bse[:-1]

        return errors

    call = f'statsmodels.api.OLS(y, X).fit(cov_type="{cov_type}").bse'
    declared = cost("lapack", 30, copies=5)
    return Peer(STATSMODELS, build, declared, "statsmodels, by the pseudoinverse.", call, convert=_with_ones)


def _polars_ds(std_err: str) -> Peer:
    def read(report: Any) -> ndarray:
        column = "std_err" if std_err == "se" else f"{std_err}_se"
        return report.to_series().struct.field(column).to_numpy()[:-1]

    def build(pds: Any) -> Call:
        def errors(frame: Any, names: list[str]) -> Unread:
            options = {"add_bias": True, "null_policy": "ignore", "std_err": std_err}
            report = pds.lin_reg_report(*names, target="y", **options)
            return Unread(frame.select(report), read)

        return errors

    call = f'polars_ds.lin_reg_report(*names, target="y", add_bias=True, std_err="{std_err}")'
    declared = cost("lapack", 20, copies=3)
    return Peer("polars_ds", build, declared, "polars-ds, on a frame.", call, convert=polars_frame)


def _glum_errors(glum: Any) -> Call:
    def errors(X: ndarray, y: ndarray, clusters: ndarray | None = None) -> ndarray:
        model = glum.GeneralizedLinearRegressor(alpha=0)
        model.fit(X, y, store_covariance_matrix=True, clusters=clusters)
        return np.sqrt(model.covariance_matrix_.diagonal()[1:])

    return errors


_GLUM = Peer(
    "glum",
    _glum_errors,
    cost("lapack", 20, copies=3),
    "glum, as a generalised linear model of the normal family.",
    "glum.GeneralizedLinearRegressor(alpha=0).fit(X, y, store_covariance_matrix=True)",
)

# By the value of `stderr=`.
STANDARD_ERRORS: dict[bool | str, dict[str, Peer]] = {
    True: {
        "numpy_lines": _numpy(_classical, 1, 1),
        "polars_ds": _polars_ds("se"),
        "statsmodels": _statsmodels("nonrobust"),
    },
    "HC1": {
        "numpy_lines": _numpy(_hc1, 2, 2),
        "glum": _GLUM,
        "polars_ds": _polars_ds("hc1"),
        "statsmodels": _statsmodels("HC1"),
    },
    "HC3": {
        "numpy_lines": _numpy(_hc3, 4, 3),
        "polars_ds": _polars_ds("hc3"),
        "statsmodels": _statsmodels("HC3"),
    },
    "cluster": {
        "numpy_lines": _numpy(_clustered, 2, 1),
        "glum": _GLUM,
        "statsmodels": _statsmodels("cluster"),
    },
    "HAC": {"numpy_lines": _numpy(_newey_west, 2, 4), "statsmodels": _statsmodels("HAC")},
}
