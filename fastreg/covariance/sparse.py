"""Covariances that are zero away from the diagonal: in a band, or in blocks."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastreg import inputs
from fastreg.covariance import envelope
from fastreg.covariance.base import MOST_ASYMMETRY, Factored, refuse_indefinite
from fastreg.covariance.dense import Dense
from fastreg.inputs import Table
from fastreg.kernels.jit import kernel

_LAPACK_SIZE = 80  # from about this block size, LAPACK's speed outweighs the cost of calling it


class Banded(Factored):
    """In scipy's lower form: `bands[k, i]` is the covariance of rows i and i + k.

    The last k entries of band k are ignored.
    """

    def __init__(self, bands: Any) -> None:
        given = inputs.matrix("bands", bands).dense()
        count, self.size = given.shape
        if count > self.size:
            raise ValueError(
                f"bands has shape {given.shape}, which is more bands than rows; it takes a band in each row, "
                "so pass its transpose"
            )
        self._values, self._starts = np.empty(given.size), np.empty(self.size + 1, np.intp)
        _gather_bands(given, self._values, self._starts)
        if (row := envelope.factorise(self._values, self._starts, count)) is not None:
            Table("bands", [np.triu(given[:, ::-1])[:, ::-1]]).require_finite()
            refuse_indefinite("the covariance in bands", row)

    def whiten(self, table: Table) -> np.ndarray:
        return envelope.substitute(self._values, self._starts, table)


class BlockDiagonal(Factored):
    """Square blocks of any sizes, in the order of the rows. Rows in different blocks are uncorrelated."""

    def __init__(self, blocks: Iterable[Any]) -> None:
        if not isinstance(blocks, Iterable):
            raise TypeError(f"blocks must be a list of square matrices, but is a {type(blocks).__name__}")
        matrices = [_as_matrix(index, block) for index, block in enumerate(blocks)]
        if not matrices:
            raise ValueError("blocks is empty; give at least one square matrix")
        sizes = np.fromiter(map(len, matrices), np.intp, len(matrices))
        self.size = int(sizes.sum())
        self._large: list[Dense] = []
        if np.mean(sizes.astype(float) ** 3) > _LAPACK_SIZE**3:
            self._large = [Dense(f"blocks[{index}]", matrix) for index, matrix in enumerate(matrices)]
            self._ends, self.sequential = np.cumsum(sizes)[:-1], False
        elif (index := self._factorise(matrices, sizes)) is not None:
            Dense(f"blocks[{index}]", matrices[index])  # which names the cause
            refuse_indefinite(f"blocks[{index}]")

    def _factorise(self, matrices: list[np.ndarray], sizes: np.ndarray) -> int | None:
        """Returns the first block that is no covariance, if any."""
        self._values = np.empty((sizes * (sizes + 1) // 2).sum())
        self._starts = np.zeros(sizes.sum() + 1, np.intp)
        row, step = 0, (1 << 16) * len(sizes) // int(sizes @ sizes) + 1
        for first in range(0, len(sizes), step):
            cells, some = (
                np.concatenate(matrices[first : first + step], axis=None),
                sizes[first : first + step],
            )
            if (done := _gather_blocks(cells, some, row, self._values, self._starts)) < len(some):
                return first + done
            row += int(some.sum())
        failed = envelope.factorise(self._values, self._starts, int(sizes.max()))
        return None if failed is None else int(np.searchsorted(np.cumsum(sizes), failed, "right"))

    def whiten(self, table: Table) -> np.ndarray:
        if not self._large:
            return envelope.substitute(self._values, self._starts, table)
        pieces = zip(self._large, np.split(table.dense(), self._ends), strict=True)
        return np.concatenate([block.whiten(Table(table.name, [rows])) for block, rows in pieces])


def _as_matrix(index: int, block: Any) -> np.ndarray:
    if type(block) is np.ndarray and block.dtype == inputs.FLOAT64 and block.ndim == 2:
        rows, columns = block.shape
        if rows == columns > 0:
            return block
    return inputs.square(f"blocks[{index}]", [[block]] if np.isscalar(block) else block).dense()


@kernel
def _gather_bands(bands: np.ndarray, values: np.ndarray, starts: np.ndarray) -> None:
    at = starts[0] = 0
    for i in range(bands.shape[1]):
        for k in range(min(i, len(bands) - 1), -1, -1):
            values[np.uintp(at)] = bands[np.uintp(k), np.uintp(i - k)]
            at += 1
        starts[i + 1] = at


@kernel
def _gather_blocks(
    cells: np.ndarray, sizes: np.ndarray, row: int, values: np.ndarray, starts: np.ndarray
) -> int:
    """The symmetric parts, from that row on. Returns how many blocks came before an asymmetric one."""
    corner, at = 0, starts[row]
    for index in range(len(sizes)):
        size, gap, largest = sizes[index], 0.0, 0.0
        for i in range(size):
            for j in range(i + 1):
                below, above = cells[np.uintp(corner + i * size + j)], cells[np.uintp(corner + j * size + i)]
                values[np.uintp(at)] = below / 2 + above / 2
                gap, largest, at = max(gap, abs(above - below)), max(largest, abs(above)), at + 1
            row += 1
            starts[row] = at
        if gap > MOST_ASYMMETRY * largest:
            return index
        corner += size * size
    return len(sizes)
