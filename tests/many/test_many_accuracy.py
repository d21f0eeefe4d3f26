"""Every fit against its exact answer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from many_oracles import (
    FULL_RANK,
    KINDS,
    correlated,
    error_of,
    exact_rank,
    exact_stderr,
    independent,
    outliers,
    target_for,
    timestamps,
)
from oracles import digits, with_ones

import fastreg
from fastreg.many import alone, route

pytestmark = pytest.mark.filterwarnings("ignore::fastreg.RankWarning")
every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)


@pytest.fixture
def lone_fits(monkeypatch):
    """The ranges that went to the solver for one fit, which takes a thousand times as long as the kernels."""
    calls, fit_into = [], alone.fit_into
    monkeypatch.setattr(
        alone, "fit_into", lambda *arguments: calls.append(arguments[-1]) or fit_into(*arguments)
    )
    return calls


@every_kind
@pytest.mark.parametrize("intercept", [False, True])
def test_groups_are_exact(kind, intercept, rng, lone_fits):
    X = kind(rng, 130, 3)
    y, groups = target_for(rng, X), np.arange(130) // 23
    fits = fastreg.ols_by(X, y, groups, fit_intercept=intercept)
    for key in fits.keys:
        assert error_of(fits, key, X[groups == key], y[groups == key], None, intercept) < 1e-12
        assert fits.rank[key] == exact_rank(X[groups == key], intercept)
    assert len(lone_fits) <= (kind is outliers)


@every_kind
@pytest.mark.parametrize("intercept", [False, True])
def test_windows_are_exact(kind, intercept, rng, lone_fits):
    X = kind(rng, 400, 3)
    y = target_for(rng, X)
    fits = fastreg.rolling_ols(X, y, 20, fit_intercept=intercept, min_rows=12)
    for row in (11, 99, 110, 120, 121, 219, 220, 399):
        own = slice(max(0, row - 19), row + 1)
        assert error_of(fits, row, X[own], y[own], None, intercept) < 1e-12
        assert fits.rank[row] == exact_rank(X[own], intercept)
    assert len(lone_fits) <= 20 * (kind is outliers)


@pytest.mark.parametrize("distance", [1e-2, 1e-3, 1e-4])
def test_correlated_windows_are_refined_to_their_last_digits(distance, rng, lone_fits):
    X = rng.normal(size=(600, 1)) + distance * rng.normal(size=(600, 4))
    y = X @ [1, -2, 3, 4] + distance * rng.normal(size=600)
    fits = fastreg.rolling_ols(X, y, 50, min_rows=50)
    for row in range(49, 600, 50):
        assert error_of(fits, row, X[row - 49 : row + 1], y[row - 49 : row + 1], None, False) < 1e-13
    assert not lone_fits


def check_a_random_window(seed, kind, intercept, window, half_life, has_weights):
    rng = np.random.default_rng(seed)
    X = kind(rng, 70, int(rng.integers(1, 4)))
    y, groups = target_for(rng, X), rng.integers(0, 2, 70)
    weights = rng.lognormal(size=70) * (rng.random(70) > 0.1) if has_weights else np.ones(70)
    options = {
        "half_life": half_life,
        "weights": weights if has_weights else None,
        "fit_intercept": intercept,
    }
    fits = fastreg.rolling_ols(X, y, window, groups=groups, **options)
    row = rng.integers(40, 70)
    own = np.flatnonzero(groups[: row + 1] == groups[row])[-(window or 70) :]
    decayed = weights[own] * 0.5 ** (np.arange(len(own))[::-1] / (half_life or np.inf))
    assert fits.count[row] == np.count_nonzero(decayed)
    if fits.count[row] < X.shape[1] + intercept:
        assert np.isnan(fits.coef[row]).all()
    else:
        assert error_of(fits, row, X[own], y[own], decayed, intercept) < 1e-12


random_windows = given(
    st.integers(0, 10**6),
    st.sampled_from(KINDS),
    st.booleans(),
    st.none() | st.integers(10, 40),
    st.none() | st.sampled_from([3, 7.5]),
    st.booleans(),
)
test_any_window_is_exact = settings(max_examples=30)(random_windows(check_a_random_window))
test_many_more_windows_are_exact = pytest.mark.slow(
    settings(max_examples=600)(random_windows(check_a_random_window))
)


@pytest.mark.parametrize("kind", FULL_RANK, ids=lambda kind: kind.__name__)
def test_standard_errors_are_exact(kind, rng):
    X = kind(rng, 90, 2)
    y, weights = target_for(rng, X), rng.lognormal(size=90) * (np.arange(90) % 7 > 0)
    options = {"weights": weights, "fit_intercept": True, "stderr": True}
    expected = exact_stderr(with_ones(X[60:]), y[60:], weights[60:])
    for fits in (
        fastreg.ols_by(X, y, np.arange(90) // 30, **options),
        fastreg.rolling_ols(X, y, 30, **options),
    ):
        assert [*fits.stderr[-1], fits.intercept_stderr[-1]] == pytest.approx(expected, rel=1e-12, abs=0)


def test_open_coefficients_have_no_standard_error(rng):
    x, z = independent(rng, 2, 40)
    y = x + z + rng.standard_normal(40)
    fits = fastreg.ols_by(np.column_stack([x, z, 2 * x, 0 * x]), y, np.zeros(40), stderr=True)
    assert np.isnan(fits.stderr[0]).tolist() == [True, False, True, True]
    assert fits.stderr[0, 1] == pytest.approx(
        exact_stderr(np.column_stack([x, z]), y, np.ones(40))[1], rel=1e-12
    )
    assert np.isnan(fastreg.ols_by(np.eye(2), [1, 2], [0, 0], stderr=True).stderr).all()


@pytest.mark.parametrize("kind", [independent, correlated])
@pytest.mark.parametrize("p", [1, 2, 7, 20])
def test_long_groups_and_windows(kind, p, rng):
    X = kind(rng, 9000, p)
    y = target_for(rng, X)
    assert digits(fastreg.ols_by(X, y, np.arange(9000) >= 1001).coef[1], X[1001:], y[1001:]) >= 12
    assert digits(fastreg.rolling_ols(X, y).coef[-1], X, y) >= 12
    assert digits(fastreg.rolling_ols(X, y, 700).coef[-1], X[-700:], y[-700:]) >= 12


def test_wide_groups_with_weights_and_targets(rng):
    X, weights = correlated(rng, 2100, 21), rng.lognormal(size=2100) * (rng.random(2100) > 0.1)
    Y = np.column_stack([target_for(rng, X), target_for(rng, X)])
    fits = fastreg.ols_by(X, Y, np.arange(2100) % 7, weights=weights)
    for key in (0, 6):
        assert digits(fits.coef[key], X[key::7], Y[key::7], weights[key::7]) >= 12


@pytest.mark.parametrize("kind", [outliers, timestamps])
@pytest.mark.parametrize("half_life", [None, 40])
def test_long_windows_within_groups(kind, half_life, rng):
    X, groups = kind(rng, 24_000, 2), np.arange(24_000) % 2
    y = target_for(rng, X)
    fits = fastreg.rolling_ols(X, y, 2500, groups=groups, half_life=half_life, fit_intercept=True)
    weights = 0.5 ** (np.arange(2500)[::-1] / (half_life or np.inf))
    for row in (5001, 11_000, 23_999):
        own = slice(row - 4998, row + 1, 2)
        b = np.append(fits.coef[row], fits.intercept[row])
        assert digits(b, with_ones(X[own]), y[own], weights) >= 12


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]])
def test_a_small_but_real_part_of_a_dependence_is_kept(order, rng):
    start, length = 1.7e9 + 60 * np.arange(20), rng.integers(1, 50, 20)
    X, y = np.column_stack([start, start + length, length + 1])[:, order], rng.standard_normal(20)
    assert error_of(fastreg.ols_by(X, y, np.zeros(20), fit_intercept=True), 0, X, y, None, True) < 1e-12


def test_rounding_is_no_part_of_a_dependence(rng):
    x, tiny = correlated(rng, 30, 2), 1e-12 * rng.standard_normal(30)
    X = np.column_stack([tiny, x, x @ [0.1, 0.7]])
    y = target_for(rng, X)
    assert fastreg.ols_by(X, y, np.zeros(30)).coef[0] == pytest.approx(fastreg.ols(X, y), rel=1e-10)


def test_slopes_keep_their_digits_beside_a_large_mean(rng):
    X = rng.integers(-9, 9, (400, 2)).astype(float)
    y = 2.0**40 + X @ [3, -5]
    for fits in (
        fastreg.ols_by(with_ones(X), y, np.arange(400) // 50),
        fastreg.rolling_ols(with_ones(X), y, 50),
    ):
        assert fits.coef[-8:, :2] == pytest.approx(np.tile([3, -5], (8, 1)), rel=1e-12)


@pytest.mark.parametrize("scale", [1e-200, 1e-120, 1e120, 1e200])
def test_units_never_matter(scale, rng):
    X = independent(rng, 40, 2)
    y = target_for(rng, X)
    for fit in (lambda X: fastreg.ols_by(X, y, np.arange(40) // 20), lambda X: fastreg.rolling_ols(X, y, 20)):
        assert fit(X * [scale, 1]).coef[-1] * [scale, 1] == pytest.approx(fit(X).coef[-1], rel=1e-12)


def test_an_outlier_beyond_the_range_of_squares_is_forgotten(rng):
    X = independent(rng, 200, 2)
    y = target_for(rng, X)
    X[20, 0] = 1e200
    assert error_of(fastreg.rolling_ols(X, y, 10), 35, X[26:36], y[26:36]) < 1e-12


def test_exponential_weights_last_over_many_half_lives(rng, lone_fits):
    X = np.column_stack([correlated(rng, 6000, 2), np.arange(6000) == 10])
    y = target_for(rng, X)
    y[4000:] = np.nan
    fits = fastreg.rolling_ols(X, y, half_life=3.5, missing="drop")
    weights = 0.5 ** (np.arange(400)[::-1] / 3.5)
    assert digits(fits.coef[3999, :2], X[3600:4000, :2], y[3600:4000], weights) >= 12
    assert fits.coef[-1] == pytest.approx(fits.coef[3999], rel=1e-12)
    assert (fits.count[-1], fits.coef[-1, 2], lone_fits) == (4000, 0, [])


def test_more_columns_than_the_kernels_take(rng):
    X = independent(rng, 400, 170)
    fits = fastreg.ols_by(X, X @ np.arange(170) + 5, np.arange(400) % 2, fit_intercept=True)
    assert fits.coef == pytest.approx(np.tile(np.arange(170), (2, 1)), abs=1e-9)
    assert fits.intercept == pytest.approx([5, 5])


def test_threads_change_no_bit(rng, monkeypatch):
    monkeypatch.setattr(route, "_MAX_PART_WORK", 1e5)
    X = np.vstack([independent(rng, 5000, 4), correlated(rng, 5000, 4)])
    y, groups = target_for(rng, X), np.arange(10000) // 37

    def answers(threads):
        with fastreg.thread_limit(threads):
            return fastreg.ols_by(X, y, groups).coef.tobytes(), fastreg.rolling_ols(X, y, 50).coef.tobytes()

    assert answers(1) == answers(2) == answers(5)
