"""Inputs and answers for the feature maps."""

from collections.abc import Callable

import numpy as np

from .. import columns
from ..scoring import Instance

CUTOFFS = (-1.0, 0.0, 1.0)


def _table(n: int, p: int, kind: str) -> np.ndarray:
    """On a grid coarse enough that the sums of its columns are exact."""
    return np.rint(columns.draw(n, p, kind).X * 2**20) / 2**20


def _instance(
    X: np.ndarray, width: int, expect: Callable[..., np.ndarray], view: Callable[..., np.ndarray]
) -> Instance:
    """Both callables get a sample of the rows, which keeps scoring cheaper than the map itself."""
    n, p = X.shape
    rows = np.linspace(0, n - 1, min(n, 200 + 4 * p)).astype(int)
    expected = expect(X[rows])
    return Instance((X,), expected, (n, width), lambda output: view(output[rows], expected))


def normalized(n: int, p: int, kind: str) -> Instance:
    X = _table(n, p, kind)
    return _instance(X, p, lambda x: (n * x - X.sum(axis=0)) / (n * np.ptp(X, axis=0)), lambda F, _: F)


def with_ones(n: int, p: int, kind: str) -> Instance:
    return _instance(_table(n, p, kind), p + 1, lambda x: np.insert(x, 0, 1, axis=1), lambda F, _: F)


def products(n: int, p: int, kind: str) -> Instance:
    i, j = np.triu_indices(p)
    return _instance(
        _table(n, p, kind), len(i), lambda x: np.sort(x[:, i] * x[:, j]), lambda F, _: np.sort(F)
    )


def pieces(degree: int, n: int, p: int, kind: str) -> Instance:
    """Any basis will do that, with a constant, spans the piecewise functions of the first feature."""

    def curve(x: np.ndarray) -> np.ndarray:
        past = x[:, :1] - CUTOFFS
        powers = range(1, degree + 1) if degree else [0]  # only a step function may jump
        bends = sum(((past >= 0) * past**k) @ [k + 1, -2, 3 * k + 1] for k in powers)
        return bends + x[:, 1:].sum(axis=1) + sum(x[:, 0] ** k for k in range(degree + 1))

    def projection(F: np.ndarray, target: np.ndarray) -> np.ndarray:
        Q = np.linalg.qr(np.insert(F, 0, 1, axis=1))[0]
        return Q @ (Q.T @ target)

    X = _table(n, p, kind)
    X[:, 0] = np.random.default_rng(8).integers(-(2**21), 2**21, n) / 2**20  # on both sides of each cutoff
    added = degree * (len(CUTOFFS) + 1) if degree else len(CUTOFFS)
    return _instance(X, p - 1 + added, curve, projection)
