"""Dask collections: a task on each chunk where it lies, merged in a tree on whatever scheduler is active."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np

from fastreg.inputs.blocks import Blocks, blocks_of, lazy, require_length
from fastreg.inputs.columns import Table
from fastreg.inputs.convert import table
from fastreg.inputs.libraries import is_dask
from fastreg.inputs.pairing import LabelGaps, require_same_shuffles
from fastreg.threads import thread_limit

_FAN_IN = 16


class _Outcome(NamedTuple):
    """Of a task on some chunks. There is no result where a chunk's blocks differed in length."""

    lengths_match: bool
    result: Any = None
    labels: LabelGaps = LabelGaps({})


class _Mapped(NamedTuple):
    """How `map_rows` made the array of that name."""

    name: str
    function: Callable[[Any], np.ndarray]
    source: Any


class Chunks:
    """Collections that share their rows, cut at the same places. At least one is Dask's.

    The first of Dask's stays where it is, and the others come to it.
    """

    def __init__(self, named: dict[str, Any]) -> None:
        self._leader = next(name for name, value in named.items() if is_dask(value))
        # Predictions are made again from their source, which can then share its shuffles with the others.
        mapped = {name: origin for name, value in named.items() if (origin := _origin(value))}
        sources = named | {name: origin.source for name, origin in mapped.items()}
        self._blocks = blocks_of(sources)
        require_same_shuffles(sources, {name: blocks.delayed for name, blocks in self._blocks.items()})
        for name, origin in mapped.items():
            self._blocks[name] = _map_blocks(origin.function, self._blocks[name])

        # Blocks of unknown length usually match, which `reduce` finds out without a pass of its own.
        self._aligned = False
        same_count = len({len(blocks.delayed) for blocks in self._blocks.values()}) == 1
        if not (same_count and any(blocks.lengths is None for blocks in self._blocks.values())):
            self._align()

    def reduce(self, task: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        """Merge `task(*blocks)` over the chunks, in order. The blocks come in the order of the arguments."""
        run = dask.delayed(partial(_run, task, list(self._blocks)))
        join = dask.delayed(partial(_merge, merge))
        declared = self._blocks[self._leader].lengths if self._aligned else None
        chunks = zip(*(blocks.delayed for blocks in self._blocks.values()), strict=True)
        level = [
            run(index, declared[index] if declared else None, *chunk) for index, chunk in enumerate(chunks)
        ]
        while len(level) > 1:
            level = [join(*level[first : first + _FAN_IN]) for first in range(0, len(level), _FAN_IN)]
        outcome = level[0].compute()
        if not outcome.lengths_match:
            self._align()
            return self.reduce(task, merge)
        outcome.labels.require_same_order()
        return outcome.result

    def _align(self) -> None:
        """Cut every argument as the leader is cut. From now on, blocks that differ in length are an error."""
        measured = {name: blocks.measured() for name, blocks in self._blocks.items()}
        lengths = measured[self._leader].lengths
        for name, blocks in measured.items():
            assert lengths is not None and blocks.lengths is not None
            if sum(blocks.lengths) != sum(lengths):
                raise ValueError(
                    f"{name} has {sum(blocks.lengths)} rows, but {self._leader} has {sum(lengths)}; they must match"
                )
            self._blocks[name] = blocks if blocks.lengths == lengths else blocks.cut(name, lengths)
        self._aligned = True


def map_rows(function: Callable[[Any], np.ndarray], X: Any, row_shape: tuple[int, ...]) -> da.Array:
    """Lazily, a float64 result of that shape for each row of X."""
    results, lengths = _map_blocks(function, blocks_of({"X": X})["X"])
    shapes = [(length, *row_shape) for length in lengths or [math.nan] * len(results)]
    array = da.concatenate(list(map(partial(da.from_delayed, dtype=float), results, shapes)))
    # Frames and arrays can be assigned to, so the source is a copy. That copies no data.
    array._fastreg_origin = _Mapped(array.name, function, X.copy())
    return array


def outline(name: str, value: Any) -> Table:
    """A table with the collection's columns and labels, and no rows."""
    if not is_dask(value):
        whole = table(name, value)
        return Table(name, [whole.rows(0, 0)], whole.labels, whole.is_vector)
    value = lazy(name, value)
    if value.ndim == 1:
        if name == "X":
            raise ValueError(
                "X must be 2-D (rows by columns), but has 1 dimension; pass X[:, None] for one column"
            )
        return Table(name, [np.empty((0, 1))], is_vector=True)
    if isinstance(value, da.Array):
        return Table(name, [np.empty((0, value.shape[1]))])
    return Table(name, [np.empty((0, len(value.columns)))], list(value.columns))


def sample_of(X: Any) -> Any:
    """Something in memory with the collection's columns, for scikit-learn to check."""
    if not is_dask(X):
        return X
    return np.empty((1, outline("X", X).shape[1])) if isinstance(X, da.Array) else X._meta_nonempty


def _origin(value: Any) -> _Mapped | None:
    """An array that has been assigned to has another name, and is no longer what `map_rows` made."""
    origin = getattr(value, "_fastreg_origin", None) if isinstance(value, da.Array) else None
    return origin if origin and origin.name == value.name else None


def _map_blocks(function: Callable[[Any], np.ndarray], blocks: Blocks) -> Blocks:
    apply = dask.delayed(partial(_apply, function))
    return Blocks([apply(index, block) for index, block in enumerate(blocks.delayed)], blocks.lengths)


def _apply(function: Callable[..., Any], index: int, *blocks: Any) -> Any:
    try:
        with thread_limit(1):  # the scheduler already gives each core a task
            return function(*blocks)
    except (TypeError, ValueError) as error:
        raise type(error)(f"in chunk {index}, {error}") from None


def _run(
    task: Callable[..., Any], names: list[str], index: int, declared: int | None, *blocks: Any
) -> _Outcome:
    named = dict(zip(names, blocks, strict=True))
    if len({block.shape[0] for block in blocks}) > 1:
        if declared is None:
            return _Outcome(lengths_match=False)
        for name, block in named.items():
            require_length(name, block, declared)
    return _Outcome(True, _apply(task, index, *blocks), LabelGaps.of(named))


def _merge(merge: Callable[[Any, Any], Any], *outcomes: _Outcome) -> _Outcome:
    if not all(outcome.lengths_match for outcome in outcomes):
        return _Outcome(lengths_match=False)
    result = reduce(merge, (outcome.result for outcome in outcomes))
    return _Outcome(True, result, reduce(LabelGaps.merge, (outcome.labels for outcome in outcomes)))
