"""The Gram matrix of [X Y] in float64, in one pass.

The result holds X'[X Y] from the diagonal rightwards. Its last row holds each target's sum of squares, in that
target's column, and in column 0 the number of blocks in which the supposedly constant column was not.
"""

import numpy as np

from fastreg.kernels import simd
from fastreg.kernels.jit import helper, kernel
from fastreg.kernels.panel import ADDRESS, BLOCK_ROWS, KIND, ROW_STRIDE, list_lines, new_panel, pack
from fastreg.kernels.products import add_multiple, add_products, dot
from fastreg.kernels.simd import LANES

NO_CONSTANT = -1
_SAMPLE_ROWS = 61  # a prime, so that the sample seldom falls in step with a seasonal column
_RUN_ROWS = 16 * BLOCK_ROWS  # short runs of additions keep rounding errors from piling up
_MOST_LINES = 4096


@helper
def sample_step(rows: int) -> int:
    return rows // _SAMPLE_ROWS | 1


@kernel
def choose_shift(layout: np.ndarray, rows: int, p: int, width: int, weighted: bool) -> tuple[np.ndarray, int]:
    """The means of a sample of rows, as `shift[0]`, and the last column of X that is constant in the sample.

    Subtracting the means changes only that column's coefficient, and makes uncentred data well-conditioned.
    """
    step = sample_step(rows)
    count = (rows - 1) // step + 1
    sample, shift = new_panel(width + 1, count), new_panel(0, width)
    pack(layout, 0, count, step, sample)
    constant = p - 1
    while constant != NO_CONSTANT and not _holds(sample, constant, count, sample[constant, 0]):
        constant -= 1
    if constant != NO_CONSTANT:
        for j in range(width):
            total, mass = 0.0, 5e-324
            for row in range(count):
                weight = sample[width, row] if weighted else 1.0
                total += weight * (sample[j, row] - sample[j, 0])
                mass += weight
            shift[0, j] = sample[j, 0] + total / mass
    return shift, constant


@helper
def _holds(panel: np.ndarray, j: int, rows: int, value: float) -> bool:
    same = value != 0
    for row in range(rows):
        same &= panel[j, row] == value
    return same


@helper
def _add_in_place(x_address: int, y_address: int, gram: np.ndarray) -> None:
    """A block of one column and one target, whose three products cost less than a copy would."""
    xx = xy = yy = simd.splat(0.0)
    for offset in range(0, 8 * BLOCK_ROWS, 8 * LANES):
        x, y = simd.read(x_address + offset, simd.FLOAT64), simd.read(y_address + offset, simd.FLOAT64)
        xx, xy, yy = simd.multiply_add(x, x, xx), simd.multiply_add(x, y, xy), simd.multiply_add(y, y, yy)
    gram[0, 0] += simd.total(xx)
    gram[0, 1] += simd.total(xy)
    gram[-1, 1] += simd.total(yy)


@kernel
def accumulate(
    layout: np.ndarray,
    first: int,
    last: int,
    p: int,
    width: int,
    weighted: bool,
    shift: np.ndarray,
    constant: int,
) -> np.ndarray:
    """Of rows `first` to `last`, less the shift, times the roots of the weights that follow Y in the layout."""
    gram, panel = new_panel(p, width), new_panel(width + 1, min(BLOCK_ROWS, last - first))
    run = new_panel(p, width) if last - first > _RUN_ROWS else gram
    lines = np.empty((1, _MOST_LINES), np.intp)
    two_vectors = width == len(layout) == 2 and p == 1 and constant == NO_CONSTANT
    for group in range(2 * two_vectors):
        two_vectors &= layout[group, ROW_STRIDE] == 8 and layout[group, KIND] == simd.FLOAT64
    for start in range(first, last, BLOCK_ROWS):
        rows = min(BLOCK_ROWS, last - start)
        if two_vectors and rows == BLOCK_ROWS:
            _add_in_place(layout[0, ADDRESS] + 8 * start, layout[1, ADDRESS] + 8 * start, run)
        else:
            length = pack(layout, start, rows, 1, panel)
            if constant != NO_CONSTANT:
                run[-1, 0] += not _holds(panel, constant, rows, shift[0, constant])
            if weighted or constant != NO_CONSTANT:
                for row in range(0, length, LANES):
                    root = (
                        simd.sqrt(simd.load(panel, width, row)) if weighted else simd.ones_below(rows - row)
                    )
                    for j in range(width):
                        centre = simd.splat(0.0 if j == constant else shift[0, j])
                        simd.store(panel, j, row, (simd.load(panel, j, row) - centre) * root)
            count = list_lines(layout, start + rows, min(BLOCK_ROWS, last - start - rows), lines)
            add_products(run, panel, p, panel, width, 0, length, True, lines, count)
            for j in range(p, width):
                run[-1, j] += dot(panel, j, panel, j, length)
        if last - first > _RUN_ROWS and ((start + rows - first) % _RUN_ROWS == 0 or start + rows == last):
            for i in range(len(run)):
                add_multiple(gram, i, 1.0, run, i, width)
                add_multiple(run, i, -1.0, run, i, width)
    return gram
