"""What users would otherwise run, each in its best form and on the same problem."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import scipy.linalg
from numpy import ndarray

from .ours import EPOCHS, LEARNING_RATE, Call, fitted, predicting, streamed
from .synthetic import CUTOFFS


@dataclass(frozen=True)
class Peer:
    """`build` takes the imported `module` and returns what is timed. `cost` holds the fields of a Cost."""

    module: str
    build: Callable[[Any], Call]
    cost: dict[str, Any]
    description: str = ""  # one line, for the report
    call: str = ""  # what a user types
    lines: Call | None = None  # the function itself, where it is a few lines of ours

    def load(self) -> Call:
        return self.build(import_module(self.module))


def cost(engine: str, factor: float, n: int = 1, p: int = 2, copies: float = 0) -> dict[str, Any]:
    return {"engine": engine, "factor": factor, "n": n, "p": p, "copies": copies}


def _lines(function: Call, declared: dict[str, Any]) -> Peer:
    return Peer("numpy", lambda _: function, declared, "A few lines of numpy or scipy.", lines=function)


def normal_equations(X: ndarray, y: ndarray) -> ndarray:
    return np.linalg.solve(X.T @ X, X.T @ y)


def _converted(X: Any, y: ndarray) -> ndarray:
    X = np.asarray(X)
    return normal_equations(X.astype(float) if X.dtype.kind == "i" else X, y)


def _lstsq(X: ndarray, y: ndarray) -> ndarray:
    return np.linalg.lstsq(X, y)[0]


def _gelsy(X: ndarray, y: ndarray) -> ndarray:
    return scipy.linalg.lstsq(X, y, lapack_driver="gelsy", check_finite=False)[0]


def _coefficients(name: str, **options: Any) -> Callable[[Any], Call]:
    def build(module: Any) -> Call:
        make = partial(getattr(module, name), fit_intercept=False, **options)
        return lambda *inputs: make().fit(*inputs).coef_.T

    return build


def _through(WX: ndarray, X: ndarray, y: ndarray) -> ndarray:
    return np.linalg.solve(WX.T @ X, WX.T @ y)


def _root_weighted(X: ndarray, y: ndarray, weights: ndarray) -> ndarray:
    roots = np.sqrt(weights)
    return normal_equations(X * roots[:, None], (y.T * roots).T)


def _dense_cholesky(X: ndarray, y: ndarray, covariance: ndarray) -> ndarray:
    # The transpose of a symmetric matrix is the same matrix in the order that LAPACK wants.
    factor = scipy.linalg.cho_factor(covariance.T, lower=True, check_finite=False)
    return _through(scipy.linalg.cho_solve(factor, X, check_finite=False), X, y)


def _prais_winsten(X: ndarray, y: ndarray, coefficients: ndarray) -> ndarray:
    def whiten(A: ndarray) -> ndarray:
        white = np.empty_like(A)
        np.multiply(A[:-1], -coefficients[0], out=white[1:])
        white[1:] += A[1:]
        white[0] = np.sqrt(1 - coefficients[0] ** 2) * A[0]
        return white

    return normal_equations(whiten(X), whiten(y))


def _banded_cholesky(X: ndarray, y: ndarray, bands: ndarray) -> ndarray:
    L = scipy.linalg.cholesky_banded(bands, lower=True, check_finite=False)
    return normal_equations(*(scipy.linalg.lapack.dtbtrs(L, A, uplo="L")[0] for A in (X, y)))


def _batched_blocks(X: ndarray, y: ndarray, blocks: list[ndarray]) -> ndarray:
    sizes = np.fromiter(map(len, blocks), int)
    starts, WX = np.cumsum(sizes) - sizes, np.empty_like(X)
    for size in np.unique(sizes):
        which = np.flatnonzero(sizes == size)
        rows = starts[which, None] + np.arange(size)
        WX[rows] = np.linalg.solve(np.array([blocks[i] for i in which]), X[rows])
    return _through(WX, X, y)


def _levinson(X: ndarray, y: ndarray, column: ndarray) -> ndarray:
    return _through(scipy.linalg.solve_toeplitz(column, X, check_finite=False), X, y)


def _dot(y: ndarray, y_hat: ndarray) -> float:
    d = (y - y_hat).ravel()
    return d @ d / len(d)


def _descent_loop(X: ndarray, y: ndarray) -> ndarray:
    b = np.zeros(X.shape[1])
    for _ in range(EPOCHS):
        b -= LEARNING_RATE / len(X) * (X.T @ (X @ b - y))
    return b


def _products(X: ndarray) -> ndarray:
    i, j = np.triu_indices(X.shape[1])
    return X[:, i] * X[:, j]


def _pieces(degree: int, X: ndarray) -> ndarray:
    x = X[:, 0]
    if degree == 0:
        return np.column_stack([*(x >= cutoff for cutoff in CUTOFFS), X[:, 1:]])
    ramps = [x, *(np.maximum(x - cutoff, 0) for cutoff in CUTOFFS)]
    return np.column_stack([*ramps, *(ramp * ramp for ramp in ramps if degree == 2), X[:, 1:]])


def _statsmodels(model: str, declared: dict[str, Any], read: Call = lambda fit: fit.params) -> Peer:
    def build(module: Any) -> Call:
        make = getattr(module, model)
        return lambda X, y, *structure: read(make(y, X, *structure, hasconst=False).fit())

    return Peer("statsmodels.regression.linear_model", build, declared)


GRAM, SVD = cost("blas", 1), cost("lapack", 6, copies=4)
COPY, SCAN = cost("numpy", 2, p=1, copies=2), cost("numpy", 3, p=0, copies=1)
SKLEARN, SKLEARNEX = "sklearn.linear_model", "sklearnex.linear_model"

OLS = {
    "normal_equations": _lines(normal_equations, GRAM),
    "numpy_lstsq": _lines(_lstsq, cost("lapack", 2, copies=1)),
    "scipy_gelsy": _lines(_gelsy, cost("lapack", 2, copies=1)),
    "sklearn": Peer(SKLEARN, _coefficients("LinearRegression"), cost("lapack", 2, copies=2)),
    "sklearn_ridge": Peer(SKLEARN, _coefficients("Ridge", alpha=0, solver="cholesky", copy_X=False), GRAM),
    "sklearnex": Peer(SKLEARNEX, _coefficients("LinearRegression"), GRAM),
    "statsmodels": _statsmodels("OLS", SVD),
}
# On frames and integers the bare normal equations need a conversion first.
CONVERTING = {"normal_equations": _lines(_converted, GRAM)}

WEIGHT_VECTOR = {
    "normal_equations": _lines(lambda X, y, w: _through(X * w[:, None], X, y), cost("blas", 2, copies=1)),
    "root_weights": _lines(_root_weighted, cost("blas", 1, copies=1)),
    "sklearn": Peer(SKLEARN, _coefficients("LinearRegression"), cost("lapack", 2, copies=3)),
    "statsmodels": _statsmodels("WLS", SVD),
}
DENSE_WEIGHTS = {
    "normal_equations": _lines(lambda X, y, W: _through(W @ X, X, y), cost("blas", 2, n=2, p=1)),
    "transposed_product": _lines(lambda X, y, W: _through((X.T @ W).T, X, y), cost("blas", 2, n=2, p=1)),
}
DENSE_COVARIANCE = {
    "scipy_cholesky": _lines(_dense_cholesky, cost("blas", 1 / 3, n=3, p=0, copies=1)),
    "statsmodels": _statsmodels("GLS", cost("blas", 2 / 3, n=3, p=0, copies=3)),
}
AUTOREGRESSIVE = {
    "normal_equations": _lines(_prais_winsten, cost("blas", 1, copies=1)),
    "statsmodels": _statsmodels("GLSAR", SVD),
}
BANDED = {"scipy_cholesky": _lines(_banded_cholesky, cost("blas", 1, copies=2))}
BLOCKS = {"numpy_batched": _lines(_batched_blocks, cost("blas", 2, copies=8))}
TOEPLITZ = {"scipy_levinson": _lines(_levinson, cost("loops", 3, n=2, p=1))}

MSE = {
    "bare_mean": _lines(lambda y, y_hat: np.mean((y - y_hat) ** 2), SCAN),
    "bare_dot": _lines(_dot, SCAN),
    "sklearn": Peer("sklearn.metrics", lambda metrics: metrics.mean_squared_error, SCAN),
}
TRAINING_MSE = {
    "normal_equations": _lines(lambda X, y: _dot(y, X @ normal_equations(X, y)), GRAM),
    "statsmodels": _statsmodels("OLS", SVD, lambda fit: fit.ssr / fit.nobs),
}
FIT = {
    "sklearn": Peer(SKLEARN, lambda module: fitted(module.LinearRegression), cost("lapack", 2, copies=2)),
    "sklearnex": Peer(SKLEARNEX, lambda module: fitted(module.LinearRegression), GRAM),
}
PREDICT = {
    name: Peer(path, lambda module: predicting(module.LinearRegression), cost("blas", 2, p=1))
    for name, path in (("sklearn", SKLEARN), ("sklearnex", SKLEARNEX))
}
STREAM = {"sklearnex": Peer(SKLEARNEX, lambda module: streamed(module.IncrementalLinearRegression), GRAM)}
DESCENT = {"numpy_loop": _lines(_descent_loop, cost("lapack", 4 * EPOCHS, p=1))}
DASK = {
    "dask_lstsq": Peer(
        "dask.array", lambda da: lambda X, y: da.linalg.lstsq(X, y)[0].compute(), cost("lapack", 4, copies=3)
    ),
    "normal_equations": Peer(
        "dask.array", lambda da: lambda X, y: np.linalg.solve(*da.compute(X.T @ X, X.T @ y)), GRAM
    ),
}

NORMALIZE = {"numpy_lines": _lines(lambda X: (X - X.mean(axis=0)) / np.ptp(X, axis=0), COPY)}
INTERCEPT = {"sklearn": Peer("sklearn.preprocessing", lambda module: module.add_dummy_feature, COPY)}
QUADRATIC = {
    "numpy_lines": _lines(_products, cost("numpy", 1.5, copies=12)),
    "sklearn": Peer(
        "sklearn.preprocessing",
        lambda module: lambda X: module.PolynomialFeatures((2, 2), include_bias=False).fit_transform(X),
        cost("numpy", 0.5, copies=5),
    ),
}
PIECES = [{"numpy_lines": _lines(partial(_pieces, degree), COPY)} for degree in range(3)]
