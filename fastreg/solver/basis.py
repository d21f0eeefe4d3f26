"""Independent columns of X, and every other column and target as a combination of them."""

import numpy as np
import scipy

from fastreg.kernels import pivoted
from fastreg.kernels.simd import LANES
from fastreg.solver.rows import ROUNDING
from fastreg.solver.summary import Summary, squares_of

_GRAM_ROUNDING = 1e-30
_WORK_PER_CALL = 1e8  # Ctrl-C is noticed between calls


class Basis:
    """`recipes` and `solution` are for columns of unit norm, with a row for each kept column.

    The basis comes from the summary's X, or from `allowed` among those. Where that X is only a part of the
    real one, the rest lead its targets: `features` counts both, and `columns` gives their real positions.
    """

    def __init__(
        self,
        summary: Summary,
        tolerance: float,
        intercept: bool,
        allowed: np.ndarray | None = None,
        features: int | None = None,
        columns: np.ndarray | None = None,
    ) -> None:
        p, width = summary.p, len(summary.exponents)
        features, columns = features or p, np.arange(width) if columns is None else columns
        squares = squares_of(summary.gram)
        lengths = np.sqrt(np.where(squares > 0, squares, 1))
        merit = 1 / lengths[:p] ** 2
        if allowed is not None:
            merit[np.setdiff1d(np.arange(p), allowed)] = 0
        if intercept:
            merit[-1] *= 2
        rank, order, remaining = self._factorise(summary, merit, tolerance)

        R = self._R[:rank, :width] / lengths[order]
        self.inverse = scipy.linalg.lapack.dtrtri(R[:, :rank])[0] if rank else np.zeros((0, 0))
        self.pivots, self.kept, self.rest = R.diagonal(), columns[order[:rank]], columns[order[rank:features]]
        self.norms = np.empty(width)
        self.norms[columns] = lengths
        self.sensitivities = np.sqrt(np.einsum("ij,ij->i", self.inverse, self.inverse))
        self.recipes = self.inverse @ R[:, rank:features]
        # An ingredient that the dependence can do without, within the tolerance, is rounding.
        self.recipes[np.abs(self.recipes) <= tolerance * self.sensitivities[:, None]] = 0
        self.solution = self.inverse @ R[:, features:]
        self.residual_squares = np.maximum(remaining[features:], 0)
        self.condition = float(np.linalg.norm(self.sensitivities))
        self.contraction = _GRAM_ROUNDING * self.condition**2 + 4 * ROUNDING * features

    def _factorise(
        self, summary: Summary, merit: np.ndarray, tolerance: float
    ) -> tuple[int, np.ndarray, np.ndarray]:
        gram, most, width = summary.gram, min(summary.p, summary.count), len(summary.exponents)
        self._R, self._R_low = np.zeros((2, most, width + LANES))
        remaining, order = np.array([squares_of(gram), squares_of(gram[1:])]), np.arange(width)
        rank, step = 0, int(_WORK_PER_CALL / (most * width + 1)) + 1
        while rank < most:
            last = min(most, rank + step)
            rank = pivoted.extend(
                gram, merit, tolerance**2, self._R, self._R_low, remaining, order, rank, last
            )
            if rank < last:
                break
        return rank, order, remaining[0]

    def correction(self, gradient: np.ndarray) -> np.ndarray:
        """Of the kept columns alone."""
        q = pivoted.forward(self._R, self._R_low, self.kept, gradient)[:, : len(self.kept)]
        step = np.zeros((gradient.shape[1], gradient.shape[2] - 1))
        step[:, self.kept] = q @ self.inverse.T / self.norms[self.kept]
        return step

    def dependent(self) -> np.ndarray:
        """The columns whose coefficients the data leave open."""
        return np.sort(np.concatenate([self.kept[self.recipes.any(axis=1)], self.rest]))

    def nearly_dependent(self, within: float) -> np.ndarray:
        """The kept columns of which some combination is no longer than `within`."""
        combinations = np.abs(self.inverse[:, self.pivots <= within])
        return np.sort(self.kept[(combinations > 1e-4 * combinations.max(axis=0, initial=0)).any(axis=1)])
