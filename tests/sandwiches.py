"""Covariances of least-squares coefficients, from their definitions and in arithmetic of 100 digits."""

from decimal import Decimal, localcontext
from types import SimpleNamespace

import numpy as np
from oracles import rational_solve

from fastreg import OLS

KINDS = [True, "HC0", "HC1", "HC2", "HC3", "cluster", "HAC"]
LAGS = 3

decimal = np.vectorize(Decimal, otypes=[object])


def fit(kind, X, y, weights=None, clusters=None, make=OLS, **options):
    """With the options that this kind of error needs. By default, clusters take the rows in turns."""
    if kind == "cluster" and clusters is None:
        clusters = np.arange(len(y)) % 11
    model = make(stderr=kind, lags=LAGS if kind == "HAC" else None, **options)
    return model.fit(X, y, weights, clusters if kind == "cluster" else None)


def standard_errors(model):
    """With any intercept first."""
    return np.append([model.intercept_stderr_] * model.fit_intercept, model.stderr_)


def exact(kind, X, y):
    """What `fit` should give, for an X that holds any column of ones."""
    with localcontext(prec=100):
        return _by_definition(kind, decimal(np.asarray(X, float)), decimal(np.asarray(y, float)))


def _by_definition(kind, X, y):
    n, p = X.shape
    bread = rational_solve(X.T @ X, decimal(np.eye(p)))
    b = bread @ (X.T @ y)
    residuals, influences = y - X @ b, X @ bread
    leverages, scores = (influences * X).sum(axis=1), influences * residuals[:, None]
    variance = residuals @ residuals / (n - p)
    if kind is True:
        covariance = bread * variance
    elif kind == "cluster":
        totals = np.array([scores[first::11].sum(axis=0) for first in range(11)])
        covariance = totals.T @ totals * (11 * (n - 1)) / (10 * (n - p))
    elif kind == "HAC":
        covariance = scores.T @ scores
        for lag in range(1, LAGS + 1):
            products = scores[lag:].T @ scores[:-lag]
            covariance += (products + products.T) * (LAGS + 1 - lag) / (LAGS + 1)
    else:
        divisors = {"HC0": 1, "HC1": Decimal(n - p) / n, "HC2": 1 - leverages, "HC3": (1 - leverages) ** 2}[
            kind
        ]
        covariance = scores.T / divisors @ scores
    return SimpleNamespace(
        covariance=covariance,
        stderr=np.sqrt(covariance.diagonal().astype(float)),
        leverages=leverages.astype(float),
        fitted=(X @ b).astype(float),
        mean_errors=np.sqrt((X @ covariance * X).sum(axis=1).astype(float)),
        r2=float(1 - residuals @ residuals / ((y - y.sum() / n) ** 2).sum()),
    )
