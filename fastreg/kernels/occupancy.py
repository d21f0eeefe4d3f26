"""Where in a block each column has anything but zeros, so that products can pass over an indicator's zeros.

A block has at most 64 steps, each a register of rows. A set of steps is one integer, with a bit for each.
Zeros add nothing to a sum, so leaving them out changes no result.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from fastreg.kernels import simd, tiles
from fastreg.kernels.jit import helper, inline
from fastreg.kernels.simd import LANES, instruction

EMPTY = 0
MIN_COLUMNS = 32  # with fewer, no set of indicators is sparse enough to pay for the search
MAX_STEPS = 32  # in a set that is worth following; a plain loop over all the steps is quicker for each

_GLANCE = 4  # steps; a column that fills as many is not looked at further


@helper
def find(panel: np.ndarray, width: int, length: int, occupied: np.ndarray) -> bool:
    """Fill in each column's set. False if no column has enough zeros to matter."""
    step, any_sparse = tiles.step_of(panel), False
    for j in range(width):
        steps, count = EMPTY, 0
        for index in range(length // step):
            is_occupied = _holds_any(panel, j, index * step)
            steps, count = _with(steps, index, is_occupied), count + is_occupied
            if count == index + 1 == _GLANCE:
                steps = ~EMPTY
                break
        occupied[j] = steps
        any_sparse |= size(steps) <= MAX_STEPS // tiles.HEIGHT
    for j in range(width, len(occupied)):
        occupied[j] = EMPTY
    return any_sparse


@inline
def of_columns(occupied: np.ndarray, first: int, count: int) -> int:
    """The union of those columns' sets."""
    steps = EMPTY
    for j in range(first, first + count):
        steps |= occupied[np.uintp(j)]
    return steps


@inline
def _with(steps: int, index: int, is_member: bool) -> int:
    return steps | (is_member << index)


@inline
def without_first(steps: int) -> int:
    return steps & (steps - 1)


@instruction(types.intp)
def first_of(builder: Any, steps: Any) -> Any:
    return builder.cttz(steps, cgutils.true_bit)


@instruction(types.intp)
def size(builder: Any, steps: Any) -> Any:
    return builder.ctpop(steps)


@instruction(types.boolean)
def _holds_any(builder: Any, panel: Any, j: Any, row: Any) -> Any:
    """Whether any bit is set in that register of the panel, whatever its precision."""
    words = ir.VectorType(ir.IntType(64), LANES)
    values = builder.load(
        builder.bitcast(simd.pointer_to(builder, panel, j, row), words.as_pointer()), align=4
    )
    lanes = builder.bitcast(builder.icmp_unsigned("!=", values, words(None)), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", lanes, lanes.type(0))
