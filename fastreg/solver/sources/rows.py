"""Dense rows in memory or in a memory map, handed to the kernels a part at a time."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from fastreg.inputs import FLOAT64, Table
from fastreg.kernels import gradient, gram, precise, precise_gram
from fastreg.kernels.counting import count_positive
from fastreg.kernels.gradient import Gradient, Solution
from fastreg.kernels.gram import MAX_SQUARES, MIN_SQUARES, Gram, Shift
from fastreg.kernels.jit import helper
from fastreg.kernels.panel import BLOCK_ROWS, COLUMN_KINDS, Span, describe, new_panel, panel_shape, round_up
from fastreg.kernels.precise import ROUNDING
from fastreg.solver.sources.base import LocalSource
from fastreg.solver.summaries import ALL_ZERO, Summary, squares_of
from fastreg.threads import reduce_parts

Result = TypeVar("Result")

THREADED_WORK = (
    1.5e7  # multiplications; with fewer, threads and their calls from Python cost more than they save
)
_MAX_PART_WORK = 4e9  # Ctrl-C is noticed between parts
_MAX_PART_ROWS = 1 << 19
_CONVERTED_CELLS = 1 << 17
_FAR_FROM_ZERO = 30  # standard deviations
_NO_ERRORS = np.empty((0, 0))


@helper
def gram_work(p: int, targets: int) -> float:
    """For one row, counting the copy as eight multiplications a value."""
    return p * (p / 2 + targets) + 8 * (p + targets)


def resolution_of(X: Table) -> float:
    coarse = [group.dtype for group in X.groups if group.itemsize < 8 and group.dtype.kind == "f"]
    return max(float(np.finfo(dtype).eps) for dtype in coarse) if coarse else ROUNDING


class Part(NamedTuple):
    span: Span
    owners: list[np.ndarray]  # keeps alive the memory that the span points to


class Rows(LocalSource):
    """The user's own columns, read in place where the kernels know their dtypes.

    A subclass that computes its values sets `is_computed`, and overrides `values`.
    """

    is_computed = False
    may_shift = True  # whether to look for a constant column, which takes a sample from all over the rows

    def __init__(
        self, X: Table, Y: Table, weights: np.ndarray | None = None, intercept: bool = False
    ) -> None:
        self.X, self.Y, self.weights, self.intercept = X, Y, weights, intercept
        self.count, self.p = X.shape[0], X.shape[1] + intercept
        self.width = self.p + Y.shape[1]

    # These wait until they are needed, since a small fit may never read its rows through this class.
    @cached_property
    def tables(self) -> list[Table]:
        """X, any column of ones, and Y."""
        has_ones = self.p > self.X.shape[1]
        return [self.X, ones(self.count), self.Y] if has_ones else [self.X, self.Y]

    @cached_property
    def _stored(self) -> Part | None:
        """All of the rows where they lie, unless they have to be computed or converted."""
        groups = [group for table in self.tables for group in table.groups]
        if self.weights is not None:
            groups.append(self.weights[:, None])
        if self.is_computed or not all(group.dtype in COLUMN_KINDS for group in groups):
            return None
        return Part(
            Span(describe(groups), 0, self.count, self.p, self.width, self.weights is not None), groups
        )

    @property
    def in_place(self) -> bool:
        return self._stored is not None

    @property
    def observations(self) -> int:
        return self.count if self.weights is None else count_positive(self.weights)

    @property
    def resolution(self) -> float:
        return resolution_of(self.X)

    @cached_property
    def float32_is_quicker(self) -> bool:  # type: ignore[override]
        """Not if a sample shows two columns far from zero and no constant: those are nearly parallel."""
        if self.intercept:
            return True
        sample = np.hstack(self.values(0, self.count, gram.sample_step(self.count)), dtype=FLOAT64)[
            :, : self.p
        ]
        with np.errstate(all="ignore"):
            has_constant = ((sample == sample[0]).all(axis=0) & (sample[0] != 0)).any()
            far = np.abs(sample.mean(axis=0)) > _FAR_FROM_ZERO * sample.std(axis=0)
        return bool(has_constant or np.count_nonzero(far) < 2)

    def require_finite(self) -> None:
        self.X.require_finite()
        self.Y.require_finite()

    def values(self, first: int, last: int, step: int = 1) -> list[np.ndarray]:
        """Groups of columns, without the weights, in dtypes that kernels read. Only `may_shift` asks for a step."""
        return [_readable(group[first:last:step]) for table in self.tables for group in table.groups]

    def part(self, first: int, last: int, step: int = 1) -> Part:
        """Rows that can be read in place come whole, whatever the step."""
        shape = self.p, self.width, self.weights is not None
        if self._stored is not None:
            return Part(Span(self._stored.span.layout, first, last, *shape), self._stored.owners)
        groups = self.values(first, last, step)
        if self.weights is not None:
            groups.append(self.weights[first:last:step, None])
        return Part(Span(describe(groups), 0, len(groups[0]), *shape), groups)

    def reduce(
        self, task: Callable[[Span], Result], merge: Callable[[Result, Result], Result], work: float
    ) -> Result:
        """Merge the task's results over all rows, on the threads. `work` counts its multiplications for a row."""

        def run(first: int, last: int) -> Result:
            part = self.part(first, last)
            return task(part.span)

        return reduce_parts(run, self.count, self.part_rows(work), merge)

    def part_rows(self, work: float) -> int:
        """This depends on the shape alone, so that no count of threads changes the result."""
        longest = min(_MAX_PART_ROWS, _MAX_PART_WORK / work)
        if not self.in_place:
            longest = min(longest, max(_CONVERTED_CELLS / self.width, 2 * self.p))
        if self.count * work <= THREADED_WORK and self.count <= longest:
            return self.count
        # Up to 16 parts, for as many cores. Each costs some time in Python, and its result must be merged.
        useful_pairs = min((self.count * work / THREADED_WORK) ** 0.5, self.count / (8 * self.p), 8)
        needed_pairs = self.count / max(longest, 2 * BLOCK_ROWS) / 2 + 1
        parts = 2 * int(max(useful_pairs, needed_pairs))
        return round_up(self.count // parts + 1, 8)

    def gram(self, dtype: type) -> tuple[Gram, Shift]:
        if self.may_shift:
            sample = self.part(0, self.count, gram.sample_step(self.count))
            shift = gram.choose_shift(sample.span)
            shifted, constant_held = self._shifted_gram(dtype, shift)
            if constant_held:
                return shifted, shift
        shift = gram.no_shift(self.width)
        return self._shifted_gram(dtype, shift)[0], shift

    def _shifted_gram(self, dtype: type, shift: Shift) -> tuple[Gram, bool]:
        p, targets, shape = self.p, self.width - self.p, panel_shape(self.p, self.width, 8)
        block, is_float64 = gram.block_rows(np.dtype(dtype).itemsize), dtype is np.float64

        def task(span: Span) -> tuple[Gram, bool]:
            errors = np.zeros(shape) if is_float64 else _NO_ERRORS
            misfits = np.zeros(p if is_float64 and not span.weighted else 0)
            sums = Gram(np.zeros(shape), errors, np.zeros(targets), misfits)
            panel = new_panel(self.width + 1, min(block, span.last - span.first), dtype)
            return sums, gram.accumulate(span, shift, panel, sums)

        def merge(total: tuple[Gram, bool], other: tuple[Gram, bool]) -> tuple[Gram, bool]:
            gram.merge(total[0], other[0], p)
            return total[0], total[1] and other[1]

        return self.reduce(task, merge, gram_work(p, targets))

    def gradient(self, solution: Solution, norms: np.ndarray, thorough: bool) -> Gradient:
        work = 24 * self.p * (self.width - self.p)
        return self.reduce(
            lambda span: gradient.accumulate(span, solution, norms, thorough), gradient.merge, work
        )

    def summary(self, block: int = BLOCK_ROWS) -> Summary:
        triples = self._precise_gram(block)
        exponents = self.exponents_for(squares_of(triples))
        if (scaled := self.scaled(exponents)) is not self:
            triples = scaled._precise_gram(block)
        return Summary(triples, exponents, self.observations, self.resolution)

    def _precise_gram(self, block: int) -> np.ndarray:
        work, block = 3 * gram_work(self.p, self.width - self.p), min(block, self.count)
        return self.reduce(lambda span: precise_gram.accumulate(span, block), precise.add, work)

    def scaled(self, exponents: np.ndarray) -> "Rows":
        is_needed = any(exponent not in (0, ALL_ZERO) for exponent in exponents.tolist())
        return ScaledRows(self, exponents) if is_needed else self

    def weight_exponent(self) -> int:
        """The power of two of the largest weight's root."""
        return 0 if self.weights is None else int(np.frexp(self.weights.max())[1]) // 2

    def exponents_for(self, squares: np.ndarray) -> np.ndarray:
        """Powers of two for the columns whose sums of squares are out of range, and 0 for the others."""
        exponents = np.zeros(self.width, int)
        extreme = [j for j, value in enumerate(squares.tolist()) if not MIN_SQUARES < value < MAX_SQUARES]
        if not extreme:
            return exponents
        if not np.isfinite(squares).all():
            self.require_finite()
        half = self.weight_exponent()

        def largest(first: int, last: int) -> np.ndarray:
            columns = [column for group in self.values(first, last) for column in group.T]
            roots = _ONE if self.weights is None else np.ldexp(np.sqrt(self.weights[first:last]), -half - 1)
            return np.array([np.abs(columns[j] * roots).max() for j in extreme])

        sizes = reduce_parts(largest, self.count, max(1024, 4 * _CONVERTED_CELLS // self.width), np.maximum)
        if not np.isfinite(sizes).all():
            raise ValueError("X or y overflows float64 when weighted; scale it down")
        exponents[extreme] = np.where(sizes > 0, np.frexp(sizes)[1] + half, ALL_ZERO)
        return exponents


class ScaledRows(Rows):
    """Other rows, with each weighted column divided by a power of two."""

    is_computed = True

    def __init__(self, rows: Rows, exponents: np.ndarray) -> None:
        half = rows.weight_exponent()
        weights = None if rows.weights is None else np.ldexp(rows.weights, -2 * half)
        super().__init__(rows.X, rows.Y, weights, rows.intercept)
        self.p, self.width, self.may_shift = rows.p, rows.width, rows.may_shift
        self._rows, self._exponents = rows, exponents - half

    def values(self, first: int, last: int, step: int = 1) -> list[np.ndarray]:
        joined = np.hstack(self._rows.values(first, last, step), dtype=FLOAT64)
        if self.weights is not None:
            joined[self.weights[first:last:step] == 0] = 0  # such a row may be out of all proportion
        return [np.ldexp(joined, -self._exponents, out=joined)]


_ONE = np.ones(1)
_ONE.flags.writeable = False


def ones(count: int) -> Table:
    """A column that takes no memory."""
    return Table("the intercept", [np.ndarray((count, 1), FLOAT64, _ONE, strides=(0, 0))])


def _readable(group: np.ndarray) -> np.ndarray:
    if group.dtype in COLUMN_KINDS:
        return group
    with np.errstate(over="ignore"):  # a long double beyond float64 is reported as infinity
        return group.astype(FLOAT64)
