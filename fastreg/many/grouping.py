"""Bringing each group's rows together, without moving them."""

import math
import operator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fastreg.inputs import read_only
from fastreg.many.kernels import labels
from fastreg.many.keys import key_columns
from fastreg.threads import run_parts, thread_count

SAME_ORDER = np.empty(0, np.intp)
_SAMPLED_ROWS = 1024
_MAX_UNSAMPLED_ROWS = 4 * _SAMPLED_ROWS
_COMPARED_ROWS = 500_000  # in each part
_MIN_PART_ROWS = 100_000
_MAX_NUMBER = np.iinfo(np.intp).max


class Grouping(NamedTuple):
    """Group g holds the positions from `edges[g]` up to `edges[g + 1]`."""

    order: np.ndarray  # the row at each position; empty if they are the same
    edges: np.ndarray
    is_missing: np.ndarray  # for each group, whether its key is
    by_key: np.ndarray  # the other groups, in the order of their keys
    keys: np.ndarray  # sorted; a record for each, if they have several columns
    names: list[Any]

    def rows_with_no_key(self) -> np.ndarray:
        """A truth value for each row."""
        has_no_key = np.zeros(self.edges[-1], bool)
        if self.is_missing.any():
            rows = self.order if len(self.order) else slice(None)
            has_no_key[rows] = self.is_missing.repeat(np.diff(self.edges))
        return has_no_key


def group_rows(groups: Any, rows: int, drops_missing: bool) -> Grouping:
    columns = key_columns(groups, rows)
    order, edges, first_rows = _gather([column.labels for column in columns])
    samples = [column.take(first_rows) for column in columns]
    is_missing = reduce(operator.or_, [sample.is_missing for sample in samples])
    by_key = np.lexsort([sample.ranks for sample in reversed(samples)])
    if not np.count_nonzero(is_missing):
        values = [sample.values[by_key] for sample in samples]
    elif drops_missing:
        by_key = by_key[~is_missing[by_key]]
        # Without the missing keys, the others may have a plainer type.
        values = [column.take(first_rows[by_key]).values for column in columns]
    else:
        raise ValueError(
            f"groups has a missing key at row {first_rows[is_missing].min()}; "
            "fill it in, or pass missing='drop' to leave such rows out"
        )
    names = [column.name for column in columns]
    return Grouping(order, edges, is_missing, by_key, _join(values, names), names)


def _join(columns: list[np.ndarray], names: list[Any]) -> np.ndarray:
    if len(columns) == 1:
        return columns[0]
    records = np.empty(len(columns[0]), [(str(n), c.dtype) for n, c in zip(names, columns, strict=True)])
    for name, column in zip(names, columns, strict=True):
        records[str(name)] = column
    return records


def _gather(columns: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order, the edges, and each group's first row."""
    rows = len(columns[0])
    if rows > _MAX_UNSAMPLED_ROWS and _are_shuffled(columns):
        numbers, limit = number_rows(columns)
    else:
        # Equal keys come in runs, so it is enough to look at the first of each.
        edges = _run_edges(columns)
        starts = edges[:-1]
        heads = [column[starts] for column in columns]
        if np.count_nonzero(heads[0][1:] > heads[0][:-1]) == len(starts) - 1:  # sorted, and so all different
            return SAME_ORDER, edges, starts
        numbers, limit = number_rows(heads)
        if np.bincount(numbers).max() == 1:
            return SAME_ORDER, edges, starts
        numbers = numbers.repeat(edges[1:] - starts)
    order, edges = _sort(read_only(numbers), limit)
    return order, edges, order[edges[:-1]]


def _are_shuffled(columns: list[np.ndarray]) -> bool:
    """Whether nearly all of the first rows have another key than the row before."""
    return len(_run_edges([column[:_SAMPLED_ROWS] for column in columns])) > 0.9 * _SAMPLED_ROWS


def _sort(numbers: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort, which keeps each group's rows in their order. Each thread takes a stretch of the rows."""
    rows = len(numbers)
    parts = max(1, min(thread_count(), rows // max(_MIN_PART_ROWS, 4 * limit)))
    step = math.ceil(rows / parts)
    counts, order = np.zeros((parts, limit), np.intp), np.empty(rows, np.intp)
    run_parts(
        lambda first, last: labels.count_numbers(numbers[first:last], counts[first // step]), rows, step
    )
    sizes = counts.sum(axis=0)
    ends = sizes.cumsum()
    positions = counts.cumsum(axis=0) - counts + (ends - sizes)
    run_parts(
        lambda first, last: labels.place_rows(numbers, first, last, positions[first // step], order),
        rows,
        step,
    )
    return order, np.append(0, ends[sizes > 0])


def _run_edges(columns: list[np.ndarray]) -> np.ndarray:
    """0, the rows whose key differs from that of the row before, and the number of rows."""
    rows = len(columns[0])
    is_edge = np.zeros(rows + 1, bool)
    is_edge[0] = is_edge[rows] = True

    def find(first: int, last: int) -> None:
        for column in columns:
            is_edge[first + 1 : last + 1] |= column[first + 1 : last + 1] != column[first:last]

    run_parts(find, rows - 1, _COMPARED_ROWS)
    return is_edge.nonzero()[0]


def number_rows(columns: list[np.ndarray]) -> tuple[np.ndarray, int]:
    """A number for each key, the same for equal keys, and a limit that they all lie below."""
    if (numbered := _number_by_value(columns)) is not None:
        return numbered
    words = np.hstack([_words(column) for column in columns]) if len(columns) > 1 else _words(columns[0])
    numbers = np.empty(len(words), np.intp)
    return numbers, labels.number_keys(read_only(words), numbers)


def _number_by_value(columns: list[np.ndarray]) -> tuple[np.ndarray, int] | None:
    """Whole numbers that lie close together need no hash table."""
    numbers, limit = None, 1
    for column in columns:
        if column.dtype.kind not in "iu":
            return None
        least, greatest = int(column.min()), int(column.max())
        span = greatest - least + 1
        limit *= span
        if limit > len(column) or greatest > _MAX_NUMBER:
            return None
        digits = column.astype(np.intp, copy=False)
        if least:
            digits = digits - least
        numbers = digits if numbers is None else numbers * span + digits
    assert numbers is not None
    return numbers, limit


def _words(column: np.ndarray) -> np.ndarray:
    """A row of 64-bit words for each key, the same for equal keys."""
    kind = column.dtype.kind
    if kind in "SU":
        characters = 8 if kind == "S" else 2  # in a word
        column = column.astype(f"{kind}{max(1, math.ceil(column.itemsize / 8)) * characters}", copy=False)
    elif kind == "f":
        column = column.astype(np.float64, copy=False) + 0.0  # which turns -0 into 0
    elif column.itemsize != 8:
        column = column.astype(np.int64)
    return read_only(column).view(np.uint64).reshape(len(column), -1)
