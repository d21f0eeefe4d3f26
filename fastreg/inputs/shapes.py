"""The shapes that arguments must have, alone and together."""

from typing import Any

import numpy as np

from fastreg.inputs.columns import Table
from fastreg.inputs.convert import table
from fastreg.inputs.order import require_same_columns, require_same_order


def matrix(name: str, value: Any, allow_no_rows: bool = False) -> Table:
    """A table that was given with two dimensions."""
    checked = table(name, value)
    if checked.is_vector and checked.shape[0]:
        raise ValueError(
            f"{name} must be 2-D (rows by columns), but has shape ({checked.shape[0]},). "
            f"Reshape your data with {name}.reshape(-1, 1) for one column, or {name}.reshape(1, -1) for one row"
        )
    require_values(checked, allow_no_rows)
    return checked


def require_values(checked: Table, allow_no_rows: bool = False) -> None:
    rows, columns = checked.shape
    if not columns or not (rows or allow_no_rows):
        missing = "feature(s)" if rows or allow_no_rows else "sample(s)"
        raise ValueError(
            f"{checked.name} is empty: 0 {missing} (shape={checked.given_shape}) while a minimum of 1 is required."
        )


def regression(X: Any, y: Any, allow_no_rows: bool = False) -> tuple[Table, Table]:
    """X and y, with the same rows."""
    features = matrix("X", X, allow_no_rows)
    if y is None:
        raise ValueError("a fit requires y to be passed, but the target y is None")
    targets = table("y", y)
    if targets.shape[0] != features.shape[0]:
        raise ValueError(f"y has {targets.shape[0]} rows, but X has {features.shape[0]}; they must match")
    require_values(targets, allow_no_rows)
    if targets.index is not None:
        require_same_order(X=features, y=targets)
    return features, targets


def predictions(y: Any, y_hat: Any, allow_no_rows: bool = False) -> tuple[Table, Table]:
    """y and y_hat, with the same rows and columns."""
    truth, estimate = table("y", y), table("y_hat", y_hat)
    require_values(truth, allow_no_rows)
    if truth.shape != estimate.shape:
        raise ValueError(
            f"y_hat has shape {estimate.given_shape}, but y has shape {truth.given_shape}; they must match, "
            "and are never broadcast"
        )
    if estimate.index is not None:
        require_same_order(y=truth, y_hat=estimate)
    require_same_columns("y_hat", estimate.labels, "y", truth.labels)
    return truth, estimate


def finite_array(name: str, value: Any) -> np.ndarray:
    """A vector or matrix as float64, in its own shape."""
    checked = table(name, value)
    require_values(checked)
    checked.require_finite()
    return checked.dense()[:, 0] if checked.is_vector else checked.dense()


def finite_vector(name: str, value: Any) -> np.ndarray:
    array = finite_array(name, value)
    if array.size != len(array):
        raise ValueError(f"{name} must be a vector, but has shape {array.shape}")
    return array.reshape(-1)


def square(name: str, value: Any) -> Table:
    checked = table(name, value)
    if checked.shape[0] != checked.shape[1] or not checked.shape[0]:
        raise ValueError(f"{name} must be a square matrix, but has shape {checked.given_shape}")
    if checked.index is not None:
        require_same_columns(name, checked.labels, "its index", checked.index.tolist())
    return checked
