"""A user's function or estimator class as a contender for one of the problems."""

import inspect
import pickle
from functools import cache, partial
from typing import Any

import numpy as np

from fastreg.bench import functions
from fastreg.bench.cases import Complaint
from fastreg.catalog.ours import Call
from fastreg.catalog.problems import PROBLEMS


@cache
def load(source: str | bytes) -> Call:
    return functions.load(source) if isinstance(source, str) else pickle.loads(source)


def _estimator(kind: Any, options: dict[str, Any], label: str, problem: str) -> Call:
    use = PROBLEMS[problem].estimator
    if use is None:
        able = ", ".join(name for name, entry in PROBLEMS.items() if entry.estimator)
        raise functions.WrongSignature(f"{label} is an estimator, which suits only the problems {able}")
    if "fit_intercept" in inspect.signature(kind).parameters:
        options = {"fit_intercept": use.intercept} | options
    make = partial(kind, **options)
    functions.check_signature(make, label)
    weights = ["sample_weight"] if use.weighted else []
    functions.check_signature(kind.fit, f"{label}.fit", ["self", "X", "y"], weights)

    def fit(X: Any, y: Any, *rest: Any) -> Any:
        model = make()
        model.fit(X, y, **dict(zip(weights, rest, strict=True)))
        if not hasattr(model, "coef_"):
            raise Complaint(f"{label} has no coef_ once fitted, so it cannot be scored")
        coefficients = np.transpose(model.coef_)  # scikit-learn has a row for each target
        return np.append(coefficients, model.intercept_) if use.intercept else coefficients

    return fit


def contender(source: str | bytes, label: str, problem: str) -> Call:
    """Raises WrongSignature if it cannot be called as the problem's contenders are."""
    function = load(source)
    target, options = functions.unwrapped(function)
    if isinstance(target, type) and hasattr(target, "fit"):
        return _estimator(target, options, label, problem)
    functions.check_signature(function, f"for {problem}, {label}", PROBLEMS[problem].arguments.split(", "))
    return function
