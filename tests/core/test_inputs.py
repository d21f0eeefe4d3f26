from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from oracles import digits, easy

import fastreg
from fastreg.bench.memory import peak_bytes
from fastreg.catalog import exact


def read_only(A):
    A = A.astype(float)
    A.flags.writeable = False
    return A


def unaligned(A):
    return np.frombuffer(b"x" + A.astype(float).tobytes(), offset=1).reshape(A.shape)


DTYPES = ["f2", "f4", "f8", "g", "i1", "u1", "i4", "i8", "u8", ">f8", ">i4", "O"]
FORMS = {
    **{
        kind: lambda A, kind=kind: A.astype(kind)
        for kind in ["f2", "f4", "f8", "g", "i1", "u1", "i4", "i8", "u8", ">f8", ">i4", "O"]
    },
    "list": np.ndarray.tolist,
    "Decimal": np.vectorize(lambda cell: Decimal(int(cell)), otypes=[object]),
    "Fortran": lambda A: np.asfortranarray(A, float),
    "Fortran float32": lambda A: np.asfortranarray(A, np.float32),
    "strided": lambda A: np.repeat(A * 1.0, 2, axis=-1)[..., ::2],
    "reversed": lambda A: np.flip(np.flip(A * 1.0).copy()),
    "read-only": read_only,
    "unaligned": unaligned,
    "masked nowhere": lambda A: np.ma.array(A * 1.0),
    "pandas": lambda A: pd.DataFrame(A * 1.0) if A.ndim == 2 else pd.Series(A),
    "pandas, mixed": lambda A: pd.DataFrame(A).astype({0: "Int16"}),
    "polars": lambda A: pl.DataFrame(A) if A.ndim == 2 else pl.Series(A),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("n", [13, 7001])
def test_every_form_gives_the_float64_answer(form, n, rng):
    X, y = rng.integers(0, 120, (n, 5)), rng.integers(0, 120, n)
    given, target = FORMS[form](X), FORMS[form](y)
    b = fastreg.ols(given, target)
    assert b.dtype == np.float64 and digits(b.ravel(), X, y) >= 12
    assert digits(fastreg.gls(given, y, target), X, y, y * 1.0) >= 12
    assert fastreg.mse(given, X[::-1]) == pytest.approx(exact.mse(X, X[::-1]), rel=1e-14)
    assert fastreg.mse(target, X[:, 0]) == pytest.approx(exact.mse(y, X[:, 0]), rel=1e-14)
    model = fastreg.OLS().fit(X, y)
    with pytest.warns(UserWarning) if form == "polars" else np.errstate():
        assert model.predict(given) == pytest.approx(X @ model.coef_ + model.intercept_)


def test_bools_and_integers_never_wrap():
    assert fastreg.ols([[True, False], [True, True]], [True, False]) == pytest.approx([1, -1])
    assert fastreg.ols(np.array([[2**62], [2**62]]), [1, 1]) == pytest.approx([2.0**-62], abs=0)
    assert fastreg.mse(np.uint8([0]), np.uint8([255])) == 255**2
    assert fastreg.mse(np.array([2**62]), np.array([-(2**62)])) == 2.0**126


X, y = np.arange(8.0).reshape(4, 2) ** 2, np.arange(4.0)


def spoiled(value, dtype=float):
    A = X.astype(dtype)
    A[2, 1] = value
    return A


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (spoiled(np.nan), y, "X contains NaN .* at row 2, column 1"),
        (spoiled(-np.inf, "f4"), y, "X contains infinity at row 2, column 1"),
        (spoiled(np.nan).T, y[:2], "X contains NaN .* at row 1, column 2"),
        (X.T, [0, np.inf], "y contains infinity at row 1"),
        (pd.DataFrame(spoiled(np.nan), columns=["a", "b"]), y, "row 2, column 'b'"),
        (pd.DataFrame({"a": pd.array([1, None, 2, 3])}), y, "row 1, column 'a'"),
        (pd.DataFrame({"a": pd.array([1] * 600_000 + [None])}), np.ones(600_001), "row 600000"),
        (pl.DataFrame({"a": [1, None, 2, 3]}), y, "row 1, column 'a'"),
        (spoiled(None, object), y, "missing value .* at row 2, column 1"),
        (np.ma.masked_equal(X, 25), y, "masked .* at row 2, column 1"),
        (spoiled("n/a", object).tolist(), y, "text at row 2, column 1"),
        (pd.DataFrame({"town": [*"abcd"]}), y, "text at row 0, column 'town'"),
        (pd.DataFrame({"day": pd.date_range("2020", periods=4)}), y, "column 'day', which is not a number"),
        (X + 0j, y, "Complex data not supported"),
        (scipy.sparse.csr_array(X), y, "X is a sparse matrix"),
        (X, y[:3], "y has 3 rows, but X has 4"),
        (y, y, "X must be 2-D"),
        (X[None], y, "X must have 1 or 2 dimensions"),
        (X[:0], y[:0], "X is empty"),
        (X[:, :0], y, "X is empty"),
        (X, X[:, :0], "y is empty"),
        (X, None, "y is None"),
        ([[1, 2], [3]], [1, 2], "rows differ in length"),
    ],
)
def test_bad_input_is_named(X, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastreg.ols(X, y)


def test_a_nan_is_found_in_a_long_input_and_under_a_zero_weight(rng):
    X, y = easy(rng, 400_000)
    X[345_678, 2], weights = np.nan, np.arange(400_000) % 2
    with pytest.raises(ValueError, match="row 345678, column 2"):
        fastreg.gls(X, y, weights)


@pytest.mark.parametrize("y_hat", [y[:1], y[None], X])
def test_mse_never_broadcasts(y_hat):
    with pytest.raises(ValueError, match="y_hat has shape"):
        fastreg.mse(y, y_hat)


@pytest.mark.parametrize(
    "form", ["f8", "f4", "i4", ">f8", "Fortran", "strided", "pandas", "polars", "memmap"]
)
@pytest.mark.parametrize("collinear", [0, 1000])
def test_no_copy_of_a_tall_input(form, collinear, rng, tmp_path):
    X = rng.integers(-99, 99, (500_000, 12))
    X[:, 1] += collinear * X[:, 0]
    y = X.sum(axis=1) + rng.normal(size=len(X))
    if form == "memmap":
        np.save(tmp_path / "X", X * 1.0)
    X = np.load(tmp_path / "X.npy", "r") if form == "memmap" else FORMS[form](X)

    def fit():
        with fastreg.thread_limit(2):
            return fastreg.ols(X, y), fastreg.OLS().fit(X, y), fastreg.mse(X, X)

    fit()
    assert peak_bytes(fit) < 16e6
