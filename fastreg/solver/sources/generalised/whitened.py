"""Rows that pose a generalised problem as an ordinary one."""

from collections.abc import Callable

import numpy as np

from fastreg.inputs import Table
from fastreg.solver.sources.rows import Rows

Whiten = Callable[[Table, int, int], np.ndarray]


class WhitenedRows(Rows):
    """`whiten(table, first, last)` gives those rows after a linear map that acts on every column alike."""

    in_place = False
    may_shift = False
    rounded = True

    def __init__(self, X: Table, Y: Table, intercept: bool, whiten: Whiten) -> None:
        super().__init__(X, Y, None, intercept)
        self._whiten = whiten

    def values(self, first: int, last: int, step: int = 1) -> list[np.ndarray]:
        return [self._whiten(table, first, last) for table in self.tables]


class ComputedRows(Rows):
    """Groups of columns that stand for all of the original's, the intercept's too."""

    rounded = True

    def __init__(self, original: Rows, groups: list[np.ndarray], observations: int) -> None:
        last = groups[-1].shape[1] - (original.width - original.p)
        X = Table("X", [*groups[:-1], groups[-1][:, :last]] if last else groups[:-1])
        super().__init__(X, Table("y", [groups[-1][:, last:]]))
        self.intercept, self._original, self._observations = original.intercept, original, observations

    @property
    def observations(self) -> int:
        return self._observations

    @property
    def resolution(self) -> float:
        return self._original.resolution

    def require_finite(self) -> None:
        self._original.require_finite()
