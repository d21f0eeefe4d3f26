"""A contender's result in plain built-in types, so that it can be compared in another process.

The process that compares must not import a class of the code under test, and may have another numpy.
"""

import dataclasses
import zlib
from array import array
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Rational
from typing import Any

EXACT_TYPES = {type(None), bool, int, str, bytes}


@dataclass(frozen=True)
class Numbers:
    """An array as raw bytes. `dtype` is in numpy's notation."""

    dtype: str
    shape: tuple[int, ...]
    content: bytes


@dataclass(frozen=True)
class Opaque:
    """An object whose contents cannot be read."""

    kind: str


@dataclass(frozen=True)
class Plain:
    """`value` holds only lists, dicts, exact scalars, Numbers and Opaque."""

    value: Any


@dataclass(frozen=True)
class Score:
    """Either the `digits` of a result, or the `result` itself, with what is `expected` if that is known."""

    digits: float | None = None
    objection: str | None = None  # why it cannot be scored at all
    result: Plain | None = None
    expected: Plain | None = None


def plain(value: Any) -> Plain:
    try:
        return Plain(_convert(value))
    except RecursionError:  # it holds itself, or is a very deep tree
        return Plain(Opaque(type(value).__name__))


def _convert(value: Any) -> Any:
    if type(value) in EXACT_TYPES:
        return value
    if isinstance(value, type):
        return value.__name__
    if hasattr(value, "tocoo"):
        return _convert_sparse(value)
    if hasattr(value, "__array__"):
        return _convert_array(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, float | Rational):
        return Numbers("d", (), array("d", [float(value)]).tobytes())
    if isinstance(value, complex):
        return Numbers("D", (), array("d", [value.real, value.imag]).tobytes())
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, list | tuple | range | array):
        return _convert_sequence(list(value))
    if isinstance(value, set | frozenset):
        return sorted(map(_convert, value), key=repr)
    if isinstance(value, Mapping):
        return {repr(_convert(key)): _convert(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        return {field.name: _convert(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, str) or type(value).__module__ in ("datetime", "decimal", "uuid"):
        return str(value)
    return Opaque(type(value).__name__)


def _convert_sequence(items: list[Any]) -> Any:
    kinds = set(map(type, items))
    if kinds <= EXACT_TYPES:
        return items
    if all(issubclass(kind, float | int) for kind in kinds):
        return Numbers("d", (len(items),), array("d", items).tobytes())
    return list(map(_convert, items))


def _convert_array(value: Any) -> Any:
    import numpy as np  # whatever has __array__ came with numpy

    try:
        values = np.asarray(value)
    except (RuntimeError, TypeError):  # on a GPU, or part of a graph of gradients
        return Opaque(type(value).__name__)
    if values.dtype.kind in "mM":
        return values.astype(str).tolist()
    if values.dtype.kind not in "biufc":
        return _convert(values.tolist())
    return Numbers(values.dtype.str, values.shape, values.tobytes())


def _convert_sparse(matrix: Any) -> Any:
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()  # which also sorts them
    entries.eliminate_zeros()
    return list(map(_convert, (entries.shape, entries.row, entries.col, entries.data)))


def _arrays_in(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [found for item in value for found in _arrays_in(item)]
    return [value] if hasattr(value, "nbytes") else []


def array_bytes(inputs: tuple[Any, ...]) -> int:
    """The size of the arrays among the inputs."""
    return sum(int(found.nbytes) for found in _arrays_in(inputs))


def checksum(value: Any) -> Any:
    """Something that changes when `value` does, as far as its contents can be read."""
    if type(value).__name__ == "ndarray" and value.dtype.kind in "biufc":  # too large to copy
        return value.shape, value.dtype.str, zlib.crc32(value.ravel(order="K").data)
    if hasattr(value, "__dask_graph__"):  # reading a lazy collection would compute it
        return None
    return plain(value)
