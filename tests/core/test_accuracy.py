import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from oracles import certified_digits, conditioned, digits, easy, with_ones

import fastreg
from fastreg.catalog import exact

seeds = st.integers(0, 2**32).map(np.random.default_rng)


@given(seeds, st.integers(1, 24), st.integers(1, 600), st.floats(0, 10), st.sampled_from([0, 1e-8, 1, 1e5]))
def test_twelve_digits_at_any_condition_and_residual(rng, p, spare, power, residual):
    X, y = conditioned(rng, p + spare, p, 10**power, residual)
    assert digits(fastreg.ols(X, y), X, y) >= 12
    assert digits(fastreg.GLS(fit_intercept=False).fit(X, y).coef_, X, y) >= 12


@pytest.mark.parametrize("condition", [1, 50, 1e4, 1e7, 1e10])
@pytest.mark.parametrize("residual", [0, 1e3])
def test_twelve_digits_on_the_threaded_path(condition, residual, rng):
    X, y = conditioned(rng, 150_001, 6, condition, residual)
    assert digits(fastreg.ols(X, y), X, y) >= 12


def test_a_solution_along_the_weakest_direction(rng):
    X, _ = conditioned(rng, 3000, 20, 1e10)
    y = X @ np.linalg.svd(X, full_matrices=False)[2][-4] + 1e-20 * rng.normal(size=3000)
    assert digits(fastreg.ols(X, y), X, y) >= 13


@pytest.mark.parametrize("p", [*range(1, 20), 31, 32, 33, 47, 48, 49, 97, 130])
def test_every_edge_of_a_tile(p, rng):
    X, y = easy(rng, 3 * p + 517, p)
    Y = np.column_stack([y, X[:, 0] + y, -y])[:, : p % 3 + 1]
    assert digits(fastreg.ols(X, Y), X, Y) >= 12


@pytest.mark.filterwarnings("ignore::fastreg.RankWarning")
@pytest.mark.parametrize("condition", [1e11, 5e11])
def test_no_worse_than_gelsy_beyond_that(condition, rng):
    X, y = conditioned(rng, 400, 8, condition, 1e-6)
    norms = np.linalg.norm(X, axis=0)
    theirs = scipy.linalg.lstsq(X / norms, y, lapack_driver="gelsy")[0] / norms
    assert digits(fastreg.ols(X, y), X, y) >= max(10, digits(theirs, X, y))


def test_nist(nist):
    X = np.column_stack([np.ones(len(nist.y)), nist.X]) if nist.intercept else nist.X
    assert certified_digits(fastreg.ols(X, nist.y), nist.b) >= (7 if nist.name == "Filip" else 13)


@given(seeds, st.lists(st.integers(-200, 200), min_size=1, max_size=6), st.integers(-100, 100))
def test_units_never_matter(rng, powers, target_power):
    X, y = easy(rng, 50, len(powers))
    units = 10.0 ** np.array(powers)
    b = fastreg.ols(X * units, y * 10.0**target_power)
    assert b * units / 10.0**target_power == pytest.approx(fastreg.ols(X, y), rel=1e-11)


@pytest.mark.parametrize("n", [20, 5000, 300_000])
@pytest.mark.parametrize("outlier", [1, 1e3])
def test_a_timestamp_beside_a_column_of_ones(n, outlier, rng):
    X = with_ones(np.column_stack([1.7e9 + np.arange(n) * 0.37, rng.normal(size=n)]))
    X[0, :2] *= outlier
    y = 1e-3 * (X[:, 0] - 1.7e9) + X[:, 1] + rng.normal(size=n)
    assert digits(fastreg.ols(X, y), X, y) >= 12


def test_a_column_that_is_constant_in_all_rows_but_one(rng):
    X, y = easy(rng, 5000)
    X = with_ones(X + 5)
    X[1, -1] = 0
    assert digits(fastreg.ols(X, y), X, y) >= 12


@given(seeds, st.floats(0, 9))
def test_weights_that_span_twelve_orders(rng, power):
    X, y = conditioned(rng, 300, 5, 10**power)
    weights = 10 ** rng.uniform(-6, 6, 300)
    assert digits(fastreg.gls(X, y, weights), X, y, weights) >= 12


@given(seeds, st.integers(-17, 0), st.floats(0, 6), st.sampled_from([1, 1e5]))
def test_training_mse_of_a_nearly_perfect_fit(rng, power, condition, outlier):
    X, y = conditioned(rng, 70, 6, 10**condition, 10.0**power)
    X[0], y[0] = X[0] * outlier, y[0] * outlier
    assert fastreg.training_mse(X, y) == pytest.approx(exact.solve(X, y).mse, rel=1e-11, abs=0)


def test_training_mse_of_a_perfect_fit_is_zero(rng):
    X = rng.integers(-99, 99, (500, 4))
    assert fastreg.training_mse(X, X @ [1, -2, 3, 5]) == 0


def test_a_target_of_zeros(rng):
    assert fastreg.ols(easy(rng)[0], np.zeros(200)).tolist() == [0, 0, 0, 0]


def test_coefficients_beyond_float64_are_an_error(rng):
    X, y = easy(rng)
    with pytest.raises(ValueError, match="coefficients overflow"):
        fastreg.ols(X * 1e-200, y * 1e200)


@pytest.mark.parametrize("n", [1, 15, 17, 2049, 3_000_001])
def test_mse_at_any_length(n, rng):
    y, y_hat = rng.normal(size=(2, n))
    assert fastreg.mse(y, y_hat) == pytest.approx(exact.mse(y, y_hat), rel=1e-14)


def test_mse_whose_sum_overflows_but_whose_mean_does_not():
    assert fastreg.mse(np.full(1000, 1e154), np.zeros(1000)) == pytest.approx(1e308)
