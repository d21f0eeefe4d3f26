"""How a case reaches the installed fastreg: through public names alone.

Each function takes a method's name and returns what is timed. Covariances and estimators are built inside
the timed call, so that no work is carried from one call to the next.
"""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .synthetic import CUTOFFS

Call = Callable[..., Any]
EPOCHS = 1000
LEARNING_RATE = 0.5
CHUNK_ROWS = 100_000


def public(path: str) -> Any:
    """`public("covariance.AR")` is `fastreg.covariance.AR`; a revision without it is NotImplementedError."""
    module, _, name = f"fastreg.{path}".rpartition(".")
    try:
        return getattr(importlib.import_module(module), name)
    except (AttributeError, ModuleNotFoundError) as error:
        raise NotImplementedError(f"this revision has no fastreg.{path}") from error


def function(name: str, method: str) -> Call:
    if method not in public("methods")(name):
        raise NotImplementedError(f"this revision has no method {method!r} for {name}")
    return public(name) if method == "auto" else partial(public(name), method=method)


def covariance(form: str | None, method: str) -> Call:
    gls, build = function("gls", method), public(f"covariance.{form}") if form else np.asarray
    return lambda X, y, parameters: gls(X, y, covariance=build(parameters))


def fitted(make: Callable[[], Any]) -> Call:
    def fit(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        model = make().fit(X, y)
        return np.append(model.coef_, model.intercept_)

    return fit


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


def feature_map(name: str, method: str, *, pieces: bool = False) -> Call:
    make = partial(public(f"features.{name}"), *[CUTOFFS] * pieces)
    return lambda X: make().fit_transform(X)
