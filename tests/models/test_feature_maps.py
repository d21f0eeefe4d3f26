import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils import estimator_checks

import fastreg
from fastreg.features import Intercept, MeanNormalizer, PiecewiseLinear, PiecewiseQuadratic, Quadratic, Step

MAPS = [
    MeanNormalizer(),
    Intercept(),
    Quadratic(),
    Step([0.5, 2]),
    PiecewiseLinear([0.5, 2], feature=-1),
    PiecewiseQuadratic([0.5, 2], continuous=False),
]


@pytest.fixture(params=MAPS, ids=lambda each: type(each).__name__)
def feature_map(request):
    return clone(request.param)


def test_passes_check_estimator(feature_map, on_skip=None):
    estimator_checks.check_estimator(feature_map, on_skip=None)


@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
def test_passes_scikit_learns_checks_of_names(feature_map, check):
    getattr(estimator_checks, check)(type(feature_map).__name__, feature_map)


FORMS = {
    "fortran": np.asfortranarray,
    "reversed view": lambda X: X[::-1].copy()[::-1],
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "int8": lambda X: X.astype(np.int8),
    "float32": lambda X: X.astype(np.float32),
    "big-endian": lambda X: X.astype(">f8"),
    "mixed pandas": lambda X: pd.DataFrame(X).astype({0: "int64"}),
    "polars": pl.DataFrame,
}


@pytest.mark.parametrize("shape", [(70_000, 3), (5000, 33)])
def test_every_form_of_input_gives_the_same_float64(feature_map, shape):
    X = np.random.default_rng(0).integers(-128, 128, shape).astype(float)
    X.flags.writeable = False
    with fastreg.thread_limit(1):
        expected = feature_map.fit_transform(X)
    assert_array_equal(feature_map.transform(X[-5:]), expected[-5:])
    for form in FORMS.values():
        out = feature_map.fit_transform(form(X))
        assert out.dtype == np.float64
        assert np.array_equal(out, expected)


@pytest.mark.parametrize("method", ["fit", "transform", "fit_transform"])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("column", "ab")
def test_a_missing_value_is_named(feature_map, method, value, word, column):
    X = pd.DataFrame(np.ones((100_000, 2)), columns=["a", "b"])
    feature_map.fit(X)
    X.loc[99_000, column] = value
    with pytest.raises(ValueError, match=f"X contains {word}.* at row 99000, column '{column}'"):
        getattr(feature_map, method)(X)


def test_an_output_too_large_for_memory_is_refused_before_it_is_made(feature_map):
    feature_map.fit(np.ones((1, 2)))
    tracemalloc.start()
    with pytest.raises(MemoryError, match="an output of 10,000,000,000,000 rows"):
        feature_map.transform(np.broadcast_to(1.0, (10**13, 2)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e7


def test_too_many_products_are_refused():
    X = np.ones((100, 200_000), dtype=bool)
    with pytest.raises(MemoryError, match="20,000,100,000 columns"):
        Quadratic().fit_transform(X)
    with pytest.raises(MemoryError, match="naming 20,000,100,000"):
        Quadratic().fit(X[:1]).get_feature_names_out()


@pytest.mark.parametrize("squaring", [Quadratic(), PiecewiseQuadratic([0])])
def test_overflow_is_an_error(squaring):
    with pytest.raises(ValueError, match="overflow float64"):
        squaring.fit_transform([[1.0], [1e200]])


def test_normalizer_uses_the_training_statistics():
    normalizer = MeanNormalizer().fit([[0, 0.1], [1, 0.1], [8, 0.1]])
    assert_array_equal(normalizer.mean_, [3, 0.1])
    assert_array_equal(normalizer.scale_, [8, 1])
    assert_array_equal(normalizer.transform([[19, 0.1], [1, 0.1]]), [[2, 0], [-0.25, 0]])
    assert_array_equal(normalizer.inverse_transform([[2, 0]]), [[19, 0.1]])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(2, 20_000), st.integers(1, 20), st.integers(-200, 200))
def test_normalizer_matches_its_formula_and_inverts(rows, columns, exponent):
    X = np.random.default_rng(rows).normal(3, 1, (rows, columns)) * 10.0**exponent
    normalizer = MeanNormalizer()
    out = normalizer.fit_transform(X)
    assert_allclose(out, (X - X.mean(axis=0)) / np.ptp(X, axis=0), atol=1e-11)
    assert_allclose(normalizer.inverse_transform(out), X, atol=10.0 ** (exponent - 14))


def test_normalizer_refuses_what_it_cannot_do():
    with pytest.raises(NotFittedError):
        MeanNormalizer().inverse_transform([[1.0]])
    with pytest.raises(ValueError, match="too large in column 1"):
        MeanNormalizer().fit([[0, -1e308], [1, 1e308]])
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 5]})
    normalizer = MeanNormalizer().fit(frame)
    with pytest.raises(ValueError, match="has 1 features"):
        normalizer.inverse_transform([[1.0]])
    with pytest.raises(ValueError, match=r"has the columns \['b', 'a'\]"):
        normalizer.inverse_transform(frame[["b", "a"]])


def test_intercept_comes_first():
    out = Intercept().set_output(transform="pandas").fit_transform(pd.DataFrame({"a": [5, 6]}))
    assert out.to_dict("list") == {"1": [1, 1], "a": [5, 6]}


@pytest.mark.parametrize("columns", [1, 2, 5, 17])
def test_quadratic_matches_scikit_learn(columns):
    X = np.random.default_rng(0).normal(size=(9, columns))
    ours, theirs = Quadratic(), PolynomialFeatures((2, 2), include_bias=False)
    assert_array_equal(ours.fit_transform(X), theirs.fit_transform(X))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_quadratic_gives_back_the_symmetric_matrix():
    quadratic = Quadratic().fit(np.ones((1, 2)))
    assert_array_equal(quadratic.to_matrix([1, 6, 2]), [[1, 3], [3, 2]])
    assert_array_equal(quadratic.to_matrix([[1, 6, 2], [0, 2, 0]]), [[[1, 3], [3, 2]], [[0, 1], [1, 0]]])
    with pytest.raises(ValueError, match="each of the 3 products"):
        quadratic.to_matrix([1, 2])


def test_piecewise_columns_and_names():
    frame = pd.DataFrame({"a": [7, 7, 7, 7], "x": [-1, 1, 2, 4.5], "b": [8, 8, 8, 8]})
    pieces = PiecewiseQuadratic([2.5, 1], feature="x", continuous=False).set_output(transform="pandas")
    assert list(pieces.fit_transform(frame).to_dict("list").items()) == [
        ("a", [7, 7, 7, 7]),
        ("x(..1)", [-2, 0, 0, 0]),
        ("x(1..2.5)", [0, 0, 1, 1.5]),
        ("x(2.5..)", [0, 0, 0, 2]),
        ("x(..1)^2", [4, 0, 0, 0]),
        ("x(1..2.5)^2", [0, 0, 1, 2.25]),
        ("x(2.5..)^2", [0, 0, 0, 4]),
        ("x>=1", [0, 1, 1, 1]),
        ("x>=2.5", [0, 0, 0, 1]),
        ("b", [8, 8, 8, 8]),
    ]


def test_a_value_at_a_cutoff_belongs_to_the_right():
    assert Step(0.1).fit_transform([[np.nextafter(0.1, 0)], [0.1]]).tolist() == [[0], [1]]


@pytest.mark.parametrize("kind", [PiecewiseLinear, PiecewiseQuadratic])
def test_pieces_are_continuous_unless_asked(kind):
    either_side = [[2 - 1e-9], [2]]
    assert np.abs(np.diff(kind([1, 2]).fit_transform(either_side), axis=0)).max() < 1e-8
    assert np.abs(np.diff(kind([1, 2], continuous=False).fit_transform(either_side), axis=0)).max() == 1


@pytest.mark.parametrize(
    ("pieces", "message"),
    [
        (Step([]), "cutoffs must be a list of at least one"),
        (Step([[1, 2]]), "cutoffs must be a list"),
        (Step(None), "cutoffs must be an array"),
        (Step(["a"]), "cutoffs has text"),
        (Step([1, np.nan]), "cutoffs must be finite"),
        (Step([2, 1, 2]), "2.0 is given more than once"),
        (Step([1], feature=2), "feature is 2, but X has 2"),
        (Step([1], feature=-3), "feature is -3"),
        (Step([1], feature=0.5), "position or name"),
        (Step([1], feature="c"), r"'c' is not among X's columns: \['a', 'b'\]"),
        (PiecewiseLinear([1], continuous="no"), "continuous must be True or False"),
    ],
)
def test_bad_parameters_are_named(pieces, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pieces.fit(pd.DataFrame({"a": [1], "b": [2]}))


def test_a_name_needs_a_frame():
    with pytest.raises(ValueError, match="X has no column names"):
        Step([1], feature="a").fit([[1.0]])


@pytest.mark.parametrize("order", "CF")
def test_many_rows_of_pieces_match_their_formulas(order):
    X = np.random.default_rng(0).normal(size=(1000, 3))
    x = X[:, 1]
    ramps = np.c_[np.minimum(x, -1) + 1, np.clip(x, -1, 0.5) + 1, np.maximum(x, 0.5) - 0.5]
    out = PiecewiseQuadratic([0.5, -1], feature=1, continuous=False).fit_transform(np.asarray(X, order=order))
    assert_array_equal(out, np.c_[X[:, 0], ramps, ramps**2, x >= -1, x >= 0.5, X[:, 2]])


def test_a_pickle_from_a_later_release_is_refused(feature_map):
    state = feature_map.fit([[0.0], [1.0]]).__getstate__()
    with pytest.raises(ValueError, match="by a later fastreg"):
        feature_map.__setstate__(state | {"_format": state["_format"] + 1})


def test_the_state_that_version_0_1_pickled_still_transforms():
    pieces = PiecewiseLinear.__new__(PiecewiseLinear)
    parameters = {"cutoffs": [1], "feature": 0, "continuous": False}
    fitted = {"cutoffs_": np.ones(1), "feature_": 0, "_jumps": 1, "n_features_out_": 3}
    pieces.__setstate__(parameters | fitted | {"n_features_in_": 1, "_labels": None})
    assert_array_equal(pieces.transform([[4]]), [[0, 3, 1]])
