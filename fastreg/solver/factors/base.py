"""What every factor of a Gram matrix offers."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from fastreg.kernels.gram import Shift
from fastreg.kernels.jit import helper


class Conditioning(NamedTuple):
    """How far errors grow in a solve with the factor."""

    norms: np.ndarray  # weighted, of the columns of X and then of Y
    spreads: np.ndarray  # the same of the shifted columns, which the factor works with; 0 for the constant
    gain: float  # the most that an error grows by when the shift is undone
    condition: float  # an estimate, for the independent columns of X at unit norm
    contraction: float  # the most of an error that a correction leaves


@helper
def largest_term(B: np.ndarray, k: int, norms: np.ndarray) -> float:
    """Of the coefficients B[k] times their columns' norms. Errors are measured against it."""
    largest = 0.0
    for j in range(B.shape[1]):
        term = abs(B[k, j] * norms[j])
        largest = max(largest, term) if term < math.inf else math.inf
    return largest


class InverseRoot(NamedTuple):
    """A root of the inverse of X'WX, in a form that keeps the digits of columns far from zero.

    For a row x, and z = (x - shift.values * x[shift.constant] / shift.level) @ root, x (X'WX)⁻¹ x' is z @ z.
    The rows of `root` for dependent columns are 0, so the inverse is that of the other columns.
    """

    root: np.ndarray  # (P, rank)
    shift: Shift

    def unshifted(self) -> np.ndarray:
        """The R for which (X'WX)⁻¹ is R @ R.T."""
        root = self.root.copy()
        root[self.shift.constant] -= self.shift.values[: len(root)] / self.shift.level @ self.root
        return root


class Factor(Protocol):
    @property
    def conditioning(self) -> Conditioning: ...

    def correction(self, gradient: np.ndarray) -> np.ndarray:
        """(X'WX)⁻¹ times each row of a matrix of triples."""

    def inverse_root(self) -> InverseRoot: ...
