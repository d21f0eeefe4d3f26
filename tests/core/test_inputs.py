from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from oracles import digits, easy

import fastreg
from fastreg import inputs
from fastreg.bench.memory import peak_bytes
from fastreg.catalog import exact


def read_only(A):
    A = A.astype(float)
    A.flags.writeable = False
    return A


def unaligned(A):
    return np.frombuffer(b"x" + A.astype(float).tobytes(), offset=1).reshape(A.shape)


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
    "Arrow": lambda A: (
        pa.table({f"x{j}": column for j, column in enumerate(A.T)}) if A.ndim == 2 else pa.array(A)
    ),
    "list of rows, masked nowhere": lambda A: list(np.ma.array(A, mask=False)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("n", [13, 7001])
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_every_form_gives_the_float64_answer(form, n, rng):
    X, y = rng.integers(0, 120, (n, 5)), rng.integers(0, 120, n)
    given, target = FORMS[form](X), FORMS[form](y)
    b = fastreg.ols(given, target)
    assert b.dtype == np.float64 and digits(b.ravel(), X, y) >= 12
    assert digits(fastreg.gls(given, y, target), X, y, y * 1.0) >= 12
    assert fastreg.mse(given, X[::-1]) == pytest.approx(exact.mse(X, X[::-1]), rel=1e-14)
    assert fastreg.mse(target, X[:, 0]) == pytest.approx(exact.mse(y, X[:, 0]), rel=1e-14)
    model = fastreg.OLS().fit(X, y)
    np.testing.assert_allclose(model.predict(given), X @ model.coef_ + model.intercept_, rtol=1e-12)


@pytest.mark.parametrize("dtypes", [{}, {0: "int16"}, {1: "float32", 2: bool}, {0: "Int64"}])
def test_frames_are_read_without_the_private_parts_of_pandas(dtypes, rng, monkeypatch):
    X = rng.integers(0, 2, (9, 3))
    frame = pd.DataFrame(X * 1.0).astype(dtypes)
    assert np.array_equal(inputs.table("X", frame).dense(), X)
    monkeypatch.delattr(pd.DataFrame, "_iter_column_arrays")
    assert np.array_equal(inputs.table("X", frame).dense(), X)


def test_bools_and_integers_never_wrap():
    assert fastreg.ols([[True, False], [True, True]], [True, False]) == pytest.approx([1, -1])
    assert fastreg.ols(np.array([[2**62], [2**62]]), [1, 1]) == pytest.approx([2.0**-62], abs=0)
    assert fastreg.mse(np.uint8([0]), np.uint8([255])) == 255**2
    assert fastreg.mse(np.array([2**62]), np.array([-(2**62)])) == 2.0**126


X, y = np.arange(8.0).reshape(4, 2) ** 2, np.arange(4.0)
CODES = pd.Categorical([20, 60, 120, 20])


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
        (
            pd.DataFrame({"day": pd.date_range("2020", periods=4, tz="UTC")}),
            y,
            "date or time .* column 'day'",
        ),
        (X, pd.Series(pd.period_range("2020", periods=4)), "y has a date or time at row 0"),
        (spoiled(np.timedelta64(1, "s"), object), y, "date or time at row 2, column 1"),
        (
            pa.table({"day": pa.array([1, 2, 3, 4], pa.timestamp("s", "UTC"))}),
            y,
            "'day', which is not a number",
        ),
        (pa.table({"a": [1, 2, None, 4]}), y, "row 2, column 'a'"),
        (pa.record_batch({"a": [True, None, False, True]}), y, "row 1, column 'a'"),
        (pa.table({"a": pa.array([1.0, None, 3.0, 1.0]).dictionary_encode()}), y, "categories in column 'a'"),
        (pa.table(pd.DataFrame({"a": y}, index=[5, 2, 7, 1])), y, "pandas' row labels"),
        (X, pa.array([1.0, None, 3.0, 1.0]).dictionary_encode(), "y holds categories"),
        (pd.DataFrame({"a": CODES}), y, "categories in column 'a'"),
        (pd.DataFrame({"a": y, "b": CODES}), y, "categories in column 'b'"),
        (pd.DataFrame({"a": CODES, "b": CODES}), y, "categories in column 'a'"),
        (pa.table(pd.DataFrame({"a": CODES})).to_pandas(types_mapper=pd.ArrowDtype), y, "categories"),
        (X, pd.Series(CODES), "y holds categories"),
        (X, CODES, "y holds categories"),
        (list(np.ma.masked_equal(X, 25)), y, "masked .* at row 2, column 1"),
        ((*X[:2].tolist(), *np.ma.masked_equal(X[2:], 25)), y, "masked .* at row 2, column 1"),
        ([pd.Series({"a": 1, "b": 2}), pd.Series({"b": 3, "a": 5})], y[:2], "same column labels"),
        (X + 0j, y, "Complex data not supported"),
        (X, scipy.sparse.csr_array(X), "y is a sparse matrix"),
        (X, y[:3], "y has 3 rows, but X has 4"),
        (y, y, "X must be 2-D"),
        (X[None, None], y, "X must have 1 or 2 dimensions"),
        (X[:0], y[:0], "X is empty"),
        (X[:, :0], y, "X is empty"),
        (X, X[:, :0], "y is empty"),
        (X, None, "y is None"),
        ([[1, 2], [3]], [1, 2], "rows differ in length"),
    ],
)
def test_bad_input_is_named(X, y, message):
    with pytest.raises(TypeError if "sparse" in message else ValueError, match=message):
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


@pytest.mark.slow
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
