"""The peers of the feature maps."""

from functools import partial

import numpy as np
from numpy import ndarray

from ..synthetic.features import CUTOFFS
from .base import COPY, by_hand, cost, scikit


def _normalized(X: ndarray) -> ndarray:
    """The mean and the range, in numpy."""
    return (X - X.mean(axis=0)) / np.ptp(X, axis=0)


def _products(X: ndarray) -> ndarray:
    """Each pair of columns, picked by index and multiplied in numpy."""
    i, j = np.triu_indices(X.shape[1])
    return X[:, i] * X[:, j]


def _pieces(degree: int, X: ndarray) -> ndarray:
    """Steps or ramps, stacked in numpy."""
    x = X[:, 0]
    if degree == 0:
        return np.column_stack([*(x >= cutoff for cutoff in CUTOFFS), X[:, 1:]])
    ramps = [x, *(np.maximum(x - cutoff, 0) for cutoff in CUTOFFS)]
    return np.column_stack([*ramps, *(ramp * ramp for ramp in ramps if degree == 2), X[:, 1:]])


NORMALIZE = {"numpy_lines": by_hand(_normalized, COPY)}
INTERCEPT = {
    "sklearn": scikit(
        "sklearn.preprocessing",
        lambda module: module.add_dummy_feature,
        COPY,
        "sklearn.preprocessing.add_dummy_feature(X)",
    )
}
QUADRATIC = {
    "numpy_lines": by_hand(_products, cost("numpy", 1.5, copies=12)),
    "sklearn": scikit(
        "sklearn.preprocessing",
        lambda module: lambda X: module.PolynomialFeatures((2, 2), include_bias=False).fit_transform(X),
        cost("numpy", 0.5, copies=5),
        "sklearn.preprocessing.PolynomialFeatures((2, 2), include_bias=False)",
    ),
}
PIECES = [{"numpy_lines": by_hand(partial(_pieces, degree), COPY)} for degree in range(3)]
