"""`ols` on a stack of problems of one shape."""

from typing import Any

import numpy as np

from fastreg import inputs
from fastreg.inputs import Table, name_of
from fastreg.many import route
from fastreg.many.calls import warn_of_rank
from fastreg.many.fits import Solved
from fastreg.many.grouping import SAME_ORDER
from fastreg.many.problem import Problem
from fastreg.many.ranges import Ranges
from fastreg.textbook import run as textbook
from fastreg.textbook.registry import find

_MAX_COPIED_CELLS = 1 << 21  # at a time, of a stack whose rows are not evenly spaced in memory


def solve_stack(X: Any, y: Any, method: str) -> np.ndarray:
    find("ols", method)
    X, y = _as_array("X", X), _as_array("y", y)
    if y.ndim not in (2, 3) or y.shape[:2] != X.shape[:2]:
        raise ValueError(
            f"X is a stack of shape {X.shape}, so y must have shape {X.shape[:2]}, with or without a last axis "
            f"for several targets, but has shape {y.shape}"
        )
    if 0 in X.shape[1:] or 0 in y.shape[2:]:
        raise ValueError(f"the stacked problems are empty: X has shape {X.shape}, and y has shape {y.shape}")
    if not len(X):
        return np.empty((0, X.shape[2], *y.shape[2:]))
    Y = y if y.ndim == 3 else y[:, :, None]
    try:
        B = _by_kernels(X, Y) if method == "auto" else _by_textbook(X, Y, method)
    except ValueError:
        _require_finite("X", X)
        _require_finite("y", y)
        raise
    return B if y.ndim == 3 else B[:, :, 0]


def _as_array(name: str, value: Any) -> np.ndarray:
    try:
        return np.asanyarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: its problems differ in shape") from error


def _rows(name: str, stack: np.ndarray) -> Table:
    return inputs.table(name, stack.reshape(-1, stack.shape[2]))


def _by_kernels(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    count, rows, p = X.shape
    is_even = all(a.strides[0] == rows * a.strides[1] for a in (X, Y))
    step = count if is_even else max(1, _MAX_COPIED_CELLS // (rows * (p + Y.shape[2])))
    parts = []
    for first in range(0, count, step):
        features, targets = _rows("X", X[first : first + step]), _rows("y", Y[first : first + step])
        problem = Problem(features, targets, None, has_intercept=False, wants_stderr=False, min_rows=1)
        edges = np.arange(0, features.shape[0] + 1, rows)
        parts.append(route.solve(problem, Ranges(SAME_ORDER, edges, edges[:-1], edges[1:])))
    solved = parts[0] if len(parts) == 1 else _join(parts)
    warn_of_rank(solved, problem, "problems", lambda fit: f"problem {fit}", stacklevel=6)
    return solved.coefficients


def _join(parts: list[Solved]) -> Solved:
    B, _, *others = zip(*parts, strict=True)
    return Solved(np.concatenate(B), None, *map(np.concatenate, others))


def _by_textbook(X: np.ndarray, Y: np.ndarray, method: str) -> np.ndarray:
    pairs = (inputs.regression(features, targets) for features, targets in zip(X, Y, strict=True))
    return np.array([textbook.coefficients("ols", method, *pair) for pair in pairs])


def _require_finite(name: str, stack: np.ndarray) -> None:
    """Name the place by its problem, rather than by its row among those of all problems."""
    if stack.dtype.kind == "f" and not (is_finite := np.isfinite(stack)).all():
        index = np.unravel_index(is_finite.argmin(), stack.shape)
        place = ", ".join(
            f"{axis} {at}" for axis, at in zip(("problem", "row", "column"), index, strict=False)
        )
        raise ValueError(
            f"{name} contains {name_of(float(stack[index]))} at {place}; fill the value in"
        ) from None
