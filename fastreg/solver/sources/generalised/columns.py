"""The columns that a weighting is applied to: those of X and Y, less their offsets.

Weighting a timestamp would round it by far more than its last digit, relative to how much it varies. So a typical
value is taken off each column first, and a column of ones goes in front to stand for what was taken.
"""

from typing import Self

import numpy as np
from numba import boolean, intp

from fastreg.inputs import FLOAT64, Table, require_memory
from fastreg.kernels import precise, simd
from fastreg.kernels.compressed import unsigned
from fastreg.kernels.jit import MATRIX, RESULT, VECTOR, entry, helper, inline
from fastreg.kernels.panel import round_up
from fastreg.kernels.simd import LANES
from fastreg.solver.sources.generalised.blocks import new_block, new_scratch
from fastreg.threads import run_parts

_SAMPLE_ROWS = 9
_NEAR_ROWS = 160  # written a few columns at a time, while their cache lines last
_PART_CELLS = 1 << 18


class Columns:
    """A column of ones if `has_ones`, and then X and Y less `shift`. The first `p` are the features."""

    def __init__(self, X: Table, Y: Table, shift: np.ndarray, has_ones: bool) -> None:
        self.X, self.Y, self.shift, self.has_ones = X, Y, shift, has_ones
        self.count, self.p, self.width = X.shape[0], has_ones + X.shape[1], len(shift)

    @classmethod
    def shifted(cls, X: Table, Y: Table, intercept: bool) -> Self:
        """With no intercept and no column that is far from 0, nothing is taken off."""
        step = X.shape[0] // _SAMPLE_ROWS or 1
        shift = choose_shift()(_sample(X, step), _sample(Y, step), intercept)
        return cls(X, Y, shift, len(shift) > X.shape[1] + Y.shape[1])

    @classmethod
    def unshifted(cls, X: Table, Y: Table) -> Self:
        return cls(X, Y, np.zeros(X.shape[1] + Y.shape[1]), False)

    def values(self, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        """Those rows of X and Y, before the shift."""
        return self.X.rows(first, last), self.Y.rows(first, last)

    def copy(self) -> np.ndarray:
        """All of them, as a block."""
        require_memory(8 * self.count * self.width, "a weighted copy of X")
        block = new_block(self.count, self.width)
        self.write(0, block)
        return block

    def write(self, first: int, block: np.ndarray) -> None:
        """Fill a block with the rows from `first` on."""

        def part(top: int, bottom: int) -> None:
            _copy()(*self.values(first + top, first + bottom), self.shift, self.has_ones, block[top:bottom])

        run_parts(part, len(block), _PART_CELLS // self.width + 1)


class Remainders(Columns):
    """Other columns, of which those in `replaced` have lost what the features before them explain.

    That is computed from the values as they were given, in pairs of floats, so a small remainder has all its digits.
    """

    def __init__(self, parent: Columns, replaced: np.ndarray, coefficients: np.ndarray) -> None:
        """`coefficients[i, k]` is how much of feature i is taken from column `replaced[k]`."""
        super().__init__(parent.X, parent.Y, np.zeros(parent.width), parent.has_ones)
        self.parent, self.replaced, self.coefficients = parent, replaced, coefficients
        self._negated = np.zeros((self.p, round_up(len(replaced), LANES)))
        self._negated[:, : len(replaced)] = -coefficients

    def values(self, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        X, Y = self.parent.values(first, last)
        out = np.empty((len(X), self.width))
        _subtract_precisely()(X, Y, self.parent.shift, self.has_ones, self.replaced, self._negated, out)
        return out[:, self.has_ones : self.p], out[:, self.p :]

    def restore(self, rows: np.ndarray) -> None:
        """Turn rows that stand for these columns into rows that stand for the parent's."""
        for j, coefficients in zip(self.replaced, self.coefficients.T, strict=True):
            rows[:, j] += rows[:, : self.p] @ coefficients


def _sample(table: Table, step: int) -> np.ndarray:
    if len(table.groups) == 1 and table.groups[0].dtype == FLOAT64:
        return table.groups[0][::step]
    return Table(table.name, [group[::step] for group in table.groups]).dense()


@inline
def _median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@entry(MATRIX, MATRIX, boolean)
def choose_shift(X: np.ndarray, Y: np.ndarray, intercept: bool) -> np.ndarray:
    """A 0 for the ones, and then a median of medians of a sample of each column.

    If no shift is needed, there are no ones either, so the result is one shorter, and all zeros.
    Unlike a mean, a median is safe from an outlier, and leaves whole numbers whole and a constant column exactly 0.
    """
    p, width = X.shape[1], X.shape[1] + Y.shape[1]
    shift, sample, is_needed = np.zeros(1 + width), np.empty(_SAMPLE_ROWS), intercept
    for j in range(width):
        for k in range(_SAMPLE_ROWS):
            row = k * len(X) // _SAMPLE_ROWS
            sample[k] = X[row, j] if j < p else Y[row, j - p]
        centre = _median(
            _median(sample[0], sample[3], sample[6]),
            _median(sample[1], sample[4], sample[7]),
            _median(sample[2], sample[5], sample[8]),
        )
        spread = 0.0
        for k in range(_SAMPLE_ROWS):
            spread = max(spread, abs(sample[k] - centre))
        shift[1 + j] = centre
        is_needed |= abs(centre) > spread
    return shift if is_needed else np.zeros(width)


@inline
def _read(address: int, j: int) -> simd.Vector:
    return simd.read_float64(address + 8 * j)


@helper
def _write_group(values: np.ndarray, shift: np.ndarray, left: int, out: np.ndarray) -> None:
    """Write the values, less their shift, to the columns of `out` from `left`."""
    rows, columns = values.shape
    if values.strides[1] == 8 and columns >= LANES:
        centres = simd.address_of(shift) + 8 * left
        for start in range(0, columns, 2 * LANES):
            # Two vectors at a time. The last ones overlap those before them.
            j, k = min(start, columns - LANES), min(start + LANES, columns - LANES)
            first, second = _read(centres, j), _read(centres, k)
            address = simd.address_of(values)
            for row in range(rows):
                simd.store(out, row, left + j, _read(address, j) - first)
                simd.store(out, row, left + k, _read(address, k) - second)
                address += values.strides[0]
    else:
        for j in range(columns):
            centre, column = shift[left + j], unsigned(left + j)
            for row in range(rows):
                out[unsigned(row), column] = values[unsigned(row), unsigned(j)] - centre


@helper
def write_rows(X: np.ndarray, Y: np.ndarray, shift: np.ndarray, has_ones: bool, out: np.ndarray) -> None:
    """Fill the top of a block. `shift` must be contiguous."""
    for top in range(0, len(X), _NEAR_ROWS):
        bottom = min(top + _NEAR_ROWS, len(X))
        if has_ones:
            for row in range(top, bottom):
                out[unsigned(row), 0] = 1.0
        _write_group(X[top:bottom], shift, np.intp(has_ones), out[top:bottom])
        _write_group(Y[top:bottom], shift, has_ones + X.shape[1], out[top:bottom])


@entry(MATRIX, MATRIX, VECTOR, boolean, RESULT)
def _copy(X: np.ndarray, Y: np.ndarray, shift: np.ndarray, has_ones: bool, out: np.ndarray) -> None:
    write_rows(X, Y, shift, has_ones, out)


@entry(MATRIX, MATRIX, VECTOR, boolean)
def small_copy(X: np.ndarray, Y: np.ndarray, shift: np.ndarray, has_ones: bool) -> np.ndarray:
    """`Columns.copy`, in one call."""
    block = new_scratch(len(X), len(shift))
    write_rows(X, Y, shift, has_ones, block)
    return block


@entry(MATRIX, MATRIX, VECTOR, boolean, intp[:], RESULT, RESULT)
def _subtract_precisely(
    X: np.ndarray,
    Y: np.ndarray,
    shift: np.ndarray,
    has_ones: bool,
    replaced: np.ndarray,
    negated: np.ndarray,
    out: np.ndarray,
) -> None:
    p, width, zero = len(negated), len(shift), simd.splat(0.0)
    highs, lows = np.ones(width), np.zeros(width)
    for row in range(len(out)):
        for j in range(np.intp(has_ones), width):
            value = X[row, j - has_ones] if j < p else Y[row, j - p]
            highs[j], lows[j] = precise.two_sum(value, -shift[j])
        for j in range(width):
            out[row, j] = highs[j]
        for first in range(0, len(replaced), LANES):
            last = min(first + LANES, len(replaced))
            high = low = zero
            for i in range(min(p, replaced[last - 1])):
                factors = simd.load(negated, i, first)
                high, low = precise.add_product(
                    high, low, simd.splat(highs[i]), simd.splat(lows[i]), factors, zero
                )
            for k in range(first, last):
                j = replaced[k]
                total, error = precise.two_sum(highs[j], simd.lane(high, k - first))
                out[row, j] = total + (error + (lows[j] + simd.lane(low, k - first)))
