"""Dask collections: a task on each chunk where it lies, merged in a tree on whatever scheduler is active."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import dask
import dask.array as da
import numpy as np

from fastreg import inputs
from fastreg.threads import thread_limit

_FAN_IN = 16


class Chunks:
    """Collections that share their rows, cut at the same places. At least one is Dask's."""

    def __init__(self, named: dict[str, Any]) -> None:
        self._named = {name: lazy(name, value) for name, value in named.items()}
        # The widest of Dask's own stays where it is, and the others come to it.
        own = [name for name, value in named.items() if inputs.is_dask(value)]
        self._leader = own[0]
        known = [_known_lengths(value) for value in self._named.values()]
        if (
            len(own) == len(named)
            and len({len(each) for each in known}) == 1
            and any(None in k for k in known)
        ):
            self._blocks = [
                _blocks(value) for value in self._named.values()
            ]  # `reduce` finds out if they match
        else:
            self._align()

    def _align(self) -> None:
        lengths, self._blocks = _lengths(self._named[self._leader]), []
        for name, value in self._named.items():
            if name != self._leader and (own := _lengths(value)) != lengths:
                if sum(own) != sum(lengths):
                    raise ValueError(
                        f"{name} has {sum(own)} rows, but {self._leader} has {sum(lengths)}; they must match"
                    )
                value = _as_array(value, own).rechunk({0: lengths})
            self._blocks.append(_blocks(value))

    def reduce(self, task: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        run, join = dask.delayed(partial(_run, task)), dask.delayed(partial(_merge, merge))
        level = [run(index, *blocks) for index, blocks in enumerate(zip(*self._blocks, strict=True))]
        while len(level) > 1:
            level = [join(*level[first : first + _FAN_IN]) for first in range(0, len(level), _FAN_IN)]
        if (result := level[0].compute()) is not None:
            return result
        self._align()
        return self.reduce(task, merge)


def map_rows(function: Callable[[Any], np.ndarray], X: Any, row_shape: tuple[int, ...]) -> da.Array:
    """Lazily, a float64 result of that shape for each row of X."""
    X = lazy("X", X)
    run = dask.delayed(partial(_run, function))
    shapes = [(math.nan if length is None else length, *row_shape) for length in _known_lengths(X)]
    results = [run(index, block) for index, block in enumerate(_blocks(X))]
    return da.concatenate(list(map(partial(da.from_delayed, dtype=float), results, shapes)))


def lazy(name: str, value: Any) -> Any:
    """A Dask frame, series, or array with whole rows in each chunk."""
    if not inputs.is_dask(value):
        table = inputs.table(name, value)
        return da.from_array(table.dense()[:, 0] if table.is_vector else table.dense(), -1, name=False)
    if not hasattr(value, "to_delayed") or not hasattr(value, "ndim"):
        raise TypeError(f"{name} must be a Dask array or data frame, but is a {type(value).__name__}")
    if value.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions, but has shape {value.shape}")
    if isinstance(value, da.Array) and value.ndim == 2:
        value = value.copy().compute_chunk_sizes() if math.isnan(value.shape[1]) else value
        return value.rechunk({1: -1}) if value.numblocks[1] > 1 else value
    return value


def outline(name: str, value: Any) -> inputs.Table:
    """A table with the collection's columns and labels, and no rows."""
    if not inputs.is_dask(value):
        table = inputs.table(name, value)
        return inputs.Table(name, [table.rows(0, 0)], table.labels, table.is_vector)
    value = lazy(name, value)
    if name == "X" and value.ndim == 1:
        raise ValueError(
            "X must be 2-D (rows by columns), but has 1 dimension; pass X[:, None] for one column"
        )
    labels = list(value.columns) if hasattr(value, "columns") and value.ndim == 2 else None
    width = 1 if value.ndim == 1 else value.shape[1] if labels is None else len(labels)
    return inputs.Table(name, [np.empty((0, width))], labels, value.ndim == 1)


def sample_of(X: Any) -> Any:
    """Something in memory with the collection's columns, for scikit-learn to check."""
    if not inputs.is_dask(X):
        return X
    return np.empty((1, outline("X", X).shape[1])) if isinstance(X, da.Array) else X._meta_nonempty


def _blocks(value: Any) -> list[Any]:
    # Optimised one at a time, X and a y that derives from it would each compute their common part.
    return (
        list(np.ravel(value.to_delayed(optimize_graph=False)))
        if isinstance(value, da.Array)
        else value.to_delayed()
    )


def _known_lengths(value: Any) -> Sequence[Any]:
    """None for a chunk of unknown length."""
    if not isinstance(value, da.Array):
        return [None] * value.optimize().npartitions
    return [None if math.isnan(length) else length for length in value.chunks[0]]


def _lengths(value: Any) -> tuple[int, ...]:
    known = _known_lengths(value)
    return dask.compute(*map(dask.delayed(len), _blocks(value))) if None in known else tuple(known)


def _as_array(value: Any, lengths: tuple[int, ...]) -> da.Array:
    if not isinstance(value, da.Array):
        return value.optimize().to_dask_array(lengths=lengths)
    return da.Array(value.dask, value.name, (lengths, *value.chunks[1:]), meta=value)


def _run(task: Callable[..., Any], index: int, *blocks: Any) -> Any:
    """None if the blocks differ in length."""
    if len({block.shape[0] for block in blocks}) > 1:
        return None
    try:
        with thread_limit(1):  # the scheduler already gives each core a task
            return task(*blocks)
    except (TypeError, ValueError) as error:
        raise type(error)(f"in chunk {index}, {error}") from None


def _merge(merge: Callable[[Any, Any], Any], *results: Any) -> Any:
    return None if any(result is None for result in results) else reduce(merge, results)
