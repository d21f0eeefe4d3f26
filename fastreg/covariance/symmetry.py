"""The test that a matrix is symmetric.

An entry is judged against the diagonal entries of its own row and column. So the units of a row do not matter,
and one large variance excuses nothing elsewhere.
"""

from typing import NoReturn

import numpy as np

from fastreg.inputs import Table
from fastreg.kernels.jit import inline, kernel
from fastreg.threads import reduce_parts

MAX_ASYMMETRY = 1e-5

_TILE = 64  # columns, whose mirror images stay in cache
_PART_CELLS = 1 << 18
_NO_OUTPUT = np.empty((0, 0))


@inline
def are_mirrored(entry: float, mirror: float, row_scale: float, column_scale: float) -> bool:
    """The scales are the roots of the two diagonal entries. NaN and infinity never pass."""
    return abs(entry - mirror) <= MAX_ASYMMETRY * row_scale * column_scale


def refuse_asymmetric(name: str, row: int, column: int, entry: float, mirror: float) -> NoReturn:
    raise ValueError(
        f"{name} is not symmetric: it holds {entry:.8g} at row {row}, column {column}, "
        f"but {mirror:.8g} at row {column}, column {row}"
    )


def require_symmetric(
    table: Table, values: np.ndarray, scales: np.ndarray, lower: np.ndarray = _NO_OUTPUT
) -> None:
    """Refuse a table that is not finite or not symmetric. `values` are its entries, or their transpose.

    If `lower` is given, its lower triangle gets that of the symmetric part.
    """
    size = len(values)

    def part(first: int, last: int) -> list[tuple[int, int]]:
        is_symmetric, row, column = _compare(values, scales, first, last, lower)
        return [] if is_symmetric else [(row, column)]

    for row, column in reduce_parts(part, size, max(_TILE, _PART_CELLS // size), list.__add__):
        table.require_finite()
        entry, mirror = table.rows(row, row + 1)[0, column], table.rows(column, column + 1)[0, row]
        refuse_asymmetric(table.name, row, column, entry, mirror)


@kernel
def _compare(
    matrix: np.ndarray, scales: np.ndarray, first: int, last: int, lower: np.ndarray
) -> tuple[bool, int, np.intp]:
    """Whether rows `first` to `last` of the lower triangle match their mirror images, and if not, where."""
    for left in range(0, last, _TILE):
        for i in range(first, last):
            # An unsigned index spares each access numba's test for a negative one.
            for j in range(np.uintp(left), np.uintp(min(left + _TILE, i + 1))):
                entry, mirror = np.float64(matrix[i, j]), np.float64(matrix[j, i])
                if not are_mirrored(entry, mirror, scales[i], scales[j]):
                    return False, i, np.intp(j)
                if len(lower):
                    lower[i, j] = entry / 2 + mirror / 2
    return True, 0, np.intp(0)
