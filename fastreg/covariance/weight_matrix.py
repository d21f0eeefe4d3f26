"""A positive semi-definite weight matrix, dense or sparse. It is factored only if a fit needs its root."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy

from fastreg import inputs
from fastreg.covariance import symmetry
from fastreg.covariance.roots import DenseRoot, Root, SparseRoot, symmetric_lu
from fastreg.inputs import FLOAT64, Table
from fastreg.kernels.compressed import unsigned
from fastreg.kernels.jit import VECTOR, entry, kernel
from fastreg.kernels.panel import KINDS
from fastreg.kernels.precise import ROUNDING

ROUNDED_SUM = 1e-13  # relative to its terms, what rounding can leave of a sum that should be 0
_NEGLIGIBLE_DIAGONAL = 1e-15  # of the median; what rounding leaves of a row that W removes whole


class Groups(NamedTuple):
    """The sets of rows that W ties together."""

    first_rows: np.ndarray  # for each row, the first of its group
    is_removed: np.ndarray  # for each row, whether W ignores a constant that is added to its group


class WeightMatrix(ABC):
    def __init__(self, diagonal: np.ndarray, has_positive_diagonal: bool, dtype: np.dtype) -> None:
        self.diagonal, self.has_positive_diagonal = diagonal, has_positive_diagonal
        # The relative spacing of the numbers that it was given in.
        self.resolution = float(np.finfo(dtype).eps) if dtype.kind == "f" and dtype.itemsize < 8 else ROUNDING

    @property
    def tolerance(self) -> float:
        """ROUNDED_SUM, or more for a W that was given in float32."""
        return max(ROUNDED_SUM, 4 * self.resolution)

    @cached_property
    def scales(self) -> np.ndarray:
        """The size of each row's entries: the root of its diagonal entry, or of a typical one if that is 0."""
        sizes = np.abs(self.diagonal)
        typical = np.median(sizes) or sizes.max()
        return np.sqrt(np.where(sizes > _NEGLIGIBLE_DIAGONAL * typical, sizes, typical))

    @cached_property
    def root(self) -> Root:
        return self._factorise()

    def whiten(self, values: np.ndarray) -> np.ndarray:
        """As the covariance that is its inverse would, so that each row depends only on those before it."""
        if self.root.rank < len(values):
            raise ValueError(
                f"weights is singular (its rank is {self.root.rank:,} of {len(values):,}), so its rows cannot be "
                "whitened one by one, as robust standard errors need; use stderr=True"
            )
        return (self._reversed_factor @ values[::-1])[::-1].copy()

    @property
    @abstractmethod
    def _reversed_factor(self) -> Any:
        """The upper Cholesky factor of W with its rows and columns in reverse order."""

    @abstractmethod
    def _factorise(self) -> Root: ...

    @abstractmethod
    def dense(self) -> np.ndarray:
        """Its symmetric part, as a new float64 array."""

    @abstractmethod
    def _links(self) -> Any:
        """A sparse graph in which the rows of each group are connected."""

    @abstractmethod
    def _group_sums(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's sum over its own group, and the sum of all its magnitudes."""

    def groups(self) -> Groups:
        labels = scipy.sparse.csgraph.connected_components(self._links(), directed=False)[1]
        sums, magnitudes = self._group_sums(labels)
        is_kept = np.abs(sums) > self.tolerance * np.maximum(magnitudes, self.scales**2)
        first_rows = np.unique(labels, return_index=True)[1]
        return Groups(first_rows[labels], np.bincount(labels, is_kept)[labels] == 0)


class DenseWeights(WeightMatrix):
    """Nothing but its shape has been checked. The one pass that multiplies by it checks the rest."""

    def __init__(self, table: Table) -> None:
        self.table, values = table, table.groups[0]
        if len(table.groups) > 1 or values.dtype not in KINDS:
            inputs.require_memory(8 * len(values) ** 2, f"converting {table.name} to float64")
            values = table.dense()
        self.values = values.T if values.flags.f_contiguous else values  # the same, if it is symmetric
        diagonal = values.diagonal().astype(FLOAT64)
        super().__init__(diagonal, are_positive()(diagonal), table.groups[0].dtype)

    def require_symmetric(self) -> None:
        symmetry.require_symmetric(self.table, self.values, self.scales)

    def dense(self) -> np.ndarray:
        self.require_symmetric()
        halves = np.multiply(self.values, 0.5, dtype=FLOAT64)
        return halves + halves.T

    def _factorise(self) -> Root:
        size = len(self.diagonal)
        inputs.require_memory(32 * size**2, f"factoring weights, a {size:,} x {size:,} matrix,")
        return DenseRoot(self.dense(), self.scales, self.resolution)

    @cached_property
    def _reversed_factor(self) -> np.ndarray:
        return scipy.linalg.cholesky(self.dense()[::-1, ::-1], check_finite=False)

    def _links(self) -> Any:
        """Each row is linked to the first that it is tied to, which is enough for blocks and for bands."""
        rows = np.arange(len(self.diagonal))
        partners = rows.copy()
        for first, chunk in Table("weights", [self.values]).chunks():
            some = slice(first, first + len(chunk))
            is_tied = np.abs(chunk) > np.outer(self.tolerance * self.scales[some], self.scales)
            partners[some] = np.where(is_tied.any(axis=1), is_tied.argmax(axis=1), rows[some])
        return scipy.sparse.coo_array((np.ones(len(rows)), (rows, partners)), shape=self.values.shape).tocsr()

    def _group_sums(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums, magnitudes = np.empty((2, len(labels)))
        for first, chunk in Table("weights", [self.values]).chunks():
            some = slice(first, first + len(chunk))
            sums[some] = (chunk * (labels[some, None] == labels)).sum(axis=1)
            magnitudes[some] = np.abs(chunk).sum(axis=1)
        return sums, magnitudes


class SparseWeights(WeightMatrix):
    """`matrix` is finite and symmetric, in CSR form or in CSC, which is then the same.

    No entry lies further than `reach` from the diagonal.
    """

    reach: int

    def __init__(self, name: str, given: Any) -> None:
        self.matrix = given
        found = _survey(given) if given.format in ("csr", "csc") and given.dtype == FLOAT64 else None
        if found is None:
            self.matrix = _tidy_copy(name, given)
            found = _survey(self.matrix)
        if found is None:
            diagonal = self.matrix.diagonal()
            has_positive_diagonal, self.reach = are_positive()(diagonal), len(diagonal)
        else:
            diagonal, has_positive_diagonal, self.reach = found
        super().__init__(diagonal, has_positive_diagonal, given.dtype)
        if found is None:
            self._require_nearly_symmetric(name)
            self.matrix = (self.matrix / 2 + self.matrix.T / 2).tocsr()

    @property
    def is_diagonal(self) -> bool:
        count = int(self.matrix.indptr[-1])
        if count > len(self.diagonal):
            return False
        return np.count_nonzero(self.matrix.data[:count]) == np.count_nonzero(self.diagonal)

    def _require_nearly_symmetric(self, name: str) -> None:
        gaps = (self.matrix - self.matrix.T).tocoo()
        is_close = symmetry.are_mirrored(gaps.data, 0.0, self.scales[gaps.row], self.scales[gaps.col])
        if not is_close.all():
            row, column = gaps.row[is_close.argmin()], gaps.col[is_close.argmin()]
            symmetry.refuse_asymmetric(name, row, column, self.matrix[row, column], self.matrix[column, row])

    def dense(self) -> np.ndarray:
        return self.matrix.toarray()

    def _factorise(self) -> Root:
        return SparseRoot(self.matrix, self.scales, self.resolution)

    @cached_property
    def _reversed_factor(self) -> Any:
        U = symmetric_lu(self.matrix[::-1, ::-1], "NATURAL").U
        return scipy.sparse.diags_array(U.diagonal() ** -0.5) @ U

    def _links(self) -> Any:
        return self.matrix != 0

    def _group_sums(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ones = np.ones(len(labels))
        return self.matrix @ ones, abs(self.matrix) @ ones


def _tidy_copy(name: str, given: Any) -> Any:
    """In float64 and CSR form, with each row's entries in order and no place twice."""
    is_compressed = given.format in ("csr", "csc")
    if is_compressed:  # scipy builds these without a look at their indices
        given = given.copy()
        try:
            given.check_format()
        except ValueError as error:
            raise ValueError(f"{name} is a damaged sparse matrix: {error}") from None
    matrix = scipy.sparse.csr_array(given, copy=not is_compressed)
    inputs.table(name, matrix.data[:1])  # refuses complex numbers
    matrix = matrix.astype(FLOAT64, copy=False)
    matrix.sum_duplicates()
    if not (is_finite := np.isfinite(matrix.data)).all():
        at = is_finite.argmin()
        row, cause = np.searchsorted(matrix.indptr, at, "right") - 1, inputs.name_of(matrix.data[at])
        raise ValueError(f"{name} contains {cause} at row {row}, column {matrix.indices[at]}")
    return matrix


def _survey(matrix: Any) -> tuple[np.ndarray, bool, int] | None:
    """The diagonal, whether it is positive, and the reach. None unless the matrix is tidy, finite and symmetric."""
    return _match_entries(matrix.indptr, matrix.indices, matrix.data)


@kernel
def _match_entries(
    starts: np.ndarray, columns: np.ndarray, entries: np.ndarray
) -> tuple[np.ndarray, bool, int] | None:
    """Going down the rows meets the mirror images of each row's upper entries in the order of their storage."""
    size, reach = len(starts) - 1, 0
    diagonal = np.empty(size)
    # For each row, its first upper entry whose mirror image is still to come.
    unmatched = np.empty_like(starts)
    for i in range(size):
        at, end, own = np.intp(starts[unsigned(i)]), np.intp(starts[unsigned(i + 1)]), 0.0
        while at < end:
            j, value = columns[unsigned(at)], entries[unsigned(at)]
            if not 0 <= j < i:
                if j == i:
                    own, at = value, at + 1
                break
            mirror = unmatched[unsigned(j)]
            if mirror == starts[unsigned(j + 1)] or columns[unsigned(mirror)] != i:
                return None
            gap = value - entries[unsigned(mirror)]  # NaN or infinity unless both are finite
            if gap != 0 and not abs(gap) < 4 * ROUNDING * abs(value):
                return None
            reach = max(reach, i - j)
            unmatched[unsigned(j)] = mirror + 1
            at += 1
        diagonal[unsigned(i)], unmatched[unsigned(i)] = own, at

    is_sound = is_positive = True
    for i in range(size):
        is_sound &= unmatched[unsigned(i)] == starts[unsigned(i + 1)]
        is_sound &= abs(diagonal[unsigned(i)]) < np.inf
        is_positive &= diagonal[unsigned(i)] > 0
    return (diagonal, is_positive, reach) if is_sound else None


@entry(VECTOR)
def are_positive(values: np.ndarray) -> bool:
    """Compiled, because a reduction in numpy would add a tenth to the time of a small fit."""
    for value in values:  # noqa: SIM110 (numba has no generators)
        if not value > 0:
            return False
    return True
