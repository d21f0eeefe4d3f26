"""Autoregressive errors."""

from typing import Any, Literal, Self

import numpy as np
import scipy

from fastreg import inputs
from fastreg.covariance.base import LEAST_PIVOT, Factored
from fastreg.inputs import Table
from fastreg.kernels.jit import kernel


class AR(Factored):
    """Stationary errors e[t] = sum of coefficients[k] * e[t - 1 - k], plus noise of variance 1.

    It fits any number of rows, and is exact in the first ones too.
    """

    def __init__(self, coefficients: Any) -> None:
        given = [coefficients] if np.isscalar(coefficients) else coefficients
        self._coefficients = inputs.finite_vector("coefficients", given).copy()
        self._first_rows = _whiten_first_rows(self._coefficients)

    @property
    def coefficients(self) -> np.ndarray:
        return self._coefficients.copy()

    @classmethod
    def estimate(cls, residuals: Any, order: int) -> Self:
        """The Yule-Walker estimate from the residuals of a first fit. It is always stationary."""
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

    def whiten(self, table: Table) -> np.ndarray:
        return self.whiten_rows(table, 0, table.shape[0])

    def whiten_rows(self, table: Table, first: int, last: int) -> np.ndarray:
        """Each row depends on a few before it, so a fit needs no whitened copy of its data."""
        start = max(0, first - len(self._coefficients))
        values = table.rows(start, last)
        order: Literal["C", "F"] = "F" if abs(values.strides[0]) < abs(values.strides[1]) else "C"
        flat = values.ravel(order)
        flat.flags.writeable = False  # so that one compiled kernel serves every input
        white: np.ndarray = np.empty(len(flat))
        _subtract_lags(flat, 1 if order == "F" else values.shape[1], self._coefficients, white)
        white = white.reshape(values.shape, order=order)
        if start == 0:
            head = min(last, len(self._coefficients))
            with np.errstate(all="ignore"):  # the solver reports what is not finite
                white[:head] = self._first_rows[:head, :head] @ values[:head]
        return white[first - start :]

    def __repr__(self) -> str:
        return f"AR({self._coefficients.tolist()})"


def _whiten_first_rows(coefficients: np.ndarray) -> np.ndarray:
    """Levinson's recursion, run backwards, gives the best predictor of row t from the t rows before it."""
    order = len(coefficients)
    inputs.require_memory(8 * order**2, f"an AR model of order {order:,}")
    matrix, predictor, precision = np.zeros((order, order)), coefficients, 1.0
    for t in reversed(range(order)):
        reflection = float(predictor[t])
        unexplained = (1 - reflection) * (1 + reflection)
        if not unexplained > LEAST_PIVOT:
            raise ValueError(
                "coefficients describe a non-stationary AR process, which has no covariance: every root of "
                "1 - c[0] z - c[1] z² - ... must lie outside the unit circle. Difference the data first"
            )
        predictor = (predictor[:t] + reflection * predictor[:t][::-1]) / unexplained
        precision *= unexplained
        matrix[t, : t + 1] = np.append(-predictor[::-1], 1) * precision**0.5
    return matrix


@kernel
def _subtract_lags(values: np.ndarray, stride: int, coefficients: np.ndarray, out: np.ndarray) -> None:
    """Rows lie `stride` apart. The first ones, which lack a full past, are left unset."""
    start = len(coefficients) * stride
    source, target = values[start:], out[start:]
    for lag in range(len(coefficients) if len(target) else 0):
        past, coefficient = values[start - (lag + 1) * stride :], coefficients[lag]
        if lag == 0:
            for i in range(len(target)):
                target[i] = source[i] - coefficient * past[i]
        elif coefficient != 0:
            for i in range(len(target)):
                target[i] -= coefficient * past[i]
