"""The rows of a problem, wherever they are stored, handed to kernels a part at a time."""

import copy
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from fastreg.inputs import FLOAT64, Table
from fastreg.kernels.cholesky import LEAST_SQUARES, MOST_SQUARES
from fastreg.kernels.panel import BLOCK_ROWS, KINDS, describe
from fastreg.threads import reduce_parts

Whiten = Callable[[Table, int, int], np.ndarray]

ALL_ZERO = -5000  # the exponent of a column of zeros: below that of any number
ROUNDING = float(np.finfo(float).eps)
THREADED_WORK = 1e7  # multiplications; with fewer, waking a thread costs more than it saves
_MOST_PART_WORK = 1e9  # Ctrl-C is noticed between parts
_MOST_PART_ROWS = 1 << 16
_CONVERTED_CELLS = 1 << 17


def gram_work(p: int, targets: int) -> float:
    """For one row, counting the copy as eight multiplications a value."""
    return p * (p / 2 + targets) + 8 * (p + targets)


def resolution_of(X: Table) -> float:
    coarse = [group.dtype for group in X.groups if group.itemsize < 8 and group.dtype.kind == "f"]
    return max(float(np.finfo(dtype).eps) for dtype in coarse) if coarse else ROUNDING


class Part(NamedTuple):
    layout: np.ndarray
    first: int
    last: int
    owners: list[np.ndarray]  # keeps alive the memory that the layout points to


class Rows:
    """The columns of X, a column of ones for an intercept, those of Y, and any weights.

    `whiten(table, first, last)` gives those rows of a table after a linear map that acts on every column alike.
    """

    def __init__(
        self,
        X: Table,
        Y: Table,
        weights: np.ndarray | None = None,
        intercept: bool = False,
        whiten: Whiten | None = None,
    ) -> None:
        self.X, self.Y, self.weights, self.intercept, self.whiten = X, Y, weights, intercept, whiten
        self.count, self.p = X.shape[0], X.shape[1] + intercept
        self.width, self.weighted = self.p + Y.shape[1], weights is not None
        self.tables = [X, ones(self.count), Y] if intercept else [X, Y]
        self.exponents: np.ndarray | None = None
        self.observations: int | None = None  # where that is not the number of rows with a weight
        self.original: Rows | None = None  # where these rows were computed from the user's
        self._groups = [group for table in self.tables for group in table.groups]
        if weights is not None:
            self._groups.append(weights[:, None])
        in_place = whiten is None and all(group.dtype in KINDS for group in self._groups)
        self._layout = describe(self._groups) if in_place else None

    def replaced(self, groups: list[np.ndarray]) -> "Rows":
        """Rows that pose the same problem: columns for all of these, the intercept's too."""
        last = groups[-1].shape[1] - (self.width - self.p)
        X = Table("X", [*groups[:-1], groups[-1][:, :last]] if last else groups[:-1])
        rows = Rows(X, Table("y", [groups[-1][:, last:]]))
        rows.intercept, rows.observations, rows.original = self.intercept, self.count, self
        return rows

    @property
    def rounded(self) -> bool:
        """Whether the values carry rounding errors that the user's did not."""
        return bool(self.whiten or self.original)

    @property
    def resolution(self) -> float:
        """The relative spacing of the coarsest numbers in X."""
        return resolution_of((self.original or self).X)

    def count_used(self) -> int:
        if self.observations is not None:
            return self.observations
        return self.count if self.weights is None else int(np.count_nonzero(self.weights))

    def require_finite(self) -> None:
        (self.original or self).X.require_finite()
        (self.original or self).Y.require_finite()

    def scaled(self, exponents: np.ndarray) -> Self:
        """The problem whose weighted columns are smaller by those powers of two."""
        if not ((exponents != 0) & (exponents != ALL_ZERO)).any():
            return self
        scaled = copy.copy(self)
        scaled.exponents, scaled._layout = exponents, None
        if self.weights is not None:
            half = self.weight_exponent()
            scaled.weights, scaled.exponents = np.ldexp(self.weights, -2 * half), exponents - half
        return scaled

    def weight_exponent(self) -> int:
        """Of the largest weight's root."""
        return 0 if self.weights is None else int(np.frexp(self.weights.max())[1]) // 2

    def values(self, first: int, last: int, step: int = 1) -> list[np.ndarray]:
        """Groups of columns, without the weights, in dtypes that kernels read. Whitened rows take no step."""
        if self.whiten:
            groups = [self.whiten(table, first, last) for table in self.tables]
        else:
            groups = [_readable(group[first:last:step]) for table in self.tables for group in table.groups]
        if self.exponents is None:
            return groups
        joined = np.hstack(groups, dtype=FLOAT64)
        if self.weights is not None:
            joined[self.weights[first:last:step] == 0] = 0  # such a row may be out of all proportion
        return [np.ldexp(joined, -self.exponents, out=joined)]

    def part(self, first: int, last: int, step: int = 1) -> Part:
        """Rows that can be read in place come whole, whatever the step."""
        if self._layout is not None:
            return Part(self._layout, first, last, self._groups)
        groups = self.values(first, last, step)
        if self.weights is not None:
            groups.append(self.weights[first:last:step, None])
        return Part(describe(groups), 0, len(groups[0]), groups)

    def reduce(
        self,
        kernel: Callable[..., Any],
        arguments: tuple[Any, ...],
        work: float,
        merge: Callable[[Any, Any], Any] = operator.iadd,
    ) -> Any:
        """Merge the kernel's results over parts whose size depends on the shape alone, never on the threads."""
        shape = self.p, self.width, self.weighted

        def task(first: int, last: int) -> Any:
            part = self.part(first, last)
            return kernel(part.layout, part.first, part.last, *shape, *arguments)

        return reduce_parts(task, self.count, self._part_rows(work), merge)

    def _part_rows(self, work: float) -> int:
        most = min(_MOST_PART_ROWS, _MOST_PART_WORK / work)
        if self._layout is None:
            most = min(most, max(_CONVERTED_CELLS / self.width, 2 * self.p))
        if self.count * work <= THREADED_WORK and self.count <= most:
            return self.count
        # Up to 16 parts, for as many cores, unless their results would take long to merge.
        shares = min(self.count * work / THREADED_WORK, self.count / (8 * self.p), 8)
        parts = 2 * int(max(shares, self.count / max(most, 2 * BLOCK_ROWS) / 2 + 1))
        return -(-self.count // parts) + 7 & -8

    def exponents_for(self, squares: np.ndarray) -> np.ndarray:
        """Powers of two for the columns whose sums of squares are out of range, and 0 for the others."""
        exponents = np.zeros(self.width, int)
        odd = np.flatnonzero(~((squares > LEAST_SQUARES) & (squares < MOST_SQUARES)))
        if not len(odd):
            return exponents
        if not np.isfinite(squares).all():
            self.require_finite()
        half = self.weight_exponent()

        def largest(first: int, last: int) -> np.ndarray:
            columns = [column for group in self.values(first, last) for column in group.T]
            roots = _ONE if self.weights is None else np.ldexp(np.sqrt(self.weights[first:last]), -half - 1)
            return np.array([np.abs(columns[j] * roots).max() for j in odd])

        sizes = reduce_parts(largest, self.count, max(1024, 4 * _CONVERTED_CELLS // self.width), np.maximum)
        if not np.isfinite(sizes).all():
            raise ValueError("X or y overflows float64 when weighted; scale it down")
        exponents[odd] = np.where(sizes > 0, np.frexp(sizes)[1] + half, ALL_ZERO)
        return exponents


_ONE = np.ones(1)
_ONE.flags.writeable = False


def ones(count: int) -> Table:
    """A column that takes no memory."""
    return Table("the intercept", [np.ndarray((count, 1), FLOAT64, _ONE, strides=(0, 0))])


def _readable(group: np.ndarray) -> np.ndarray:
    if group.dtype in KINDS:
        return group
    with np.errstate(over="ignore"):  # a long double beyond float64 is reported as infinity
        return group.astype(FLOAT64)
