"""The Gram matrix of a range of rows, into one lane of a batch. While summing, the lanes hold neighbouring rows."""

from typing import Any, NamedTuple

import numpy as np

from fastreg.kernels import lanes, precise, simd
from fastreg.kernels.jit import allocating_helper, inline, kernel
from fastreg.kernels.precise import Pair
from fastreg.kernels.simd import LANES
from fastreg.many.kernels.batch import Batch, zeros
from fastreg.many.kernels.rows import CHUNK, Rows, decay_between, prefetch_rows, read_rows, weight_at

# The error of an entry, relative to the product of its columns' norms. It includes that of the factorisation.
FLOAT_NOISE, PAIR_NOISE = 4e-16, 1e-30
_OVERHANG = 2  # a tile of sums may reach this far past the last column
BLOCK = 32 * LANES  # rows that are summed in registers


class Panel(NamedTuple):
    """A block of rows, with a column of [X Y] in each row of `values`."""

    numbers: np.ndarray  # of the rows
    weights: np.ndarray
    values: np.ndarray
    weighted: np.ndarray  # the same array as `values`, if there are no weights
    weighted_low: np.ndarray
    norms: np.ndarray
    sums: np.ndarray  # the block's Gram matrix
    sums_low: np.ndarray
    total: np.ndarray  # that of all blocks so far
    total_low: np.ndarray
    products: np.ndarray  # each column times the residual, as a vector of partial sums
    products_low: np.ndarray


@allocating_helper
def new_panel(rows: Rows) -> Panel:
    height, length = rows.width + _OVERHANG, BLOCK + 8  # rows a power of two apart would evict each other
    side = (height // LANES + 2) * LANES
    values = zeros(height, length)
    return Panel(
        numbers=np.zeros(BLOCK, np.intp),
        weights=zeros(1, BLOCK),
        values=values,
        weighted=zeros(height, length) if len(rows.weights) else values,
        weighted_low=zeros(height, length if len(rows.weights) else 0),
        norms=zeros(1, side),
        sums=zeros(height, side),
        sums_low=zeros(height, side),
        total=zeros(height, side),
        total_low=zeros(height, side),
        products=zeros(height, LANES),
        products_low=zeros(height, LANES),
    )


@inline
def sum_range(rows: Rows, first: int, last: int, in_pairs: bool, panel: Panel) -> None:
    """The panel's total of the positions from `first` up to `last`. Exponential weights are relative to the last."""
    start = first
    while start < last:
        end = min(last, (start // CHUNK + 1) * CHUNK) if len(rows.chunks) else last
        if len(rows.chunks) and end - start == CHUNK:
            _load_chunk(panel, rows, start // CHUNK, decay_between(rows, end - 1, last - 1))
        else:
            end = min(end, start + BLOCK)
            _sum_block(panel, rows, start, fill(panel, rows, start, end - start, last - 1), in_pairs)
        _add_block(panel, rows.width, in_pairs, start == first)
        start = end


@inline
def put_total(panel: Panel, batch: Batch, lane: int) -> None:
    for i in range(batch.width):
        for j in range(i + 1):
            lanes.stay_rolled(j)
            lanes.put_lane(batch.gram, i, j, lane, lanes.entry(panel.total, i, j))
            lanes.put_lane(batch.gram_low, i, j, lane, lanes.entry(panel.total_low, i, j))


@kernel
def sum_chunks(rows: Rows, first: int, last: int, chunks: np.ndarray) -> None:
    """Fill those entries of what is to be `rows.chunks`."""
    panel = new_panel(rows)
    for chunk in range(first, last):
        sum_range(rows, chunk * CHUNK, (chunk + 1) * CHUNK, True, panel)
        for i in range(rows.width):
            for j in range(i + 1):
                chunks[chunk, i, j, 0], chunks[chunk, i, j, 1] = panel.total[i, j], panel.total_low[i, j]


@inline
def _load_chunk(panel: Panel, rows: Rows, chunk: int, scale: float) -> None:
    for i in range(rows.width):
        for j in range(i + 1):
            lanes.stay_rolled(j)
            panel.sums[i, j] = scale * rows.chunks[chunk, i, j, 0]
            panel.sums_low[i, j] = scale * rows.chunks[chunk, i, j, 1]


@inline
def _sum_block(panel: Panel, rows: Rows, first: int, count: int, in_pairs: bool) -> None:
    if in_pairs:
        _find_norms(panel, rows.width, count)
    # Later rows are fetched a few at a time between the tiles, so that neither waits for the other.
    side = 2 if in_pairs else 3
    tiles_down = (rows.width + side - 1) // side
    upcoming, share = first + BLOCK, 2 * count // (tiles_down * (tiles_down + 1)) + 1
    for i in range(0, rows.width, side):
        for j in range(0, i + 1, side):
            prefetch_rows(rows, upcoming, upcoming + share)
            upcoming += share
            if j >= rows.p and j != i:  # no fit needs the product of one target with another
                continue
            if in_pairs:
                _sum_pair_tile(panel, i, j, count, len(rows.weights) > 0)
            else:
                _sum_float_tile(panel, i, j, count)


@inline
def fill(panel: Panel, rows: Rows, first: int, count: int, anchor: int) -> int:
    """Returns the count, rounded up to whole vectors with rows of zeros."""
    padded = (count + LANES - 1) // LANES * LANES
    if len(rows.order):
        for t in range(count):
            panel.numbers[t] = rows.order[first + t]
    else:
        for t in range(count):
            panel.numbers[t] = first + t
    for t in range(count, padded):
        panel.numbers[t] = panel.numbers[0]
    read_rows(rows, panel.numbers, padded, 0 if len(rows.order) else count - count % LANES, panel.values)
    if count < padded:
        t, real = padded - LANES, simd.ones_below(count % LANES)
        for j in range(rows.width):
            simd.store(panel.values, j, t, real * simd.load(panel.values, j, t))
    if len(rows.weights):
        for t in range(count):
            panel.weights[0, t] = weight_at(rows, first + t, anchor)
        for j in range(rows.width):
            for t in range(0, padded, LANES):
                weight, value = simd.load(panel.weights, 0, t), simd.load(panel.values, j, t)
                simd.store(panel.weighted, j, t, weight * value)
                simd.store(panel.weighted_low, j, t, simd.fms(weight, value, weight * value))
    return padded


@inline
def _add_block(panel: Panel, width: int, in_pairs: bool, is_first: bool) -> None:
    """In pairs of floats, so that errors do not grow with the number of blocks."""
    for i in range(width):
        for j in range(0, i + 1, LANES):
            high = simd.load(panel.sums, i, j)
            low = simd.load(panel.sums_low, i, j) if in_pairs else simd.splat(0.0)
            if not is_first:
                high, error = precise.two_sum(simd.load(panel.total, i, j), high)
                low = low + error + simd.load(panel.total_low, i, j)
            high, low = precise.two_sum(high, low)
            simd.store(panel.total, i, j, high)
            simd.store(panel.total_low, i, j, low)


@inline
def _sum_float_tile(panel: Panel, i: int, j: int, count: int) -> None:
    """3 x 3 entries. Each store runs on into those of later tiles."""
    zero = simd.splat(0.0)
    top = middle = bottom = (zero, zero, zero)
    for t in range(0, count, LANES):
        left, right = _three(panel.weighted, i, t), _three(panel.values, j, t)
        top = _extend_three(top, left[0], right)
        middle = _extend_three(middle, left[1], right)
        bottom = _extend_three(bottom, left[2], right)
    simd.store(panel.sums, i, j, lanes.totals(top[0], top[1], top[2], zero))
    simd.store(panel.sums, i + 1, j, lanes.totals(middle[0], middle[1], middle[2], zero))
    simd.store(panel.sums, i + 2, j, lanes.totals(bottom[0], bottom[1], bottom[2], zero))


@inline
def _three(matrix: np.ndarray, i: int, t: int) -> Any:
    return simd.load(matrix, i, t), simd.load(matrix, i + 1, t), simd.load(matrix, i + 2, t)


@inline
def _extend_three(sums: Any, a: Any, b: Any) -> Any:
    return (
        simd.multiply_add(a, b[0], sums[0]),
        simd.multiply_add(a, b[1], sums[1]),
        simd.multiply_add(a, b[2], sums[2]),
    )


@inline
def _find_norms(panel: Panel, width: int, count: int) -> None:
    for j in range(0, width, 3):
        first = second = third = simd.splat(0.0)
        for t in range(0, count, LANES):
            left, right = _three(panel.weighted, j, t), _three(panel.values, j, t)
            first = simd.multiply_add(left[0], right[0], first)
            second = simd.multiply_add(left[1], right[1], second)
            third = simd.multiply_add(left[2], right[2], third)
        simd.store(panel.norms, 0, j, simd.sqrt(lanes.totals(first, second, third, simd.splat(0.0))))


@inline
def _sum_pair_tile(panel: Panel, i: int, j: int, count: int, has_weights: bool) -> None:
    """2 x 2 entries."""
    top = _start(panel, i, j), _start(panel, i, j + 1)
    bottom = _start(panel, i + 1, j), _start(panel, i + 1, j + 1)
    for t in range(0, count, LANES):
        lanes.stay_rolled(t)
        right = simd.load(panel.values, j, t), simd.load(panel.values, j + 1, t)
        top = _extend_two(top, simd.load(panel.weighted, i, t), right)
        bottom = _extend_two(bottom, simd.load(panel.weighted, i + 1, t), right)
        if has_weights:
            top = _extend_low(top, simd.load(panel.weighted_low, i, t), right)
            bottom = _extend_low(bottom, simd.load(panel.weighted_low, i + 1, t), right)
    _finish_two(panel, i, j, top)
    _finish_two(panel, i + 1, j, bottom)


@inline
def offset_for(norm: float, other_norm: float) -> Any:
    """A start for the dot product of columns with those norms, which its terms cannot halve or double."""
    return simd.splat(3 * norm * other_norm)


@inline
def add_product(total: Pair, a: Any, b: Any) -> Pair:
    """For a sum that began at `offset_for`. Its change is an exact difference, which shows what was rounded off."""
    high = simd.fma(a, b, total[0])
    return high, total[1] + simd.fms(a, b, high - total[0])


@inline
def _start(panel: Panel, i: int, j: int) -> Pair:
    return offset_for(lanes.entry(panel.norms, 0, i), lanes.entry(panel.norms, 0, j)), simd.splat(0.0)


@inline
def _extend_two(sums: Any, a: Any, b: Any) -> Any:
    return add_product(sums[0], a, b[0]), add_product(sums[1], a, b[1])


@inline
def _extend_low(sums: Any, a_low: Any, b: Any) -> Any:
    first, second = sums
    return (first[0], simd.fma(a_low, b[0], first[1])), (second[0], simd.fma(a_low, b[1], second[1]))


@inline
def _finish_two(panel: Panel, i: int, j: int, sums: Any) -> None:
    first, second, zero = sums[0], sums[1], simd.splat(0.0)
    # The high parts are multiples of the offset's last place, so their totals are exact too.
    highs = first[0] - _start(panel, i, j)[0], second[0] - _start(panel, i, j + 1)[0]
    simd.store(panel.sums, i, j, lanes.totals(highs[0], highs[1], zero, zero))
    simd.store(panel.sums_low, i, j, lanes.totals(first[1], second[1], zero, zero))
