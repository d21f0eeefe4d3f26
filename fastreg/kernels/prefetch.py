"""Fetching the next block of rows from memory while the processor is busy with this one."""

import numpy as np

from fastreg.kernels import simd
from fastreg.kernels.jit import allocating_helper, inline
from fastreg.kernels.panel import Span
from fastreg.kernels.simd import CACHE_LINE

LINE_PAIR = 2 * CACHE_LINE
_MIN_CELLS = 1 << 15
_MAX_PAIRS = 2048  # more would push each other out of the cache


@allocating_helper
def new_list() -> np.ndarray:
    return np.empty(_MAX_PAIRS, np.intp)


@allocating_helper
def list_rows(layout: np.ndarray, first: int, rows: int, addresses: np.ndarray) -> np.ndarray:
    """The start of `addresses`, filled with one for each pair of cache lines in those rows, as far as they fit."""
    count = 0
    for index in range(len(layout) if rows else 0):
        group = layout[index]
        near, run_length = group.row_stride, rows
        far, runs = group.column_stride, group.columns
        if abs(near) > abs(far) and runs > 1:
            near, run_length, far, runs = far, runs, near, run_length
        if far == near * run_length:  # the runs touch, and so are one
            run_length, runs = run_length * runs, 1
        gap = max(near, LINE_PAIR)
        pairs = max(0, (near * run_length + gap - 1) // gap)
        for run in range(runs):
            address = group.address + first * group.row_stride + run * far
            for _ in range(min(pairs, len(addresses) - count)):
                addresses[np.uintp(count)] = address
                address += gap
                count += 1
    return addresses[:count]


@inline
def following_rows(span: Span, end: int, block: int) -> int:
    """How many rows to fetch after those up to `end`. For a short span, fetching costs more than it saves."""
    is_long = (span.last - span.first) * span.width > _MIN_CELLS
    return min(block, span.last - end) if is_long else 0


@inline
def share(addresses: np.ndarray, turns: int) -> int:
    """How many to fetch each time, so that all are fetched in that many turns."""
    return len(addresses) // max(turns, 1) + 1


@inline
def fetch(addresses: np.ndarray, done: int, count: int) -> int:
    """Fetch up to `count` more after the first `done`, and return how many are then done."""
    end = min(done + count, len(addresses))
    for index in range(done, end):
        address = addresses[np.uintp(index)]
        simd.prefetch(address)
        simd.prefetch(address + CACHE_LINE)
    return end
