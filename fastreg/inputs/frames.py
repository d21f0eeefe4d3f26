"""The frames and columns of pandas, polars and Arrow as tables, with their labels."""

import sys
from typing import Any

import numpy as np

from fastreg.inputs.cells import real_numbers, refuse_categories
from fastreg.inputs.columns import FLOAT64, Table
from fastreg.inputs.libraries import is_instance

_MAX_JOINED_CELLS = 1 << 17
_PANDAS_INDEX = "__index_level_0__"  # the column in which Arrow stores an unnamed index


def frame_table(name: str, value: Any) -> Table | None:
    """The table of a frame or a column. Anything else gives None."""
    if pandas := sys.modules.get("pandas"):
        if isinstance(value, pandas.DataFrame):
            return Table(name, _pandas_groups(name, value), value.columns.tolist(), index=value.index)
        if isinstance(value, pandas.Series):
            return Table(name, [_pandas_column(name, value)[:, None]], is_vector=True, index=value.index)
        if isinstance(value, (pandas.Index, pandas.api.extensions.ExtensionArray)):
            return Table(name, [_pandas_column(name, value)[:, None]], is_vector=True)
    if polars := sys.modules.get("polars"):
        if isinstance(value, polars.DataFrame):
            labels = value.columns
            pairs = zip(value.get_columns(), labels, strict=True)
            columns = [real_numbers(name, column.to_numpy(), label) for column, label in pairs]
            return Table(name, _groups_of(columns, value.shape), labels)
        if isinstance(value, polars.Series) and value.dtype.is_numeric():
            return Table(name, [real_numbers(name, value.to_numpy())[:, None]], is_vector=True)
    if arrow := sys.modules.get("pyarrow"):
        if isinstance(value, (arrow.Table, arrow.RecordBatch)):
            return _arrow_table(name, value)
        if isinstance(value, (arrow.Array, arrow.ChunkedArray)):
            return Table(name, [_arrow_column(name, value)[:, None]], is_vector=True)
    return None


def _groups_of(columns: list[np.ndarray], shape: tuple[int, int]) -> list[np.ndarray]:
    """Short columns are joined in a float64 copy, which costs less than to visit each of them in every pass."""
    if not columns:
        return [np.empty(shape)]
    if len(columns) > 1 and shape[0] * shape[1] <= _MAX_JOINED_CELLS:
        # Other floats keep their dtype, which tells the solver how coarsely they were rounded.
        dtypes = {column.dtype for column in columns}
        if all(dtype == FLOAT64 or dtype.kind != "f" for dtype in dtypes):
            return [np.array(columns, FLOAT64).T]
    return [column[:, None] for column in columns]


def _pandas_groups(name: str, frame: Any) -> list[np.ndarray]:
    """pandas takes 15 µs to hand out a column, so this asks two private attributes first, if they exist."""
    shape = frame.shape
    if 0 in shape:
        return [np.empty(shape)]
    # A view of a lone column may hide its categories.
    if shape[1] > 1 and getattr(getattr(frame, "_mgr", None), "is_single_block", False):
        values = frame.to_numpy()
        if values.dtype.kind in "fiub":
            return [values]
    has_arrays = hasattr(type(frame), "_iter_column_arrays")
    stored = frame._iter_column_arrays() if has_arrays else (column for _, column in frame.items())
    columns = [_pandas_column(name, *pair) for pair in zip(stored, frame.columns.tolist(), strict=True)]
    return _groups_of(columns, shape)


def _pandas_column(name: str, column: Any, label: object = None) -> np.ndarray:
    dtype = column.dtype
    if not isinstance(dtype, np.dtype) and (
        is_instance(dtype, "pandas", "CategoricalDtype")
        or is_instance(getattr(dtype, "pyarrow_dtype", None), "pyarrow", "DictionaryType")
    ):
        refuse_categories(name, label)
    return real_numbers(name, column if type(column) is np.ndarray else column.to_numpy(), label)


def _arrow_table(name: str, frame: Any) -> Table:
    labels = frame.column_names
    if _PANDAS_INDEX in labels:
        raise ValueError(
            f"{name} has the column {_PANDAS_INDEX!r}, which holds pandas' row labels; "
            f"leave it out with {name}.drop_columns({_PANDAS_INDEX!r}), or rename it"
        )
    columns = [_arrow_column(name, *pair) for pair in zip(frame.columns, labels, strict=True)]
    return Table(name, _groups_of(columns, frame.shape), labels)


def _arrow_column(name: str, column: Any, label: object = None) -> np.ndarray:
    if is_instance(column.type, "pyarrow", "DictionaryType"):
        refuse_categories(name, label)
    return real_numbers(name, column.to_numpy(zero_copy_only=False), label)
