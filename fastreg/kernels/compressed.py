"""A sparse matrix as kernels read it, the check of its entries, and its product with a dense one."""

from typing import Any, NamedTuple

import numpy as np

from fastreg.kernels.jit import lean_kernel

unsigned: Any = np.uintp  # as an index, it spares each access numba's test for a negative one


class Compressed(NamedTuple):
    """Compressed sparse rows. Row i has the entries from `starts[i]` up to `starts[i + 1]`."""

    starts: np.ndarray  # int64
    columns: np.ndarray  # uint32, rising within each row
    values: np.ndarray  # float64


class Survey(NamedTuple):
    """Of the entries of some rows."""

    are_in_order: bool  # whether each row's columns rise, so that none is there twice
    are_ones: bool
    last_column: int

    def merge(self, other: "Survey") -> "Survey":
        return Survey(
            self.are_in_order and other.are_in_order,
            self.are_ones and other.are_ones,
            max(self.last_column, other.last_column),
        )


@lean_kernel
def survey(X: Compressed, first: int, last: int) -> Survey:
    """The loops run over all the entries at once, since a row has too few to fill vectors."""
    starts, columns, values = X
    begin, end = unsigned(starts[first]), unsigned(starts[last])
    others, last_column = 0, np.uint32(0)
    for at in range(begin, end):
        others += values[at] != 1
        last_column = max(last_column, columns[at])
    # In ordered rows, the column can fall or repeat only where a new row starts.
    falls, one = 0, unsigned(1)
    for at in range(begin + one, end):
        falls += columns[at] <= columns[at - one]
    for row in range(first, last):
        at = unsigned(starts[row])
        if begin < at < unsigned(starts[row + 1]):
            falls -= columns[at] <= columns[at - one]
    return Survey(falls == 0, others == 0, int(last_column))


@lean_kernel
def multiply(X: Compressed, first: int, last: int, M: np.ndarray, out: np.ndarray) -> None:
    """out += X[first:last] @ M"""
    starts, columns, values = X
    for row in range(first, last):
        begin, end = unsigned(starts[row]), unsigned(starts[row + 1])
        if M.shape[1] == 1:
            total = 0.0
            for at in range(begin, end):
                total += values[at] * M[columns[at], 0]
            out[row - first, 0] += total
            continue
        totals = out[row - first]
        for at in range(begin, end):
            value, factors = values[at], M[columns[at]]
            for k in range(len(totals)):
                totals[k] += value * factors[k]
