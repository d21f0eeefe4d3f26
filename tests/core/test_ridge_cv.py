from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from oracles import coefficients, easy
from ridge_oracles import KINDS, exact_left_out, table
from sklearn import linear_model

import fastreg
from fastreg import Ridge, RidgeCV
from fastreg.inference.leave_one_out import mean_squared_errors
from fastreg.solver.problem import Problem
from fastreg.solver.ridge import RidgeProblem

ALPHAS = np.array([1.0, 1e-9, 1e7, 0.01])


def check_against_refits(X, y, weights, intercept, tolerance=1e-9):
    expected = [exact_left_out(X, y, alpha, weights, intercept) for alpha in ALPHAS]
    for form in (np.asarray, scipy.sparse.csr_array):
        ridge = RidgeProblem(replace(Problem.of(form(X), y), weighting=weights), intercept, is_path=True)
        np.testing.assert_allclose(mean_squared_errors(ridge, ALPHAS), expected, rtol=tolerance)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(12, 4), (4, 6), pytest.param((6, 4), marks=pytest.mark.slow)])
@pytest.mark.parametrize("intercept", [pytest.param(False, marks=pytest.mark.slow), True])
def test_the_errors_are_those_of_exact_refits(rng, kind, shape, intercept):
    X, y = table(kind, rng, *shape)
    weights = rng.integers(1, 9, len(y)) / 4 * (np.arange(len(y)) != 1)
    check_against_refits(X, y, weights, intercept, 1e-6 if kind == "repeated" or not intercept else 1e-8)


def test_rows_that_alone_decide_a_coefficient_keep_their_digits(rng):
    X, y = easy(rng, 12, 4)
    X[:, :2] = 0
    X[3, 0], X[7, 1] = 1e8, 1
    check_against_refits(X, y, np.ones(12), True)


@pytest.mark.parametrize("shape", [(1003, 7), (30, 300)])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_it_matches_scikit_learn(rng, shape, intercept, weighted):
    X = rng.normal(size=shape)
    Y = X[:, :2] / 3 + rng.normal(size=(len(X), 2))
    alphas, weights = np.geomspace(0.1, 1e4, 11), rng.random(len(X)) + 0.5 if weighted else None
    theirs = linear_model.RidgeCV(alphas, fit_intercept=intercept).fit(X, Y, weights)
    ours = RidgeCV(alphas, fit_intercept=intercept).fit(X, Y, weights)
    assert ours.alpha_ == theirs.alpha_
    assert ours.best_score_ == pytest.approx(theirs.best_score_, rel=1e-9)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("form", [np.asarray, np.int16, scipy.sparse.csr_array])
def test_threads_and_dtypes_change_nothing(rng, form):
    X, y = table("one-hot", rng, 20_000, 30)
    X[:, 0] = np.arange(len(X)) == 15_000
    model = RidgeCV([1e-6, 3]).fit(form(X), y)
    with fastreg.thread_limit(1):
        assert RidgeCV([1e-6, 3]).fit(form(X), y).best_score_ == model.best_score_
    assert model.best_score_ == pytest.approx(RidgeCV([3, 1e-6]).fit(X, y).best_score_, rel=1e-11)
    np.testing.assert_allclose(coefficients(model), coefficients(Ridge(model.alpha_).fit(X, y)), atol=1e-11)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_units_of_y_do_not_change_the_choice(rng, scale):
    X, y = easy(rng, 20, 3)
    assert RidgeCV([1e3, 0.1, 30]).fit(X, y * scale).alpha_ == 0.1


def test_folds_match_scikit_learn(rng):
    X, y = easy(rng, 40, 12)
    y, alphas = y + 30 * rng.normal(size=40), [100, 0.1, 10]
    theirs, ours = (kind(alphas, cv=4).fit(X, y) for kind in (linear_model.RidgeCV, RidgeCV))
    assert ours.alpha_ == theirs.alpha_
    assert ours.best_score_ == pytest.approx(theirs.best_score_, rel=1e-10)
    with pytest.raises(ValueError, match="too few test rows"):
        RidgeCV(cv=40).fit(X, y)


def test_what_cannot_be_left_out_is_refused(rng):
    X, y = easy(rng, 5, 2)
    with pytest.raises(ValueError, match="alphas must all be above 0"):
        RidgeCV([0, 1]).fit(X, y)
    with pytest.raises(ValueError, match="only 1 sample of positive weight"):
        RidgeCV().fit(X, y, [0, 0, 1, 0, 0])
