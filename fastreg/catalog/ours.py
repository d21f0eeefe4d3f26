"""How a case reaches the installed fastreg: through public names alone.

Each function takes a method's name and returns what is timed. Covariances and estimators are built inside
the timed call, so that no work is carried from one call to the next.
"""

import importlib
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .synthetic.features import CUTOFFS
from .synthetic.fits import EPOCHS, LEARNING_RATE
from .synthetic.inference import LAGS

Call = Callable[..., Any]
CHUNK_ROWS = 100_000


def public(path: str) -> Any:
    """`public("covariance.AR")` is `fastreg.covariance.AR`; a revision without it is NotImplementedError."""
    module, _, name = f"fastreg.{path}".rpartition(".")
    try:
        return getattr(importlib.import_module(module), name)
    except (AttributeError, ModuleNotFoundError) as error:
        raise NotImplementedError(f"this revision has no fastreg.{path}") from error


def function(name: str, method: str) -> Call:
    default = public(name)
    if method not in public("methods")(name):
        raise NotImplementedError(f"this revision has no method {method!r} for {name}")
    return default if method == "auto" else partial(default, method=method)


def many(name: str, method: str) -> Call:
    fit = function(name, method)
    return lambda X, y, division: fit(X, y, division).coef


def sparse(method: str) -> Call:
    public("ridge")  # no name shows that a revision takes a sparse X, but ridge came with that
    return function("ols", method)


def covariance(form: str | None, method: str) -> Call:
    gls, build = function("gls", method), public(f"covariance.{form}") if form else np.asarray
    return lambda X, y, parameters: gls(X, y, covariance=build(parameters))


def fitted(make: Call) -> Call:
    """Any argument after X and y, such as alpha, goes to the estimator's constructor."""

    def fit(X: np.ndarray, y: np.ndarray, *settings: Any) -> np.ndarray:
        model = make(*settings).fit(X, y)
        return np.append(model.coef_, model.intercept_)

    return fit


def cross_validated(make: Call) -> Call:
    def fit(X: np.ndarray, y: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        model = make(alphas).fit(X, y)
        return np.append(model.coef_, [model.intercept_, model.best_score_])

    return fit


def standard_errors(form: bool | str, method: str) -> Call:
    estimator = public("OLS")
    if form is not True and "lags" not in inspect.signature(estimator).parameters:
        raise NotImplementedError("this revision has no robust standard errors")
    make = partial(estimator, stderr=form, **({"lags": LAGS} if form == "HAC" else {}))
    if form == "cluster":
        return lambda X, y, clusters: make().fit(X, y, clusters=clusters).stderr_
    return lambda X, y: make().fit(X, y).stderr_


def streamed(make: Callable[[], Any]) -> Call:
    def stream(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        model = make()
        for start in range(0, len(X), CHUNK_ROWS):
            model.partial_fit(X[start : start + CHUNK_ROWS], y[start : start + CHUNK_ROWS])
        return np.append(model.coef_, model.intercept_)

    return stream


def predicting(make: Callable[[], Any]) -> Call:
    """The warm-up call fits a model to the given coefficients; later calls only predict."""
    models: list[Any] = []

    def predict(X: np.ndarray, b: np.ndarray, intercept: float) -> np.ndarray:
        if not models:
            corners = np.eye(len(b) + 1, len(b))
            models.append(make().fit(corners, corners @ b + intercept))
        return models[0].predict(X)

    return predict


def stream(method: str) -> Call:
    if not hasattr(public("OLS"), "partial_fit"):
        raise NotImplementedError("this revision has no fastreg.OLS.partial_fit")
    return streamed(public("OLS"))


def descent(method: str) -> Call:
    make = partial(
        public("GradientDescent"), learning_rate=LEARNING_RATE, epochs=EPOCHS, tol=0, fit_intercept=False
    )
    return lambda X, y: make().fit(X, y).coef_


def feature_map(name: str, method: str, *, has_cutoffs: bool = False) -> Call:
    make, arguments = public(f"features.{name}"), [CUTOFFS] if has_cutoffs else []
    return lambda X: make(*arguments).fit_transform(X)
