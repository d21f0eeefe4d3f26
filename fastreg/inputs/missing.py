"""Finding the rows that `missing="drop"` leaves out."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastreg.inputs.columns import Table
from fastreg.inputs.libraries import is_instance
from fastreg.inputs.sparse import SparseTable


def is_drop(missing: Any) -> bool:
    """Checks the option of that name."""
    if not isinstance(missing, str) or missing not in ("raise", "drop"):
        raise ValueError(f"missing must be 'raise' or 'drop', but is {missing!r}")
    return missing == "drop"


def with_nan(value: Any) -> Any:
    """The same input, with NaN for None, NA and masked values, which a table would refuse."""
    if is_instance(value, "pandas", "DataFrame"):
        if all(isinstance(dtype, np.dtype) and dtype.kind != "O" for dtype in value.dtypes):
            return value
        filled = value.copy(deep=False)
        for j in range(value.shape[1]):
            filled.isetitem(j, with_nan(value.iloc[:, j]))
        return filled
    if is_instance(value, "pandas", "Series"):
        may_hold_none = value.dtype.kind in "Ob" and value.dtype != "category"
        return value.astype(object).where(value.notna(), np.nan) if may_hold_none and value.hasnans else value
    if is_instance(value, "polars", "DataFrame"):
        return value.with_columns([with_nan(column) for column in value.get_columns()])
    if is_instance(value, "polars", "Series"):
        return value.cast(float) if value.null_count() and value.dtype.to_python() is bool else value
    if np.ma.is_masked(value):
        return np.where(value.mask, np.nan, value.data) if value.dtype.kind in "fiubO" else value
    if isinstance(value, list | tuple):
        return [with_nan(each) for each in value]
    if isinstance(value, np.ndarray) and value.dtype.kind == "O":
        return np.frompyfunc(with_nan, 1, 1)(value)
    return np.nan if value is None or type(value).__name__ == "NAType" else value


def find_missing(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Which rows, and which columns, hold NaN. Infinity is no missing value, and is refused."""
    in_row, in_column = np.zeros(table.shape[0], bool), np.zeros(table.shape[1], bool)
    for rows, columns, values in _non_finite(table):
        if (is_infinite := np.isinf(values)).any():
            place = table.place(rows[is_infinite][0], columns[is_infinite][0])
            raise ValueError(f"{table.name} contains infinity at {place}; missing='drop' leaves out only NaN")
        in_row[rows] = in_column[columns] = True
    return in_row, in_column


def _non_finite(table: Table) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Their rows, their columns and their values, some at a time."""
    if isinstance(table, SparseTable):
        starts, columns, values = table.entries
        places = np.flatnonzero(~np.isfinite(values))
        yield np.searchsorted(starts, places, "right") - 1, columns[places], values[places]
        return
    for first, chunk in table.chunks():
        if not (is_finite := np.isfinite(chunk)).all():
            rows, columns = np.divmod(np.flatnonzero(~is_finite), table.shape[1])
            yield first + rows, columns, chunk[rows, columns]


def take_rows(table: Table, rows: np.ndarray | slice) -> Table:
    if isinstance(table, SparseTable):
        taken = SparseTable(table.name, table.matrix[rows])
        taken.resolution = table.resolution  # which the float64 matrix no longer shows
        return taken
    return Table(table.name, [group[rows] for group in table.groups], table.labels, table.is_vector)
