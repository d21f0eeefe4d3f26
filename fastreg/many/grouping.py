"""Bringing each group's rows together, without moving them."""

import math
import operator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fastreg.many.kernels import labels
from fastreg.many.keys import key_columns
from fastreg.threads import reduce_parts, run_parts, thread_count

SAME_ORDER = np.empty(0, np.intp)
_SAMPLED_ROWS = 1024
_COMPARED_ROWS = 500_000  # in each part
_MIN_PART_ROWS = 100_000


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
            has_no_key[self.order if len(self.order) else ...] = np.repeat(
                self.is_missing, np.diff(self.edges)
            )
        return has_no_key


def group_rows(groups: Any, rows: int, drops_missing: bool) -> Grouping:
    columns = key_columns(groups, rows)
    order, edges, first_rows = _gather([column.labels for column in columns])
    samples = [column.take(first_rows) for column in columns]
    is_missing = np.any([sample.is_missing for sample in samples], axis=0)
    if is_missing.any() and not drops_missing:
        raise ValueError(
            f"groups has a missing key at row {first_rows[is_missing].min()}; "
            "fill it in, or pass missing='drop' to leave such rows out"
        )
    by_key = np.lexsort([sample.ranks for sample in reversed(samples)])
    by_key = by_key[~is_missing[by_key]]
    names = [column.name for column in columns]
    if is_missing.any():  # without them, the keys may have a plainer type
        values = [column.take(first_rows[by_key]).values for column in columns]
    else:
        values = [sample.values[by_key] for sample in samples]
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
    if len(_run_starts([column[:_SAMPLED_ROWS] for column in columns])) > min(rows, _SAMPLED_ROWS) * 0.9:
        numbers, limit = number_rows(columns)
    else:
        # Equal keys come in runs, so it is enough to look at the first of each.
        starts = _run_starts(columns)
        heads, edges = [column[starts] for column in columns], np.append(starts, rows)
        if (heads[0][1:] > heads[0][:-1]).all():
            return SAME_ORDER, edges, starts
        numbers, limit = number_rows(heads)
        if np.bincount(numbers).max() == 1:
            return SAME_ORDER, edges, starts
        numbers = np.repeat(numbers, np.diff(edges))
    order, edges = _sort(_read_only(numbers), limit)
    return order, edges, order[edges[:-1]]


def _sort(numbers: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort, which keeps each group's rows in their order. Each thread takes a stretch of the rows."""
    rows = len(numbers)
    parts = max(1, min(thread_count(), rows // max(_MIN_PART_ROWS, 4 * limit)))
    step = -(-rows // parts)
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


def _run_starts(columns: list[np.ndarray]) -> np.ndarray:
    """The rows whose key differs from that of the row before."""

    def find(first: int, last: int) -> list[np.ndarray]:
        changes = (column[first + 1 : last + 1] != column[first:last] for column in columns)
        return [reduce(operator.or_, changes).nonzero()[0] + (first + 1)]

    return np.concatenate([[0], *reduce_parts(find, len(columns[0]) - 1, _COMPARED_ROWS, operator.add)])


def number_rows(columns: list[np.ndarray]) -> tuple[np.ndarray, int]:
    """A number for each key, the same for equal keys, and a limit that they all lie below."""
    if (numbered := _number_by_value(columns)) is not None:
        return numbered
    words = np.hstack([_words(column) for column in columns]) if len(columns) > 1 else _words(columns[0])
    numbers = np.empty(len(words), np.intp)
    return numbers, labels.number_keys(_read_only(words), numbers)


def _number_by_value(columns: list[np.ndarray]) -> tuple[np.ndarray, int] | None:
    """Whole numbers that lie close together need no hash table."""
    if any(column.dtype.kind not in "iu" for column in columns):
        return None
    leasts = [int(column.min()) for column in columns]
    spans = [int(column.max()) - least + 1 for column, least in zip(columns, leasts, strict=True)]
    if math.prod(spans) > len(columns[0]) or max(leasts) > 2**62:
        return None
    digits = [c.astype(np.intp, copy=False) for c in columns]
    digits = [digit - least if least else digit for digit, least in zip(digits, leasts, strict=True)]
    numbers = digits[0]
    for digit, span in zip(digits[1:], spans[1:], strict=True):
        numbers = numbers * span + digit
    return numbers, math.prod(spans)


def _read_only(array: np.ndarray) -> np.ndarray:
    """The caller's keys may be read-only. If all are, one compiled kernel serves."""
    view = np.require(array, requirements=["C", "A"]).view()
    view.flags.writeable = False
    return view


def _words(column: np.ndarray) -> np.ndarray:
    """A row of 64-bit words for each key, the same for equal keys."""
    kind = column.dtype.kind
    if kind in "SU":
        characters = 8 if kind == "S" else 2  # in a word
        column = column.astype(f"{kind}{max(1, -(-column.itemsize // 8)) * characters}", copy=False)
    elif kind == "f":
        column = column.astype(np.float64, copy=False) + 0.0  # which turns -0 into 0
    elif column.itemsize != 8:
        column = column.astype(np.int64)
    return np.require(column, requirements=["C", "A"]).view(np.uint64).reshape(len(column), -1)
