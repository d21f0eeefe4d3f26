"""What every linear estimator shares: the shapes of its coefficients, and prediction."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from fastreg import inputs
from fastreg.estimators.storage import Stored
from fastreg.inputs import column_names
from fastreg.scoring.prediction import predict
from fastreg.scoring.r_squared import Sums


class LinearModel(MultiOutputMixin, RegressorMixin, Stored):
    coef_: np.ndarray
    intercept_: Any
    n_features_in_: int

    def predict(self, X: Any) -> Any:
        """X @ coef_.T + intercept_.

        Parameters
        ----------
        X : array, frame or Dask collection of shape (N, P)
            With the columns of the fit. A Dask collection gives a lazy Dask array.

        Examples
        --------
        >>> from fastreg import OLS
        >>> OLS().fit([[0], [1]], [1, 3]).predict([[2], [3]])
        array([5., 7.])
        """
        column_names.require_fitted(self)
        if not inputs.is_dask(X):
            features = inputs.matrix("X", inputs.keeping_sparse(X))
            column_names.check(self, features, X)
            return predict(self.coef_, self.intercept_, features)
        from fastreg.inputs import chunks

        column_names.check(self, chunks.outline("X", X), chunks.sample_of(X))
        return chunks.map_rows(partial(_predict_chunk, self.coef_, self.intercept_), X, self.coef_.shape[:-1])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², averaged over the targets.

        Parameters
        ----------
        X : array, frame or Dask collection of shape (N, P)
        y : the same, of shape (N,) or (N, K)
        sample_weight : the same, of shape (N,), optional
            No weight may be negative.

        Examples
        --------
        >>> from fastreg import OLS
        >>> X, y = [[0], [1], [2]], [0, 2, 1]
        >>> round(OLS().fit(X, y).score(X, y), 9)
        0.25
        """
        column_names.require_fitted(self)
        if not inputs.any_dask(X, y, sample_weight):
            features, targets = inputs.regression(inputs.keeping_sparse(X), y)
            inputs.require_same_order(X=features, y=targets, sample_weight=sample_weight)
            self._check_columns(features, X, targets)
            return _sums(self.coef_, self.intercept_, features, targets, sample_weight).r_squared()
        from fastreg.inputs import chunks

        self._check_columns(chunks.outline("X", X), chunks.sample_of(X), chunks.outline("y", y))
        named = {"X": X, "y": y}
        if sample_weight is not None:
            named["sample_weight"] = sample_weight
        return (
            chunks.Chunks(named).reduce(partial(_sums, self.coef_, self.intercept_), Sums.merge).r_squared()
        )

    def _check_columns(self, features: inputs.Table, X: Any, targets: inputs.Table) -> None:
        column_names.check(self, features, X)
        fitted = getattr(self, "_target_labels", None)
        inputs.require_same_columns("y", targets.labels, "the y that was fitted", fitted)


def _sums(coefficients: np.ndarray, intercept: Any, X: Any, y: Any, sample_weight: Any = None) -> Sums:
    return Sums.of(y, _predict_chunk(coefficients, intercept, X), sample_weight)


def _predict_chunk(coefficients: np.ndarray, intercept: Any, X: Any) -> np.ndarray:
    return predict(coefficients, intercept, inputs.matrix("X", X, allow_no_rows=True))


def split(values: np.ndarray, intercept: bool, one_target: bool) -> tuple[np.ndarray, Any]:
    """A row for each target with any intercept last, as `coef_` and `intercept_`."""
    if one_target:
        return (values[0, :-1].copy(), float(values[0, -1])) if intercept else (values[0].copy(), 0.0)
    return (values[:, :-1].copy(), values[:, -1].copy()) if intercept else (values.copy(), 0.0)
