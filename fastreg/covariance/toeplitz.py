"""Any stationary errors: one Durbin recursion in O(N²), and then FFTs."""

from typing import Any

import numpy as np
import scipy

from fastreg import inputs
from fastreg.covariance.base import LEAST_PIVOT, Covariance, refuse_indefinite
from fastreg.covariance.dense import Dense
from fastreg.kernels.jit import summing_kernel
from fastreg.threads import thread_count

_NEGLIGIBLE = 1e-40  # smaller correlations change nothing, and would decay into slow subnormal numbers
_WORK_PER_CALL = 1 << 28  # Ctrl-C is noticed between calls


class Toeplitz(Covariance):
    """`first_column[k]` is the covariance of any two rows that lie k apart. It has an entry for each row."""

    def __init__(self, first_column: Any) -> None:
        self._column = column = inputs.finite_vector("first_column", first_column).copy()
        self.size = size = len(column)
        if not column[0] > 0:
            refuse_indefinite("the covariance in first_column", 0)
        backwards = np.where(np.abs(column) > _NEGLIGIBLE * column[0], column / column[0], 0)[::-1].copy()
        self._filter, unexplained, step = np.eye(1, size)[0], 1.0, _WORK_PER_CALL // size + 1
        for first in range(1, size, step):
            row, unexplained = _durbin(backwards, self._filter, unexplained, first, min(size, first + step))
            if not unexplained > LEAST_PIVOT:
                refuse_indefinite("the covariance in first_column", row)
        self.noise_variance = float(unexplained * column[0])

    def products(self, vectors: np.ndarray) -> np.ndarray:
        """V W V' for a vector in each row of V, by Gohberg and Semencul's W = (AA' - BB') / noise variance.

        A and B are lower triangular Toeplitz matrices, so each product with them is a correlation.
        """
        size = len(self._filter)
        length, fft = scipy.fft.next_fast_len(2 * size, real=True), scipy.fft
        spectra = fft.rfft(vectors, length, workers=thread_count())
        forward, backward = (
            fft.irfft(spectra * fft.rfft(column, length).conj(), length, workers=thread_count())[:, :size]
            for column in (self._filter, np.append(0, self._filter[:0:-1]))
        )
        return (forward @ forward.T - backward @ backward.T) / self.noise_variance

    def inverse(self, rows: int) -> np.ndarray:
        return Dense("the covariance in first_column", scipy.linalg.toeplitz(self._column)).inverse(rows)


@summing_kernel
def _durbin(
    backwards: np.ndarray, taps: np.ndarray, unexplained: float, first: int, last: int
) -> tuple[int, float]:
    """Raise the prediction-error filter through those orders, unless it leaves no variance unexplained."""
    for order in range(first, last):
        correlations, excess = backwards[len(backwards) - 1 - order :], 0.0
        for j in range(order):
            excess += taps[j] * correlations[j]
        reflection = -excess / unexplained
        if abs(reflection) > _NEGLIGIBLE:
            half = (order + 1) // 2
            low, high = taps[:half], taps[order + 1 - half : order + 1]
            for j in range(half):
                mirror = np.uintp(half - 1 - j)
                low[j], high[mirror] = low[j] + reflection * high[mirror], high[mirror] + reflection * low[j]
            if order % 2 == 0:
                taps[half] *= 1 + reflection
            unexplained *= (1 - reflection) * (1 + reflection)
        if not unexplained > LEAST_PIVOT:
            return order, unexplained
    return last, unexplained
