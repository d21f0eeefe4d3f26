"""Timestamps and other large offsets, under weight matrices and covariances."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from gls_cases import MATRIX_FORMS, weighting_of
from hypothesis import given
from hypothesis import strategies as st
from oracles import coefficients, conditioned, digits, easy, least_norm, with_ones

import fastreg

EPOCH = 1.7e9
WRAPS = [np.array, scipy.sparse.csr_array]


def seconds(rng, n):
    """A time in whole seconds and another feature, with a y that depends on both."""
    X = np.column_stack([np.cumsum(rng.integers(1, 9, n)), rng.normal(size=n)])
    return X, X @ [0.01, 2] + rng.normal(size=n)


@pytest.mark.parametrize("form", MATRIX_FORMS)
def test_an_offset_changes_only_the_intercept(form, rng):
    X, y = seconds(rng, 300)
    ours, _ = weighting_of(form, 300, rng)
    plain, offset = (fastreg.GLS(**ours, stderr=True).fit(X + np.array([t, 0]), y) for t in (0, EPOCH))
    assert offset.coef_ == pytest.approx(plain.coef_, rel=1e-12)
    assert offset.stderr_ == pytest.approx(plain.stderr_, rel=1e-11)
    assert offset.intercept_ == pytest.approx(plain.intercept_ - EPOCH * plain.coef_[0], rel=1e-12)


def designs(rng, n):
    start, length = EPOCH + rng.integers(0, 3 * 10**7, n), rng.integers(10, 100, n)
    time, x, indicators = EPOCH + rng.permutation(n), rng.normal(size=n), np.eye(3)[np.arange(n) % 3]
    return {
        "ones last": with_ones(np.column_stack([x, time])),
        "ones first": np.column_stack([np.full(n, 3.0), time, x]),
        "indicators for the ones": np.column_stack([time, indicators]),
        "start and end": np.column_stack([start, start + length]),
        "start, end and ones": with_ones(np.column_stack([start, start + length])),
        "powers": np.vander(np.linspace(1, 2, n), 7),
    }


@pytest.mark.slow
@pytest.mark.parametrize("form", MATRIX_FORMS)
@pytest.mark.parametrize("design", designs(np.random.default_rng(0), 18))
def test_ill_conditioned_columns_keep_their_digits(design, form, rng):
    X, y = designs(rng, 18)[design], rng.normal(size=18)
    ours, exact = weighting_of(form, 18, rng)
    expected, norms = least_norm(X, y, **exact), np.linalg.norm(X, axis=0)
    error = np.abs((fastreg.gls(X, y, **ours) - expected) * norms).max()
    assert error <= 1e-11 * np.abs(expected * norms).max()


@given(
    st.floats(0, 10), st.floats(-1, 6), st.integers(1, 12), st.booleans(), st.sampled_from(["W", "sparse W"])
)
def test_eleven_digits_on_both_sides_of_each_threshold(log_condition, log_offset, p, has_constant, form):
    rng = np.random.default_rng(p)
    X, y = conditioned(rng, 60, p, 10 ** max(0, log_condition - max(log_offset, 0)))
    X = X + 10**log_offset * X.std(axis=0) * rng.normal(size=p)
    X = with_ones(X) if has_constant else X
    ours, exact = weighting_of(form, 60, rng)
    assert digits(fastreg.gls(X, y, **ours), X, y, exact["weights"]) >= 11


@pytest.mark.parametrize("form", MATRIX_FORMS)
def test_standard_errors_of_a_nearly_perfect_fit(form, rng):
    X, noise = rng.integers(-99, 99, (2, 200, 2)) * 1.0
    ours, _ = weighting_of(form, 200, rng)
    alone, beside = (fastreg.GLS(**ours, stderr=True).fit(X, noise[:, 0] + X @ [b, b]) for b in (0, 2**30))
    assert beside.stderr_ == pytest.approx(alone.stderr_, rel=1e-10)


@pytest.mark.parametrize("form", MATRIX_FORMS)
def test_dependent_timestamps(form, rng):
    start, days = EPOCH + rng.integers(0, 86_400, 16), rng.integers(1, 20, 16)
    X, y = np.column_stack([start, start + days - 1, days]), 3 * days + rng.normal(size=16)
    ours, exact = weighting_of(form, 16, rng)
    with pytest.warns(fastreg.RankWarning):
        model = fastreg.GLS(**ours).fit(X, y)
    expected = least_norm(X[:, [0, 2]], y, **exact, intercept=True)
    assert model.rank_ == 2
    assert model.predict(X) == pytest.approx(with_ones(X[:, [0, 2]]) @ expected, abs=1e-5)


def within(labels):
    same = labels[:, None] == labels
    return np.eye(len(labels)) - same / same.sum(axis=1)


def removers(rng):
    """Singular weight matrices for 120 rows, each with its rank and the groups whose offsets it removes."""
    firms, uneven = np.arange(120) // 6, rng.integers(0, 40, 120)
    steps = np.diff(np.eye(120), axis=0)
    steps_in_firms = steps[firms[1:] == firms[:-1]]
    effects = np.eye(40)[uneven]
    return {
        "group means": (within(firms), 100, firms),
        "shuffled groups": (within(uneven), 120 - len(set(uneven)), uneven),
        "by a pseudo-inverse": (
            np.eye(120) - np.eye(20)[firms] @ np.linalg.pinv(np.eye(20)[firms]),
            100,
            firms,
        ),
        "differences": (steps.T @ (steps * rng.uniform(1, 2, (119, 1))), 119, firms * 0),
        "differences in groups": (steps_in_firms.T @ steps_in_firms / 3, 100, firms),
        "weighted groups": (
            within(uneven) @ np.diag(1 + effects @ rng.random(40)),
            120 - len(set(uneven)),
            uneven,
        ),
    }


@pytest.mark.parametrize("wrap", WRAPS)
@pytest.mark.parametrize("by_group", [False, True])
@pytest.mark.parametrize("kind", removers(np.random.default_rng(0)))
def test_offsets_that_w_removes_change_nothing(kind, by_group, wrap, rng):
    (W, rank, groups), (X, y) = removers(rng)[kind], seconds(rng, 120)
    y = np.round(y * 2**20) / 2**20  # so that adding the offsets is exact
    offsets = EPOCH + by_group * rng.integers(0, 10**9, 40)[groups]
    model = fastreg.GLS(wrap(W), fit_intercept=False, stderr=True).fit(
        X + np.outer(offsets, [1, 0]), y + offsets
    )
    b = np.linalg.solve(X.T @ W @ X, X.T @ W @ y)
    variance = (y - X @ b) @ W @ (y - X @ b) / (rank - 2)
    assert model.coef_ == pytest.approx(b, rel=1e-9)
    assert model.stderr_ == pytest.approx(np.sqrt(variance * np.linalg.inv(X.T @ W @ X).diagonal()), rel=1e-9)
    assert fastreg.gls(X + np.outer(offsets, [1, 0]), y, wrap(W)) == pytest.approx(b, rel=1e-9)


@pytest.mark.parametrize("wrap", WRAPS)
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_w_removes_the_intercept_and_not_the_rank(dtype, wrap, rng):
    X, y = seconds(rng, 120)
    W = within(np.arange(120) // 3)
    expected = fastreg.GLS(W, fit_intercept=False, stderr=True).fit(X, y)
    with pytest.warns(fastreg.RankWarning):
        model = fastreg.GLS(wrap(W.astype(dtype)), stderr=True).fit(X + np.array([EPOCH, 0]), y)
    tolerance = 1e-11 if dtype == "f8" else 1e-3
    assert model.rank_ == 2
    assert coefficients(model) == pytest.approx([*expected.coef_, 0], rel=tolerance)
    assert model.stderr_ == pytest.approx(expected.stderr_, rel=tolerance)


@pytest.mark.parametrize("wrap", WRAPS)
def test_offsets_that_w_removes_in_two_ways(wrap, rng):
    """The firms and the years tie all the rows together, so only W's root can take off their offsets."""
    W = np.kron(within(np.zeros(20)), within(np.zeros(6)))
    X, y = np.round(rng.normal(size=(120, 2)) * 100), rng.normal(size=120)
    offsets = np.add.outer(rng.integers(0, 10**8, 20), rng.integers(0, 10**8, 6)).ravel() + EPOCH
    expected = fastreg.gls(X, y, W)
    with pytest.warns(fastreg.RankWarning, match="in column 2;"):
        b = fastreg.gls(np.column_stack([X[:, 0] + offsets, X[:, 1], offsets]), y, wrap(W))
    assert b == pytest.approx([*expected, 0], rel=1e-7)


@pytest.mark.parametrize("wrap", WRAPS)
def test_w_removes_the_offsets_of_only_some_groups(wrap, rng):
    X, y = seconds(rng, 24)
    W = scipy.linalg.block_diag(within(np.arange(12) // 3), np.eye(12) + 1)
    offsets = np.r_[np.repeat(rng.integers(0, 10**9, 4), 3), np.zeros(12)]
    model = fastreg.GLS(wrap(W)).fit(X + np.outer(offsets, [1, 0]), y)
    assert coefficients(model) == pytest.approx(least_norm(X, y, W, intercept=True), rel=1e-11)


@pytest.mark.parametrize("wrap", WRAPS)
def test_a_row_that_w_ignores_may_hold_anything(wrap, rng):
    X, y = easy(rng, 40, 2)
    kept = np.eye(20) + 0.25
    X[::2], y[::2] = 1e300, -1e300
    model = fastreg.GLS(wrap(np.kron(kept, np.diag([0, 1]))), stderr=True).fit(X, y)
    expected = fastreg.GLS(kept, stderr=True).fit(X[1::2], y[1::2])
    assert coefficients(model) == pytest.approx(coefficients(expected), rel=1e-12)
    assert model.stderr_ == pytest.approx(expected.stderr_, rel=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(("order", "n"), [(1, 100_000), (2, 2000)])
def test_long_differences_equal_a_fit_of_the_differences(order, n, rng):
    X, y = seconds(rng, n)
    X[:, 0] += EPOCH
    D = scipy.sparse.eye_array(n, format="csr")
    for _ in range(order):
        D = D[1:] - D[:-1]
    model = fastreg.GLS(D.T @ D, fit_intercept=False, stderr=True).fit(X, y)
    expected = fastreg.OLS(fit_intercept=False, stderr=True).fit(np.diff(X, order, 0), np.diff(y, order))
    assert model.coef_ == pytest.approx(expected.coef_, rel=1e-8)
    assert model.stderr_ == pytest.approx(expected.stderr_, rel=1e-8)
