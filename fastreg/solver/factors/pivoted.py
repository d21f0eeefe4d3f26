"""The pivoted factor of a 30-digit Gram matrix: independent columns, and all others as combinations of them."""

import math
from typing import NamedTuple

import numpy as np

from fastreg.kernels import cholesky, pivoted, precise
from fastreg.kernels.gradient import Solution
from fastreg.kernels.gram import Shift
from fastreg.kernels.jit import allocating_helper, kernel
from fastreg.kernels.panel import new_panel
from fastreg.kernels.pivoted import Pairs
from fastreg.kernels.precise import ROUNDING
from fastreg.kernels.simd import LANES
from fastreg.solver.factors.base import Conditioning, InverseRoot, largest_term
from fastreg.solver.least_norm import Dependence
from fastreg.solver.summaries import Summary

_GRAM_ROUNDING = 1e-30
_WORK_PER_CALL = 1e8  # Ctrl-C is noticed between calls


class Pivoted(NamedTuple):
    R: Pairs  # of the kept columns, in the order of `kept`
    L: np.ndarray  # R' in float64, as `kernels.cholesky` keeps it
    inverse: np.ndarray  # a panel: that of R, in float64
    kept: np.ndarray
    p: int
    intercept: bool  # whether it is the first pivot
    conditioning: Conditioning

    def correction(self, gradient: np.ndarray) -> np.ndarray:
        return _correction(self.R, self.L, self.kept, gradient)

    def inverse_root(self) -> InverseRoot:
        rank, constant = len(self.kept), self.p - 1
        root, means = np.zeros((self.p, rank)), np.zeros(self.p)
        root[self.kept] = self.inverse[:rank, :rank]
        if self.intercept:
            means[self.kept], offsets = _means(self.R, rank)
            root[constant, 1:] = -offsets @ self.inverse[:rank, 1:rank]
        return InverseRoot(root, Shift(means, self.intercept, constant, 1.0))

    def nearly_dependent(self, within: float) -> np.ndarray:
        """The kept columns, at unit norm, of which some combination of length 1 is no longer than `within`."""
        rank = len(self.kept)
        combinations = np.abs(self.inverse[:rank, :rank]) * self.conditioning.norms[self.kept, None]
        short = combinations[:, np.linalg.norm(combinations, axis=0) >= 1 / within]
        return np.sort(self.kept[(short > 1e-4 * short.max(axis=0, initial=0)).any(axis=1)])


class Basis(NamedTuple):
    factor: Pivoted
    solution: Solution  # of the targets, on the kept columns
    dependence: Dependence
    cancellation: float  # how far a target and its largest term together exceed that term


def find_basis(
    summary: Summary,
    tolerance: float,
    intercept: bool,
    p: int | None = None,
    columns: np.ndarray | None = None,
) -> Basis:
    """Among the summary's X.

    Where that is only a part of the real X, the rest lead its targets. Then `p` counts both, and `columns` gives
    the real position of each of the summary's columns.
    """
    places = np.arange(len(summary.exponents)) if columns is None else columns
    return basis_of(summary.gram, summary.observations, tolerance, intercept, p or summary.p, places)


@allocating_helper
def basis_of(
    gram: np.ndarray, observations: int, tolerance: float, intercept: bool, p: int, columns: np.ndarray
) -> Basis:
    """`find_basis`, on a summary's own fields."""
    max_rank = min(gram.shape[1] - 1, observations)
    progress = pivoted.start(gram, max_rank)
    rank, step = 0, int(_WORK_PER_CALL / (max_rank * len(columns) + 1)) + 1
    for first in range(0, max_rank, step):
        last = min(max_rank, first + step)
        rank = pivoted.extend(gram, progress, tolerance, intercept, first, last)
        if rank < last:
            break
    return _finish(progress, rank, p, intercept, columns)


@kernel
def _finish(progress: pivoted.Progress, rank: int, p: int, intercept: bool, columns: np.ndarray) -> Basis:
    R, order, remaining, own_norms = progress
    width = len(order)
    positions, norms, residuals = np.empty(width, np.intp), np.zeros(width), np.zeros(width)
    for j in range(width):
        positions[j] = columns[order[j]]
        norms[positions[j]] = own_norms[order[j]]
        residuals[j] = max(remaining.high[0, order[j]], 0.0)
    kept, rest = positions[:rank], positions[rank:p]

    L, inverse, sensitivities = new_panel(rank, rank), new_panel(rank, rank), np.zeros(rank)
    for i in range(rank):
        for j in range(i):
            L[i, j] = R.high[j, i]
        L[i, i] = 1 / R.high[i, i]
    for first in range(0, rank, cholesky.STRIP):
        cholesky.invert(L, rank, inverse, first, min(rank, first + cholesky.STRIP))
    condition_squared = 0.0
    for i in range(rank):
        squares = 0.0
        for j in range(i, rank):
            squares += (inverse[i, j] * norms[kept[i]]) * (inverse[i, j] * norms[kept[i]])
        sensitivities[i] = math.sqrt(squares)
        condition_squared += squares
    contraction = _GRAM_ROUNDING * condition_squared + 4 * ROUNDING * p
    conditioning = Conditioning(norms, norms, 1.0, math.sqrt(condition_squared), contraction)
    factor = Pivoted(R, L, inverse, kept, p, intercept and rank > 0 and kept[0] == p - 1, conditioning)

    pivoted.substitute_backward(R, rank, width)
    recipes, distances = np.zeros((p - rank, rank)), np.zeros(p - rank)
    for j in range(p - rank):
        squares = 1.0
        for i in range(rank):
            recipes[j, i] = R.high[i, rank + j] * norms[kept[i]] / norms[rest[j]]
            squares += recipes[j, i] * recipes[j, i]
        # The Gram matrix cannot tell a smaller distance from none.
        distances[j] = max(math.sqrt(residuals[rank + j]) / norms[rest[j]], ROUNDING * math.sqrt(squares))
    targets = width - p
    B, low = np.zeros((targets, p)), np.zeros((targets, p))
    solution = Solution(positions[p:], B, low, residuals[p:], np.zeros(targets))
    cancellation = 1.0
    for k in range(targets):
        terms = norms[positions[p + k]]
        for i in range(rank):
            B[k, kept[i]], low[k, kept[i]] = R.high[i, p + k], R.low[i, p + k]
            terms += abs(R.high[i, p + k]) * norms[kept[i]]
        solution.doubt[k] = _GRAM_ROUNDING * terms * terms
        cancellation = max(cancellation, 1 + norms[positions[p + k]] / largest_term(B, k, norms))
    return Basis(factor, solution, Dependence(kept, rest, recipes, distances, sensitivities), cancellation)


@kernel
def _correction(R: Pairs, L: np.ndarray, kept: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """The cancellation is all in the forward substitution, so the backward one can be float64."""
    _, count, p = gradient.shape
    rank, step = len(kept), np.zeros((count, p))
    Z = Pairs(np.zeros((count, rank + LANES)), np.zeros((count, rank + LANES)))
    for k in range(count):
        for i in range(rank):
            Z.high[k, i], Z.low[k, i] = gradient[0, k, kept[i]], gradient[1, k, kept[i]]
        pivoted.substitute_forward(R, rank, Z, k)
        cholesky.substitute_backward(L, rank, Z.high, k)
        for i in range(rank):
            step[k, kept[i]] = Z.high[k, i]
    return step


@kernel
def _means(R: Pairs, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Each later column's coefficient on the first, as a float and what that leaves."""
    means, offsets = np.zeros(rank), np.zeros(rank)
    for j in range(1, rank):
        means[j], offsets[j] = precise.divide(R.high[0, j], R.low[0, j], R.high[0, 0], R.low[0, 0])
    return means, offsets
