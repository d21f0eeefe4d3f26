"""Roots of a weight matrix: a C with a row for each observation that W leaves, such that C'C = W.

Factoring W also proves that it is positive semi-definite. W is first scaled to a diagonal near 1.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import scipy

_NULL_PIVOT = 1e-11  # a smaller pivot is taken for 0
_MAX_NEGATIVE = 1e-6  # a more negative eigenvalue is not put down to rounding
_CLEAR_PIVOT = 1e-3  # no nudge of a sparse matrix lifts a null pivot this far
_NULL_COLUMN = 1e-13  # of a column's largest value; if whitening leaves less, it is rounding alone


def refuse_indefinite_weights(where: str = "") -> NoReturn:
    raise ValueError(f"weights is not positive semi-definite: it is indefinite{where}")


def symmetric_lu(matrix: Any, ordering: str) -> Any:
    """SuperLU's factor with its pivots on the diagonal, which makes U a Cholesky factor with scaled rows."""
    return scipy.sparse.linalg.splu(matrix.tocsc(), ordering, 0, options={"SymmetricMode": True})


class Root(ABC):
    rank: int

    def __init__(self, scales: np.ndarray, resolution: float) -> None:
        """`scales` are the roots of W's diagonal, and `resolution` is the relative spacing of its numbers."""
        self._scales = np.ldexp(1.0, np.frexp(scales)[1])  # powers of two round nothing
        self._resolution = resolution

    @abstractmethod
    def _times(self, values: np.ndarray) -> np.ndarray:
        """The root of the scaled W, times a matrix."""

    def whiten(self, values: np.ndarray) -> np.ndarray:
        """C times a matrix, which may be overwritten. A column that W removes comes out as exact zeros."""
        with np.errstate(all="ignore"):  # the solver reports what is not finite
            values *= self._scales[:, None]
            white = np.ascontiguousarray(self._times(values))
            noise = max(_NULL_COLUMN, 10 * self._resolution) * np.abs(values).max(axis=0)
            white[:, np.abs(white).max(axis=0) < noise] = 0
        return white


class DenseRoot(Root):
    """A Cholesky factor with pivoting, which stops when only rounding errors are left."""

    def __init__(self, matrix: np.ndarray, scales: np.ndarray, resolution: float) -> None:
        """`matrix` is symmetric, and is overwritten."""
        super().__init__(scales, resolution)
        matrix /= self._scales
        matrix /= self._scales[:, None]
        tolerance = max(_NULL_PIVOT, min(len(matrix) * resolution, 1e-4))
        factor, order, self.rank, _ = scipy.linalg.lapack.dpstrf(matrix.T, tol=tolerance)
        self._order, self._factor = order - 1, np.triu(factor[: self.rank])
        rest, explained = self._order[self.rank :], self._factor[:, self.rank :]
        with np.errstate(all="ignore"):
            unexplained = np.abs(matrix[np.ix_(rest, rest)] - explained.T @ explained).max(initial=0)
        if not unexplained <= max(_MAX_NEGATIVE, 10 * tolerance):
            refuse_indefinite_weights()

    def _times(self, values: np.ndarray) -> np.ndarray:
        return self._factor @ values[self._order]


class SparseRoot(Root):
    """SuperLU's factor, which cannot step over a null pivot. So those are found first, by nudging the diagonal."""

    def __init__(self, matrix: Any, scales: np.ndarray, resolution: float) -> None:
        super().__init__(scales, resolution)
        unscale = scipy.sparse.diags_array(1 / self._scales)
        self._matrix = unscale @ matrix @ unscale
        self._is_null = self._null_pivots()
        self.rank = len(scales) - int(self._is_null.sum())

    def _null_pivots(self) -> np.ndarray:
        """A null pivot grows in proportion to the nudge, where any other hardly moves."""
        for least in (1e-14, 1e-10, _MAX_NEGATIVE):
            nudge = max(least, 4 * self._resolution)
            pivots = self._pivots(nudge)
            if pivots.min() > _CLEAR_PIVOT:
                return np.zeros(len(pivots), bool)
            if pivots.min() > 0:
                return (pivots < _NULL_PIVOT) | (self._pivots(4 * nudge) > 2 * pivots)
        refuse_indefinite_weights()

    def _factorise(self, nudges: np.ndarray) -> Any:
        return symmetric_lu(self._matrix + scipy.sparse.diags_array(nudges), "MMD_AT_PLUS_A")

    def _pivots(self, nudge: float) -> np.ndarray:
        """In the order of W's rows. A pivot of exactly 0 stops SuperLU or makes it swap rows, and then all are 0."""
        size = len(self._scales)
        try:
            factor = self._factorise(np.full(size, nudge))
        except RuntimeError:
            return np.zeros(size)
        is_unswapped = np.array_equal(factor.perm_r, factor.perm_c)
        return factor.U.diagonal()[factor.perm_c] if is_unswapped else np.zeros(size)

    @cached_property
    def _root(self) -> Any:
        """A null pivot's row and column are zeros, so raising it to 1 leaves every other row as it was."""
        factor = self._factorise(self._is_null.astype(float))
        kept = np.sort(factor.perm_c[~self._is_null])
        pivots = factor.U.diagonal()[kept]
        if not pivots.min() > 0:
            refuse_indefinite_weights()
        return scipy.sparse.diags_array(pivots**-0.5) @ factor.U[:, factor.perm_c].tocsr()[kept]

    def _times(self, values: np.ndarray) -> np.ndarray:
        return self._root @ values
