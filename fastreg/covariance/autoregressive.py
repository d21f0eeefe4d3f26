"""Autoregressive errors."""

import math
from typing import Any, Self

import numpy as np
import scipy

from fastreg import inputs
from fastreg.covariance.base import Covariance
from fastreg.covariance.definite import MIN_PIVOT
from fastreg.kernels import row_tiles
from fastreg.kernels.jit import kernel
from fastreg.kernels.row_tiles import TRIO


class AR(Covariance):
    """Stationary errors e[t] = sum of coefficients[k] * e[t - 1 - k], plus noise of variance 1.

    It fits any number of rows, and is exact in the first ones too.

    Parameters
    ----------
    coefficients : number or vector
        One for each lag, the nearest first.

    Examples
    --------
    >>> import fastreg
    >>> from fastreg.covariance import AR
    >>> fastreg.gls([[1], [1], [1]], [1, 7, 3], covariance=AR(0.5)).round(6)
    array([3.])
    """

    def __init__(self, coefficients: Any) -> None:
        self._coefficients = _as_vector(coefficients)
        order = len(self._coefficients)
        inputs.require_memory(8 * order**2, f"an AR model of order {order:,}")
        self._first_rows = np.zeros((order, order))
        if not _fill_first_rows(self._coefficients, self._first_rows):
            inputs.finite_vector("coefficients", self._coefficients)
            raise ValueError(
                "coefficients describe a non-stationary AR process, which has no covariance: every root of "
                "1 - c[0] z - c[1] z² - ... must lie outside the unit circle. Difference the data first"
            )

    @property
    def coefficients(self) -> np.ndarray:
        return self._coefficients.copy()

    @property
    def filters(self) -> tuple[np.ndarray, np.ndarray]:
        """The arguments that `whiten_rows` takes first. They must not be changed."""
        return self._coefficients, self._first_rows

    @classmethod
    def estimate(cls, residuals: Any, order: int) -> Self:
        """The Yule-Walker estimate, which is always stationary.

        Parameters
        ----------
        residuals : vector
            Of a first fit, in the order of time. Their mean is taken off.
        order : int
            The number of lags.

        Examples
        --------
        >>> from fastreg.covariance import AR
        >>> AR.estimate([1, 1, -1, -1], order=1)
        AR([0.25])
        """
        errors = inputs.finite_vector("residuals", residuals)
        if not isinstance(order, int | np.integer) or not 1 <= order < len(errors):
            raise ValueError(
                f"order must be a whole number of at least 1 and below the {len(errors)} residuals, "
                f"but is {order!r}"
            )
        if errors.min() == errors.max():
            raise ValueError("residuals are all equal, so they show no autocorrelation")
        errors = errors / np.abs(errors).max()
        errors -= errors.mean()
        products = np.array([errors[lag:] @ errors[: len(errors) - lag] for lag in range(order + 1)])
        return cls(scipy.linalg.solve_toeplitz(products[:-1], products[1:]))

    def whiten(self, values: np.ndarray) -> np.ndarray:
        whiten_rows(*self.filters, values, True)
        return values

    def _arrays(self) -> dict[str, Any]:
        return {"coefficients": self._coefficients}

    def _restore(self, arrays: dict[str, Any]) -> None:
        AR.__init__(self, arrays["coefficients"])

    def __repr__(self) -> str:
        return f"AR({self._coefficients.tolist()})"


def _as_vector(coefficients: Any) -> np.ndarray:
    """A copy. Floats skip the general checks, which would take longer than a small fit."""
    if isinstance(coefficients, float):
        return np.array([coefficients])
    is_floats = type(coefficients) is np.ndarray and coefficients.dtype == inputs.FLOAT64
    if is_floats and coefficients.ndim == 1 and len(coefficients):
        return coefficients.copy()
    given = [coefficients] if np.isscalar(coefficients) else coefficients
    return inputs.finite_vector("coefficients", given).copy()


@kernel
def _fill_first_rows(coefficients: np.ndarray, first_rows: np.ndarray) -> bool:
    """The top corner of L⁻¹, for the rows that lack a full past. Returns whether the process is stationary.

    Levinson's recursion, run backwards, gives the best predictor of row t from the t rows before it.
    """
    predictor, precision = coefficients.copy(), 1.0
    for t in range(len(coefficients) - 1, -1, -1):
        reflection = predictor[t]
        unexplained = (1 - reflection) * (1 + reflection)
        if not unexplained > MIN_PIVOT:
            return False
        for lag in range((t + 1) // 2):
            near, far = predictor[lag], predictor[t - 1 - lag]
            predictor[lag] = (near + reflection * far) / unexplained
            predictor[t - 1 - lag] = (far + reflection * near) / unexplained
        precision *= unexplained
        first_rows[t, t] = math.sqrt(precision)
        for lag in range(t):
            first_rows[t, t - 1 - lag] = -predictor[lag] * first_rows[t, t]
    return True


@kernel
def whiten_rows(coefficients: np.ndarray, first_rows: np.ndarray, values: np.ndarray, is_start: bool) -> None:
    """Whiten a C-ordered matrix in place. It goes from the end back, so that each row's past is still as given.

    The first rows, one for each lag, serve only as the past of the others, unless they are the start of the data.
    """
    order, (rows, width) = len(coefficients), values.shape
    cells, end = values.reshape(1, values.size), values.size
    nearest = -coefficients[0]
    while end - TRIO >= order * width:
        end -= TRIO
        present, past = row_tiles.load_trio(cells, 0, end), row_tiles.load_trio(cells, 0, end - width)
        rest = row_tiles.plus_multiple(present, nearest, past)
        for lag in range(1, order):
            if coefficients[lag] != 0:  # a seasonal model is mostly zeros
                past = row_tiles.load_trio(cells, 0, end - (lag + 1) * width)
                rest = row_tiles.plus_multiple(rest, -coefficients[lag], past)
        row_tiles.store_trio(cells, 0, end, rest)
    for at in range(end - 1, order * width - 1, -1):
        for lag in range(order):
            cells[0, at] -= coefficients[lag] * cells[0, at - (lag + 1) * width]
    if is_start:
        for t in range(min(order, rows) - 1, -1, -1):
            for j in range(width):
                values[t, j] *= first_rows[t, t]
            for earlier in range(t):
                for j in range(width):
                    values[t, j] += first_rows[t, earlier] * values[earlier, j]
