"""What every covariance offers, and the checks that they share."""

from abc import ABC, abstractmethod
from typing import NoReturn

import numpy as np

from fastreg.inputs import Table

MOST_ASYMMETRY = 1e-5
LEAST_PIVOT = 1e-12  # the share of a row's variance that earlier rows must leave unexplained


class Covariance(ABC):
    size: int | None = None  # the number of rows that it is bound to, if any

    @abstractmethod
    def inverse(self, rows: int) -> np.ndarray:
        """The weight matrix in full, for the textbook methods."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}(<{self.size:,} rows>)"


class Factored(Covariance):
    """A covariance LL' whose L⁻¹ is cheap to apply."""

    sequential = True  # row after row, on one thread

    @abstractmethod
    def whiten(self, table: Table) -> np.ndarray:
        """L⁻¹ times the table."""

    def inverse(self, rows: int) -> np.ndarray:
        root = self.whiten(Table("the identity", [np.eye(rows)]))
        return root.T @ root


def require_symmetric(name: str, gap: float, largest: float) -> None:
    """`gap` is the most by which an entry differs from its mirror image, and `largest` the largest entry."""
    if gap > MOST_ASYMMETRY * largest:
        raise ValueError(
            f"{name} is not symmetric: its relative asymmetry is {gap / largest:.2g}, "
            f"and at most {MOST_ASYMMETRY:g} is allowed"
        )


def refuse_indefinite(name: str, row: int | None = None) -> NoReturn:
    where = "" if row is None else f" at row {row}"
    raise ValueError(f"{name} is not positive definite: it is singular or indefinite{where}")
