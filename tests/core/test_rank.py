import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import coefficients, digits, easy, least_norm, rational, rational_solve, with_ones

import fastreg
from fastreg import RankWarning


def assert_close(b, expected, X, tolerance=1e-11):
    norms = np.abs(X).max(axis=0) + 1e-300
    assert np.abs((b - expected) * norms).max() <= tolerance * np.abs(expected * norms).max()
    assert np.abs(b - expected).max() <= tolerance * np.abs(expected).max()


@given(
    st.integers(0, 2**32), st.integers(1, 12), st.integers(2, 7), st.sampled_from([0, 10, 40]), st.booleans()
)
def test_least_norm_in_the_users_units(seed, n, p, spread, weighted):
    rng = np.random.default_rng(seed)
    rank = int(rng.integers(1, p))
    X = (
        rng.integers(1, 9, (n, rank))
        @ rng.integers(-1, 3, (rank, p))
        * 2.0 ** rng.integers(-spread, spread + 1, p)
    )
    y, weights = rng.normal(size=n), rng.integers(1, 5, n) * 1.0 if weighted else None
    with pytest.warns(RankWarning):
        b = fastreg.gls(X, y, weights)
    assert_close(b, least_norm(X, y, weights), X, 1e-10)


@given(st.integers(0, 2**32), st.integers(2, 12), st.integers(2, 7))
def test_the_intercept_stays_out_of_the_norm(seed, n, p):
    rng = np.random.default_rng(seed)
    X = rng.integers(-9, 9, (n, p - 1)) @ rng.integers(-1, 3, (p - 1, p)) + rng.integers(0, 2000, p)
    y = rng.normal(size=n)
    with pytest.warns(RankWarning):
        model = fastreg.OLS().fit(X, y)
    assert_close(coefficients(model), least_norm(X, y, intercept=True), with_ones(X), 1e-10)
    assert model.rank_ == np.linalg.matrix_rank(X - X[0])


def test_the_warning_names_only_the_columns_involved(rng):
    frame = pd.get_dummies(pd.DataFrame({"area": rng.normal(size=60), "kind": [*"abc"] * 20}))
    y = rng.normal(size=60)
    with pytest.warns(
        RankWarning, match="rank 3 of 4.* columns 'kind_a', 'kind_b', 'kind_c' and the intercept;"
    ):
        fastreg.OLS().fit(frame, y)
    with pytest.warns(RankWarning, match="in column 1;") as caught:
        assert fastreg.ols(np.column_stack([y, 0 * y]), y).tolist() == [1, 0]
    assert caught[0].filename == __file__


def test_duplicates_share_their_coefficient_at_any_length(rng):
    X, y = easy(rng, 200_000)
    b = fastreg.ols(X, y)
    with pytest.warns(RankWarning, match="columns 0, 4;"):
        shared = fastreg.ols(X[:, [0, 1, 2, 3, 0]], y)
    assert shared == pytest.approx([b[0] / 2, *b[1:], b[0] / 2], rel=1e-13)


def test_a_dependence_that_float64_rounded(rng):
    X, y = easy(rng, 5000)
    X = np.column_stack([X, 0.1 * X[:, 0] + 0.7 * X[:, 1]])
    with pytest.warns(RankWarning, match="rank 4 of 5.* columns 0, 1, 4;"):
        assert fastreg.ols(X, y) == pytest.approx(np.linalg.pinv(X, 1e-12) @ y, rel=1e-11)


def test_a_dependence_that_float32_rounded_is_solved_as_given(rng):
    X, y = easy(rng)
    X = np.column_stack([X, 0.1 * X[:, 0] + 0.7 * X[:, 1]]).astype(np.float32)
    with pytest.warns(RankWarning, match="within its rounding, in columns 0, 1, 4;"):
        assert digits(fastreg.ols(X, y), X, y) >= 12


@pytest.mark.parametrize("repeated_rows", [0, 3])
@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_more_columns_than_rows(repeated_rows, unit, rng):
    X, y = easy(rng, 40, 300)
    X[:repeated_rows] = X[-1]
    with pytest.warns(RankWarning, match=f"rank {40 - repeated_rows} of 300.* and 280 more"):
        assert fastreg.ols(X * unit, y) * unit == pytest.approx(np.linalg.pinv(X, 1e-12) @ y, rel=1e-9)


def test_a_very_wide_problem_needs_no_square_matrix(rng):
    X, y = rng.normal(size=(3, 300_000)), np.ones(3)
    for _ in ("independent rows", "a repeated row"):
        with pytest.warns(RankWarning):
            assert X @ fastreg.ols(X, y) == pytest.approx(y)
        X[0] = X[1]


@pytest.mark.parametrize("shape", [(5, 2), (2, 5)])
def test_a_matrix_of_zeros(shape):
    with pytest.warns(RankWarning, match="rank 0"):
        assert not fastreg.ols(np.zeros(shape), np.ones(shape[0])).any()


def test_dependent_timestamps_get_the_least_norm(rng):
    start, days = 1.7e9 + rng.integers(0, 86_400, 200), rng.integers(1, 20, 200)
    X, y = np.c_[start, start + days - 1, days], 3 * days + 10 + 0.1 * rng.normal(size=200)
    expected = least_norm(X, y, intercept=True)
    for fit in (fastreg.OLS().fit, fastreg.OLS().partial_fit, fastreg.OLS(stderr=True).fit):
        with pytest.warns(RankWarning, match="rank 2 of 3"):
            assert_close(coefficients(fit(X, y)), expected, with_ones(X), 1e-10)


@pytest.mark.filterwarnings("ignore::fastreg.RankWarning")
@given(
    st.integers(0, 2**32),
    st.sampled_from([6, 40, 400]),
    st.sampled_from([0, 1e3, 1.7e9, 1.7e12]),
    st.sampled_from([0, 20, 100]),
    st.sampled_from(["ols", "fit", "stream"]),
)
def test_whatever_the_rank_the_error_is_least(seed, n, offset, spread, call):
    rng = np.random.default_rng(seed)
    rank, p = int(rng.integers(1, 5)), int(rng.integers(5, 8))
    basis = rng.integers(0, 10 ** rng.integers(1, 6, rank), (n, rank)) + offset * rng.integers(0, 2, rank)
    X = with_ones(basis) @ rng.integers(-1, 2, (rank + 1, p)) * 2.0 ** rng.integers(-spread, spread + 1, p)
    y = (basis - basis[0]) @ (rng.normal(size=rank) / (1 + basis.std(axis=0))) + 0.1 * rng.normal(size=n)
    if call == "ols":
        b = fastreg.ols(with_ones(X), y)
    else:
        b = coefficients(getattr(fastreg.OLS(), "fit" if call == "fit" else "partial_fit")(X, y))
    Z, best = rational(with_ones(X)), rational_solve(*normal_equations(with_ones(X), y))
    errors = [float(np.sum((rational(y) - Z @ each) ** 2)) for each in (rational(b), best)]
    # An intercept that cancels a timestamp's offset is itself rounded.
    assert errors[0] <= errors[1] * (1 + 1e-6) + n * (1e-15 * offset) ** 2


def normal_equations(X, y):
    return rational(X).T @ rational(X), rational(X).T @ rational(y)


def test_a_least_norm_whose_rounding_would_spoil_the_fit_gives_way(rng):
    start, duration = 2.0**44 * rng.integers(1, 9, 300), rng.integers(1, 20, 300)
    X, y = np.c_[start, start + duration, duration], duration + 1e-3 * rng.normal(size=300)
    with pytest.warns(RankWarning, match="the redundant columns get 0"):
        assert fastreg.mse(y, X @ fastreg.ols(X, y)) < 1.1e-6


@pytest.mark.parametrize("kind", ["centred", "shares"])
def test_many_float32_columns_that_are_dependent_within_rounding(kind, rng):
    values = rng.uniform(1, 2, (600, 128))
    X = (
        values - values.mean(axis=1, keepdims=True)
        if kind == "centred"
        else values / values.sum(axis=1, keepdims=True)
    )
    with pytest.warns(RankWarning, match="within its rounding"):
        fastreg.OLS().fit(X.astype(np.float32), rng.normal(size=600))
    fastreg.OLS().fit(values.astype(np.float32), rng.normal(size=600))  # any warning is an error


@pytest.mark.parametrize("method", ["numpy", "qr", "svd"])
def test_an_estimator_warns_whatever_its_method(method, rng):
    X, y = easy(rng)
    with pytest.warns(RankWarning, match=f"rank 4 of 5.*method '{method}'"):
        fastreg.OLS(method=method).fit(np.c_[X, X @ [0.3, 0.7, 0.1, 0.9]], y)
