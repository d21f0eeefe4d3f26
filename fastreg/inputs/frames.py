"""The frames and columns of pandas, polars and Arrow as tables, with their labels."""

import sys
from typing import Any

import numpy as np

from fastreg.inputs.cells import real_numbers, refuse_categories
from fastreg.inputs.columns import FLOAT64, Table
from fastreg.inputs.libraries import is_instance

_MAX_COPIED_CELLS = 1 << 19
_PANDAS_INDEX = "__index_level_0__"  # the column in which Arrow stores an unnamed index


def frame_table(name: str, value: Any) -> Table | None:
    """The table of a frame or a column. Anything else gives None."""
    if pandas := sys.modules.get("pandas"):
        if isinstance(value, pandas.DataFrame):
            return Table(name, _pandas_groups(name, value), value.columns.tolist(), index=value.index)
        if isinstance(value, pandas.Series):
            return Table(name, [_pandas_column(name, value)], is_vector=True, index=value.index)
        if isinstance(value, (pandas.Index, pandas.api.extensions.ExtensionArray)):
            return Table(name, [_pandas_column(name, value)], is_vector=True)
    if is_instance(value, "polars", "DataFrame"):
        columns = [real_numbers(name, each.to_numpy(), each.name)[:, None] for each in value.get_columns()]
        return Table(name, columns or [np.empty(value.shape)], value.columns)
    if arrow := sys.modules.get("pyarrow"):
        if isinstance(value, (arrow.Table, arrow.RecordBatch)):
            return _arrow_table(name, value)
        if isinstance(value, (arrow.Array, arrow.ChunkedArray)):
            return Table(name, [_arrow_column(name, value)], is_vector=True)
    return None


def _pandas_groups(name: str, frame: Any) -> list[np.ndarray]:
    """Whole, if that is a view or a small float64 copy, since pandas takes long to hand out each column."""
    rows, columns = frame.shape
    if not (rows and columns):
        return [np.empty(frame.shape)]
    is_small = rows * columns <= _MAX_COPIED_CELLS
    values = (frame if is_small else frame.iloc[:1]).to_numpy()
    if values.dtype.kind in "fiub":
        # pandas 3 hands out a view as read-only. A view of a lone column may hide its categories.
        if columns > 1 and not values.flags.writeable:
            return [values if is_small else frame.to_numpy()]
        if is_small and all(dtype in (FLOAT64, np.int64) for dtype in set(frame.dtypes.array)):
            return [values]
    return [_pandas_column(name, column, label) for label, column in frame.items()]


def _pandas_column(name: str, column: Any, label: object = None) -> np.ndarray:
    dtype = column.dtype
    if not isinstance(dtype, np.dtype) and (
        is_instance(dtype, "pandas", "CategoricalDtype")
        or is_instance(getattr(dtype, "pyarrow_dtype", None), "pyarrow", "DictionaryType")
    ):
        refuse_categories(name, label)
    return real_numbers(name, column.to_numpy(), label)[:, None]


def _arrow_table(name: str, frame: Any) -> Table:
    labels = frame.column_names
    if _PANDAS_INDEX in labels:
        raise ValueError(
            f"{name} has the column {_PANDAS_INDEX!r}, which holds pandas' row labels; "
            f"leave it out with {name}.drop_columns({_PANDAS_INDEX!r}), or rename it"
        )
    columns = [_arrow_column(name, *pair) for pair in zip(frame.columns, labels, strict=True)]
    return Table(name, columns or [np.empty(frame.shape)], labels)


def _arrow_column(name: str, column: Any, label: object = None) -> np.ndarray:
    if is_instance(column.type, "pyarrow", "DictionaryType"):
        refuse_categories(name, label)
    return real_numbers(name, column.to_numpy(zero_copy_only=False), label)[:, None]
