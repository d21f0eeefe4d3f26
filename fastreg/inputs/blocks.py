"""Arguments as lists of delayed blocks of rows, and cutting those anew."""

import bisect
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed

from fastreg.inputs.convert import table
from fastreg.inputs.libraries import is_dask, is_dask_frame
from fastreg.inputs.pairing import has_row_labels


class Blocks(NamedTuple):
    delayed: list[Delayed]
    lengths: tuple[int, ...] | None  # None while they are unknown

    def measured(self) -> "Blocks":
        """With its lengths, which may take a pass over the data."""
        if self.lengths is not None:
            return self
        return Blocks(self.delayed, dask.compute(*map(dask.delayed(len), self.delayed)))

    def cut(self, name: str, lengths: Sequence[int]) -> "Blocks":
        """The same rows, in blocks of those lengths."""
        assert self.lengths is not None
        starts = list(itertools.accumulate(self.lengths, initial=0))
        piece, join = dask.delayed(_piece), dask.delayed(_join)
        blocks = []
        for first, last in itertools.pairwise(itertools.accumulate(lengths, initial=0)):
            low = min(bisect.bisect_right(starts, first), len(self.lengths)) - 1
            high = max(bisect.bisect_left(starts, last), low + 1)
            pieces = [
                piece(name, self.delayed[k], self.lengths[k], max(first - starts[k], 0), last - starts[k])
                for k in range(low, high)
            ]
            blocks.append(join(*pieces))
        return Blocks(blocks, tuple(lengths))


def blocks_of(named: dict[str, Any]) -> dict[str, Blocks]:
    """The blocks of each argument, in graphs that compute what the arguments share only once."""
    blocks = {name: _array_blocks(name, value) for name, value in named.items() if not is_dask_frame(value)}
    if frames := {name: lazy(name, value) for name, value in named.items() if name not in blocks}:
        from fastreg.inputs.partitions import partitions_of

        for name, partitions in zip(frames, partitions_of(list(frames.values())), strict=True):
            blocks[name] = Blocks(partitions, None)
    return {name: blocks[name] for name in named}


def lazy(name: str, value: Any) -> Any:
    """A Dask frame or series as it is, or a Dask array with whole rows in each chunk."""
    if not hasattr(value, "to_delayed") or not isinstance(getattr(value, "ndim", None), int):
        raise TypeError(f"{name} must be a Dask array or data frame, but is a {type(value).__name__}")
    if value.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions, but has {value.ndim}")
    if isinstance(value, da.Array) and value.ndim == 2:
        value = value.copy().compute_chunk_sizes() if math.isnan(value.shape[1]) else value
        return value.rechunk({1: -1}) if value.numblocks[1] > 1 else value
    return value


def require_length(name: str, block: Any, declared: int) -> None:
    if block.shape[0] != declared:
        raise ValueError(
            f"a chunk of {name} has {block.shape[0]} rows where {declared} were expected. If a step drops rows, "
            "declare its chunk sizes as unknown (nan); if the rows differ when computed again, persist() them"
        )


def _array_blocks(name: str, value: Any) -> Blocks:
    if not is_dask(value):
        checked = table(name, value)
        if not has_row_labels(value):
            value = checked.dense().reshape(checked.given_shape)
        return Blocks([dask.delayed(value, traverse=False)], (checked.shape[0],))
    array = lazy(name, value)
    # Optimised one at a time, X and a y that derives from it would each compute their common part.
    delayed = list(np.ravel(array.to_delayed(optimize_graph=False)))
    return Blocks(delayed, None if math.isnan(array.shape[0]) else array.chunks[0])


def _piece(name: str, block: Any, declared: int, first: int, last: int) -> Any:
    require_length(name, block, declared)
    return block.iloc[first:last] if has_row_labels(block) else block[first:last]


def _join(*pieces: Any) -> Any:
    if len(pieces) == 1:
        return pieces[0]
    if has_row_labels(pieces[0]):
        import pandas

        return pandas.concat([piece for piece in pieces if len(piece)])
    return np.ma.concatenate(pieces) if any(map(np.ma.is_masked, pieces)) else np.concatenate(pieces)
