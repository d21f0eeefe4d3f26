"""A root of (X'WX)⁻¹, in pairs of floats where X is so ill-conditioned that its rounding would show."""

import math
from typing import NamedTuple

import numpy as np

from fastreg.inference.kernels.combine import MAX_CANCELLATION
from fastreg.kernels import cholesky, pivoted, precise
from fastreg.kernels.gram import Shift
from fastreg.kernels.jit import kernel
from fastreg.kernels.panel import new_panel
from fastreg.kernels.pivoted import Pairs
from fastreg.kernels.products import add_multiple, dot
from fastreg.kernels.simd import LANES
from fastreg.solver.factors.cholesky import Cholesky
from fastreg.solver.factors.pivoted import Pivoted
from fastreg.solver.result import Fit
from fastreg.threads import run_parts

_STRIP = 32  # rows of the root; Ctrl-C is noticed between strips


class Root(NamedTuple):
    """The R of (P, rank) for which the inverse is R @ R.T, for the factor's own columns."""

    high: np.ndarray
    low: np.ndarray | None  # its digits beyond float64, where they matter
    lengths: np.ndarray  # of its rows

    @classmethod
    def of(cls, high: np.ndarray, low: np.ndarray | None = None) -> "Root":
        return cls(high, low, np.sqrt(np.einsum("ij,ij->i", high, high)))


def inverse_root(fit: Fit) -> Root:
    factor, p = fit.factor, fit.coefficients.shape[1]
    assert factor is not None
    if factor.conditioning.condition > MAX_CANCELLATION:
        if isinstance(factor, Pivoted):
            return Root.of(*_invert_in_pairs(factor))
        root, shift = factor.inverse_root()
        high, low = np.array(root, order="C"), np.zeros(root.shape)
        _unshift(high, low, shift)
        return Root.of(high, low)
    if isinstance(factor, Cholesky) and fit.rank.total == p <= cholesky.STRIP:
        high, lengths = _small_root(factor.L, p, factor.offsets, factor.conditioning.norms, *factor.shift)
        return Root(high, None, lengths)
    return Root.of(factor.inverse_root().unshifted())


@kernel
def _small_root(
    L: np.ndarray,
    p: int,
    offsets: np.ndarray,
    norms: np.ndarray,
    shifts: np.ndarray,
    has_constant: bool,
    constant: int,
    level: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The unshifted root and its rows' lengths in one call, since numpy's steps would outlast a small fit."""
    inverse, root, lengths = new_panel(p, p), np.empty((p, p)), np.empty(p)
    cholesky.invert(L, p, inverse, 0, p)
    if has_constant:
        inverse[constant, constant] = 1 / norms[constant]
        for j in range(p):
            if j != constant:
                add_multiple(inverse, constant, -(shifts[j] / level + offsets[j]), inverse, j, p)
    for i in range(p):
        lengths[i] = math.sqrt(dot(inverse, i, inverse, i, p))
        for j in range(p):
            root[i, j] = inverse[i, j]
    return root, lengths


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
