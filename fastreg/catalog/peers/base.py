"""What a peer is, and the ways to make one of a few lines of numpy or of a library's estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ..ours import Call

SKLEARN, SKLEARNEX = "sklearn.linear_model", "sklearnex.linear_model"
STATSMODELS = "statsmodels.regression.linear_model"
LIBRARY_NAMES = {SKLEARN: "scikit-learn", SKLEARNEX: "scikit-learn-intelex"}


def unchanged(*inputs: Any) -> tuple[Any, ...]:
    return inputs


@dataclass(frozen=True)
class Peer:
    """`build` takes the imported `module` and returns what is timed. `cost` holds the fields of a Cost."""

    module: str
    build: Callable[[Any], Call]
    cost: dict[str, Any]
    description: str  # one line, for the report
    call: str = ""  # what a user types
    lines: Call | None = None  # the function itself, where it is a few lines of ours
    convert: Callable[..., tuple[Any, ...]] = unchanged  # not timed: the inputs in the peer's own types

    def load(self) -> Call:
        return self.build(import_module(self.module))


def cost(engine: str, factor: float, n: int = 1, p: int = 2, copies: float = 0) -> dict[str, Any]:
    return {"engine": engine, "factor": factor, "n": n, "p": p, "copies": copies}


GRAM, QR, SVD = cost("blas", 1), cost("lapack", 2, copies=2), cost("lapack", 6, copies=4)
COPY, SCAN = cost("numpy", 2, p=1, copies=2), cost("numpy", 3, p=0, copies=1)


def by_hand(function: Call, declared: dict[str, Any], call: str = "") -> Peer:
    """A few lines of numpy or scipy, which their docstring describes."""
    source = function.func if isinstance(function, partial) else function
    return Peer("numpy", lambda _: function, declared, source.__doc__ or "", call, source)


def scikit(module: str, build: Callable[[Any], Call], declared: dict[str, Any], call: str) -> Peer:
    """scikit-learn or its Intel extension, with their checks of the input switched off."""

    def build_unchecked(imported: Any) -> Call:
        function, settings = build(imported), import_module("sklearn").config_context

        def unchecked(*inputs: Any) -> Any:
            with settings(assume_finite=True, skip_parameter_validation=True):
                return function(*inputs)

        return unchecked

    library = LIBRARY_NAMES.get(module, LIBRARY_NAMES[SKLEARN])
    return Peer(module, build_unchecked, declared, f"{library}, with assume_finite=True.", call)


def estimator(
    module: str, name: str, use: Callable[[Call], Call], declared: dict[str, Any], **options: Any
) -> Peer:
    """`use` takes the estimator's constructor and returns what is timed."""
    written = ", ".join(f"{option}={value!r}" for option, value in options.items())
    return scikit(
        module,
        lambda imported: use(partial(getattr(imported, name), **options)),
        declared,
        f"{module}.{name}({written})",
    )


def coefficients(make: Call) -> Call:
    return lambda *inputs: make().fit(*inputs).coef_.T


def statsmodels(model: str, declared: dict[str, Any], read: Call = lambda fit: fit.params) -> Peer:
    def build(module: Any) -> Call:
        make = getattr(module, model)
        return lambda X, y, *structure: read(make(y, X, *structure, hasconst=False).fit())

    call = f"statsmodels.api.{model}(y, X{'' if model == 'OLS' else ', ...'}).fit()"
    return Peer(STATSMODELS, build, declared, "statsmodels, which solves by the pseudoinverse.", call)


def polars_frame(X: np.ndarray, y: np.ndarray) -> tuple[Any, list[str]]:
    """A frame of X's columns and "y", and the names of X's."""
    names = [f"x{column}" for column in range(X.shape[1])]
    return import_module("polars").DataFrame(dict(zip(names, X.T, strict=True)) | {"y": y}), names
