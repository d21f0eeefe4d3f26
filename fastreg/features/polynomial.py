"""The constant and the quadratic terms of a polynomial."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastreg import inputs
from fastreg.features.base import FeatureMap, checked
from fastreg.inputs import column_names


class Intercept(FeatureMap):
    """A column of ones before X. Follow it with `fit_intercept=False`.

    Examples
    --------
    >>> Intercept().fit_transform([[2, 3]])
    array([[1., 2., 3.]])
    """

    _shortest_row = 6  # a plain copy gains little from long loops

    def _learn(self, X: inputs.Table) -> int:
        return X.shape[1] + 1

    @checked
    def _fill(self, rows: np.ndarray, out: np.ndarray) -> None:
        out[:, 0], out[:, 1:] = 1.0, rows

    def _names(self, names: list[str]) -> list[str]:
        return ["1", *names]


class Quadratic(FeatureMap):
    """The P(P+1)/2 distinct products that model x'Bx, in the order x0², x0 x1, ..., x1², x1 x2, ...

    Examples
    --------
    >>> Quadratic().fit_transform([[2, 3]])
    array([[4., 6., 9.]])
    """

    def _learn(self, X: inputs.Table) -> int:
        return X.shape[1] * (X.shape[1] + 1) // 2

    @checked
    def _fill(self, rows: np.ndarray, out: np.ndarray) -> None:
        last = 0
        for j in range(rows.shape[1]):
            first, last = last, last + rows.shape[1] - j
            np.multiply(rows[:, j, None], rows[:, j:], out=out[:, first:last])

    def _names(self, names: list[str]) -> Iterator[str]:
        for i, name in enumerate(names):
            yield f"{name}^2"
            yield from (f"{name} {other}" for other in names[i + 1 :])

    def to_matrix(self, coefficients: Any) -> np.ndarray:
        """The symmetric B, from a model's `coef_`: (P, P), or (K, P, P) for K targets.

        Parameters
        ----------
        coefficients : array of shape (P(P+1)/2,) or (K, P(P+1)/2)

        Examples
        --------
        >>> Quadratic().fit([[0, 0]]).to_matrix([1, 6, 2])
        array([[1., 3.],
               [3., 2.]])
        """
        column_names.require_fitted(self)
        values, size = inputs.finite_array("coefficients", coefficients), self.n_features_in_
        if values.shape[-1] != self.n_features_out_:
            raise ValueError(
                f"coefficients has shape {values.shape}, but its last axis must hold one value for each of "
                f"the {self.n_features_out_} products, as coef_ does"
            )
        half = np.zeros((*values.shape[:-1], size, size))
        half[..., *np.triu_indices(size)] = values / 2
        return half + half.swapaxes(-1, -2)
