"""What every covariance offers."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from fastreg.covariance import pickles


class Covariance(ABC):
    """A positive definite matrix LL', where L is its lower Cholesky factor."""

    size: int | None = None  # the number of rows that it is bound to, if any

    @abstractmethod
    def whiten(self, values: np.ndarray) -> np.ndarray:
        """L⁻¹ times a C-ordered float64 matrix, which may be overwritten."""

    @abstractmethod
    def _arrays(self) -> dict[str, Any]:
        """What a pickle holds."""

    @abstractmethod
    def _restore(self, arrays: dict[str, Any]) -> None:
        """The reverse of `_arrays`."""

    def inverse(self, rows: int) -> np.ndarray:
        """The weight matrix in full, for the textbook methods."""
        root = self.whiten(np.eye(rows))
        return root.T @ root

    def __getstate__(self) -> dict[str, Any]:
        return {"format": pickles.FORMAT, **self._arrays()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._restore(pickles.up_to_date(state))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(<{self.size:,} rows>)"
