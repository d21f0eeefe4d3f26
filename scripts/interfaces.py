"""Time the shapes and ways of calling that the catalog leaves out, each beside what users would otherwise write."""

import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import scipy
import sklearn
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV

import fastreg
from fastreg.catalog import bind, columns, function_of

SHAPES = [(37, 3), (7001, 13), (2_000_003, 11), (6001, 301)]
WIDTHS = (1, 2, 3, 6, 9, 15, 17, 27, 33, 63, 65, 129, 257, 700, 1000)

rng = np.random.default_rng(0)
normal = function_of("ols", "normal_equations", data="pandas")  # this form converts frames and integers
weighted = function_of("gls_sparse", "normal_equations")
ridge = partial(function_of("ridge", "normal_equations"), alpha=1.0)
bare_dot = function_of("mse", "bare_dot")


def seconds(call: Callable[[], object]) -> float:
    call()
    time.sleep(0.12)  # until the other's threads stop spinning
    samples, end = [], time.perf_counter() + 0.1
    while len(samples) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def dot(y: Any, y_hat: Any) -> float:
    return bare_dot(np.asarray(y), np.asarray(y_hat))


def fit(make: Callable[[], Any], *data: Any) -> Any:
    return make().fit(*data)


def problem(n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    """The catalog's correlated columns, with no constant among them, and noise in y as large as the signal."""
    X = columns.draw(n, p, columns.CORRELATED).X
    signal = X @ rng.normal(size=p)
    return X, signal + signal.std() * rng.normal(size=n)


def sandwich(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Adding the column of ones is timed here, as a user with such an X would have to."""
    return bind("stderr_hc1", "numpy_lines", (X, y))()


def calls(n: int, p: int) -> Iterator[tuple[Any, ...]]:
    """Each call's name, ours, the peer, and their arguments."""
    X, y = problem(n, p)
    names = [f"x{j}" for j in range(p)]
    frame = pd.DataFrame(X, columns=names)
    mixed, related = frame.assign(x0=(frame.x0 * 99).astype(int)), X + 300 * X[:, :1]
    ols, lstsq = fastreg.ols, function_of("ols", "scipy_gelsy")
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


def main() -> None:
    warnings.simplefilter("ignore", fastreg.RankWarning)
    sklearn.set_config(assume_finite=True)
    table: dict[str, list[str]] = {}
    for shape in SHAPES:
        for name, *contenders, arguments in calls(*shape):
            ours, theirs = (seconds(partial(each, *arguments)) for each in contenders)
            table.setdefault(name, []).append(f"{theirs / ours:.2g} ({ours * 1e3:.3g} ms)")
    print("| Call |", " | ".join(f"{n:,} x {p}" for n, p in SHAPES), "|")
    print("|---" + "|--:" * len(SHAPES) + "|")
    for name, cells in table.items():
        print("|", " | ".join([name, *cells]), "|")
    for p in WIDTHS:
        data = problem(max(10**7 // p, 10 * p), p)
        ours, theirs = (seconds(partial(each, *data)) for each in (fastreg.ols, normal))
        print(f"P = {p}: {theirs / ours:.2g}")


if __name__ == "__main__":
    main()
