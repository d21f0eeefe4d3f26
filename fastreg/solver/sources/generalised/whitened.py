"""The weighted products of columns, under each kind of covariance."""

import numpy as np
from numba import boolean, float64, intp

from fastreg.covariance import AR, Banded, BlockDiagonal, Toeplitz
from fastreg.covariance.autoregressive import whiten_rows
from fastreg.covariance.base import Covariance
from fastreg.covariance.envelope import Envelope
from fastreg.covariance.roots import Root
from fastreg.inputs import require_memory
from fastreg.kernels.jit import MATRIX, RESULT, VECTOR, entry
from fastreg.kernels.row_tiles import memory_of, new_sums
from fastreg.solver.sources.generalised import blocks
from fastreg.solver.sources.generalised.blocks import RUN_ROWS, Products
from fastreg.solver.sources.generalised.columns import Columns, write_rows
from fastreg.threads import reduce_in_turn, reduce_parts

_CONVERTED_CELLS = 1 << 18
_CHUNK_CELLS = 1 << 17
_MIN_CHUNK_ROWS_PER_COLUMN = 256  # so that the products of a wide chunk are worth sharing among threads
_MAX_WHITENED_TOEPLITZ = 500  # rows; beyond them, N log N for each column costs less than N²


def whitened_products(whitener: Covariance | Root, columns: Columns) -> Products:
    if isinstance(whitener, AR):
        return _autoregressive_products(whitener, columns)
    if isinstance(whitener, Toeplitz) and needs_transforms(whitener):
        return _toeplitz_products(whitener, columns)
    if isinstance(whitener, Banded | BlockDiagonal) and isinstance(whitener.factor, Envelope):
        return _envelope_products(whitener.factor, columns)
    return Products(*whitened_sums(whitener, columns.copy(), columns.p, columns.width))


def needs_transforms(covariance: Covariance) -> bool:
    return isinstance(covariance, Toeplitz) and (covariance.size or 0) > _MAX_WHITENED_TOEPLITZ


def whitened_sums(
    whitener: Covariance | Root, block: np.ndarray, p: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The cross products and the targets' squares. The block is overwritten."""
    white = whitener.whiten(block)
    if white is not block:  # a block has room for the kernels to overhang, which another array lacks
        block = block[: len(white)]
        block[:] = white
    return blocks.own_sums(block, p, width)


def _envelope_products(factor: Envelope, columns: Columns) -> Products:
    """Each row depends on a few whitened rows before it, so only those are kept from one chunk to the next."""
    count, p, width = columns.count, columns.p, columns.width
    step = max(_CHUNK_CELLS // width, _MIN_CHUNK_ROWS_PER_COLUMN * p)
    firsts = range(0, count, step)
    length = min(count, step + max(map(factor.reach, firsts)))
    require_memory(8 * length * width, "whitening X")
    block, filled = blocks.new_block(length, width), 0

    def sums_from(first: int) -> tuple[np.ndarray, np.ndarray]:
        nonlocal filled
        past = factor.reach(first)
        block[:past] = block[filled - past : filled]
        filled = past + min(step, count - first)
        columns.write(first, block[past:filled])
        factor.whiten(block[:filled], first)
        return blocks.own_sums(block[past:filled], p, width)

    # In a running total, the rounding errors of many chunks would pile up.
    return Products(*reduce_in_turn(map(sums_from, firsts), blocks.add_sums))


def _toeplitz_products(covariance: Toeplitz, columns: Columns) -> Products:
    p, width = columns.p, columns.width
    require_memory(72 * columns.count * width, "the Fourier transforms of X")
    with np.errstate(all="ignore"):  # the caller reports what is not finite
        A, B = covariance.split_inverse(np.ascontiguousarray(columns.copy()[:, :width].T))
        target_squares = np.square(A[p:]).sum(axis=1) - np.square(B[p:]).sum(axis=1)
        height = width if width <= 2 * p else p  # BLAS takes half as long over a whole symmetric product
        return Products(A[:height] @ A.T - B[:height] @ B.T, target_squares)


def _autoregressive_products(covariance: AR, columns: Columns) -> Products:
    """Each row depends on a few before it, so this needs no whitened copy of the data."""
    coefficients, first_rows = covariance.filters
    p, width, order = columns.p, columns.width, len(coefficients)

    def part(first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        start = max(0, first - order)
        X, Y = columns.values(start, last)
        return stream()(X, Y, columns.shift, columns.has_ones, coefficients, first_rows, first - start)

    step = blocks.part_rows(columns.count, (p + 16 + 2 * order) * width, p)
    step = min(step, max(_CONVERTED_CELLS // width, 8 * p))
    return Products(*reduce_parts(part, columns.count, max(step, 2 * order), blocks.add_sums))


@entry(MATRIX, MATRIX, VECTOR, boolean, float64[::1], RESULT, intp)
def stream(
    X: np.ndarray,
    Y: np.ndarray,
    shift: np.ndarray,
    has_ones: bool,
    coefficients: np.ndarray,
    first_rows: np.ndarray,
    first: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The products of the whitened rows from `first`, which is 0 only at the start of the data."""
    p, width, order = has_ones + X.shape[1], len(shift), len(coefficients)
    run_rows = max(RUN_ROWS, 2 * order)
    cross, target_squares = new_sums(p, width), np.zeros(width - p)
    block = blocks.new_scratch(min(order + run_rows, len(X)), width)
    for top in range(first, len(X), run_rows):
        start, bottom = max(0, top - order), min(top + run_rows, len(X))
        write_rows(X[start:bottom], Y[start:bottom], shift, has_ones, block)
        whiten_rows(coefficients, first_rows, block[: bottom - start], top == 0)
        run, upcoming = block[top - start :], memory_of(X[bottom : bottom + run_rows])
        blocks.add_run(cross, target_squares, run, run, bottom - top, p, upcoming)
    return cross, target_squares
