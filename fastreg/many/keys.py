"""The forms that `groups` may take, as columns of keys that can be compared, taken and ranked."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastreg.inputs import library_of


class Sample(NamedTuple):
    """Some of a column's keys."""

    values: np.ndarray
    ranks: np.ndarray  # they sort as the values should
    is_missing: np.ndarray


class KeyColumn(NamedTuple):
    name: Any
    labels: np.ndarray  # of a plain dtype, and equal where the keys are
    take: Callable[[np.ndarray], Sample]


def key_columns(groups: Any, rows: int, argument: str = "groups") -> list[KeyColumn]:
    """Errors name the `argument`."""
    parts = _split(groups, rows, argument)
    if not parts:
        raise ValueError(f"{argument} has no columns; it needs a key for each row")
    for _, part in parts:
        if len(part) != rows:
            raise ValueError(f"{argument} has {len(part)} rows, but X has {rows}; they must match")
    names = [name for name, _ in parts]
    if None in names or len(set(map(str, names))) < len(names):
        names = ["group"] if len(parts) == 1 else [f"group{k}" for k in range(len(parts))]
    return [_column(name, part, argument) for name, (_, part) in zip(names, parts, strict=True)]


def _split(groups: Any, rows: int, argument: str) -> list[tuple[Any, Any]]:
    """Each column with its name, if it has one."""
    library = library_of(groups)
    if library == "numpy":
        return _split_array(np.asanyarray(groups), argument)
    if library == "pandas" and hasattr(groups, "columns"):
        return list(groups.items())
    if library == "pandas" and hasattr(groups, "levels"):
        return [(name, groups.get_level_values(level)) for level, name in enumerate(groups.names)]
    if library == "polars" and hasattr(groups, "get_columns"):
        return [(column.name, column) for column in groups.get_columns()]
    if library in ("pandas", "polars") and hasattr(groups, "dtype"):
        name = getattr(groups, "name", None)
        return [(None if name == "" else name, groups)]
    if library == "pyarrow" and hasattr(groups, "column_names"):
        return [(name, np.asarray(groups[name])) for name in groups.column_names]
    if isinstance(groups, list | tuple) and len(groups) and hasattr(groups[0], "__len__"):
        if hasattr(groups[0], "dtype") and not np.isscalar(groups[0]):
            return [part for each in groups for part in _split(each, rows, argument)]
        if isinstance(groups[0], list | tuple):
            if len(set(map(len, groups))) > 1:
                raise ValueError(f"{argument} is not rectangular: its entries differ in length")
            columns = zip(*groups, strict=True) if len(groups) == rows else groups
            return [(None, _from_list(column)) for column in columns]
    array = _from_list(groups) if isinstance(groups, list | tuple) else np.asanyarray(groups)
    return _split_array(array, argument)


def _from_list(values: Any) -> np.ndarray:
    """Keys of mixed types stay objects, or numpy would turn 1 and "1", or NaN and "nan", into the same text."""
    if len(set(map(type, values))) == 1 and np.isscalar(values[0]):
        array = np.array(values)
        if array.dtype.kind != "f" or not isinstance(values[0], int):  # huge integers would be rounded
            return array
    return np.fromiter(values, object, len(values))


def _split_array(array: np.ndarray, argument: str) -> list[tuple[Any, Any]]:
    if array.ndim == 0:
        raise TypeError(f"{argument} must have a key for each row, but is {array.item()!r:.60}")
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim > 2:
        raise ValueError(f"{argument} must have 1 or 2 dimensions, but has shape {array.shape}")
    if type(array) is not np.ndarray and np.ma.is_masked(array):
        array = np.where(np.ma.getmaskarray(array), np.array(None), array.astype(object))
    array = np.asarray(array)
    return [(None, array)] if array.ndim == 1 else [(None, column) for column in array.T]


def _column(name: Any, keys: Any, argument: str) -> KeyColumn:
    library = library_of(keys)
    if library == "polars":
        return _polars_column(name, keys, argument)
    if library == "pandas" and not isinstance(keys.dtype, np.dtype):
        return _pandas_column(name, getattr(keys, "array", keys))
    array = np.asarray(keys)
    if array.dtype.kind in "OT":
        return _object_column(name, array.astype(object, copy=False), argument)
    if array.dtype.kind not in "biufmMSU":
        raise TypeError(f"{argument} has dtype {array.dtype}, which cannot be sorted")
    return KeyColumn(name, array, lambda rows: Sample(values := array[rows], values, values != values))


def _pandas_column(name: Any, keys: Any) -> KeyColumn:
    """Categories sort in their own order, as in pandas."""
    import pandas

    def take(rows: np.ndarray) -> Sample:
        values = keys.take(rows)
        is_missing = np.asarray(values.isna())
        plain = np.asarray(values.astype(object) if is_missing.any() else values)
        return Sample(plain, pandas.factorize(values, sort=True)[0], is_missing)

    return KeyColumn(name, keys.codes if hasattr(keys, "codes") else keys.factorize()[0], take)


def _polars_column(name: Any, keys: Any, argument: str) -> KeyColumn:
    import polars

    if keys.dtype.is_nested():
        raise TypeError(
            f"{argument} has dtype {keys.dtype}; give each part of the key as a column of a frame"
        )
    keys = keys.fill_nan(None) if keys.dtype.is_float() else keys

    def take(rows: np.ndarray) -> Sample:
        values = keys.gather(rows)
        is_missing = values.is_null().to_numpy()
        plain = np.array(values.to_list(), object) if is_missing.any() else values.to_numpy()
        if values.dtype == polars.Categorical:  # which older releases sort by first appearance
            values = values.cast(polars.String)
        return Sample(plain, values.rank("dense").fill_null(0).to_numpy(), is_missing)

    labels = (keys.cast(polars.Categorical) if keys.dtype == polars.String else keys).to_physical()
    if labels.null_count() or labels.dtype not in (polars.Int64, polars.Int32, polars.UInt32, polars.Float64):
        labels = labels.rank("dense").fill_null(0)
    return KeyColumn(name, labels.to_numpy(), take)


def _object_column(name: Any, keys: np.ndarray, argument: str) -> KeyColumn:
    def take(rows: np.ndarray) -> Sample:
        values = keys[rows]
        is_missing = np.fromiter(map(_is_missing, values), bool, len(values))
        ranks = np.zeros(len(values), np.intp)
        try:
            ranks[~is_missing] = np.unique(values[~is_missing], return_inverse=True)[1]
        except TypeError as error:
            raise TypeError(f"{argument} has keys that cannot be sorted together: {error}") from None
        return Sample(values, ranks, is_missing)

    first_rows: dict[Any, int] = {}
    try:
        labels = np.fromiter(map(first_rows.setdefault, keys, itertools.count()), np.intp, len(keys))
    except TypeError as error:
        raise TypeError(f"{argument} has a value that cannot be a key: {error}") from None
    return KeyColumn(name, labels, take)


def _is_missing(key: object) -> bool:
    return key is None or type(key).__name__ == "NAType" or bool(key != key)
