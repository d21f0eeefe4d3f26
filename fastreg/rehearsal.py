"""Small calls that together take every route, and so compile every kernel."""

import itertools
import pickle
from collections.abc import Callable

import numpy as np
import scipy

import fastreg
from fastreg import features
from fastreg.covariance import AR, Banded, BlockDiagonal, Toeplitz


def _problems(rows: int, columns: int = 5) -> list[tuple[np.ndarray, np.ndarray]]:
    """Independent columns; then correlated, nearly dependent and dependent ones, with a column of ones."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    y = X.sum(axis=1) + rng.normal(size=rows)
    problems = [(X, y)]
    for distance in (1e-3, 1e-10, 0):
        harder = X + 10
        harder[:, 0], harder[:, -1] = harder[:, 1] + distance * X[:, 0], 1
        problems.append((harder, y))
    return problems


def _least_squares() -> None:
    for X, y in [
        *_problems(300),
        *_problems(5000, 80),
        *_problems(30_000, 100)[:2],
        *_problems(4, 9),
        _problems(500, 400)[0],
    ]:
        fastreg.ols(X, y)
        fastreg.training_mse(X, y)


def _estimators() -> None:
    for X, y in _problems(300):
        model = pickle.loads(pickle.dumps(fastreg.OLS().fit(X, y))).partial_fit(X, y)
        model.score(X, y)
        model.predict(X.astype(np.float32))
    for weights in (
        np.ones(300),
        np.ones(600)[::2],
        np.frombuffer(np.ones(300).tobytes()),
    ):  # the last is read-only
        fastreg.OLS().fit(X, y, weights)
    fastreg.GradientDescent().fit(*_problems(300)[0])


def _inference() -> None:
    for (X, y), rows in itertools.product(_problems(600), (100, 600)):
        X, y = X[:rows], y[:rows]
        for kind in (True, "HC1", "HC3", "HAC", "cluster"):
            model = fastreg.OLS(stderr=kind, lags=2 if kind == "HAC" else None)
            model.fit(X, y, clusters=np.arange(rows) % 9 if kind == "cluster" else None).summary()
            model.leverage(X)
            model.predict_interval(X)
    X, y = _problems(600)[0]
    fastreg.OLS(stderr=True).fit(X + 1e9, y)


def _generalised() -> None:
    for rows in (40, 600):
        column = 0.5 ** np.arange(rows)
        dense, within_groups = scipy.linalg.toeplitz(column), np.kron(np.eye(rows // 4), np.eye(4) - 0.25)
        band = scipy.sparse.csr_array(np.where(dense >= 0.5, dense**2, 0))
        bands, blocks = [np.ones(rows), np.full(rows, 0.25)], [dense[:4, :4]] * (rows // 4)
        covariances = dense, AR([0.5]), Toeplitz(column), Banded(bands), BlockDiagonal(blocks)
        long_indices = scipy.sparse.csr_array((band.data, band.indices.astype(int), band.indptr.astype(int)))
        sparse = band, long_indices, scipy.sparse.csr_array(dense), scipy.sparse.csr_array(within_groups)
        matrices = dense, within_groups, *sparse
        weightings = [*((None, each) for each in covariances), *((W, None) for W in matrices)]
        for (X, y), (weights, covariance) in itertools.product(_problems(rows), weightings):
            fastreg.gls(X, y, weights, covariance=covariance)
            fastreg.GLS(weights, covariance=covariance, stderr=True).fit(X + 1e9, y)
    for W in (dense, dense.astype(np.float32)):
        fastreg.gls(X, y, W + 1e-6 * np.triu(W))
    fastreg.gls(X[:40], y[:40], covariance=BlockDiagonal([np.ones((2, 2)) + 1e-6 * np.eye(2)] * 20))


def _ridge() -> None:
    for X, y in [*_problems(300), *_problems(10, 40)]:
        fastreg.ridge(X, y, [1e-9, 1.0])
        fastreg.Ridge().fit(X, y).partial_fit(X, y).predict(X)
        fastreg.RidgeCV().fit(X, y)


def _sparse() -> None:
    for (dense, y), index in itertools.product([*_problems(300), *_problems(10, 40)], (np.int32, np.int64)):
        X = scipy.sparse.csr_array(dense)
        X.indices, X.indptr = X.indices.astype(index), X.indptr.astype(index)
        fastreg.OLS(stderr="HC3").fit(X, y).predict(X)
        fastreg.OLS().fit(X, y)
        fastreg.RidgeCV().fit(X, y)
    levels = np.arange(600)
    one_hot = scipy.sparse.csr_array((np.ones(600), (levels, levels % 70)))
    fastreg.OLS(stderr="HC3").fit(one_hot, levels).leverage(one_hot)
    fastreg.ridge(scipy.sparse.eye_array(3, 300), np.ones(3), 1.0)


def _many_fits() -> None:
    rows = np.arange(600)
    for X, y in _problems(600):
        for groups in (rows // 100, rows % 7, rows % 7 * 0.5):
            fastreg.ols_by(X, y, groups, stderr=True)
        fastreg.rolling_ols(X, y, 100.0, times=rows * 1.0, half_life=50.0)
    fastreg.rolling_ols(X, 0 * y, 100, times=rows)
    fastreg.rolling_ols(*_problems(300_000, 3)[0], 100_000)
    for X, y in _problems(600, 30):
        fastreg.ols_by(X, y, rows % 3)


def _errors_and_features() -> None:
    for first, second in itertools.product((np.float64, np.float32, np.int64), repeat=2):
        fastreg.mse(np.ones(3, first), np.ones(3, second))
    features.PiecewiseLinear([0.0]).fit_transform(_problems(30)[0][0])


def _textbook() -> None:
    X, y = _problems(30)[0]
    fastreg.ols(X, y, method="numba")
    fastreg.ols(np.asfortranarray(X), y, method="numba")
    fastreg.training_mse(X, y, method="numba")
    fastreg.mse(y, y, method="numba")
    fastreg.ridge(X, y, 1.0, method="numba")
    fastreg.ols_by(X, y, np.arange(30) % 2, method="numba")
    fastreg.rolling_ols(X, y, 10, method="numba")
    for weights in (np.ones(30), np.eye(30) + 0.1):
        fastreg.gls(X, y, weights, method="numba")


STEPS: dict[str, Callable[[], None]] = {
    "ols": _least_squares,
    "estimators and streams": _estimators,
    "standard errors": _inference,
    "gls": _generalised,
    "ridge": _ridge,
    "sparse X": _sparse,
    "grouped and rolling fits": _many_fits,
    "mse and feature maps": _errors_and_features,
    "textbook methods": _textbook,
}
