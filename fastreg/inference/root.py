"""A root of (X'WX)⁻¹, in pairs of floats where X is so ill-conditioned that its rounding would show."""

import numpy as np

from fastreg.inference.combinations import MAX_CANCELLATION
from fastreg.kernels import pivoted, precise
from fastreg.kernels.gram import Shift
from fastreg.kernels.jit import kernel
from fastreg.kernels.pivoted import Pairs
from fastreg.kernels.simd import LANES
from fastreg.solver.factors.base import Factor
from fastreg.solver.factors.pivoted import Pivoted
from fastreg.threads import run_parts

_STRIP = 32  # rows of the root; Ctrl-C is noticed between strips


def inverse_root(factor: Factor) -> tuple[np.ndarray, np.ndarray | None]:
    """The R of (P, rank) for which the inverse is R @ R.T, and its digits beyond float64 if those matter."""
    if factor.conditioning.condition <= MAX_CANCELLATION:
        return factor.inverse_root().unshifted(), None
    if isinstance(factor, Pivoted):
        return _invert_in_pairs(factor)
    root, shift = factor.inverse_root()
    high, low = np.array(root, order="C"), np.zeros(root.shape)
    _unshift(high, low, shift)
    return high, low


def _invert_in_pairs(factor: Pivoted) -> tuple[np.ndarray, np.ndarray]:
    rank = len(factor.kept)
    root = Pairs(np.zeros((factor.p, rank + LANES)), np.zeros((factor.p, rank + LANES)))
    root.high[factor.kept, np.arange(rank)] = 1
    run_parts(lambda first, last: _substitute(factor.R, factor.kept, root, first, last), rank, _STRIP)
    return root.high[:, :rank], root.low[:, :rank]


@kernel
def _substitute(R: Pairs, kept: np.ndarray, root: Pairs, first: int, last: int) -> None:
    for i in range(first, last):
        pivoted.substitute_forward(R, len(kept), root, kept[i])


@kernel
def _unshift(high: np.ndarray, low: np.ndarray, shift: Shift) -> None:
    """`InverseRoot.unshifted` in pairs, and in place."""
    for k in range(high.shape[1]):
        moved = moved_low = 0.0
        for j in range(len(high)):
            moved, moved_low = precise.add_product(moved, moved_low, shift.values[j], 0.0, high[j, k], 0.0)
        moved, moved_low = precise.divide(moved, moved_low, shift.level, 0.0)
        entry = precise.subtract(high[shift.constant, k], 0.0, moved, moved_low)
        high[shift.constant, k], low[shift.constant, k] = entry
