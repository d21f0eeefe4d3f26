"""Whether the rows of Dask collections can be paired by position."""

import itertools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from dask.core import istask
from dask.delayed import Delayed

from fastreg.inputs.libraries import is_dask_frame, is_instance

_SHUFFLE = re.compile(r"(disk|task|simple|p2p)shuffle-|hashjoinp2p-")  # how Dask names a shuffle's output
_HASH_RANGE = 2**64

Pair = tuple[str, str]


def require_same_shuffles(values: dict[str, Any], blocks: dict[str, Sequence[Delayed]]) -> None:
    """A shuffle leaves rows in no fixed order, so all arguments must come out of the very same one."""
    for first, second in itertools.pairwise(values):
        if _are_of_one_frame(values[first], values[second]):
            continue
        if _shuffles(blocks[first]) != _shuffles(blocks[second]):
            raise ValueError(
                f"the rows of {first} and {second} cannot be paired: they do not come out of the same Dask shuffle "
                "(merge, sort_values, set_index, shuffle or groupby), which leaves rows in no fixed order. "
                "Pass columns of one frame, not arrays; or call frame = frame.persist() before you cut them from it"
            )


def _are_of_one_frame(first: Any, second: Any) -> bool:
    if not (is_dask_frame(first) and is_dask_frame(second)):
        return False
    from fastreg.inputs.partitions import row_source

    return row_source(first) == row_source(second)


def _shuffles(blocks: Sequence[Delayed]) -> set[str]:
    """The shuffles that computing these blocks would run. A persisted one is data, and no longer a task."""
    graph = blocks[0].dask.cull({block.key for block in blocks})
    return {
        key[0]
        for layer in graph.layers.values()
        if layer.is_materialized()
        for key, task in layer.items()
        if isinstance(key, tuple) and _SHUFFLE.match(str(key[0])) and _is_work(task)
    }


def _is_work(task: Any) -> bool:
    return istask(task) and type(task).__name__ != "Alias"


class LabelGaps(NamedTuple):
    """For two arguments whose pandas row labels differ somewhere, the gap between the sums of the labels' hashes.

    A sum ignores order. So a gap of 0 over all chunks means the same labels in another order.
    """

    gaps: dict[Pair, int]

    @classmethod
    def of(cls, blocks: dict[str, Any]) -> "LabelGaps":
        indexes = {name: block.index for name, block in blocks.items() if has_row_labels(block)}
        return cls(
            {
                (first, second): _hash_sum(indexes[first]) - _hash_sum(indexes[second])
                for first, second in itertools.combinations(indexes, 2)
                if not indexes[first].equals(indexes[second])
            }
        )

    def merge(self, other: "LabelGaps") -> "LabelGaps":
        pairs = self.gaps | other.gaps
        return LabelGaps({pair: self.gaps.get(pair, 0) + other.gaps.get(pair, 0) for pair in pairs})

    def require_same_order(self) -> None:
        for (first, second), gap in self.gaps.items():
            if gap % _HASH_RANGE == 0:
                raise ValueError(
                    f"{second} has the same row labels as {first}, but in another order. To pair rows by label, "
                    f"join them into one frame; to pair them by position, pass {second}.values"
                )


def has_row_labels(block: Any) -> bool:
    return is_instance(block, "pandas", "Series") or is_instance(block, "pandas", "DataFrame")


def _hash_sum(index: Any) -> int:
    from pandas.util import hash_pandas_object

    return int(hash_pandas_object(index).to_numpy().sum())
