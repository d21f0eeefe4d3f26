"""Each fit as a range of positions, where positions count the rows with each group's together."""

from typing import NamedTuple

import numpy as np

from fastreg.many.kernels.rows import MAX_AGE
from fastreg.many.windows import Decay, starts_within


class Ranges(NamedTuple):
    order: np.ndarray  # the row at each position; empty if they are the same
    edges: np.ndarray  # the positions that part the groups, from 0 to the number of rows
    firsts: np.ndarray
    lasts: np.ndarray | None  # one past the end; None for windows, where range i ends with position i
    decay: Decay | None = None

    @property
    def slides(self) -> bool:
        return self.lasts is None

    def at_positions(self, values: np.ndarray) -> np.ndarray:
        """Values for each row, rearranged by position."""
        return values[self.order] if len(self.order) else values

    def rows_at(self, positions: np.ndarray) -> np.ndarray:
        return self.order[positions] if len(self.order) else positions

    def lasts_of(self, chosen: np.ndarray) -> np.ndarray:
        return chosen + 1 if self.lasts is None else self.lasts[chosen]

    def fits_of(self, chosen: np.ndarray) -> np.ndarray:
        """Those ranges' rows in the results. A window's is the row that it ends with."""
        return self.rows_at(chosen) if self.slides else chosen

    def find(self, is_chosen: np.ndarray) -> np.ndarray:
        """The ranges whose rows in the results are chosen."""
        return (self.at_positions(is_chosen) if self.slides else is_chosen).nonzero()[0]

    def counts(self, weights: np.ndarray | None) -> np.ndarray:
        """For each row of the results, the rows of positive weight. The weights are by position."""
        if weights is None:
            counts = np.arange(1, len(self.firsts) + 1) if self.lasts is None else self.lasts.copy()
            counts -= self.firsts
        else:
            before = np.append(0, np.cumsum(weights > 0))
            counts = (before[1:] if self.lasts is None else before[self.lasts]) - before[self.firsts]
        if not (self.slides and len(self.order)):
            return counts
        by_row = np.empty_like(counts)
        by_row[self.order] = counts
        return by_row

    def without_forgotten_rows(self, weights: np.ndarray | None) -> "Ranges":
        """Windows that reach back at most MAX_AGE half-lives from their last row of positive weight."""
        if self.decay is None:
            return self
        doublings = self.decay.doublings
        if weights is not None and not weights.all():
            latest = np.where(weights > 0, np.arange(len(weights)), 0)
            latest[self.edges[:-1]] = self.edges[:-1]
            doublings = doublings[np.maximum.accumulate(latest)]
        firsts = np.maximum(self.firsts, starts_within(doublings, MAX_AGE, self.edges))
        return self._replace(firsts=firsts, decay=self.decay._replace(doublings=doublings))
