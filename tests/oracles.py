"""Exact answers and problems of a chosen difficulty. Nothing here comes from the solver."""

from fractions import Fraction

import numpy as np

from fastreg.catalog import exact
from fastreg.catalog.scoring import correct_digits

rational = np.vectorize(Fraction, otypes=[object])


def digits(b, X, y, weights=None):
    """Of b, against the exact solution of a full-rank problem."""
    solution = exact.solve(np.asarray(X, float), np.asarray(y, float), weights)
    norms = solution.basis.norms
    return correct_digits(b.T * norms, solution.coefficients.T * norms)


def certified_digits(values, certified):
    errors = np.abs(values - certified) / np.where(certified, np.abs(certified), 1)
    return -np.log10(max(errors.max(), 1e-16))


def rational_solve(A, B):
    """Any solution of a consistent system, by Gauss-Jordan elimination."""
    rows, size, pivots = np.column_stack([A, B]), A.shape[1], []
    for j in range(size):
        found = [i for i in range(len(pivots), len(rows)) if rows[i, j]]
        if found:
            top = len(pivots)
            rows[[top, found[0]]] = rows[[found[0], top]]
            pivot = rows[top] / rows[top, j]
            rows -= np.outer(rows[:, j], pivot)
            rows[top] = pivot
            pivots.append(j)
    solution = np.zeros((size, rows.shape[1] - size), object)
    solution[pivots] = rows[: len(pivots), size:]
    return solution.reshape(size, *B.shape[1:])


def least_norm(X, y, weights=None, covariance=None, intercept=False):
    """In rational arithmetic. An intercept comes last, and is left out of the norm."""
    Z = rational(np.column_stack([X, *[np.ones(len(X))] * intercept, y]))
    if covariance is not None:
        WZ = rational_solve(rational(covariance), Z)
    else:
        WZ = Z if weights is None else rational(np.diag(weights) if weights.ndim == 1 else weights) @ Z
    H, p = Z.T @ WZ, X.shape[1]
    centred = H - np.outer(H[p], H[p]) / H[p, p] if intercept else H
    G = centred[:p, :p]
    b = G @ rational_solve(G @ G, centred[:p, -1])
    return np.array([*b, *([(H[p, -1] - H[p, :p] @ b) / H[p, p]] if intercept else [])], float)


def easy(rng, n=200, p=4):
    X = rng.standard_normal((n, p))
    return X, X @ np.arange(1, p + 1) + rng.standard_normal(n)


def conditioned(rng, n, p, condition, residual=1.0):
    """The residual is orthogonal to X, and that many times as long as the fit."""
    U = np.linalg.qr(rng.standard_normal((n, p + 1)))[0]
    X = U[:, :p] * np.geomspace(1, 1 / condition, p) @ np.linalg.qr(rng.standard_normal((p, p)))[0]
    fit = X @ rng.standard_normal(p)
    return X, fit + residual * np.linalg.norm(fit) * U[:, p]


def with_ones(X):
    return np.column_stack([X, np.ones(len(X))])


def coefficients(model):
    return np.append(model.coef_, model.intercept_)


def correlated(rng, n, p):
    """Uncentred columns in different units that share three factors, with noise in y as large as the signal."""
    shared = rng.standard_normal((n, 3)) @ rng.standard_normal((3, p))
    X = (0.3 * rng.standard_normal((n, p)) + shared) * rng.lognormal(size=p) + 10 * rng.standard_normal(p)
    signal = X @ rng.standard_normal(p)
    return X, signal + signal.std() * rng.standard_normal(n)


def one_hot(rng, n, p):
    """The first half of the columns are one full set of indicators."""
    X = rng.standard_normal((n, p))
    X[:, : p // 2] = np.eye(p // 2)[rng.permutation(n) % (p // 2)]
    signal = X @ rng.standard_normal(p)
    return X, signal + signal.std() * rng.standard_normal(n)
