"""Hard data for many fits, and each fit's exact answer. Nothing here comes from the solver."""

import numpy as np
from oracles import least_norm, rational, rational_solve


def independent(rng, n, p):
    return rng.standard_normal((n, p))


def correlated(rng, n, p):
    common = rng.standard_normal((n, 3)) @ rng.standard_normal((3, p))
    return (0.3 * independent(rng, n, p) + common) * rng.lognormal(size=p) + 10 * rng.standard_normal(p)


def nearly_equal(rng, n, p):
    return independent(rng, n, 1) + 10.0 ** -rng.integers(1, 9) * independent(rng, n, p)


def timestamps(rng, n, p):
    return np.column_stack([1.7e9 + np.arange(n) * rng.choice([1, 0.125, 60]), independent(rng, n, p - 1)])


def timestamps_and_constant(rng, n, p):
    return np.column_stack([timestamps(rng, n, p), np.full(n, 0.3)])


def outliers(rng, n, p):
    X = independent(rng, n, p)
    X[n // 4] *= 1e9
    X[n // 2, 0] = -1e9
    return X


def rare_dummy(rng, n, p):
    return np.column_stack([np.arange(n) % 37 == 5, correlated(rng, n, p)])


def one_hot(rng, n, p):
    return np.column_stack([independent(rng, n, p), np.eye(3)[rng.integers(0, 3, n)]])


def combinations(rng, n, p):
    X = rng.integers(-99, 99, (n, p)).astype(float)
    return np.column_stack([X.sum(axis=1), X, 1024 * X[:, 0], np.full(n, 7.0)])


def odd_units(rng, n, p):
    return correlated(rng, n, p) * 10.0 ** rng.integers(-40, 40, p)


FULL_RANK = [independent, correlated, nearly_equal, timestamps, outliers, odd_units]
KINDS = [*FULL_RANK, timestamps_and_constant, rare_dummy, one_hot, combinations]


def target_for(rng, X):
    """Each column has a part in it, and so does noise."""
    spread = np.median(np.abs(X - np.median(X, axis=0)), axis=0)
    return (X - X[0]) @ (rng.standard_normal(X.shape[1]) / np.where(spread, spread, 1)) + rng.standard_normal(
        len(X)
    )


def exact_rank(X, intercept):
    Z = rational(np.column_stack([X, *[np.ones(len(X))] * intercept]))
    return int(rational_solve(Z.T @ Z, Z.T @ Z).trace()) - intercept


def error_of(fits, fit, X, y, weights=None, intercept=False):
    """Of the coefficients times their columns' norms, relative to the largest such term."""
    expected = least_norm(X, y, weights, intercept=intercept)
    found = np.append(fits.coef[fit], [fits.intercept[fit]] * intercept)
    Z = np.column_stack([X, *[np.ones(len(X))] * intercept])
    norms = np.sqrt((np.ones(len(X)) if weights is None else weights) @ Z**2)
    norms[norms == 0] = 1
    return np.abs((found - expected) * norms).max() / (np.abs(expected * norms).max() or 1)


def exact_stderr(X, y, weights):
    Z, w, y = rational(X), rational(weights), rational(y)
    inverse = rational_solve((Z.T * w) @ Z, rational(np.eye(X.shape[1])))
    residuals = y - Z @ (inverse @ ((Z.T * w) @ y))
    variance = (w * residuals**2).sum() / (np.count_nonzero(weights) - X.shape[1])
    return np.sqrt((variance * inverse.diagonal()).astype(float))
