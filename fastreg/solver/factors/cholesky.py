"""The float64 Cholesky factor of the centred columns' Gram matrix."""

import threading
from typing import NamedTuple

import numpy as np

from fastreg.kernels import cholesky, simd
from fastreg.kernels.gram import Shift
from fastreg.kernels.jit import helper, in_kernels, kernel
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


def factorise(gram: np.ndarray, sums: np.ndarray, min_pivot: float, L: np.ndarray) -> None:
    """Fill in L, as `cholesky.factor` describes. Threads take a strip of rows each, and change no digit."""
    p = size_of(L)
    finished = {first: threading.Event() for first in range(0, p, cholesky.STRIP)}

    def strip(first: int, last: int) -> None:
        try:
            begin = 0
            while begin < first:  # the strips just above may still be in other hands
                finished[begin].wait()
                end = begin + cholesky.STRIP
                while finished[end].is_set():
                    end += cholesky.STRIP
                cholesky.factor(gram, sums, min_pivot, L, first, last, begin, end)
                begin = end
            cholesky.factor(gram, sums, min_pivot, L, first, last, first, last)
        finally:
            finished[first].set()

    run_parts(strip, p, cholesky.STRIP)


@helper
def _factorise_in_turn(gram: np.ndarray, sums: np.ndarray, min_pivot: float, L: np.ndarray) -> None:
    """What a kernel does instead, as it cannot start threads."""
    p = size_of(L)
    for first in range(0, p, cholesky.STRIP):
        last = min(p, first + cholesky.STRIP)
        cholesky.factor(gram, sums, min_pivot, L, first, last, 0, last)


in_kernels(factorise, lambda *_kinds: _factorise_in_turn)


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
