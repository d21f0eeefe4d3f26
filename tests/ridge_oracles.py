"""Exact ridge fits, and tables like real ones. Nothing here comes from the solver."""

from fractions import Fraction

import numpy as np
from oracles import rational, rational_solve


def exact_ridge(X, y, alpha, weights=None, intercept=False):
    """In rational arithmetic, with any intercept last."""
    return _rational_ridge(X, y, alpha, np.ones(len(X)) if weights is None else weights, intercept).astype(
        float
    )


def _rational_ridge(X, y, alpha, weights, intercept):
    X, y, w = (rational(np.asarray(each, float)[weights > 0]) for each in (X, y, weights))
    x_mean, y_mean = (w @ X / w.sum(), w @ y / w.sum()) if intercept else (0 * X[0], 0)
    X, y = X - x_mean, y - y_mean
    if len(X) < X.shape[1]:
        b = X.T @ rational_solve(X @ X.T + np.diag(Fraction(alpha) / w), y)
    else:
        b = rational_solve((X.T * w) @ X + np.diag([Fraction(alpha)] * X.shape[1]), (X.T * w) @ y)
    return np.append(b, y_mean - x_mean @ b) if intercept else b


def exact_left_out(X, y, alpha, weights, intercept):
    """The mean of weight times squared error, from a refit without each row in turn."""
    Z, total = rational(np.column_stack([X, *[np.ones(len(X))] * intercept])), 0
    for row in np.flatnonzero(weights):
        b = _rational_ridge(X, y, alpha, np.where(np.arange(len(X)) == row, 0, weights), intercept)
        total += weights[row] * float(Fraction(y[row]) - Z[row] @ b) ** 2
    return total / len(X)


def term_digits(b, exact, X):
    """Of the coefficients times their columns' sizes, beside the largest such term. An intercept comes last."""
    sizes = np.ones(len(b))
    sizes[: X.shape[1]] = np.abs(X).max(axis=0)
    return -np.log10(max(np.abs((b - exact) * sizes).max() / np.abs(exact * sizes).max(), 1e-17))


def table(kind, rng, n, p):
    """X and a noisy y."""
    X = rng.standard_normal((n, p))
    if kind in ("correlated", "float32"):
        factors = rng.standard_normal((n, 3)) @ rng.standard_normal((3, p))
        X = (0.3 * X + factors) * rng.lognormal(size=p) + 10 * rng.standard_normal(p)
    elif kind == "one-hot":
        half = p // 2
        X = np.hstack([np.eye(levels)[rng.integers(levels, size=n)] for levels in (half, p - half)])
    elif kind == "scattered":
        X *= rng.random((n, p)) < 0.3
    elif kind == "timestamps":
        X[:, 0] = 1.7e9 + np.arange(n)
    elif kind == "units":
        X *= np.geomspace(1e-4, 1e6, p)
    elif kind == "constant":
        X += 5
        X[:, 1] = 3
    elif kind == "repeated":
        X[:, -1], X[-1] = X[:, 0], X[0]
    centred = X - X.mean(axis=0)
    y = 3 + centred @ (rng.standard_normal(p) / (centred.std(axis=0) + 0.1)) + rng.standard_normal(n)
    return (X.astype(np.float32) if kind == "float32" else X), y


KINDS = ["correlated", "float32", "one-hot", "scattered", "timestamps", "units", "constant", "repeated"]
