"""The one form that every input takes inside fastreg."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

FLOAT64 = np.dtype(np.float64)
_SCAN_CELLS = 1 << 18


class Table:
    """A numeric matrix as side-by-side groups of columns, each in the caller's own dtype and memory.

    Values are not checked for NaN here: the tuned solver sees them for free, and then calls
    `require_finite` to name the place. `labels` are a frame's column names, and `index` is pandas' row labels.
    """

    __slots__ = ("groups", "index", "is_vector", "labels", "name", "shape")

    def __init__(
        self,
        name: str,
        groups: list[np.ndarray],
        labels: Sequence[Any] | None = None,
        is_vector: bool = False,
        index: Any = None,
    ) -> None:
        self.name = name
        self.groups = groups
        self.labels = labels
        self.is_vector = is_vector
        self.index = index
        first = groups[0].shape
        self.shape = first if len(groups) == 1 else (first[0], sum(group.shape[1] for group in groups))

    @property
    def given_shape(self) -> tuple[int, ...]:
        """The shape as the caller knows it, with one axis for a vector."""
        return self.shape[:1] if self.is_vector else self.shape

    def rows(self, first: int, last: int) -> np.ndarray:
        """Those rows as float64, which may be a view of the caller's array."""
        if len(self.groups) == 1:
            return self.groups[0][first:last].astype(FLOAT64, copy=False)
        return np.concatenate([group[first:last].T for group in self.groups], dtype=FLOAT64).T

    def dense(self) -> np.ndarray:
        return self.rows(0, self.shape[0])

    def chunks(self) -> Iterator[tuple[int, np.ndarray]]:
        step = max(1, _SCAN_CELLS // self.shape[1])
        for first in range(0, self.shape[0], step):
            yield first, self.rows(first, first + step)

    def diagonal(self) -> np.ndarray:
        corners = itertools.accumulate((group.shape[1] for group in self.groups), initial=0)
        pieces = [group[corner:].diagonal() for group, corner in zip(self.groups, corners, strict=False)]
        return np.concatenate(pieces, dtype=FLOAT64)

    def label(self, column: int) -> str:
        return str(column) if self.labels is None else repr(self.labels[column])

    def place(self, row: int, column: int) -> str:
        return f"row {row}" if self.is_vector else f"row {row}, column {self.label(column)}"

    def require_finite(self) -> None:
        for first, chunk in self.chunks():
            finite = np.isfinite(chunk)
            if not finite.all():
                row, column = np.argwhere(~finite)[0]
                self.refuse(chunk[row, column], first + row, column)

    def refuse(self, non_finite: float, row: int, column: int) -> NoReturn:
        raise ValueError(
            f"{self.name} contains {name_of(non_finite)} at {self.place(row, column)}; "
            "drop that row or fill the value in"
        )


def read_only(array: np.ndarray) -> np.ndarray:
    """Packed, aligned and read-only. The caller's array may be read-only, and if all are, a kernel compiles once."""
    flags = array.flags
    view = array.view() if flags.c_contiguous and flags.aligned else array.copy()
    view.setflags(write=False)
    return view


def name_of(non_finite: float) -> str:
    return "NaN (a missing value)" if np.isnan(non_finite) else "infinity"
