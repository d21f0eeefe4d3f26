import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import coefficients, easy, least_norm
from ridge_oracles import KINDS, exact_ridge, table, term_digits
from sklearn import linear_model
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastreg
from fastreg import Ridge, RidgeCV, ridge
from fastreg.solver.problem import Problem
from fastreg.solver.ridge import RidgeProblem
from fastreg.solver.sources.rows import Rows

FORMS = [np.asarray, scipy.sparse.csr_array]


@pytest.mark.slow
@parametrize_with_checks([Ridge(), RidgeCV()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@settings(max_examples=50)
@given(
    st.sampled_from(KINDS),
    st.sampled_from([(4, 7), (30, 5)]),
    st.sampled_from([1e-14, 1e-5, 1.0, 1e4, 1e13]),
    st.booleans(),
    st.booleans(),
    st.integers(0, 99),
)
def test_every_way_to_fit_has_twelve_digits(kind, shape, alpha, intercept, weighted, seed):
    rng = np.random.default_rng(seed)
    X, y = table(kind, rng, *shape)
    weights = rng.lognormal(size=len(y)) * (np.arange(len(y)) != 1) if weighted else np.ones(len(y))
    exact = exact_ridge(X, y, alpha, weights, intercept)
    for form in FORMS:
        model = Ridge(alpha, fit_intercept=intercept).fit(form(X), y, weights if weighted else None)
        assert term_digits(coefficients(model)[: len(exact)], exact, X) >= 12
        if not (intercept or weighted):
            assert term_digits(ridge(form(X), y, [7, alpha, 0.01])[1], exact, X) >= 12


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("alpha", [1e-9, 1.0, 1e6])
def test_a_very_wide_x_has_twelve_digits(rng, kind, intercept, alpha):
    X, y = table(kind, rng, 6, 300)
    weights = np.array([1, 0, 2.5, 1e-3, 40, 1])
    exact = exact_ridge(X, y, alpha, weights, intercept)
    for form in FORMS:
        model = Ridge(alpha, fit_intercept=intercept).fit(form(X), y, weights)
        assert term_digits(coefficients(model)[: len(exact)], exact, X) >= 12


@pytest.mark.parametrize("shape", [(600, 40), (20, 400), pytest.param((20, 100_000), marks=pytest.mark.slow)])
@pytest.mark.parametrize("intercept", [False, True])
def test_it_matches_scikit_learn(rng, shape, intercept):
    X, Y, weights = rng.normal(1, size=shape), rng.normal(2, size=(shape[0], 2)), rng.random(shape[0])
    theirs = linear_model.Ridge(3, fit_intercept=intercept).fit(X, Y, weights)
    ours = Ridge(3, fit_intercept=intercept).fit(X, Y, weights)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-10 * np.abs(theirs.coef_).max())
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-9)


@pytest.mark.slow
def test_many_columns_of_float32_keep_their_digits(rng):
    X, y = table("float32", rng, 12_000, 130)
    augmented = np.vstack([X, 2 * np.eye(130)]), np.append(y, np.zeros(130))
    assert term_digits(ridge(X, y, 4), fastreg.ols(*augmented), X) >= 12


@pytest.mark.slow
def test_no_float32_pass_is_spent_on_columns_far_from_zero(rng):
    X, y = table("correlated", rng, 4000, 400)
    route = RidgeProblem(Problem.of(X, y), intercept=False).fit(1.0).route
    assert route[0] == "float64"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("scale", "alpha"), [(1e200, 1.0), (1e-200, 1.0), (1e-120, 1e-240), (1e120, 1e240)])
def test_the_penalty_stays_in_the_users_units(rng, form, scale, alpha):
    X, y = easy(rng, 12, 3)
    X[:, 0] *= scale
    np.testing.assert_allclose(ridge(form(X), y, alpha), exact_ridge(X, y, alpha), rtol=1e-12)


def test_only_an_alpha_of_zero_warns_of_dependent_columns(rng):
    X, y = table("one-hot", rng, 40, 6)
    expected = least_norm(X, y)
    np.testing.assert_allclose(ridge(X, y, 1e-60), expected, rtol=1e-12)
    for alphas in ([0], [1, 0]):
        with pytest.warns(fastreg.RankWarning) as caught:
            np.testing.assert_allclose(ridge(X, y, alphas)[-1], expected, rtol=1e-12)
        assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(fastreg.RankWarning):
        model = Ridge(0).fit(X, y)
    np.testing.assert_allclose(coefficients(model), least_norm(X, y, intercept=True), rtol=1e-12)


@pytest.mark.parametrize("method", fastreg.methods("ridge"))
def test_every_method_gives_the_same_shapes_and_values(rng, method):
    for X, y in (easy(rng, 20, 3), easy(rng, 3, 5)):
        expected = np.array([exact_ridge(X, y, alpha) for alpha in (2, 0.5, 2)])
        np.testing.assert_allclose(ridge(X, y, 2, method=method), expected[0], strict=True)
        np.testing.assert_allclose(ridge(X, y, [2, 0.5, 2], method=method), expected, strict=True)
        both = np.stack([expected, -expected], axis=2)
        np.testing.assert_allclose(ridge(X, np.c_[y, -y], (2, 0.5, 2), method=method), both, strict=True)


def test_a_path_reads_the_rows_once(rng, monkeypatch):
    X, y = table("correlated", rng, 3000, 10)
    passes, reduce = [], Rows.reduce
    monkeypatch.setattr(Rows, "reduce", lambda *arguments: passes.append(1) or reduce(*arguments))
    path = ridge(X, y, np.geomspace(1e-3, 1e3, 20))
    assert len(passes) == 1
    assert term_digits(path[-1], ridge(X, y, 1e3), X) >= 12


@pytest.mark.parametrize("kind", ["correlated", "one-hot", "timestamps"])
@pytest.mark.parametrize("first", ["fit", "partial_fit"])
@pytest.mark.parametrize("form", FORMS)
def test_chunks_add_up_to_one_fit_with_one_penalty(rng, kind, first, form):
    X, y = table(kind, rng, 9000, 20)
    model = Ridge(2.0)
    getattr(model, first)(form(X[:6000]), y[:6000])
    model = pickle.loads(pickle.dumps(model)).partial_fit(form(X[:0]), y[:0])
    model.set_params(alpha=5.0).partial_fit(form(X[6000:]), y[6000:]).set_params(alpha=1e9)
    assert term_digits(coefficients(model), coefficients(Ridge(5.0).fit(X, y)), X) >= 12


def test_a_stream_refuses_what_it_cannot_give(rng):
    X, y = easy(rng)
    with pytest.raises(ValueError, match="alpha has fallen from 2 to 1"):
        Ridge(2).fit(X, y).set_params(alpha=1).partial_fit(X, y)
    with pytest.raises(ValueError, match="no row of positive weight"):
        Ridge().partial_fit(X, y, np.zeros(len(y))).predict(X)


@pytest.mark.slow
def test_dask_gives_the_same_fit(rng):
    da = pytest.importorskip("dask.array")
    X, y = table("timestamps", rng, 600, 4)
    chunked, weights = (da.from_array(X, (250, 4)), da.from_array(y, 250)), rng.random(600)
    expected = coefficients(Ridge(3).fit(X, y, weights))
    assert term_digits(coefficients(Ridge(3).fit(*chunked, weights)), expected, X) >= 12
    assert term_digits(ridge(*chunked, [1, 3])[1], ridge(X, y, 3), X) >= 12
    with pytest.raises(TypeError, match="X is a Dask collection"):
        RidgeCV().fit(*chunked)


@pytest.mark.parametrize("alpha", [-1.0, np.nan, np.inf, [], [[1.0]], [1, -1], "1", None, True, 1j])
def test_a_bad_alpha_is_named(alpha):
    for call in (lambda X, y: ridge(X, y, alpha), Ridge(alpha).fit, RidgeCV(alpha).fit):
        with pytest.raises(ValueError, match=r"alphas? must be a number"):
            call([[1], [2]], [1, 2])


@pytest.mark.parametrize("shape", [(50, 3), (3, 300)])
@pytest.mark.parametrize("form", FORMS)
def test_a_missing_value_is_named(rng, shape, form):
    X, y = easy(rng, *shape)
    X[2, 1] = np.nan
    for call in (lambda X, y: ridge(X, y, [1, 2]), Ridge().fit, RidgeCV().fit):
        with pytest.raises(ValueError, match=r"X contains NaN .* row 2, column 1"):
            call(form(X), y)
