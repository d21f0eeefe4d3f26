"""Linear combinations of every row's columns, to 11 digits however far their terms cancel."""

from collections.abc import Callable

import numpy as np

from fastreg.inference.kernels.combine import Combinations, combine_span
from fastreg.solver.sources.rows import Rows
from fastreg.threads import run_parts

_PART_CELLS = 1 << 17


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
