"""`ols` and `mse` in a user's compiled function. Compiling each caller takes seconds, so these are slow."""

import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError
from oracles import conditioned, easy

import fastreg
from fastreg import api

pytestmark = pytest.mark.slow


@numba.njit(fastmath=True)
def ols(X, y):
    return fastreg.ols(X, y)


@numba.njit(fastmath=True)
def mse(y, y_hat):
    return fastreg.mse(y, y_hat)


@pytest.mark.parametrize(("rows", "condition"), [(50, 1), (50, 1e3), (50, 1e10), (300_000, 10)])
def test_ols_gives_the_same_bits(rows, condition, rng):
    X, y = conditioned(rng, rows, 5, condition)
    assert np.array_equal(ols(X, y), fastreg.ols(X, y))


@pytest.mark.parametrize("condition", [1, 1e3])
def test_ordinary_problems_stay_out_of_python(condition, rng, monkeypatch):
    X, y = conditioned(rng, 50, 5, condition)
    expected = fastreg.ols(X, y), fastreg.mse(y, 2 * y)
    monkeypatch.delattr(api, "small")
    monkeypatch.delattr(api, "squared_error")
    np.testing.assert_equal((ols(X, y), mse(y, 2 * y)), expected)


def test_other_dtypes_layouts_and_shapes(rng):
    X, _ = conditioned(rng, 60, 4, 1e3)
    X, Y = X.astype(np.float32)[::2], rng.integers(0, 9, (30, 2))
    assert ols(X, Y) == pytest.approx(fastreg.ols(X, Y), rel=1e-12)
    stack, y = rng.standard_normal((3, 9, 2)), rng.standard_normal((3, 9))
    assert np.array_equal(ols(stack, y), fastreg.ols(stack, y))
    assert mse(X[:, :2], Y.astype(np.uint8)) == pytest.approx(fastreg.mse(X[:, :2], Y), rel=1e-14)


def test_warnings_and_errors_are_the_same(rng):
    X, y = easy(rng, 20, 2)
    with pytest.warns(fastreg.RankWarning):
        assert ols(np.ones((2, 2)), np.full(2, 4.0)) == pytest.approx([2, 2])
    with pytest.raises(ValueError, match="y has 19 rows"):
        ols(X, y[1:])
    with pytest.raises(ValueError, match="never broadcast"):
        mse(y, y[1:])
    y[3] = np.nan
    for function, first in ((ols, X), (mse, y)):
        with pytest.raises(ValueError, match=r"y contains NaN .* at row 3"):
            function(first, y)
    with pytest.raises(TypingError, match="X must be an array of real numbers with 2 or 3 dimensions"):
        ols(y, y)


def test_a_cached_parallel_caller(tmp_path):
    script = tmp_path / "caller.py"
    script.write_text(
        """
import numba, numpy as np, fastreg

@numba.njit(parallel=True, cache=True)
def fit_each(X, y):
    B = np.empty((len(X), X.shape[2]))
    for k in numba.prange(len(X)):
        B[k] = fastreg.ols(X[k], y[k])
    return B

X = np.random.default_rng(0).normal(size=(40, 20, 2))
X[::5, :, 1] = X[::5, :, 0] + 1e-8 * X[::5, :, 1]
y = X.sum(axis=2)
assert np.array_equal(fit_each(X, y), list(map(fastreg.ols, X, y)))
print(len(fit_each.stats.cache_hits))
"""
    )
    runs = [
        subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=600)
        for _ in range(2)
    ]
    assert [(run.stdout, run.stderr) for run in runs] == [("0\n", ""), ("1\n", "")]
