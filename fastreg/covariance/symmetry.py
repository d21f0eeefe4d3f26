"""The test that a matrix is symmetric.

An entry is judged against the diagonal entries of its own row and column. So the units of a row do not matter,
and one large variance excuses nothing elsewhere.
"""

from typing import NoReturn

import numpy as np

from fastreg.inputs import Table
from fastreg.kernels import simd
from fastreg.kernels.compressed import unsigned
from fastreg.kernels.jit import inline, kernel
from fastreg.threads import reduce_parts

MAX_ASYMMETRY = 1e-5

_STRIP = 8  # columns that are transposed together, which is a cache line of each row
_PART_CELLS = 1 << 18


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
    table: Table, values: np.ndarray, scales: np.ndarray, upper: np.ndarray | None = None
) -> None:
    """Refuse a table that is not finite or not symmetric. `values` are its entries, or their transpose.

    If `upper` is given, its upper triangle gets that of the symmetric part.
    """
    size = len(values)

    def part(first: int, last: int) -> list[int]:
        row = _find_asymmetric_row(values, scales, first, last, upper)
        return [] if row is None else [row]

    if rows := reduce_parts(part, size, max(_STRIP, _PART_CELLS // size), list.__add__):
        table.require_finite()
        row = rows[0]
        with np.errstate(over="ignore"):
            matches = are_mirrored(values[row].astype(float), values[:, row], scales[row], scales)
        column = int(matches.argmin())
        entry, mirror = table.rows(row, row + 1)[0, column], table.rows(column, column + 1)[0, row]
        refuse_asymmetric(table.name, row, column, entry, mirror)


@kernel
def _find_asymmetric_row(
    matrix: np.ndarray, scales: np.ndarray, first: int, last: int, upper: np.ndarray | None
) -> int | None:
    """Compare rows `first` to `last` of the upper triangle with their mirror images."""
    size = len(matrix)
    transposed = np.empty((_STRIP, size))
    for top in range(first, last, _STRIP):
        for j in range(unsigned(top), unsigned(size)):
            simd.prefetch(simd.address_of(matrix[j, top:]) + 2 * _STRIP * matrix.strides[1])
            for k in range(_STRIP):  # a fixed count unrolls, so a last, short strip repeats a column
                transposed[k, j] = matrix[j, unsigned(min(top + k, size - 1))]
        for i in range(top, min(top + _STRIP, last)):
            entries, mirrors, column_scales = matrix[i, i:], transposed[i - top, i:], scales[i:]
            is_symmetric, row_scale = True, scales[i]
            for j in range(size - i):
                is_symmetric &= are_mirrored(entries[j], mirrors[j], row_scale, column_scales[j])
            if not is_symmetric:
                return i
            if upper is not None:
                means = upper[i, i:]
                for j in range(size - i):
                    means[j] = entries[j] / 2 + mirrors[j] / 2
    return None
