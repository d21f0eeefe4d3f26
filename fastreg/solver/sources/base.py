"""The contract between the router and the rows of a problem, wherever and however they are stored."""

from abc import ABC, abstractmethod

import numpy as np

from fastreg.kernels.gradient import Gradient, Solution
from fastreg.kernels.gram import Gram, Shift
from fastreg.kernels.panel import BLOCK_ROWS
from fastreg.solver.summaries import Summary


class Source(ABC):
    """Rows of X, with a column of ones last if there is an `intercept`, and of Y. They can be read again."""

    p: int  # the columns of X, with the intercept's
    width: int  # and with those of Y
    intercept: bool
    rounded = False  # whether the values carry rounding errors that the user's did not

    @abstractmethod
    def summary(self) -> Summary:
        """One pass, for the Gram matrix to 30 digits. NaN and infinity are refused here."""

    @abstractmethod
    def gradient(self, solution: Solution, norms: np.ndarray, thorough: bool) -> Gradient:
        """One pass, for what `kernels.gradient` computes."""

    @abstractmethod
    def scaled(self, exponents: np.ndarray) -> "Source":
        """The problem whose weighted columns are smaller by those powers of two, as a summary's are."""


class LocalSource(Source):
    """Rows on this machine. A pass is so cheap that the router tries a less exact Gram matrix first."""

    count: int  # of rows
    float32_is_quicker = True  # whether `gram` saves time in that precision

    @property
    @abstractmethod
    def observations(self) -> int:
        """The rows that count towards the degrees of freedom."""

    @property
    @abstractmethod
    def resolution(self) -> float:
        """The relative spacing of the coarsest numbers in the user's X."""

    @abstractmethod
    def summary(self, block: int = BLOCK_ROWS) -> Summary:
        """Shorter blocks of rows are slower and more exact."""

    @abstractmethod
    def gram(self, dtype: type) -> tuple[Gram, Shift]:
        """One pass, with products in that precision. NaN and infinity show on the diagonal."""
