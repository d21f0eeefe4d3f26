"""What users pass, turned into checked columns without a copy."""

import itertools
import numbers
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

FLOAT64 = np.dtype(np.float64)
_SCAN_CELLS = 1 << 18
_SMALL_FRAME_CELLS = 1 << 19
_NO_MEMORY_CHECK_BYTES = 1 << 26


class Table:
    """A numeric matrix as side-by-side groups of columns, each in the caller's own dtype and memory.

    Values are not checked for NaN here: the tuned solver sees them for free, and then calls
    `require_finite` to name the place.
    """

    __slots__ = ("groups", "is_vector", "labels", "name", "shape")

    def __init__(
        self,
        name: str,
        groups: list[np.ndarray],
        labels: Sequence[Any] | None = None,
        is_vector: bool = False,
    ) -> None:
        self.name, self.groups, self.labels, self.is_vector = name, groups, labels, is_vector
        first = groups[0].shape
        self.shape = first if len(groups) == 1 else (first[0], sum(group.shape[1] for group in groups))

    def rows(self, first: int, last: int) -> np.ndarray:
        """Those rows as float64, which may be a view of the caller's array."""
        if len(self.groups) == 1:
            return self.groups[0][first:last].astype(FLOAT64, copy=False)
        return np.concatenate([group[first:last].T for group in self.groups], dtype=FLOAT64).T

    def dense(self) -> np.ndarray:
        return self.rows(0, self.shape[0])

    def chunks(self) -> Iterator[tuple[int, np.ndarray]]:
        step = max(1, _SCAN_CELLS // self.shape[1])
        for first in range(0, self.shape[0], step):
            yield first, self.rows(first, first + step)

    def diagonal(self) -> np.ndarray:
        corners = itertools.accumulate((group.shape[1] for group in self.groups), initial=0)
        pieces = [group[corner:].diagonal() for group, corner in zip(self.groups, corners, strict=False)]
        return np.concatenate(pieces, dtype=FLOAT64)

    def label(self, column: int) -> str:
        return str(column) if self.labels is None else repr(self.labels[column])

    def place(self, row: int, column: int) -> str:
        return f"row {row}" if self.is_vector else f"row {row}, column {self.label(column)}"

    def require_finite(self) -> None:
        for first, chunk in self.chunks():
            finite = np.isfinite(chunk)
            if not finite.all():
                row, column = np.argwhere(~finite)[0]
                cause = name_of(chunk[row, column])
                raise ValueError(
                    f"{self.name} contains {cause} at {self.place(first + row, column)}; "
                    "drop that row or fill the value in"
                )


def name_of(non_finite: float) -> str:
    return "NaN (a missing value)" if np.isnan(non_finite) else "infinity"


def is_dask(value: object) -> bool:
    return type(value) is not np.ndarray and type(value).__module__.startswith("dask")


def any_dask(*values: object) -> bool:
    return "dask" in sys.modules and any(map(is_dask, values))


def is_sparse(value: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(value)


def table(name: str, value: Any) -> Table:
    """Any vector, matrix or frame of real numbers. A vector becomes one column."""
    if type(value) is not np.ndarray:
        if isinstance(value, Table):
            return value
        library = type(value).__module__.partition(".")[0]
        if _is_instance(value, "pandas", "DataFrame") and len(value.columns):
            return _pandas_table(name, value)
        if library == "polars" and _is_instance(value, "polars", "DataFrame") and value.width:
            columns = [_numbers(name, column.to_numpy(), column.name) for column in value.get_columns()]
            return Table(name, [column[:, None] for column in columns], value.columns)
        value = value.to_numpy() if _is_instance(value, "pandas", "Series") else _array(name, value)
    if value.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions, but has shape {value.shape}")
    if value.dtype is not FLOAT64:
        value = _numbers(name, value)
    return Table(name, [value[:, None]], is_vector=True) if value.ndim == 1 else Table(name, [value])


def matrix(name: str, value: Any, allow_no_rows: bool = False) -> Table:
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
        shape = (rows,) if checked.is_vector else checked.shape
        raise ValueError(
            f"{checked.name} is empty: 0 {missing} (shape={shape}) while a minimum of 1 is required."
        )


def regression(X: Any, y: Any, allow_no_rows: bool = False) -> tuple[Table, Table]:
    features = matrix("X", X, allow_no_rows)
    if y is None:
        raise ValueError("a fit requires y to be passed, but the target y is None")
    targets = table("y", y)
    if targets.shape[0] != features.shape[0]:
        raise ValueError(f"y has {targets.shape[0]} rows, but X has {features.shape[0]}; they must match")
    require_values(targets, allow_no_rows)
    return features, targets


def predictions(y: Any, y_hat: Any, allow_no_rows: bool = False) -> tuple[Table, Table]:
    truth, estimate = table("y", y), table("y_hat", y_hat)
    require_values(truth, allow_no_rows)
    if truth.shape != estimate.shape:
        shapes = [(each.shape[0],) if each.is_vector else each.shape for each in (estimate, truth)]
        raise ValueError(
            f"y_hat has shape {shapes[0]}, but y has shape {shapes[1]}; they must match, "
            "and are never broadcast"
        )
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
        shape = checked.shape[: 2 - checked.is_vector]
        raise ValueError(f"{name} must be a square matrix, but has shape {shape}")
    return checked


def require_memory(n_bytes: float, what: str) -> None:
    """Refuse an allocation that would not fit, before the system starts to swap or kills the process."""
    if n_bytes < _NO_MEMORY_CHECK_BYTES:
        return
    import psutil

    available = psutil.virtual_memory().available
    if n_bytes > available:
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB of memory, but only {available / 1e9:,.1f} GB is available"
        )


def _is_instance(value: object, library: str, kind: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(value, getattr(module, kind))


def _pandas_table(name: str, frame: Any) -> Table:
    """Whole, if that is a view or a small float64 copy, since pandas takes long to hand out each column."""
    if not len(frame):
        return Table(name, [np.empty(frame.shape)], frame.columns.tolist())
    head = frame if frame.size <= _SMALL_FRAME_CELLS else frame.iloc[:1]
    values = head.to_numpy()
    if values.dtype.kind in "fiub":
        if not values.flags.writeable:  # how pandas 3 hands out a view
            whole = values if head is frame else _numbers(name, frame.to_numpy())
            return Table(name, [whole], frame.columns.tolist())
        if head is frame and all(kind in (FLOAT64, np.int64) for kind in set(frame.dtypes.array)):
            return Table(name, [values], frame.columns.tolist())
    columns = [_numbers(name, column.to_numpy(), label)[:, None] for label, column in frame.items()]
    return Table(name, columns, frame.columns.tolist())


def _array(name: str, value: Any) -> np.ndarray:
    if value is None:
        raise TypeError(f"{name} must be an array of numbers, but is None")
    if is_sparse(value):
        raise TypeError(f"{name} is a sparse matrix, but dense data is required; pass {name}.toarray()")
    if is_dask(value):
        raise TypeError(
            f"{name} is a Dask collection, which this call would have to gather. Only method='auto' of ols, "
            f"gls with a weight vector, mse, training_mse and OLS work chunk by chunk; "
            f"or pass {name}.compute() if it fits"
        )
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        place = _place(np.argwhere(np.ma.getmaskarray(value))[0])
        raise ValueError(
            f"{name} has a masked (missing) value at {place}; drop that row or fill the value in"
        )
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: its rows differ in length") from error
    if array.ndim == 0:
        raise TypeError(f"{name} must be an array of numbers, but is a {type(value).__name__}")
    # One string in a list turns every number into text, which would hide the culprit.
    return np.asarray(value, dtype=object) if array.dtype.kind in "US" else array


def _place(index: Sequence[int], label: object = None) -> str:
    if label is not None:
        return f"row {index[0]}, column {label!r}"
    return ", ".join(f"{axis} {at}" for axis, at in zip(("row", "column"), index, strict=False))


def _numbers(name: str, array: np.ndarray, label: object = None) -> np.ndarray:
    kind = array.dtype.kind
    if label is not None and array.ndim != 1:
        raise ValueError(f"{name} holds lists, not numbers, in column {label!r}")
    if kind in "fiub":
        return array
    where = "" if label is None else f" in column {label!r}"
    if kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {array.dtype}{where}")
    if kind in "mMV":
        raise ValueError(f"{name} has dtype {array.dtype}{where}, which is not a number; convert it first")
    if all(map(_is_real, set(map(type, array.flat)))):
        try:
            return array.astype(FLOAT64)
        except OverflowError as error:
            raise ValueError(f"{name} holds a number too large for float64{where}") from error
    index, cell = next(item for item in np.ndenumerate(array) if not _is_real(type(item[1])))
    _refuse_cell(name, cell, _place(index, label))


def _is_real(kind: type) -> bool:
    # Decimal is a Number that is neither Real nor Complex.
    is_decimal = issubclass(kind, numbers.Number) and not issubclass(kind, numbers.Complex)
    return is_decimal or issubclass(kind, numbers.Real | np.bool_)


def _refuse_cell(name: str, cell: object, place: str) -> NoReturn:
    if isinstance(cell, str | bytes):
        text = cell.item() if isinstance(cell, np.generic) else cell
        raise ValueError(f"{name} has text at {place}: could not convert string to float: {text!r:.60}")
    if isinstance(cell, numbers.Complex):
        raise ValueError(f"Complex data not supported: {name} has {cell} at {place}")
    if cell is None or cell is np.ma.masked or type(cell).__name__ in ("NAType", "NaTType"):
        raise ValueError(
            f"{name} contains a missing value ({cell}, like NaN) at {place}; drop that row or fill the value in"
        )
    raise TypeError(
        f"{name} has a {type(cell).__name__} at {place}: "
        "a float() argument must be a string or a real number, and fastreg takes only numbers"
    )
