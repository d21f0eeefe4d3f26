"""Each threshold of the router, from both sides: the route that is taken, and the digits that it gives."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import coefficients, conditioned, correlated, digits, easy, least_norm, one_hot, with_ones

import fastreg
from fastreg import GLS, OLS
from fastreg.catalog import exact
from fastreg.solver import small

pytestmark = pytest.mark.filterwarnings("ignore::fastreg.RankWarning")
seeds = st.integers(0, 2**32).map(np.random.default_rng)


def route(X, y, make=GLS, **options):
    """GLS with no weights keeps no summary, so it takes the route of `ols`."""
    return " > ".join(make(fit_intercept=False, **options).fit(X, y).route_)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (5, "float64"),
        (300, "float64 > refinement"),
        (1e5, "float64 > refinement"),
        (3e6, "float64 > 30 digits"),
        (1e10, "float64 > 30 digits > refinement"),
    ],
)
def test_by_condition(condition, expected, rng):
    assert route(*conditioned(rng, 2000, 8, condition)) == expected


def test_a_residual_that_dwarfs_the_fit_needs_refinement(rng):
    assert route(*conditioned(rng, 2000, 8, 1, residual=1e5)) == "float64 > refinement"


@pytest.mark.parametrize(
    ("n", "p", "condition", "expected"),
    [
        (30_000, 79, 3, "float64"),
        (30_000, 80, 3, "float32 > refinement"),
        (20_000, 80, 3, "float64"),
        (30_000, 80, 100, "float32 > refinement"),
        (30_000, 80, 3000, "float32 > float64 > refinement"),
    ],
)
def test_float32_serves_many_well_conditioned_columns(n, p, condition, expected, rng):
    X, y = conditioned(rng, n, p, condition)
    assert route(X, y) == expected
    assert digits(fastreg.ols(X, y), X, y) >= 12


@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_float32_gives_way_outside_its_range(unit, rng):
    X, y = easy(rng, 30_000, 80)
    b = fastreg.ols(X, y)
    X[:, 0] *= unit
    assert route(X, y).endswith("float64")
    assert fastreg.ols(X, y)[0] * unit == pytest.approx(b[0], rel=1e-11)


@pytest.mark.parametrize(
    ("offset", "ones", "first"), [(10, 0, "float32"), (100, 0, "float64"), (100, 1, "float32")]
)
def test_float32_needs_a_constant_column_beside_columns_far_from_zero(offset, ones, first, rng):
    X, y = easy(rng, 30_000, 80)
    X[:, :2] += offset
    X[:, 2 : 2 + ones] = 1
    assert route(X, y).split()[0] == first


def test_float32_gives_way_to_several_dependent_columns_that_are_not_plain_sums(rng):
    X, y = easy(rng, 30_000, 80)
    assert route(np.c_[X, X[:, :2] + X[:, 2:4]], y) == "float32 > refinement > least norm"
    assert route(np.c_[X, X[:, :2] / 3 + X[:, 2:4]], y) == "float32 > float64 > refinement > least norm"


@pytest.mark.parametrize("kind", ["varying", "constant", "constant but once", "strided"])
def test_a_long_single_column(kind, rng):
    X, y = rng.normal(size=(20_001, 2 if kind == "strided" else 1))[:, :1], rng.normal(5, 1, 20_001)
    if kind.startswith("constant"):
        X[:] = 3
        X[1] += kind.endswith("once")
    assert digits(fastreg.ols(X, y), X, y) >= 12


def test_dependent_columns(rng):
    X, y = one_hot(rng, 2000, 10)
    assert route(with_ones(X), y) == "float64 > least norm"
    assert route(with_ones(X) * 3, y) == "float64 > refinement > least norm"
    nearly = np.column_stack([X, X[:, -1] + 1e-9 * rng.normal(size=2000)])
    assert route(nearly, y).startswith("float64 > refinement > 30 digits")
    assert digits(fastreg.ols(nearly, y), nearly, y) >= 12
    low_rank = rng.normal(size=(2000, 30)) @ rng.normal(size=(30, 60))
    assert route(low_rank, y).startswith("float64 > 30 digits")


@pytest.mark.parametrize("row", [1, 1500, 99_999])
@pytest.mark.parametrize("value", [2, 1 + 1e-9, 1e-7, -1])
def test_one_stray_value_keeps_indicators_from_being_dependent(row, value, rng):
    X, y = one_hot(rng, 100_000, 20)
    X[row, :10] = 0
    X[row, 0], X[row, 1] = (1, value) if value < 1 else (value, 0)
    assert OLS().fit(X, y).rank_ == 20
    assert digits(fastreg.ols(with_ones(X), y), with_ones(X), y) >= 12


@given(seeds, st.integers(2, 6), st.floats(0, 4), st.floats(0, 6), st.sampled_from([0, 1, 1e3]))
def test_indicators_proven_dependent_keep_twelve_digits(rng, levels, rarity, effect, noise):
    """The last level, which the factor leaves out, is rare and has a large effect."""
    chances = np.append(np.ones(levels - 1), 10**-rarity)
    labels = np.append(np.sort(rng.choice(levels, 400, p=chances / chances.sum())), np.arange(levels))
    X = np.column_stack([np.eye(levels)[labels], rng.integers(-5, 9, len(labels))])
    y = X @ rng.normal(size=levels + 1) + 10**effect * X[:, levels - 1] + noise * rng.normal(size=len(X))
    best, norms = least_norm(X, y, intercept=True), np.linalg.norm(with_ones(X), axis=0)
    found = coefficients(OLS().fit(np.tile(X, (20, 1)), np.tile(y, 20)))
    assert np.abs((found - best) * norms).max() <= 1e-12 * np.abs(best * norms).max()


@pytest.mark.parametrize("n", [700, 9000])
@pytest.mark.parametrize("weighted", [False, True])
def test_passing_over_zeros_changes_no_answer(n, weighted, rng):
    X, y = easy(rng, n, 70)
    X *= rng.random((n, 70)) < rng.choice([0.02, 0.1, 1], 70)
    weights = rng.integers(0, 3, n) * 1.0 if weighted else None
    assert digits(fastreg.gls(X, y, weights), X, y, weights) >= 12
    X[n // 2, np.count_nonzero(X, axis=0).argmin()] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        fastreg.gls(X, y, weights)


def test_threads_change_no_digit_of_a_wide_factor(rng):
    X, y = easy(rng, 900, 450)
    X[:, 200] = X[:, 7]
    with fastreg.thread_limit(1):
        alone = fastreg.ols(X, y)
    assert np.array_equal(fastreg.ols(X, y), alone)
    assert alone == pytest.approx(np.linalg.lstsq(X, y, rcond=1e-10)[0], rel=1e-9)


def test_a_column_whose_squares_underflow_is_not_a_column_of_zeros(rng):
    X, y = easy(rng, 2000)
    assert route(X * [0, 1, 1, 1], y) == "float64 > least norm"
    assert fastreg.ols(X * [1e-200, 1, 1, 1], y)[0] * 1e-200 == pytest.approx(fastreg.ols(X, y)[0], rel=1e-11)


def test_more_columns_than_rows(rng):
    X, y = easy(rng, 20, 50)
    assert route(X, y) == "row Gram"
    X[0] = X[1]
    assert route(X, y) == "row Gram > pivoted QR > 30 digits > refinement > least norm"


@pytest.mark.parametrize(
    ("n", "condition", "expected"),
    [
        (256, 3, "float64"),
        (256, 100, "float64 > 30 digits > refinement"),
        (257, 100, "float64 > refinement"),
        (2000, 300, "float64 > refinement"),
        (2000, 1e4, "float64 > 30 digits > refinement"),
    ],
)
def test_standard_errors_keep_eight_digits(n, condition, expected, rng):
    X, y = conditioned(rng, n, 5, condition)
    assert route(X, y, stderr=True) == expected
    root = np.linalg.inv(np.linalg.qr(X, mode="r"))
    errors = np.linalg.norm(root, axis=1) * np.sqrt(exact.solve(X, y).mse * n / (n - 5))
    assert GLS(fit_intercept=False, stderr=True).fit(X, y).stderr_ == pytest.approx(errors, rel=1e-9)


def test_a_summary_is_float64_only_if_later_rows_keep_their_digits(rng):
    assert route(*conditioned(rng, 20_000, 8, 100), OLS) == "float64 > refinement"
    assert route(*conditioned(rng, 20_000, 8, 1e4), OLS) == "float64 > refinement > 30 digits"


def awkward(rng, kind, n, p, condition, residual):
    X, y = conditioned(rng, n, p, condition, residual)
    X += X.std() * rng.normal(size=p) * rng.choice([0, 10, 1000])
    if kind == "whole numbers":
        X = np.rint(X * 100 * condition / X.std(axis=0))
    elif kind == "few values":
        X = np.rint(X * 3 * condition / X.std(axis=0)) * 0.1
    elif kind == "repeated":
        X, y = np.resize(X[:64], X.shape), np.resize(y[:64], n)
    elif kind == "sorted":
        X, y = X[np.argsort(y)], np.sort(y)
    elif kind == "misleading sample":  # the rows that the shift is taken from
        X[:: n // 122 * 2 + 1, : p // 2 + 1] = 1000 * np.abs(X).max()
    return X, y


kinds = st.sampled_from(["plain", "whole numbers", "few values", "repeated", "sorted", "misleading sample"])


@given(seeds, kinds, st.integers(2, 12), st.floats(0, 6), st.sampled_from([0, 1, 1e4]), st.booleans())
def test_twelve_digits_around_every_float64_threshold(rng, kind, p, power, residual, weighted):
    X, y = awkward(rng, kind, 3000, p, 10**power, residual)
    X, weights = with_ones(X), rng.lognormal(size=3000) if weighted else None
    if exact.solve(X, y).basis.condition < 1e10 and len(exact.solve(X, y).basis.kept) > p:
        assert digits(fastreg.gls(X, y, weights), X, y, weights) >= 12


@pytest.mark.slow
@given(seeds, kinds.filter("repeated".__ne__), st.floats(0, 3), st.sampled_from([0, 1, 1e4]))
def test_twelve_digits_around_the_float32_threshold(rng, kind, power, residual):
    X, y = awkward(rng, kind, 26_000, 82, 10**power, residual)
    X = with_ones(X)
    assert digits(fastreg.ols(X, y), X, y) >= 12


@given(seeds, kinds, st.integers(2, 12), st.floats(0, 4), st.sampled_from([0.01, 1, 30]))
def test_later_rows_that_follow_another_law_keep_twelve_digits(rng, kind, p, power, later):
    X, y = awkward(rng, kind, 4000, p, 10**power, 1)
    y[2000:] = y[2000:].std() * (X[2000:] - X.mean(axis=0)) @ (rng.normal(size=p) / X.std(axis=0))
    weights = np.repeat([1, later], 2000)
    model = OLS().fit(X[:2000], y[:2000]).partial_fit(X[2000:], y[2000:], weights[2000:])
    if model.rank_ == p:
        assert digits(coefficients(model), with_ones(X), y, weights) >= 12


@pytest.mark.parametrize("make", [correlated, one_hot])
@pytest.mark.parametrize("p", [8, 21])
@pytest.mark.parametrize("order", "CF")
def test_the_data_that_people_have_needs_no_30_digits(make, p, order, rng):
    X, y = make(rng, 30_003, p)
    X = np.asarray(X, order=order)
    model = OLS().fit(X[:20_001], y[:20_001])
    assert "30 digits" not in model.route_
    whole = OLS().partial_fit(X[:100], y[:100]).partial_fit(X[100:], y[100:])
    model.partial_fit(X[20_001:], y[20_001:])
    best = exact.solve(with_ones(X), y)
    for each in (model, whole, OLS().fit(X, y)):
        assert np.abs(each.predict(X) - with_ones(X) @ best.coefficients).max() <= 1e-11 * np.abs(y).max()
        assert each.rank_ == len(best.basis.kept) - 1


def test_arrays_that_were_pickled_still_take_the_single_compiled_call(rng):
    """Their dtype equals float64 without being the same object."""
    assert small.takes(*pickle.loads(pickle.dumps(easy(rng))))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("p", [1, 2, 3, 19])
@pytest.mark.parametrize("dtype", [bool, np.uint8])
def test_bytes_are_read_in_place_as_numpy_reads_them(dtype, p, order, rng):
    """Some libraries store True as 255."""
    X = np.asarray(rng.choice([0, 0, 1, 255], (140_003, p)), np.uint8, order=order).view(dtype)
    floats = X.astype(float)
    y = floats @ rng.normal(size=p) + 1e4 * rng.normal(size=len(X))
    assert digits(fastreg.ols(X, y), floats, y) >= 12
    model, same = OLS(stderr="HC1").fit(X, y), OLS(stderr="HC1").fit(floats, y)
    assert model.stderr_ == pytest.approx(same.stderr_, rel=1e-10)
    assert model.predict(X) == pytest.approx(same.predict(floats), rel=1e-9, abs=1e-9)
    groups = np.arange(len(X)) // 50_000
    assert fastreg.ols_by(X, y, groups).coef == pytest.approx(
        fastreg.ols_by(floats, y, groups).coef, rel=1e-9
    )
