"""Any stationary errors: one Durbin recursion in O(N²), and then FFTs.

`scipy.linalg.solve_toeplitz` repeats the recursion for each column, and cannot tell an indefinite matrix.
"""

import math
from typing import Any

import numpy as np
import scipy

from fastreg import inputs
from fastreg.covariance.base import Covariance
from fastreg.covariance.definite import MIN_EIGENVALUE, MIN_PIVOT, refuse_indefinite
from fastreg.kernels.compressed import unsigned
from fastreg.kernels.jit import summing_kernel
from fastreg.threads import thread_count

_NEGLIGIBLE = 1e-40  # smaller correlations change nothing, and would decay into slow subnormal numbers
_WORK_PER_CALL = 1 << 28  # Ctrl-C is noticed between calls
_NAME = "the covariance in first_column"


class Toeplitz(Covariance):
    """Errors whose covariance depends only on how far apart their rows are.

    Parameters
    ----------
    first_column : vector of length N
        `first_column[k]` is the covariance of any two rows that lie k apart.

    Examples
    --------
    >>> import fastreg
    >>> from fastreg.covariance import Toeplitz
    >>> fastreg.gls([[1], [1], [1]], [1, 7, 3], covariance=Toeplitz([4, 2, 1])).round(6)
    array([3.])
    """

    def __init__(self, first_column: Any) -> None:
        self._column = inputs.finite_vector("first_column", first_column).copy()
        self.size = size = len(self._column)
        if not self._column[0] > 0:
            refuse_indefinite(_NAME, 0)
        recursion, step = _Durbin(self._column), _WORK_PER_CALL // size + 1
        while recursion.order < size - 1:
            recursion.raise_to(min(size - 1, recursion.order + step))
        self._filter = recursion.filter
        # The filter's Rayleigh quotient bounds the smallest eigenvalue, even where rounding left a fair pivot.
        if recursion.unexplained <= MIN_EIGENVALUE * (self._filter @ self._filter):
            refuse_indefinite(_NAME)
        self._noise_variance = float(recursion.unexplained * self._column[0])

    def whiten(self, values: np.ndarray) -> np.ndarray:
        """Row t of L⁻¹ is the filter of order t, so this costs N² for each column."""
        recursion, backwards = _Durbin(self._column), values[::-1].T.copy()
        step = _WORK_PER_CALL // values.size + 1
        for first in range(0, len(values), step):
            recursion.whiten(backwards, values[first : first + step], first)
        values /= self._column[0] ** 0.5
        return values

    def split_inverse(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A'v and B'v for each row v, where the inverse is AA' - BB' by Gohberg and Semencul's formula.

        A and B are lower triangular Toeplitz matrices, so each product costs N log N.
        """
        size, fft, workers = len(self._filter), scipy.fft, thread_count()
        length = fft.next_fast_len(2 * size, real=True)
        columns = np.zeros((2, size))
        columns[0], columns[1, 1:] = self._filter, self._filter[:0:-1]
        spectra = fft.rfft(vectors, length, workers=workers)
        forward, backward = (
            fft.irfft(spectra * response.conj(), length, workers=workers)[:, :size]
            for response in fft.rfft(columns / self._noise_variance**0.5, length)
        )
        return forward, backward

    def _arrays(self) -> dict[str, Any]:
        return {"first_column": self._column, "filter": self._filter, "noise_variance": self._noise_variance}

    def _restore(self, arrays: dict[str, Any]) -> None:
        self._column, self._filter = arrays["first_column"], arrays["filter"]
        self._noise_variance, self.size = arrays["noise_variance"], len(self._column)


class _Durbin:
    """The filter that takes from a row what the `order` rows before it predict, and the share of variance left."""

    def __init__(self, column: np.ndarray) -> None:
        correlations = np.where(np.abs(column) > _NEGLIGIBLE * column[0], column / column[0], 0)
        self._backwards = correlations[::-1].copy()
        self.order, self.filter, self.unexplained = 0, np.eye(1, len(column))[0], 1.0

    def raise_to(self, order: int) -> None:
        self.order, self.unexplained = _raise(
            self._backwards, self.filter, self.unexplained, self.order, order
        )
        if not self.unexplained > MIN_PIVOT:
            refuse_indefinite(_NAME, self.order)

    def whiten(self, backwards: np.ndarray, white: np.ndarray, first: int) -> None:
        """Fill `white` with the whitened rows from `first`. `backwards` holds each column, last row first."""
        self.unexplained = _whiten(self._backwards, self.filter, self.unexplained, backwards, white, first)
        self.order = first + len(white) - 1


@summing_kernel
def _raise(
    backwards: np.ndarray, taps: np.ndarray, unexplained: float, reached: int, wanted: int
) -> tuple[int, float]:
    """Returns the new order and share. It stops early if no variance is left unexplained."""
    for order in range(reached + 1, wanted + 1):
        correlations, excess = backwards[len(backwards) - 1 - order :], 0.0
        for j in range(order):
            excess += taps[j] * correlations[j]
        reflection = -excess / unexplained
        if abs(reflection) > _NEGLIGIBLE:
            half = (order + 1) // 2
            low, high = taps[:half], taps[order + 1 - half : order + 1]
            for j in range(half):
                mirror = unsigned(half - 1 - j)
                low[j], high[mirror] = low[j] + reflection * high[mirror], high[mirror] + reflection * low[j]
            if order % 2 == 0:
                taps[half] *= 1 + reflection
            unexplained *= (1 - reflection) * (1 + reflection)
        if not unexplained > MIN_PIVOT:
            return order, unexplained
    return wanted, unexplained


@summing_kernel
def _whiten(
    correlations: np.ndarray,
    taps: np.ndarray,
    unexplained: float,
    backwards: np.ndarray,
    white: np.ndarray,
    first: int,
) -> float:
    """Raise the filter by one order for each row, and apply it. Returns the share that is then unexplained."""
    for t in range(first, first + len(white)):
        unexplained = _raise(correlations, taps, unexplained, max(t - 1, 0), t)[1]
        scale = 1 / math.sqrt(unexplained)
        for j in range(len(backwards)):
            past, total = backwards[j, backwards.shape[1] - 1 - t :], 0.0
            for lag in range(t + 1):
                total += taps[lag] * past[lag]
            white[t - first, j] = total * scale
    return unexplained
