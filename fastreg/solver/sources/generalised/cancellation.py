"""How far a weight matrix's products can be trusted.

Their rounding errors are in proportion to the products that W's diagonal alone would give. Where W all but removes
a column, its sum of squares is much smaller than that, and so has few correct digits.
"""

import math

import numpy as np

from fastreg.covariance.roots import refuse_indefinite_weights
from fastreg.covariance.weight_matrix import WeightMatrix
from fastreg.kernels import simd
from fastreg.kernels.jit import inline, kernel
from fastreg.kernels.row_tiles import Trio
from fastreg.solver.sources.generalised.blocks import Products
from fastreg.solver.sources.generalised.columns import Columns

# The cross products, the targets' squares, and the columns' sizes: their sums of squares under W's diagonal.
Sums = tuple[np.ndarray, np.ndarray, np.ndarray]

HARMLESS = 1e4  # a cancellation that is not worth another pass
USELESS = 1e6  # one beyond which W is factored instead
_MAX_NEGATIVE = 1e-6  # a sum of squares further below 0 is not put down to rounding
_MIN_SIZE = 1e-290  # the terms of a smaller sum may have underflowed


@inline
def plus_squares(totals: Trio, weight: float, values: Trio) -> Trio:
    """One row's terms in the sums of squares under W's diagonal."""
    weights = simd.splat(weight)
    return (
        simd.multiply_add(weights * values[0], values[0], totals[0]),
        simd.multiply_add(weights * values[1], values[1], totals[1]),
        simd.multiply_add(weights * values[2], values[2], totals[2]),
    )


def assessed(
    W: WeightMatrix, columns: Columns, cross: np.ndarray, target_squares: np.ndarray, sizes: np.ndarray
) -> Products:
    """The products that `Sums` hold, with their cancellation. A clearly indefinite W is refused."""
    share = lowest_share(cross, target_squares, sizes, columns.has_ones, W.tolerance)
    if share < -_MAX_NEGATIVE:
        refuse_indefinite_weights(" on the columns of X and y")
    return Products(cross, target_squares, 1 / share if share > 0 else math.inf)


@kernel
def lowest_share(
    cross: np.ndarray, target_squares: np.ndarray, sizes: np.ndarray, has_ones: bool, tolerance: float
) -> float:
    """The least of any column's sum of squares over its size. If W removes the ones, their products become 0."""
    p = len(sizes) - len(target_squares)
    removes_ones = has_ones and abs(cross[0, 0]) <= tolerance * sizes[0]
    if removes_ones:
        for j in range(len(sizes)):
            cross[0, j] = 0.0
    lowest = 1.0
    for j in range(np.intp(removes_ones), len(sizes)):
        squares = cross[j, j] if j < p else target_squares[j - p]
        if _MIN_SIZE < sizes[j] < math.inf and -math.inf < squares < lowest * sizes[j]:
            lowest = squares / sizes[j]
    return lowest
