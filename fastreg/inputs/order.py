"""Rows and columns pair by position. Labels that would pair them otherwise make the input ambiguous."""

import itertools
import sys
from collections.abc import Sequence
from typing import Any

from fastreg.inputs.columns import Table


def require_same_order(**named: Any) -> None:
    """Refuse pandas arguments that have the same row labels in another order.

    The values may be what the user passed, or tables. Those with no row labels are skipped, None included.
    """
    if (pandas := sys.modules.get("pandas")) is None:
        return
    indexed = (Table, pandas.Series, pandas.DataFrame)
    indexes = [
        (name, value.index)
        for name, value in named.items()
        if isinstance(value, indexed) and value.index is not None
    ]
    for (first, first_index), (second, second_index) in itertools.combinations(indexes, 2):
        if _is_reordered(first_index, second_index):
            raise ValueError(
                f"{second} has the same row labels as {first}, but in another order. To pair rows by label, "
                f"pass {second}.loc[{first}.index]; to pair them by position, pass {second}.to_numpy()"
            )


def require_same_columns(
    name: str, labels: Sequence[Any] | None, other: str, other_labels: Sequence[Any] | None
) -> None:
    """Refuse column labels that are `other_labels` in another order. None stands for no labels."""
    if labels is None or other_labels is None or labels == other_labels:
        return
    if len(labels) == len(other_labels) and set(labels) == set(other_labels):
        raise ValueError(
            f"{name} has the same column labels as {other}, but in another order. To pair columns by label, "
            f"select them as {other_labels!r:.200}; to pair them by position, pass a numpy array"
        )


def _is_reordered(first: Any, second: Any) -> bool:
    if first is second or len(first) != len(second) or first.equals(second):
        return False
    if first.nlevels != second.nlevels:
        return False
    # Row numbers after a filter differ at their ends, which spares hashing them all.
    are_row_numbers = first.dtype == second.dtype == "int64"
    if are_row_numbers and (first.min(), first.max()) != (second.min(), second.max()):
        return False
    return bool(first.isin(second).all() and second.isin(first).all())
