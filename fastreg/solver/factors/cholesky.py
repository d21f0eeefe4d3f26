"""The float64 Cholesky factor of the centred columns' Gram matrix."""

from typing import NamedTuple

import numpy as np

from fastreg.kernels import cholesky, simd
from fastreg.kernels.gram import Shift
from fastreg.kernels.jit import kernel
from fastreg.kernels.panel import new_panel, size_of
from fastreg.solver.factors.base import Conditioning, InverseRoot
from fastreg.threads import run_parts


class Cholesky(NamedTuple):
    """L leaves out the constant column, which centring has already dealt with, and dependent columns."""

    L: np.ndarray
    shift: Shift
    offsets: np.ndarray  # the means of the shifted columns of [X Y], in multiples of the constant column
    conditioning: Conditioning

    def correction(self, gradient: np.ndarray) -> np.ndarray:
        return correction_of(self, gradient)

    def inverse_root(self) -> InverseRoot:
        p, shift = size_of(self.L), self.shift
        inverse = new_panel(p, p)
        run_parts(lambda first, last: cholesky.invert(self.L, p, inverse, first, last), p, cholesky.STRIP)
        root, kept = inverse[:p, :p], self.L.diagonal()[:p] != 0
        if shift.has_constant:
            root[shift.constant] = -np.einsum("i,ij", self.offsets[:p], root)
            root[shift.constant, shift.constant] = 1 / self.conditioning.norms[shift.constant]
            kept[shift.constant] = True
        return InverseRoot(root if kept.all() else root[:, kept], shift)


@kernel
def correction_of(factor: Cholesky, gradient: np.ndarray) -> np.ndarray:
    _, count, p = gradient.shape
    shift, offsets = factor.shift, factor.offsets
    constant, step = shift.constant, np.zeros((count, p))
    for k in range(count):
        along, along_low = gradient[0, k, constant], gradient[1, k, constant]
        for j in range(p):
            ratio = shift.values[j] / shift.level
            shifted = simd.fma(-ratio, along, gradient[0, k, j]) + (gradient[1, k, j] - ratio * along_low)
            step[k, j] = shifted - offsets[j] * along
        cholesky.substitute(factor.L, p, step, k)
        if shift.has_constant:
            intercept = along / factor.conditioning.norms[constant] / factor.conditioning.norms[constant]
            for j in range(p):
                intercept -= (shift.values[j] / shift.level + offsets[j]) * step[k, j]
            step[k, constant] = intercept
    return step
