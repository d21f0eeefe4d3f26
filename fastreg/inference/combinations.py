"""Linear combinations of every row's columns, to 11 digits however far their terms cancel."""

from collections.abc import Callable

import numpy as np

from fastreg.inference.kernels.combine import BATCH, Combinations, combine_span
from fastreg.kernels.panel import round_up
from fastreg.solver.sources.rows import Rows
from fastreg.threads import run_parts

MAX_CANCELLATION = 1e5  # the most that float64 terms may exceed their sum by

_PART_CELLS = 1 << 17


def combinations_of(multipliers: np.ndarray, low: np.ndarray, cancellations: np.ndarray) -> Combinations:
    """`cancellations` says, for each row of multipliers, how many times its terms may exceed their sum."""
    outputs, width = multipliers.shape
    padded = np.zeros((2, round_up(outputs, BATCH), width))
    padded[:, :outputs] = multipliers, low
    batches = padded.reshape(2, -1, BATCH, width).swapaxes(2, 3)
    is_used = batches[0].any(axis=2)
    used = np.argsort(~is_used, axis=1, kind="stable")
    packed = np.ascontiguousarray(batches[:, np.arange(len(used))[:, None], used])
    is_harmless = np.logical_and.reduceat(cancellations <= MAX_CANCELLATION, range(0, outputs, BATCH))
    return Combinations(outputs, used, is_used.sum(axis=1), packed[0], packed[1], ~is_harmless)


def for_each_block(rows: Rows, combinations: Combinations, use: Callable[[slice, np.ndarray], None]) -> None:
    """On the threads, call `use` with a block's place among the rows, and a row of values for each combination."""

    def run(first: int, last: int) -> None:
        part, values = rows.part(first, last), np.empty((combinations.outputs, last - first))
        combine_span(part.span, combinations, values)
        with np.errstate(all="ignore"):  # callers look for what is not finite afterwards
            use(slice(first, last), values)

    run_parts(run, rows.count, max(256, _PART_CELLS // rows.width))


def combined_rows(rows: Rows, combinations: Combinations) -> np.ndarray:
    """All at once, with a column for each combination."""
    combined = np.empty((rows.count, combinations.outputs))
    for_each_block(rows, combinations, lambda block, values: np.copyto(combined[block], values.T))
    return combined
