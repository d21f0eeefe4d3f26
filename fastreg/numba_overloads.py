"""`ols` and `mse` inside a user's own `@njit` function.

Small, ordinary problems call the same kernels as from Python, with no need for the GIL. The rest, bad input too,
go back to the Python function, so that every answer, warning and error is the same.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.extending import overload
from numba.np.numpy_support import as_dtype

from fastreg import inputs
from fastreg.api import mse, ols
from fastreg.kernels.panel import KINDS
from fastreg.scoring import squared_error
from fastreg.solver import small
from fastreg.solver.route import needs_of
from fastreg.solver.sources.rows import resolution_of

# The caller's fastmath would be inherited, and would drop the tests for NaN.
_OPTIONS: dict[str, Any] = {"strict": False, "jit_options": {"fastmath": False}}


def _require_array(name: str, kind: Any, dimensions: tuple[int, ...]) -> None:
    is_real = isinstance(kind, types.Array) and isinstance(
        kind.dtype, types.Float | types.Integer | types.Boolean
    )
    if not (is_real and kind.ndim in dimensions):
        allowed = " or ".join(map(str, dimensions))
        raise TypingError(f"{name} must be an array of real numbers with {allowed} dimensions, but is {kind}")


def _in_python(function: Callable[..., Any], result_type: Any) -> Any:
    """The function, for compiled code to call. It takes the GIL meanwhile."""
    convert = np.ascontiguousarray if isinstance(result_type, types.Array) else float

    def call(first: np.ndarray, second: np.ndarray) -> Any:
        with numba.objmode(result=result_type):
            result = convert(function(first, second))
        return result

    call.__qualname__ = f"{function.__name__}_in_python"  # machine code is linked by name
    return numba.njit(fastmath=False)(call)


@overload(ols, **_OPTIONS)
def _ols(X: Any, y: Any) -> Callable[..., np.ndarray]:
    _require_array("X", X, (2, 3))
    _require_array("y", y, (X.ndim - 1, X.ndim))
    in_python = _in_python(ols, types.Array(types.float64, y.ndim, "C"))
    if X.ndim == 3:
        return lambda X, y: in_python(X, y)
    needs = needs_of("coefficients", resolution_of(inputs.table("X", np.empty((1, 1), as_dtype(X.dtype)))))
    solve = small.solve_refined.for_kernels()

    def fit(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        rows, p = X.shape
        Y = y[:, None] if y.ndim == 1 else y
        targets = Y.shape[1]
        if not (rows == len(Y) and targets > 0 and small.suits(rows, p, targets)):
            return in_python(X, y)
        features, values = np.asarray(X, np.float64), np.asarray(Y, np.float64)
        out = np.empty((targets, p + 1))
        if solve(features, values, np.empty(0), False, needs, out) is not None:
            return in_python(X, y)
        return out[0, :p].copy() if y.ndim == 1 else out[:, :p].T.copy()

    return fit


@overload(mse, **_OPTIONS)
def _mse(y: Any, y_hat: Any) -> Callable[..., float]:
    _require_array("y", y, (1, 2))
    _require_array("y_hat", y_hat, (1, 2))
    in_python = _in_python(mse, types.float64)
    first, second = (
        dtype if dtype in KINDS else inputs.FLOAT64 for dtype in (as_dtype(y.dtype), as_dtype(y_hat.dtype))
    )
    sum_of_squares = squared_error.sum_kernel(first, second).for_kernels()

    def score(y: np.ndarray, y_hat: np.ndarray) -> float:
        if len(y) == len(y_hat) and y.size == y_hat.size > 0:
            total = sum_of_squares(np.asarray(y, first).ravel(), np.asarray(y_hat, second).ravel())
            if total < math.inf:
                return total / y.size
        return in_python(y, y_hat)

    return score
