"""Time the shapes and ways of calling that the catalog leaves out, each beside what users would otherwise write."""

import statistics
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import scipy
import sklearn
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV

import fastreg

rng = np.random.default_rng(0)


def seconds(call):
    call()
    time.sleep(0.12)  # until the other's threads stop spinning
    samples, end = [], time.perf_counter() + 0.1
    while len(samples) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def normal(X, y):
    X, y = (A if A.dtype.kind == "f" else A.astype(float) for A in map(np.asarray, (X, y)))
    return np.linalg.solve(X.T @ X, X.T @ y)


def weighted(X, y, W):
    WX = W @ X
    return np.linalg.solve(WX.T @ X, WX.T @ y)


def dot(y, y_hat):
    difference = (np.asarray(y) - np.asarray(y_hat)).ravel()
    return difference @ difference / len(difference)


def fit(make, *data):
    return make().fit(*data)


def problem(n, p):
    """Correlated, uncentred columns in different units, with noise in y as large as the signal."""
    shared = rng.normal(size=(n, 3)) @ rng.normal(size=(3, p))
    X = (0.3 * rng.normal(size=(n, p)) + shared) * rng.lognormal(size=p) + 10 * rng.normal(size=p)
    signal = X @ rng.normal(size=p)
    return X, signal + signal.std() * rng.normal(size=n)


def ridge(X, y):
    return np.linalg.solve(X.T @ X + np.eye(X.shape[1]), X.T @ y)


def sandwich(X, y):
    X = np.column_stack([np.ones(len(X)), X])
    inverse = np.linalg.inv(X.T @ X)
    scores = X * (y - X @ (inverse @ (X.T @ y)))[:, None]
    return np.sqrt(np.diag(inverse @ (scores.T @ scores) @ inverse))


def calls(n, p):
    """Each call's name, ours, the peer, and their arguments."""
    X, y = problem(n, p)
    names = [f"x{j}" for j in range(p)]
    frame = pd.DataFrame(X, columns=names)
    mixed, related = frame.assign(x0=(frame.x0 * 99).astype(int)), X + 300 * X[:, :1]
    ols, lstsq = fastreg.ols, partial(scipy.linalg.lstsq, lapack_driver="gelsy", check_finite=False)
    fits = partial(fit, fastreg.OLS), partial(fit, LinearRegression)
    yield "ols", ols, normal, (X, y)
    yield "ols, y of (N, 1)", ols, normal, (X, y[:, None])
    yield "ols, float32", ols, normal, (X.astype("f4"), y.astype("f4"))
    yield "ols, int32", ols, normal, ((X * 99).astype("i4"), y)
    yield "ols, pandas", ols, normal, (frame, pd.Series(y))
    yield "ols, pandas of mixed dtypes", ols, normal, (mixed, y)
    yield "ols, polars", ols, normal, (pl.DataFrame(X, names), pl.Series(y))
    yield "ols, Fortran order", ols, normal, (np.asfortranarray(X), y)
    yield "ols, dependent columns (gelsy)", ols, lstsq, (X[:, [0, *range(p - 1)]], y)
    band = scipy.sparse.diags_array([-1.0, 3.0, -1.0], offsets=[-1, 0, 1], shape=(n, n), format="csr")
    yield "gls, sparse W", fastreg.gls, weighted, (X, y, band)
    yield "mse, matrices", fastreg.mse, dot, (X, related)
    yield "mse, float32", fastreg.mse, dot, (y.astype("f4"), X[:, 0].astype("f4"))
    yield "mse, pandas", fastreg.mse, dot, (pd.Series(y), pd.Series(y + 1))
    yield "OLS.fit, pandas of mixed dtypes", *fits, (mixed, y)
    indicators = np.eye(p // 2 + 1, dtype=bool)[rng.integers(0, p // 2 + 1, n)]
    encoded = pd.concat([frame.iloc[:, : p // 2], pd.DataFrame(indicators).add_prefix("is")], axis=1)
    yield "OLS.fit, pandas with dummies", *fits, (encoded, y)
    yield "OLS.fit, HC1", partial(fit, partial(fastreg.OLS, stderr="HC1")), sandwich, (X, y)
    yield "ridge", partial(fastreg.ridge, alpha=1.0), ridge, (X, y)
    yield "Ridge.fit, pandas", partial(fit, fastreg.Ridge), partial(fit, Ridge), (frame, y)
    yield "RidgeCV.fit", partial(fit, fastreg.RidgeCV), partial(fit, RidgeCV), (X, y)
    yield "OLS.fit, sample_weight", *fits, (X, y, y * y)
    yield "OLS.predict, pandas of mixed dtypes", *(each(mixed, y).predict for each in fits), (mixed,)
    yield "OLS.predict, 8 targets", *(each(X, rng.normal(size=(n, 8))).predict for each in fits), (X,)


def main():
    warnings.simplefilter("ignore", fastreg.RankWarning)
    sklearn.set_config(assume_finite=True)
    shapes, table = [(37, 3), (7001, 13), (2_000_003, 11), (6001, 301)], {}
    for shape in shapes:
        for name, *contenders, arguments in calls(*shape):
            ours, theirs = (seconds(partial(each, *arguments)) for each in contenders)
            table.setdefault(name, []).append(f"{theirs / ours:.2g} ({ours * 1e3:.3g} ms)")
    print("| Call |", " | ".join(f"{n:,} x {p}" for n, p in shapes), "|\n|---" + "|--:" * len(shapes) + "|")
    for name, cells in table.items():
        print("|", " | ".join([name, *cells]), "|")
    for p in (1, 2, 3, 6, 9, 15, 17, 27, 33, 63, 65, 129, 257, 700, 1000):
        data = problem(max(10**7 // p, 10 * p), p)
        print(
            f"P = {p}: {seconds(partial(normal, *data)) / seconds(partial(fastreg.ols, *data)):.2g}", end=", "
        )


if __name__ == "__main__":
    main()
