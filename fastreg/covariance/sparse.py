"""Covariances that are zero away from the diagonal: in a band, or in blocks."""

import math
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np

from fastreg import inputs
from fastreg.covariance.base import Covariance
from fastreg.covariance.definite import refuse_indefinite
from fastreg.covariance.dense import Dense
from fastreg.covariance.envelope import Envelope
from fastreg.covariance.symmetry import are_mirrored
from fastreg.inputs import Table
from fastreg.kernels.compressed import unsigned
from fastreg.kernels.jit import kernel

_LAPACK_SIZE = 80  # from about this block size, LAPACK's speed outweighs the cost of calling it
_BATCH_CELLS = 1 << 16


class Banded(Covariance):
    """Errors that are correlated only with those a few rows away.

    Parameters
    ----------
    bands : array of shape (B, N)
        In scipy's lower form: `bands[k, i]` is the covariance of rows i and i + k.
        The last k entries of band k are ignored.

    Examples
    --------
    >>> import fastreg
    >>> from fastreg.covariance import Banded
    >>> neighbours = Banded([[2, 2, 2], [1, 1, 0]])
    >>> fastreg.gls([[1], [1], [1]], [1, 5, 3], covariance=neighbours).round(6)
    array([2.])
    """

    def __init__(self, bands: Any) -> None:
        given = inputs.matrix("bands", bands).dense()
        count, self.size = given.shape
        if count > self.size:
            raise ValueError(
                f"bands has shape {given.shape}, which is more bands than rows; it takes a band in each row, "
                "so pass its transpose"
            )
        cells = given.size - count * (count - 1) // 2
        self.factor = Envelope(np.empty(cells), np.empty(self.size + 1, np.intp))
        _gather_bands(given, *self.factor)
        if (row := self.factor.factorise(count)) is not None:
            used = np.triu(given[:, ::-1])[:, ::-1]
            Table("bands", [used]).require_finite()
            refuse_indefinite("the covariance in bands", row)

    def whiten(self, values: np.ndarray) -> np.ndarray:
        return self.factor.whiten(values)

    def _arrays(self) -> dict[str, Any]:
        return self.factor._asdict()

    def _restore(self, arrays: dict[str, Any]) -> None:
        self.factor = Envelope(arrays["values"], arrays["starts"])
        self.size = self.factor.size


class BlockDiagonal(Covariance):
    """Errors that are correlated only within groups of consecutive rows.

    Parameters
    ----------
    blocks : list of square matrices
        Each group's covariance, in the order of the rows. Their sizes may differ, and a number is a group of one.

    Examples
    --------
    >>> import fastreg
    >>> from fastreg.covariance import BlockDiagonal
    >>> groups = BlockDiagonal([[[3, 1], [1, 3]], 2])
    >>> fastreg.gls([[1], [1], [1]], [1, 3, 6], covariance=groups).round(6)
    array([4.])
    """

    factor: Envelope | list[Dense]

    def __init__(self, blocks: Iterable[Any]) -> None:
        if not isinstance(blocks, Iterable):
            raise TypeError(f"blocks must be a list of square matrices, but is a {type(blocks).__name__}")
        matrices = [_as_matrix(index, block) for index, block in enumerate(blocks)]
        if not matrices:
            raise ValueError("blocks is empty; give at least one square matrix")
        sizes = np.fromiter(map(len, matrices), np.intp, len(matrices))
        self.size = int(sizes.sum())
        if np.mean(sizes.astype(float) ** 3) > _LAPACK_SIZE**3:
            self.factor = [Dense.of(f"blocks[{index}]", matrix) for index, matrix in enumerate(matrices)]
        else:
            self.factor = _factorise_small_blocks(matrices, sizes)

    def whiten(self, values: np.ndarray) -> np.ndarray:
        if isinstance(self.factor, Envelope):
            return self.factor.whiten(values)
        first = 0
        for block in self.factor:
            rows = slice(first, first + len(block.upper))
            values[rows] = block.whiten(values[rows])
            first = rows.stop
        return values

    def _arrays(self) -> dict[str, Any]:
        if isinstance(self.factor, Envelope):
            return self.factor._asdict()
        return {"factors": [block.lower for block in self.factor]}

    def _restore(self, arrays: dict[str, Any]) -> None:
        if "factors" in arrays:
            self.factor = [Dense(factor.T) for factor in arrays["factors"]]
            self.size = sum(map(len, arrays["factors"]))
        else:
            self.factor = Envelope(arrays["values"], arrays["starts"])
            self.size = self.factor.size


def _as_matrix(index: int, block: Any) -> np.ndarray:
    """Square, float64 and C-ordered."""
    if type(block) is np.ndarray and block.dtype == inputs.FLOAT64 and block.ndim == 2:
        rows, columns = block.shape
        if rows == columns > 0:
            return np.ascontiguousarray(block)
    table = inputs.square(f"blocks[{index}]", [[block]] if np.isscalar(block) else block)
    return np.ascontiguousarray(table.dense())


def _factorise_small_blocks(matrices: list[np.ndarray], sizes: np.ndarray) -> Envelope:
    ends, cells = np.cumsum(sizes), int(sizes @ sizes)
    envelope = Envelope(np.empty((cells + ends[-1]) // 2), np.zeros(ends[-1] + 1, np.intp))
    step = _BATCH_CELLS * len(sizes) // cells + 1
    for first in range(0, len(sizes), step):
        batch = slice(first, first + step)
        # For many small matrices, this is several times as fast as `np.concatenate`.
        entries = np.frombuffer(b"".join(matrices[batch]))  # type: ignore[arg-type]
        gathered = _gather_blocks(entries, sizes[batch], ends[first] - sizes[first], *envelope)
        if gathered < len(sizes[batch]):
            _refuse_block(matrices, first + gathered)
    if (row := envelope.factorise(int(sizes.max()))) is not None:
        _refuse_block(matrices, int(np.searchsorted(ends, row, "right")))
    return envelope


def _refuse_block(matrices: list[np.ndarray], index: int) -> NoReturn:
    Dense.of(f"blocks[{index}]", matrices[index])  # which names the cause and the place
    refuse_indefinite(f"blocks[{index}]")


@kernel
def _gather_bands(bands: np.ndarray, values: np.ndarray, starts: np.ndarray) -> None:
    at = starts[0] = 0
    for i in range(bands.shape[1]):
        for k in range(min(i, len(bands) - 1), -1, -1):
            values[unsigned(at)] = bands[unsigned(k), unsigned(i - k)]
            at += 1
        starts[i + 1] = at


@kernel
def _gather_blocks(
    entries: np.ndarray, sizes: np.ndarray, row: int, values: np.ndarray, starts: np.ndarray
) -> int:
    """Write the blocks' symmetric parts, from that row on. Returns how many came before an asymmetric one."""
    corner, at, scales = 0, starts[row], np.empty(sizes.max())
    for index in range(len(sizes)):
        size, is_symmetric = sizes[index], True
        for i in range(size):
            scales[i] = math.sqrt(abs(entries[unsigned(corner + i * size + i)]))
            for j in range(i + 1):
                entry, mirror = (
                    entries[unsigned(corner + i * size + j)],
                    entries[unsigned(corner + j * size + i)],
                )
                is_symmetric &= are_mirrored(entry, mirror, scales[i], scales[unsigned(j)])
                values[unsigned(at)] = entry / 2 + mirror / 2
                at += 1
            row += 1
            starts[row] = at
        if not is_symmetric:
            return index
        corner += size * size
    return len(sizes)
