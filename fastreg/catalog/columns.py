"""The kinds of columns that generated tables have."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

CORRELATED, INDEPENDENT, ONE_HOT = "correlated", "independent", "one-hot"
KINDS = (CORRELATED, INDEPENDENT, ONE_HOT)
FACTORS = 3
BLOCK_VALUES = 2**16


class Columns(NamedTuple):
    X: np.ndarray
    discrete: int  # how many of the first columns are ones or indicators


def row_blocks(A: np.ndarray) -> Iterator[slice]:
    """Runs of rows that fit in the cache, so that a large table needs no large temporary arrays."""
    length = max(1, BLOCK_VALUES // A.shape[1])
    return (slice(start, start + length) for start in range(0, len(A), length))


def _correlate(X: np.ndarray) -> None:
    """Give Gaussian columns a few common factors, unequal scales and large means, as real tables have."""
    rng, p = np.random.default_rng(10), X.shape[1]
    loadings, scales, means = rng.normal(size=(FACTORS, p)), rng.lognormal(size=p), 10 * rng.normal(size=p)
    for rows in row_blocks(X):
        common = rng.standard_normal((len(X[rows]), FACTORS)) @ loadings
        X[rows] = (0.3 * X[rows] + common) * scales + means


def draw(n: int, p: int, kind: str, *, ones: bool = False, labels: np.ndarray | None = None) -> Columns:
    """With `ones`, the first of several correlated or one-hot columns is constant.

    In a one-hot table, half the columns are a full set of indicators, and rows of one label share a level.
    """
    if kind not in KINDS:
        raise ValueError(f"data {kind!r} is unknown for this problem; choose one of: {', '.join(KINDS)}")
    X = np.random.default_rng(2).standard_normal((n, p))
    if kind == INDEPENDENT:
        return Columns(X, 0)
    constants = int(ones and p > 1)
    levels = p // 2 if kind == ONE_HOT else 0
    if kind == CORRELATED:
        _correlate(X)
    X[:, :constants] = 1
    if levels:
        labels = np.random.default_rng(11).permutation(n) if labels is None else labels
        X[:, constants : constants + levels] = labels[:, None] % levels == np.arange(levels)
    return Columns(X, constants + levels)


def regression(n: int, p: int, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """X for a fit without an intercept, and a y whose noise is as large as its signal."""
    rng, X = np.random.default_rng(12), draw(n, p, kind, ones=True).X
    signal = X @ rng.standard_normal(p)
    return X, signal + signal.std() * rng.standard_normal(n)
