import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import coefficients, conditioned, digits, easy, least_norm
from ridge_oracles import KINDS, table, term_digits
from scipy.sparse import csr_array
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fastreg
from fastreg import OLS, Ridge, RidgeCV, ols

pytestmark = pytest.mark.filterwarnings("ignore::fastreg.RankWarning")


def one_hot(rng, rows, features, levels):
    columns = rng.integers(levels, size=(rows, features)) + levels * np.arange(features)
    starts = np.arange(0, columns.size + 1, features)
    return csr_array((np.ones(columns.size), columns.ravel(), starts), shape=(rows, features * levels))


@settings(max_examples=40)
@given(
    st.sampled_from(KINDS),
    st.sampled_from([(4, 7), (30, 5)]),
    st.booleans(),
    st.sampled_from([None, "whole", "any"]),
    st.integers(0, 99),
)
def test_it_has_twelve_digits_and_the_least_norm(kind, shape, intercept, weighting, seed):
    rng = np.random.default_rng(seed)
    X, y = table(kind, rng, *shape)
    weights = {None: None, "whole": np.arange(len(y)) % 3.0, "any": rng.lognormal(size=len(y))}[weighting]
    exact = least_norm(X, y, weights, intercept=intercept)
    model = OLS(fit_intercept=intercept).fit(csr_array(X), y, weights)
    assert term_digits(coefficients(model)[: len(exact)], exact, X) >= 12


@pytest.mark.parametrize("condition", [1e2, 1e5, 1e10])
def test_an_ill_conditioned_x_keeps_its_digits(rng, condition):
    X, y = conditioned(rng, 500, 19, condition)
    assert digits(ols(csr_array(X), y), X, y) >= 12


@pytest.mark.parametrize("scale", [1e-200, 1e9, 1e200])
@pytest.mark.parametrize("weight", [1e-300, 1, 1e300])
def test_units_never_matter(rng, scale, weight):
    X = np.rint(100 * easy(rng, 20, 3)[0]) * [scale, 1, 0]
    y, weights = rng.normal(size=20) / scale**0.5, np.arange(20) * weight
    model = OLS().fit(csr_array(X), y, weights)
    np.testing.assert_allclose(coefficients(model), least_norm(X, y, weights, intercept=True), rtol=1e-11)


def test_the_default_one_hot_encoder_works(rng):
    categories, y = rng.integers(6, size=(400, 3)), rng.normal(size=(400, 2))
    for model in (OLS(stderr=True), Ridge(), RidgeCV()):
        dense = make_pipeline(OneHotEncoder(sparse_output=False), model).fit(categories, y)
        expected = model.coef_, dense.predict(categories), dense.score(categories, y)
        sparse = make_pipeline(OneHotEncoder(), model).fit(categories, y)
        found = model.coef_, sparse.predict(categories), sparse.score(categories, y)
        for value, wanted in zip(found, expected, strict=True):
            np.testing.assert_allclose(value, wanted, atol=1e-12)


def test_it_warns_as_a_dense_x_does(rng):
    with pytest.warns(fastreg.RankWarning, match="rank 5 of 6") as caught:
        ols(one_hot(rng, 50, 2, 3), rng.normal(size=50))
    assert caught[0].filename == __file__


@pytest.mark.parametrize("noise", [1, 1e-11])
def test_standard_errors_are_those_of_a_dense_x(rng, noise):
    X = table("scattered", rng, 700, 9)[0]
    y, weights = X.sum(axis=1) + noise * rng.normal(size=700), rng.random(700)
    dense, sparse = (OLS(stderr=True).fit(form, y, weights) for form in (X, csr_array(X)))
    np.testing.assert_allclose(sparse.stderr_, dense.stderr_, rtol=1e-9)


def test_sparse_and_dense_chunks_add_up(rng):
    X, y = table("one-hot", rng, 90, 6)
    model = OLS().fit(csr_array(X[:30]), y[:30]).partial_fit(X[30:60], y[30:60])
    model.partial_fit(csr_array(X[60:]), y[60:])
    np.testing.assert_allclose(coefficients(model), least_norm(X, y, intercept=True), rtol=1e-12)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32])
def test_every_format_and_dtype_is_read(rng, form, dtype):
    X, y = (rng.random((20, 4)) < 0.5).astype(dtype), rng.normal(size=20)
    for kind in (csr_array, scipy.sparse.csr_matrix):
        np.testing.assert_allclose(ols(kind(X).asformat(form), y), ols(X, y), rtol=1e-12)


@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_unsorted_and_repeated_entries_are_summed_in_a_copy(rng, index):
    parts = rng.normal(size=150), rng.integers(4, size=150).astype(index), np.arange(0, 151, 5, dtype=index)
    X, y = csr_array(tuple(part.copy() for part in parts), shape=(30, 4)), rng.normal(size=30)
    np.testing.assert_allclose(OLS().fit(X, y).predict(X), OLS().fit(X.toarray(), y).predict(X.toarray()))
    for after, before in zip((X.data, X.indices, X.indptr), parts, strict=True):
        np.testing.assert_array_equal(after, before)


@pytest.mark.parametrize("values", [np.ones, np.random.default_rng(1).random])
def test_threads_change_no_bit_and_x_is_never_dense(rng, values):
    X, y = one_hot(rng, 100_000, 3, 101), rng.normal(size=100_000)
    X.data = values(X.nnz)
    b = ols(X, y)
    tracemalloc.start()
    with fastreg.thread_limit(1):
        np.testing.assert_array_equal(ols(X, y), b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * np.prod(X.shape) / 10
    assert np.abs(X.T @ (y - X @ b)).max() < 1e-11


@pytest.mark.parametrize("intercept", [False, True])
def test_few_rows_may_have_any_number_of_columns(rng, intercept):
    X, y = one_hot(rng, 30, 20, 10_000), rng.normal(size=30)
    used = np.unique(X.indices)
    for model in (
        OLS(fit_intercept=intercept),
        Ridge(fit_intercept=intercept),
        RidgeCV(fit_intercept=intercept),
    ):
        expected = model.fit(X[:, used].toarray(), y).coef_
        np.testing.assert_allclose(model.fit(X, y).coef_[used], expected, atol=1e-13)
        assert np.count_nonzero(model.coef_) <= len(used)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("multiples", [[1, 0], [0, 0], [2, -1], [0.5, 3]])
def test_few_rows_may_be_dependent(rng, intercept, multiples):
    X, y, weights = np.rint(9 * rng.normal(size=(7, 9))), rng.normal(size=7), np.arange(7.0)
    X[-1] = multiples @ X[1:3]
    wide = scipy.sparse.hstack([csr_array(X), csr_array((7, 100_000))])
    model, exact = (
        OLS(fit_intercept=intercept).fit(wide, y, weights),
        least_norm(X, y, weights, intercept=intercept),
    )
    np.testing.assert_allclose(np.append(model.coef_[:9], model.intercept_)[: len(exact)], exact, atol=1e-13)
    assert model.rank_ == OLS(fit_intercept=intercept).fit(X, y, weights).rank_


@pytest.mark.parametrize("columns", [1_000_000, 2_000_000])
def test_too_large_a_solve_is_refused(columns):
    X, y = scipy.sparse.eye_array(1_000_001, columns, format="csr"), np.ones(1_000_001)
    for call in (ols, OLS().partial_fit, Ridge().fit, RidgeCV().fit):
        with pytest.raises(MemoryError, match="too large for a direct solve"):
            call(X, y)


def test_bad_input_is_named(rng):
    X, y = easy(rng, 6, 3)
    model, damaged = OLS().fit(X, y), csr_array(X)
    damaged.indices[5] = 3
    with pytest.raises(ValueError, match="X is a damaged sparse matrix"):
        model.predict(damaged)
    with pytest.raises(ValueError, match="Complex data"):
        ols(csr_array(X * 1j), y)
    with pytest.raises(ValueError, match="X must be 2-D"):
        ols(scipy.sparse.coo_array(y), y)
    with pytest.raises(ValueError, match="y contains infinity at row 0"):
        ols(csr_array(X), np.r_[np.inf, y[1:]])
    X[4, 2] = np.inf
    for call in (model.predict, lambda X: ols(X, y), lambda X: OLS().fit(X, y, np.arange(6) < 4)):
        with pytest.raises(ValueError, match="X contains infinity at row 4, column 2"):
            call(csr_array(X))


def test_what_needs_a_dense_x_says_so(rng):
    X, y = easy(rng, 6, 3)
    for call in (
        lambda X: ols(X, y, method="qr"),
        lambda X: fastreg.ridge(X, y, 1, method="qr"),
        lambda X: fastreg.gls(X, y, covariance=np.eye(6) + 0.1),
    ):
        with pytest.raises(TypeError, match="X is a sparse matrix"):
            call(csr_array(X))
