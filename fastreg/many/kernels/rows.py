"""Reading the caller's rows, in any order, into a panel that holds a column of [X Y] in each of its rows."""

from typing import NamedTuple

import numpy as np

from fastreg.kernels import lanes, simd
from fastreg.kernels.jit import inline, kernel, lean_kernel
from fastreg.kernels.simd import CACHE_LINE, LANES

# Under exponential weights, a row that is this many half-lives old has no effect on a fit, and is left out.
MAX_AGE = 300
_HALVED = 0.5 ** np.arange(-MAX_AGE, MAX_AGE + 1)
CHUNK = 512  # positions
_SURVEY_ROWS = 256
_SAMPLED_ROWS = 16


class Rows(NamedTuple):
    """The rows of every fit. A *position* counts them with each group's rows together, so a fit is a range."""

    layout: np.ndarray  # from `kernels.panel.describe`
    p: int  # columns of X, with any intercept
    width: int  # columns of X and Y
    shifts: np.ndarray  # subtracted from each column, without rounding; empty if none is
    order: np.ndarray  # the row at each position; empty if they are the same
    weights: np.ndarray  # at each position; empty if all are 1
    doublings: np.ndarray  # how often exponential weights have doubled by each position; empty if none apply
    chunks: np.ndarray  # the Gram matrix of each CHUNK positions, in pairs; empty unless windows are long
    hides_nan: bool  # NaN is read as 0, since its row has a weight of 0


@inline
def row_at(rows: Rows, position: int) -> int:
    return rows.order[position] if len(rows.order) else position


@inline
def weight_at(rows: Rows, position: int, anchor: int) -> float:
    """Exponential weights would overflow, so they are relative to that at the position `anchor`."""
    return rows.weights[position] * decay_between(rows, position, anchor) if len(rows.weights) else 1.0


@inline
def decay_between(rows: Rows, position: int, anchor: int) -> float:
    """A power of two, so that it scales without rounding."""
    if not len(rows.doublings):
        return 1.0
    age = rows.doublings[anchor] - rows.doublings[position]
    return _HALVED[MAX_AGE + min(max(age, -MAX_AGE), MAX_AGE)]


@inline
def read_rows(rows: Rows, numbers: np.ndarray, count: int, consecutive: int, panel: np.ndarray) -> None:
    """Copy the rows `numbers[:count]`, whose first `consecutive` follow one another. LANES divides both counts."""
    first = 0
    for index in range(len(rows.layout)):
        group = rows.layout[index]
        address, kind, columns = group.address, group.kind, group.columns
        down, across = group.row_stride, group.column_stride
        done = consecutive if down == simd.size_of(kind) else 0
        if done:
            for j in range(columns):
                top = address + j * across + numbers[0] * down
                for t in range(0, done, LANES):
                    simd.store(panel, first + j, t, simd.read(top + t * down, kind))
        if kind == simd.FLOAT64:
            paired = columns - columns % 2 if across == 8 else 0
            for t in range(done, count, LANES):
                distances = lanes.offsets(numbers, t, down)
                for j in range(0, paired, 2):
                    left, right = lanes.gather_two(address + 8 * j, distances)
                    simd.store(panel, first + j, t, left)
                    simd.store(panel, first + j + 1, t, right)
                for j in range(paired, columns):
                    simd.store(panel, first + j, t, lanes.gather(address + j * across, distances))
        else:
            for j in range(columns):
                for t in range(done, count):
                    panel[first + j, t] = simd.read_one(address + j * across + numbers[t] * down, kind)
        first += columns
    if len(rows.shifts) or rows.hides_nan:
        for j in range(rows.width):
            shift = simd.splat(rows.shifts[j] if len(rows.shifts) else 0.0)
            for t in range(0, count, LANES):
                value = simd.load(panel, j, t) - shift
                if rows.hides_nan:
                    value = lanes.where(value <= value, value, simd.splat(0.0))
                simd.store(panel, j, t, value)


@inline
def prefetch_rows(rows: Rows, first: int, last: int) -> None:
    """Start to fetch those positions from memory. They may run past the end."""
    for index in range(len(rows.layout)):
        group = rows.layout[index]
        address, columns = group.address, group.columns
        down, across = group.row_stride, group.column_stride
        if len(rows.order):
            for position in range(first, min(last, len(rows.order))):
                _prefetch_run(address + rows.order[position] * down, columns, across)
        elif 0 < down <= 8:
            for j in range(columns):
                _prefetch_run(address + j * across + first * down, last - first, down)
        elif 0 < down <= columns * 8 + CACHE_LINE:
            _prefetch_run(address + first * down, (last - first) * down, 1)


@inline
def _prefetch_run(address: int, count: int, stride: int) -> None:
    if not 0 <= stride <= CACHE_LINE:
        for k in range(count):
            lanes.prefetch(address + k * stride)
    else:
        line, end = address // CACHE_LINE * CACHE_LINE, address + (count - 1) * stride
        while line <= end:
            lanes.prefetch(line)
            line += CACHE_LINE


@lean_kernel
def find_slopes(layout: np.ndarray, count: int, is_slope: np.ndarray) -> None:
    """Mark the first columns that vary in a sample of the `count` rows, or all of them if none does.

    A wrong guess only sends more fits to pairs of floats.
    """
    step, column, slopes = max(1, count // _SAMPLED_ROWS), 0, 0
    for index in range(len(layout)):
        group = layout[index]
        for j in range(min(group.columns, len(is_slope) - column)):
            top, varies = group.address + j * group.column_stride, False
            for row in range(0, count, step):
                value = simd.read_one(top + row * group.row_stride, group.kind)
                varies |= value != simd.read_one(top, group.kind)
            is_slope[column] = varies
            column, slopes = column + 1, slopes + varies
    for j in range(len(is_slope)):
        is_slope[j] |= slopes == 0


@kernel
def survey(rows: Rows, first: int, last: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In those rows, each column's least and greatest value, and least magnitude above 0. NaN is ignored."""
    least, greatest = np.full((rows.width, LANES), np.inf), np.full((rows.width, LANES), -np.inf)
    tiniest, zero = np.full((rows.width, LANES), np.inf), simd.splat(0.0)
    panel, numbers = np.empty((rows.width, _SURVEY_ROWS + LANES)), np.empty(_SURVEY_ROWS, np.intp)
    for start in range(first, last, _SURVEY_ROWS):
        for t in range(_SURVEY_ROWS):
            numbers[t] = min(start + t, last - 1)
        read_rows(rows, numbers, _SURVEY_ROWS, 0, panel)
        for t in range(0, _SURVEY_ROWS, LANES):
            for j in range(rows.width):
                value = simd.load(panel, j, t)
                magnitude = simd.magnitude(value)
                low, tiny = lanes.get(least, j, 0), lanes.get(tiniest, j, 0)
                lanes.put(least, j, 0, lanes.where(low > value, value, low))
                lanes.put(greatest, j, 0, lanes.maximum(value, lanes.get(greatest, j, 0)))
                lanes.put(
                    tiniest, j, 0, lanes.where((magnitude > zero) & (tiny > magnitude), magnitude, tiny)
                )
    return least, greatest, tiniest
