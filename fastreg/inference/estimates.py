"""All that inference keeps of a fit, in O(P²) plain values and arrays.

Everything is worked out in a row's coordinates, z = x @ root, in which the weighted columns of X are orthonormal.
The variance of x @ b is then the residual sum of squares times z @ meat @ z, and the classical meat is the identity
over the degrees of freedom.
"""

from typing import NamedTuple

import numpy as np

from fastreg.inference.kernels.combine import Combinations, arrange
from fastreg.kernels.precise import ROUNDING
from fastreg.solver.result import Fit
from fastreg.solver.summaries import ALL_ZERO

_MAX_PERFECT_RESIDUAL = 1e-6  # of the target's norm, however large the terms that were rounded
_MAX_GAP = 1e-10  # by which a row may miss a dependence of the columns, at coordinates of length 1
_MAX_LONE_SHARE = 1e-7  # of coordinates of length 1, along a row of leverage 1


class Estimates(NamedTuple):
    """In the user's units. Any intercept is the last of X's P columns, and there are K targets."""

    has_intercept: bool
    root: np.ndarray  # (P, rank), with zeros in the rows of the `rest`
    root_low: np.ndarray | None  # its digits beyond float64, where they matter
    coefficients: np.ndarray  # (K, P), on the kept columns alone
    coefficients_low: np.ndarray
    norms: np.ndarray  # weighted, of the columns of X and then of Y
    residual_norms: np.ndarray
    freedom: int  # of the residuals
    test_freedom: int  # of t, and of the denominator of F

    kind: str = "classical"  # as the summary names it
    meats: np.ndarray | None = None  # (K, rank, rank), for robust errors
    lone_rows: np.ndarray | None = None  # the coordinates of rows whose variance HC2 and HC3 cannot estimate

    # Where columns are dependent: each of the rest, at unit norm, as a combination of the kept ones at unit norm.
    kept: np.ndarray | None = None
    rest: np.ndarray | None = None
    recipes: np.ndarray | None = None

    error_variance: float = 1.0  # of a new row, as a multiple of the residual variance

    @classmethod
    def of(cls, fit: Fit, has_intercept: bool, root: np.ndarray, root_low: np.ndarray | None) -> "Estimates":
        """With classical errors. The root is that of the factor's own columns."""
        assert fit.factor is not None and fit.solution is not None
        targets, p = fit.coefficients.shape
        B, B_low = fit.solution.coefficients[:targets], fit.solution.low[:targets]
        norms, freedom = fit.factor.conditioning.norms, fit.observations - fit.rank.total
        if np.count_nonzero(fit.exponents):
            exponents = np.where(fit.exponents == ALL_ZERO, 0, fit.exponents)
            with np.errstate(over="ignore", under="ignore"):
                B, B_low = np.ldexp([B, B_low], exponents[p:, None] - exponents[:p])
                norms, root = np.ldexp(norms, exponents), np.ldexp(root, -exponents[:p, None])
                root_low = None if root_low is None else np.ldexp(root_low, -exponents[:p, None])
        estimates = cls(has_intercept, root, root_low, B, B_low, norms, fit.residual_norms, freedom, freedom)
        if fit.dependence is None or not len(fit.dependence.rest):
            return estimates
        return estimates._replace(
            kept=fit.dependence.kept, rest=fit.dependence.rest, recipes=fit.dependence.recipes
        )

    @property
    def p(self) -> int:
        return len(self.root)

    @property
    def rank(self) -> int:
        return self.root.shape[1]

    @property
    def residual_deviations(self) -> np.ndarray:
        """For each target, the root of its residual variance."""
        return self.residual_norms / (self.freedom**0.5 if self.freedom > 0 else np.nan)

    @property
    def divisors(self) -> np.ndarray:
        """What takes each column of X to unit norm, or leaves a column of zeros as it is."""
        return np.where(self.norms[: self.p] > 0, self.norms[: self.p], 1.0)

    def term_norms(self) -> np.ndarray:
        """For each target, a bound on the norm of all that is added up in its residuals."""
        return np.abs(self.coefficients) @ self.norms[: self.p] + self.norms[self.p :]

    def rounding_norms(self) -> np.ndarray:
        """For each target, the norm up to which a residual may be only the rounding of the data."""
        return np.minimum(ROUNDING * self.term_norms(), _MAX_PERFECT_RESIDUAL * self.norms[self.p :])

    def are_perfect(self) -> np.ndarray:
        """For each target, whether the fit leaves no noise to test anything against."""
        return (self.residual_norms <= self.rounding_norms()) | (self.freedom <= 0)

    def with_coordinates(self, others: np.ndarray, low: np.ndarray, norms: np.ndarray) -> Combinations:
        """The combinations that give a row's coordinates, and then the `others`, which may also take in Y.

        `norms` are about those of the others' results on the fitted rows. A norm of 0 asks for every digit.
        """
        root_low = self.root[:0] if self.root_low is None else self.root_low
        return Combinations(*arrange()(self.root, root_low, others, low, self.norms, norms))

    def are_open(self, rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Which rows break a dependence of the columns, so that x @ b is arbitrary.

        `lengths` are those of the rows' coordinates.
        """
        if self.recipes is None:
            return np.zeros(len(rows), bool)
        scaled = rows / self.divisors
        gaps = scaled[:, self.rest] - scaled[:, self.kept] @ self.recipes.T
        allowed = _MAX_GAP * (1 + np.abs(self.recipes).sum(axis=1))
        return (np.abs(gaps) > lengths[:, None] * allowed).any(axis=1)

    def lean_on_lone_rows(self, coordinates: np.ndarray) -> np.ndarray:
        """Which rows of coordinates have an x @ b that a row of leverage 1 moves."""
        if self.lone_rows is None:
            return np.zeros(len(coordinates), bool)
        shares = np.abs(coordinates @ self.lone_rows.T).max(axis=1)
        return shares > _MAX_LONE_SHARE * lengths_of(coordinates)


def lengths_of(rows: np.ndarray) -> np.ndarray:
    """Their norms, also where the squares are out of range."""
    with np.errstate(over="ignore", under="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    is_extreme = (lengths < 1e-150) | (lengths > 1e150)
    if is_extreme.any():
        lengths[is_extreme] = np.hypot.reduce(rows[is_extreme], axis=1, initial=0.0)
    return lengths


def directions_of(rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The rows at length 1, except for those of zeros."""
    return rows / np.where(lengths > 0, lengths, 1.0)[:, None]
