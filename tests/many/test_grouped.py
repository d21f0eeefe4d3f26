"""`ols_by`: keys, options, bad input and frames."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastreg

CODES = np.array([2, 0, 1, 0, 2, 2, 1, 0, 1, 2, 0, 1])
X = np.arange(1.0, 13)[:, None]
Y = X[:, 0] * (CODES + 1)
WORDS = ["ant", "bee", "caterpillars"]
DAYS = [datetime.date(2020, 1, day) for day in (1, 2, 3)]

KEYS = {
    "integers": ([-5, 0, 10**15], np.array),
    "small integers": ([1, 2, 3], lambda keys: np.array(keys, np.uint8)),
    "huge integers": ([-1, 2**63, 2**63 + 1], list),
    "floats": ([-1.5, 0.0, 2.5], lambda keys: np.where(np.arange(12) % 2, keys, -(0.0 - np.array(keys)))),
    "text": (WORDS, np.array),
    "bytes": ([b"a", b"ab", b"b"], np.array),
    "objects": (WORDS, lambda keys: np.array(keys, object)),
    "string dtype": (WORDS, lambda keys: np.array(keys, np.dtypes.StringDType())),
    "list": (WORDS, list),
    "dates": (DAYS, list),
    "datetime64": (DAYS, lambda keys: np.array(keys, "datetime64[D]")),
    "pandas text": (WORDS, pd.Series),
    "pandas index": ([3, 4, 5], pd.Index),
    "pandas nullable": ([3, 4, 5], lambda keys: pd.Series(keys, dtype="Int64")),
    "pandas categories": (WORDS[::-1], lambda keys: pd.Categorical(keys, ["unused", *WORDS[::-1]])),
    "polars text": (WORDS, pl.Series),
    "polars categories": (WORDS, lambda keys: pl.Series(keys, dtype=pl.Categorical)),
    "polars dates": (DAYS, pl.Series),
    "arrow": (WORDS, pa.array),
    "tuples": ([(1, "b"), (2, "a"), (2, "b")], list),
    "columns": ([(1, "b"), (2, "a"), (2, "b")], lambda keys: [np.array(c) for c in zip(*keys, strict=True)]),
    "matrix": ([(1, 9), (2, 3), (2, 4)], np.array),
    "pandas frame": ([(1, "b"), (2, "a"), (2, "b")], pd.DataFrame),
    "multi-index": ([(1, "b"), (2, "a"), (2, "b")], pd.MultiIndex.from_tuples),
    "polars frame": ([(1, "b"), (2, "a"), (2, "b")], lambda keys: pl.DataFrame(keys, orient="row")),
}


@pytest.mark.parametrize("form", KEYS)
@pytest.mark.parametrize(
    "rows", [np.arange(12), np.argsort(CODES), np.argsort(-CODES)], ids=["mixed", "up", "down"]
)
def test_keys_of_every_type_and_order(form, rows):
    keys, make = KEYS[form]
    fits = fastreg.ols_by(X[rows], Y[rows], make([keys[code] for code in CODES[rows]]))
    assert fits.keys.tolist() == keys
    assert fits.coef[:, 0] == pytest.approx([1, 2, 3])
    assert fits.count.tolist() == [4, 4, 4]


def test_thousands_of_shuffled_groups(rng):
    slopes = rng.permutation(5000)
    groups = rng.permutation(np.repeat(np.arange(5000), rng.integers(1, 5, 5000)))
    x = rng.random(len(groups)) + 1
    fits = fastreg.ols_by(x[:, None], x * slopes[groups], groups * 2**32)
    assert fits.coef[:, 0] == pytest.approx(slopes)
    assert np.array_equal(fits.count, np.bincount(groups))


@pytest.mark.parametrize(
    "groups",
    [
        [1.0, np.nan, 1.0, np.nan],
        [1, None, 1, None],
        pd.Series([1, None, 1, None], dtype="Int64"),
        pd.Categorical([1, None, 1, None]),
        pl.Series([1, None, 1, None]),
        pl.Series([1.0, np.nan, 1.0, None]),
        np.ma.masked_equal([1, 2, 1, 2], 2),
    ],
)
def test_a_missing_key_is_refused_or_dropped(groups):
    with pytest.raises(ValueError, match="groups has a missing key at row 1"):
        fastreg.ols_by(X[:4], [2, 0, 6, 0], groups)
    fits = fastreg.ols_by(X[:4], [2, 0, 6, 0], groups, missing="drop")
    assert (fits.keys.tolist(), fits.coef.tolist()) == ([1], [[pytest.approx(2)]])
    rolled = fastreg.rolling_ols(X[:4], [2, 0, 6, 0], groups=groups, missing="drop")
    assert rolled.coef[:, 0] == pytest.approx([2, np.nan, 2, np.nan], nan_ok=True)


@pytest.mark.parametrize("y", [[2, None, 6], np.ma.masked_equal([2, 0, 6], 0), pd.Series([2, pd.NA, 6])])
def test_every_kind_of_missing_value_is_dropped(y):
    fits = fastreg.ols_by(X[:3], y, [0, 0, 0], missing="drop")
    assert (fits.coef[0, 0], fits.count[0]) == (pytest.approx(2), 2)


def test_no_key_at_all_leaves_no_fit():
    assert fastreg.ols_by(X[:2], Y[:2], [np.nan, np.nan], missing="drop").coef.shape == (0, 1)


def test_bad_groups_spoil_no_other_and_warn_once(rng):
    X, groups = rng.standard_normal((31, 2)), np.arange(31) // 10
    X[10:20, 1] = X[10:20, 0]
    with pytest.warns(fastreg.RankWarning, match="1 of 4 groups, first in the group 1") as caught:
        fits = fastreg.ols_by(X, X @ [1, 3], groups)
    assert [warning.filename for warning in caught] == [__file__]
    assert fits.coef == pytest.approx(np.array([[1, 3], [2, 2], [1, 3], [np.nan] * 2]), nan_ok=True)
    assert (fits.rank.tolist(), fits.count.tolist()) == ([2, 1, 2, 0], [10, 10, 10, 1])


def test_min_rows():
    with pytest.warns(fastreg.RankWarning):
        assert fastreg.ols_by([[3, 4]], [25], [0], min_rows=1).coef[0] == pytest.approx([3, 4])
    assert np.isnan(fastreg.ols_by(X, Y, CODES, min_rows=5, fit_intercept=True).intercept).all()


def test_float32_dependence_is_reported(rng):
    X = rng.standard_normal((50, 2)).astype(np.float32)
    with pytest.warns(fastreg.RankWarning, match="within its rounding"):
        fastreg.ols_by(np.column_stack([X, X.sum(axis=1)]), X[:, 0], np.zeros(50))


@pytest.mark.parametrize("method", fastreg.methods("ols_by"))
def test_missing_values_go_target_by_target(method, rng):
    X, Y, groups = rng.standard_normal((90, 2)), rng.standard_normal((90, 36)), rng.integers(0, 2, 90)
    weights = rng.random(90)
    X[3, 1] = Y[:30, 1] = Y[50:, 35] = weights[7] = np.nan
    before = X.copy(), Y.copy(), weights.copy()
    fits = fastreg.ols_by(X, Y, groups, weights=weights, fit_intercept=True, missing="drop", method=method)
    for k in (0, 1, 2, 34, 35):
        own = (groups == 1) & ~np.isnan(X.sum(axis=1) + Y[:, k] + weights)
        model = fastreg.OLS().fit(X[own], Y[own, k], weights[own])
        assert [*fits.coef[1, :, k], fits.intercept[1, k]] == pytest.approx([*model.coef_, model.intercept_])
        assert (fits.count[1, k], fits.rank[1, k]) == (own.sum(), 2)
    np.testing.assert_equal((X, Y, weights), before)


@pytest.mark.parametrize("dtype", ["f4", "f2", "i8", "i4", "u1", ">f8"])
@pytest.mark.parametrize("arrange", [np.array, np.asfortranarray, lambda X: X[::-1, ::-1].copy()[::-1, ::-1]])
def test_any_dtype_and_order(dtype, arrange, rng):
    X, y = rng.integers(0, 99, (45, 5)), rng.standard_normal(45)
    given = arrange(X.astype(dtype))
    expected = fastreg.ols(X[23:], y[23:])
    assert fastreg.ols_by(given, y, np.arange(45) >= 23).coef[1] == pytest.approx(expected, rel=1e-10)
    assert fastreg.rolling_ols(given, y, 22).coef[-1] == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"groups": CODES[1:]}, "groups has 11 rows, but X has 12"),
        ({"groups": "name"}, "groups must have a key for each row"),
        ({"groups": [1, "a"] * 6}, "cannot be sorted together"),
        ({"weights": -Y}, "weights has a negative weight"),
        ({"weights": np.eye(12)}, "weights must be a vector"),
        ({"min_rows": 0}, "min_rows must be a whole number"),
        ({"missing": "skip"}, "missing must be 'raise' or 'drop'"),
        ({"stderr": "HC1"}, "stderr must be True or False"),
        ({"stderr": True, "method": "loop"}, "stderr needs method='auto'"),
        ({"method": "qr"}, "method 'qr' is unknown for ols_by"),
        ({"y": np.where(Y == 2, np.nan, Y)}, "y contains NaN .* at row 1"),
        ({"y": np.where(Y == 2, np.nan, Y), "min_rows": 9}, "y contains NaN .* at row 1"),
        ({"X": np.where(X == 2, np.nan, X), "weights": Y != 2}, "X contains NaN .* at row 1"),
        ({"X": np.where(X == 2, np.inf, X), "missing": "drop"}, "X contains infinity at row 1"),
        ({"y": pd.Series(Y), "groups": pd.Series(CODES)[::-1]}, "groups has the same row labels as y"),
        ({"y": pd.Series(Y), "groups": [pd.Series(CODES)[::-1]]}, r"groups\[0\] has the same row labels"),
    ],
)
@pytest.mark.parametrize("function", [fastreg.ols_by, fastreg.rolling_ols])
def test_bad_input_is_named(function, change, message):
    with pytest.raises((ValueError, TypeError), match=message.replace("ols_by", function.__name__)):
        function(**{"X": X, "y": Y, "groups": CODES, **change})


def test_a_pandas_frame_of_groups():
    data = pd.DataFrame({"count": X[:, 0], "y": Y + 1, "site": CODES, "kind": "a"})
    fits = fastreg.ols_by(data[["count"]], data["y"], data[["site", "kind"]], fit_intercept=True, stderr=True)
    frame = fits.to_frame()
    assert list(frame) == ["intercept", "count", "intercept_stderr", "count_stderr", "rank", "count_"]
    assert frame.index.names == ["site", "kind"]
    assert frame.loc[2, "a"].tolist() == pytest.approx([1, 3, 0, 0, 1, 4])


def test_a_polars_frame_of_several_targets():
    data = pl.DataFrame({"x": X[:, 0], "up": Y, "down": -Y, "site": [WORDS[code] for code in CODES]})
    fits = fastreg.ols_by(data.select("x"), data.select("up", "down"), data["site"])
    assert fits.to_frame().columns == ["site", "target", "x", "rank", "count"]
    assert fits.to_frame().row(3) == ("bee", "down", pytest.approx(-2), 1, 4)
    assert fits.to_frame("pandas").loc[("bee", "down"), "x"] == pytest.approx(-2)
