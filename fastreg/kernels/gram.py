"""The Gram matrix of [X Y] in one pass, with its products in float64 or float32."""

from typing import NamedTuple

import numpy as np

from fastreg.kernels import occupancy, precise, prefetch, simd
from fastreg.kernels.jit import allocating_helper, helper, kernel
from fastreg.kernels.panel import BLOCK_ROWS, Span, new_panel, pack
from fastreg.kernels.products import add_products, dot
from fastreg.kernels.simd import LANES

# Between these sums of squares, neither a product nor its rounding error leaves the range of float64.
MIN_SQUARES, MAX_SQUARES = 1e-150, 1e150

_SAMPLE_ROWS = 61  # at least, in which a constant column must be constant
_TYPICAL_ROWS = 24  # of those, at most, for the shift


class Shift(NamedTuple):
    """What is taken off each column. That changes only the coefficient of X's constant column, and
    makes uncentred data well-conditioned. Without a constant column, the values are all 0.
    """

    values: np.ndarray  # for X, Y and the weights; 0 for the constant column and the weights
    has_constant: bool
    constant: int  # which column that is
    level: float  # and its value


class Gram(NamedTuple):
    """Weighted sums of products of the shifted columns."""

    products: np.ndarray  # a panel: X'[X Y], from the diagonal rightwards
    errors: np.ndarray  # what rounding took from `products` as blocks were added; empty for float32
    target_squares: np.ndarray
    # For each column of X, 0 if its shifted values are all -1, 0 or 1, as an indicator's are. Their products are exact.
    misfits: np.ndarray = np.empty(0)  # empty where that is not known


@allocating_helper
def no_shift(width: int) -> Shift:
    return Shift(np.zeros(width + 1), False, 0, 1.0)


@helper
def sample_step(rows: int) -> int:
    """Odd, so that a column that alternates shows both of its values."""
    return rows // (2 * _SAMPLE_ROWS) * 2 + 1


@kernel
def choose_shift(span: Span) -> Shift:
    """From a sample of the rows. The constant is the last column of X that is constant there."""
    if not _may_have_constant(span):
        return no_shift(span.width)
    step = sample_step(span.last)
    count = (span.last - 1) // step + 1
    sample, values = new_panel(span.width + 1, count), np.zeros(span.width + 1)
    pack(span.layout, 0, count, step, values, sample)
    for constant in range(span.p - 1, -1, -1):
        level = sample[constant, 0]
        if level != 0 and _is_level(sample, constant, count, level):
            for j in range(span.width):
                values[j] = 0.0 if j == constant else _typical_value(sample, j, count, span)
            return Shift(values, True, constant, level)
    return no_shift(span.width)


@helper
def _may_have_constant(span: Span) -> bool:
    """Whether any column of X ends as it starts. That is much quicker to tell than taking a sample."""
    column = 0
    for index in range(len(span.layout)):
        group = span.layout[index]
        for j in range(min(group.columns, span.p - column)):
            top = group.address + j * group.column_stride
            bottom = top + (span.last - 1) * group.row_stride
            if simd.read_one(top, group.kind) == simd.read_one(bottom, group.kind):
                return True
        column += group.columns
    return False


@helper
def _typical_value(sample: np.ndarray, j: int, count: int, span: Span) -> float:
    """The value nearest the mean. Unlike the mean, it leaves whole numbers whole and an indicator's zeros 0."""
    step = count // _TYPICAL_ROWS + 1
    total, mass = 0.0, 0.0
    for row in range(0, count, step):
        weight = sample[span.width, row] if span.weighted else 1.0
        total += weight * sample[j, row]
        mass += weight
    mean, nearest = total / mass, sample[j, 0]
    distance = abs(nearest - mean)
    for row in range(0, count, step):
        if abs(sample[j, row] - mean) < distance:
            nearest, distance = sample[j, row], abs(sample[j, row] - mean)
    return nearest


@helper
def _is_level(panel: np.ndarray, j: int, rows: int, level: float) -> bool:
    same = True
    for row in range(rows):
        same &= panel[j, row] == panel.dtype.type(level)
    return same


@helper
def block_rows(panel_itemsize: int) -> int:
    """As many bytes of each column, whatever the precision."""
    return BLOCK_ROWS * 8 // panel_itemsize


@kernel
def accumulate(span: Span, shift: Shift, panel: np.ndarray, gram: Gram) -> bool:
    """Add the span's rows, in the panel's precision. False if the constant column proves not to be constant."""
    p, width, block = span.p, span.width, block_rows(panel.itemsize)
    addresses, target_errors = prefetch.new_list(), np.zeros(width - p)
    occupied = np.empty(width + 4, np.intp)  # tiles overhang
    is_two_vectors = _are_two_vectors(span) and not shift.has_constant and len(gram.errors) > 0
    for start in range(span.first, span.last, block):
        rows = min(block, span.last - start)
        if is_two_vectors and rows == block:
            products, squares = _vector_products(span.layout, start, rows)
            for j in range(2):
                gram.products[0, j], error = precise.two_sum(gram.products[0, j], products[j])
                gram.errors[0, j] += error
            gram.target_squares[0], error = precise.two_sum(gram.target_squares[0], squares)
            target_errors[0] += error
            if len(gram.misfits):
                gram.misfits[0] = 1.0  # these rows are not looked at
            continue
        length = pack(span.layout, start, rows, 1, shift.values, panel)
        if shift.has_constant and not _is_level(panel, shift.constant, rows, shift.level):
            return False
        if span.weighted:
            _weigh(panel, width, length)
        upcoming = prefetch.list_rows(
            span.layout, start + rows, prefetch.following_rows(span, start + rows, block), addresses
        )
        for j in range(len(gram.misfits)):
            if gram.misfits[j] == 0:
                gram.misfits[j] = _misfit(panel, j, length)
        is_sparse = p >= occupancy.MIN_COLUMNS and occupancy.find(panel, width, length, occupied)
        steps = occupied if is_sparse else occupied[:0]
        add_products(gram.products, gram.errors, panel, p, width, length, steps, upcoming)
        for k in range(width - p):
            squares = dot(panel, p + k, panel, p + k, length)
            gram.target_squares[k], error = precise.two_sum(gram.target_squares[k], squares)
            target_errors[k] += error
    for k in range(width - p):
        gram.target_squares[k] += target_errors[k]
    if span.last - span.first > block:
        _absorb_errors(gram, p, width)
    return True


@helper
def _weigh(panel: np.ndarray, width: int, length: int) -> None:
    """Multiply each row by the root of its weight, which follows the other columns."""
    for row in range(0, length, 2 * LANES):
        root = simd.sqrt(simd.load(panel, width, row))
        next_root = simd.sqrt(simd.load(panel, width, row + LANES))
        for j in range(width):
            simd.store(panel, j, row, simd.load(panel, j, row) * root)
            simd.store(panel, j, row + LANES, simd.load(panel, j, row + LANES) * next_root)


@helper
def _misfit(panel: np.ndarray, j: int, length: int) -> float:
    """The size of x³ - x over the column, which is 0 for -1, 0 and 1 alone."""
    even = odd = simd.splat(0.0)
    for row in range(0, length, 2 * LANES):
        x, next_x = simd.load(panel, j, row), simd.load(panel, j, row + LANES)
        even = even + simd.magnitude(simd.fms(x * x, x, x))
        odd = odd + simd.magnitude(simd.fms(next_x * next_x, next_x, next_x))
        if row == 0 and simd.total(even + odd) != 0:
            break
    return simd.total(even + odd)


@helper
def _are_two_vectors(span: Span) -> bool:
    """One packed float64 column and one such target, whose three products cost less than a copy would."""
    suits = span.width == len(span.layout) == 2 and span.p == 1
    for index in range(len(span.layout) if suits else 0):
        suits &= span.layout[index].row_stride == 8 and span.layout[index].kind == simd.FLOAT64
    return suits


@helper
def _vector_products(layout: np.ndarray, first: int, rows: int) -> tuple[tuple[float, float], float]:
    """x'x and x'y, and then y'y."""
    x_address, y_address = layout[0].address, layout[1].address
    xx = xy = yy = next_xx = next_xy = next_yy = simd.splat(0.0)
    for offset in range(8 * first, 8 * (first + rows), 8 * LANES):
        x, y = simd.read_float64(x_address + offset), simd.read_float64(y_address + offset)
        # Two sums of each kind take turns, so that neither waits for its own last step.
        xx, next_xx = next_xx, simd.multiply_add(x, x, xx)
        xy, next_xy = next_xy, simd.multiply_add(x, y, xy)
        yy, next_yy = next_yy, simd.multiply_add(y, y, yy)
    return (simd.total(xx + next_xx), simd.total(xy + next_xy)), simd.total(yy + next_yy)


@helper
def _absorb_errors(gram: Gram, p: int, width: int) -> None:
    """Make each product the float nearest to the whole sum."""
    for i in range(p if len(gram.errors) else 0):
        for j in range(i, width, LANES):
            total, error = precise.two_sum(simd.load(gram.products, i, j), simd.load(gram.errors, i, j))
            simd.store(gram.products, i, j, total)
            simd.store(gram.errors, i, j, error)


@kernel
def merge(gram: Gram, other: Gram, p: int) -> None:
    """Add the sums over other rows, taken with the same shift."""
    width = p + len(gram.target_squares)
    for i in range(p):
        for j in range(i, width, LANES):
            total, error = precise.two_sum(simd.load(gram.products, i, j), simd.load(other.products, i, j))
            if len(gram.errors):
                error = error + (simd.load(gram.errors, i, j) + simd.load(other.errors, i, j))
                total, error = precise.two_sum(total, error)
                simd.store(gram.errors, i, j, error)
            simd.store(gram.products, i, j, total)
    for k in range(width - p):
        gram.target_squares[k] += other.target_squares[k]
    for j in range(len(gram.misfits)):
        gram.misfits[j] += other.misfits[j]
