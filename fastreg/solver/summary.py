"""All that a fit needs to know about some rows, in O(P²) numbers. Summaries of different rows merge."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastreg.kernels import precise, precise_gram
from fastreg.kernels.cholesky import MOST_GROWTH
from fastreg.kernels.panel import BLOCK_ROWS
from fastreg.solver.quick import QuickFit, ShiftedGram
from fastreg.solver.rows import ALL_ZERO, ROUNDING, Rows, gram_work

_WELL_CONDITIONED = 100  # the inverse's norm at a condition number of about 10
_LEAST_ROUNDED_WORK = 1e6  # with less, exact products cost little beside the call itself
_FEWEST_BLOCKS = 64  # whose rounding errors average out


@dataclass(frozen=True)
class Summary:
    gram: np.ndarray  # as `precise_gram` lays it out, of columns divided by 2**exponents
    exponents: np.ndarray
    count: int  # rows of positive weight
    resolution: float  # of the coarsest numbers in X
    noise: float = 0.0  # the relative error of the fitted values that float64 sums may have brought in

    @property
    def p(self) -> int:
        return self.gram.shape[1] - 1

    def merge(self, other: "Summary") -> "Summary":
        exponents = np.maximum(self.exponents, other.exponents)
        return Summary(
            precise.add(self._rescaled(exponents).copy(), other._rescaled(exponents).copy()),
            exponents,
            self.count + other.count,
            max(self.resolution, other.resolution),
            max(self.noise, other.noise),
        )

    def _rescaled(self, exponents: np.ndarray) -> np.ndarray:
        change = self.exponents - exponents
        if not change.any():
            return self.gram
        return np.ldexp(self.gram, np.vstack([change[: self.p, None] + change, 2 * change]))


class QuickSummary(NamedTuple):
    """From float64 sums. A fit keeps this, and pays for widening it only if more rows come."""

    gram: ShiftedGram
    p: int
    width: int
    rows: int
    resolution: float
    noise: float

    @classmethod
    def of(cls, rows: Rows, quick: QuickFit) -> "QuickSummary":
        noise = ROUNDING * quick.inverse_norm
        return cls(quick.gram, rows.p, rows.width, rows.count_used(), rows.resolution, noise)

    def widen(self) -> Summary:
        gram = precise_gram.unshift(*self.gram, self.p, self.width)
        return Summary(gram, np.zeros(self.width, int), self.rows, self.resolution, self.noise)


def squares_of(gram: np.ndarray) -> np.ndarray:
    """Each column's sum of squares, in float64."""
    p = gram.shape[1] - 1
    return np.concatenate([gram[0].diagonal()[:p], gram[0, p, p:]])


def summarise(rows: Rows, block: int = BLOCK_ROWS) -> Summary:
    def accumulate(rows: Rows) -> np.ndarray:
        work = 3 * gram_work(rows.p, rows.width - rows.p)
        return rows.reduce(precise_gram.accumulate, (min(block, rows.count),), work, precise.add)

    gram = accumulate(rows)
    exponents = rows.exponents_for(squares_of(gram))
    if (scaled := rows.scaled(exponents)) is not rows:
        gram = accumulate(scaled)
    return Summary(gram, exponents, rows.count_used(), rows.resolution)


def summarise_chunk(rows: Rows, may_round: bool = True) -> Summary:
    """For rows that may never be read again. Well-conditioned ones need only the float64 kernel."""
    if not rows.count:
        return Summary(np.zeros((3, rows.p + 1, rows.width)), np.full(rows.width, ALL_ZERO), 0, ROUNDING)
    work = rows.count * gram_work(rows.p, rows.width - rows.p)
    if may_round and work > _LEAST_ROUNDED_WORK and rows.count > 2 * rows.p:
        quick = QuickFit(rows)
        if quick.inverse_norm <= _WELL_CONDITIONED and quick.growth <= MOST_GROWTH:
            return QuickSummary.of(rows, quick).widen()
    return summarise(rows, min(BLOCK_ROWS, rows.count // _FEWEST_BLOCKS + 8 & -8))
