"""Arrays of any dtype as arrays of real numbers, or an error that names the cell at fault."""

import datetime
import numbers
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from fastreg.inputs.columns import FLOAT64
from fastreg.inputs.libraries import is_instance

_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


def real_numbers(name: str, array: np.ndarray, label: object = None) -> np.ndarray:
    """The array itself if its dtype is real, or else a float64 copy. `label` names a frame's column."""
    kind = array.dtype.kind
    if label is not None and array.ndim != 1:
        raise ValueError(f"{name} holds lists, not numbers, in column {label!r}")
    if kind in "fiub":
        return array
    where = _in_column(label)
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


def require_unmasked(name: str, array: np.ndarray) -> None:
    if np.ma.is_masked(array):
        place = _place(np.argwhere(np.ma.getmaskarray(array))[0])
        raise ValueError(
            f"{name} has a masked (missing) value at {place}; drop that row or fill the value in"
        )


def refuse_categories(name: str, label: object = None) -> NoReturn:
    raise ValueError(
        f"{name} holds categories{_in_column(label)}, which are not quantities; one-hot encode them, "
        "or cast them to float to use their values"
    )


def _is_real(kind: type) -> bool:
    if issubclass(kind, np.timedelta64):  # numpy counts it among the integers
        return False
    # Decimal is a Number that is neither Real nor Complex.
    is_decimal = issubclass(kind, numbers.Number) and not issubclass(kind, numbers.Complex)
    return is_decimal or issubclass(kind, numbers.Real | np.bool_)


def _refuse_cell(name: str, cell: object, place: str) -> NoReturn:
    if cell is None or cell is np.ma.masked or type(cell).__name__ in ("NAType", "NaTType"):
        raise ValueError(
            f"{name} contains a missing value ({cell}, like NaN) at {place}; drop that row or fill the value in"
        )
    if isinstance(cell, str | bytes):
        text = cell.item() if isinstance(cell, np.generic) else cell
        raise ValueError(f"{name} has text at {place}: could not convert string to float: {text!r:.60}")
    if isinstance(cell, _TIMES) or is_instance(cell, "pandas", "Period"):
        raise ValueError(f"{name} has a date or time at {place}, which is not a number; convert it first")
    if isinstance(cell, numbers.Complex):
        raise ValueError(f"Complex data not supported: {name} has {cell} at {place}")
    raise TypeError(
        f"{name} has a {type(cell).__name__} at {place}: "
        "a float() argument must be a string or a real number, and fastreg takes only numbers"
    )


def _in_column(label: object) -> str:
    return "" if label is None else f" in column {label!r}"


def _place(index: Sequence[int], label: object = None) -> str:
    if label is not None:
        return f"row {index[0]}, column {label!r}"
    return ", ".join(f"{axis} {at}" for axis, at in zip(("row", "column"), index, strict=False))
