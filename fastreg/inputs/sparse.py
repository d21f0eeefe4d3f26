"""A scipy sparse X, which is never made dense."""

from typing import Any, NoReturn

import numpy as np
import scipy

from fastreg.inputs.cells import real_numbers
from fastreg.inputs.columns import FLOAT64, Table, read_only
from fastreg.inputs.libraries import is_sparse
from fastreg.kernels import compressed
from fastreg.kernels.compressed import Compressed, Survey
from fastreg.threads import reduce_parts

_PART_ENTRIES = 1 << 19
_MAX_COLUMNS = 1 << 31


class SparseTable(Table):
    """Any scipy format, as compressed rows. Those of a tidy float64 CSR matrix are the caller's own memory.

    Code that asks it for dense columns gets a refusal that is meant for the user.
    """

    __slots__ = ("entries", "holds_only_ones", "resolution")

    def __init__(self, name: str, matrix: Any) -> None:
        self.name, self.labels, self.index, self.is_vector = name, None, None, matrix.ndim == 1
        if matrix.ndim > 2:
            raise ValueError(f"{name} must have 2 dimensions, but has shape {matrix.shape}")
        matrix = matrix.reshape(-1, 1) if self.is_vector else matrix
        self.shape = matrix.shape
        if self.shape[1] > _MAX_COLUMNS:
            raise ValueError(f"{name} has {self.shape[1]:,} columns, but at most {_MAX_COLUMNS:,} are read")
        real_numbers(name, np.empty(0, matrix.dtype))
        is_coarse = matrix.dtype.kind == "f" and matrix.dtype.itemsize < 8
        self.resolution = float(np.finfo(matrix.dtype if is_coarse else FLOAT64).eps)
        matrix = matrix.tocsr()
        found = self._read(matrix)
        if not found.are_in_order:
            matrix = matrix.copy()
            matrix.sum_duplicates()
            found = self._read(matrix)
        self.holds_only_ones = found.are_ones

    def _read(self, matrix: Any) -> Survey:
        starts, columns = matrix.indptr.astype(np.int64, copy=False), matrix.indices
        is_sound = len(starts) == self.shape[0] + 1 and starts[0] == 0 and (starts[1:] >= starts[:-1]).all()
        if not is_sound or starts[-1] > min(len(columns), len(matrix.data)):
            raise ValueError(f"{self.name} is a damaged sparse matrix: its indptr does not match its entries")
        if columns.dtype != np.int32:
            columns = columns.clip(-1, _MAX_COLUMNS).astype(np.int32)
        with np.errstate(over="ignore"):  # a long double beyond float64 is reported as infinity
            values = matrix.data[: starts[-1]].astype(FLOAT64, copy=False)
        self.entries = Compressed(*map(read_only, (starts, columns[: starts[-1]].view(np.uint32), values)))
        found = reduce_parts(
            lambda first, last: compressed.survey(self.entries, first, last),
            self.shape[0],
            self.part_rows(),
            Survey.merge,
        )
        if len(values) and found.last_column >= self.shape[1]:
            raise ValueError(f"{self.name} is a damaged sparse matrix: an entry lies outside its shape")
        return found

    @property
    def groups(self) -> NoReturn:  # type: ignore[override]
        raise refusal(self.name)

    @property
    def matrix(self) -> Any:
        """As a scipy CSR array, whose values are read-only."""
        starts, columns, values = self.entries
        return scipy.sparse.csr_array((values, columns.view(np.int32), starts), shape=self.shape)

    def part_rows(self, work: int = 1) -> int:
        """The rows that are worth a thread's while, at that much work for an entry."""
        rows = self.shape[0]
        return max(1, _PART_ENTRIES * rows // (work * (len(self.entries.values) + rows) + 1))

    def full_columns(self) -> np.ndarray:
        """Whether most rows have an entry in each. Only such a column can lie far from zero."""
        return 2 * np.bincount(self.entries.columns, minlength=self.shape[1]) > self.shape[0]

    def shifted(self, shift: np.ndarray) -> "SparseTable":
        """With `shift` taken off every row. For full columns, that at most doubles the entries."""
        if not shift.any():
            return self
        moves = scipy.sparse.csr_array(np.ones((self.shape[0], 1))) @ scipy.sparse.csr_array(shift[None])
        return SparseTable(self.name, self.matrix - moves)

    def require_finite(self) -> None:
        starts, columns, values = self.entries
        finite = np.isfinite(values)
        if not finite.all():
            at = finite.argmin()
            self.refuse(values[at], int(np.searchsorted(starts, at, "right")) - 1, columns[at])


def keeping_sparse(X: Any) -> Any:
    """For a call that takes a sparse X, which `table` would refuse. Any other X is returned as it is."""
    return SparseTable("X", X) if is_sparse(X) else X


def refusal(name: str) -> TypeError:
    return TypeError(
        f"{name} is a sparse matrix, but dense data is required; pass {name}.toarray(). Only X may be sparse, "
        "and only for method='auto' of ols, OLS, ridge, Ridge and RidgeCV, with at most a vector of weights"
    )
