"""Whatever users pass as a table, without a copy wherever that is possible."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastreg.inputs.cells import real_numbers, require_unmasked
from fastreg.inputs.columns import FLOAT64, Table
from fastreg.inputs.frames import frame_table
from fastreg.inputs.libraries import is_dask, is_instance, is_sparse
from fastreg.inputs.order import require_same_columns
from fastreg.inputs.sparse import refusal


def table(name: str, value: Any) -> Table:
    """Any vector, matrix or frame of real numbers. A vector becomes one column."""
    if type(value) is not np.ndarray:
        if isinstance(value, Table):
            return value
        if type(value) not in (list, tuple) and (framed := frame_table(name, value)):
            return framed
        value = _array(name, value)
    if value.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions, but has shape {value.shape}")
    if value.dtype != FLOAT64:
        value = real_numbers(name, value)
    return Table(name, [value[:, None]], is_vector=True) if value.ndim == 1 else Table(name, [value])


def _array(name: str, value: Any) -> np.ndarray:
    if value is None:
        raise TypeError(f"{name} must be an array of numbers, but is None")
    if is_sparse(value):
        raise refusal(name)
    if is_dask(value):
        raise TypeError(
            f"{name} is a Dask collection, which this call would have to gather. Only method='auto' of ols, "
            f"gls with a weight vector, mse, training_mse, ridge, OLS and Ridge work chunk by chunk; "
            f"or pass {name}.compute() if it fits"
        )
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: its rows differ in length") from error
    if array.ndim == 0:
        raise TypeError(f"{name} must be an array of numbers, but is a {type(value).__name__}")
    if isinstance(value, np.ndarray):
        require_unmasked(name, value)
    elif array.ndim == 2 and isinstance(value, Sequence) and not isinstance(value, memoryview):
        _check_rows(name, value)
    # One string in a list turns every number into text, which would hide the culprit.
    return np.asarray(value, dtype=object) if array.dtype.kind in "US" else array


def _check_rows(name: str, rows: Sequence[Any]) -> None:
    """numpy drops the masks and the labels of the rows that it stacks."""
    if set(map(type, rows)) <= {list, tuple, np.ndarray}:
        return
    if any(map(np.ma.is_masked, rows)):
        require_unmasked(name, np.ma.vstack(rows))
    labels = [row.index.tolist() for row in rows if is_instance(row, "pandas", "Series")]
    for each in labels[1:]:
        require_same_columns(f"a row of {name}", each, "an earlier row", labels[0])
