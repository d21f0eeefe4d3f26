"""Standard errors, tests and intervals, against statsmodels and against exact arithmetic."""

from functools import partial

import numpy as np
import pytest
import scipy
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import conditioned, easy
from sandwiches import KINDS, LAGS, exact, fit, standard_errors

import fastreg
from fastreg import GLS, OLS
from fastreg.covariance import AR, Toeplitz

every_kind = pytest.mark.parametrize("kind", KINDS)


def close(ours, theirs, digits=9):
    np.testing.assert_allclose(ours, theirs, rtol=10.0**-digits, strict=np.ndim(theirs) > 0)


def ones_first(X):
    return np.column_stack([np.ones(len(X)), X])


def uneven(rng, n, p=3):
    """Correlated, uncentred columns, and errors whose variance follows the first."""
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) + rng.normal(0, 10, p)
    return X, X @ rng.normal(size=p) + rng.normal(size=n) * np.abs(X[:, 0] - X[:, 0].mean())


def statsmodels_fit(kind, model, lags=LAGS, clusters=None):
    if kind == "cluster":
        options = {"groups": np.arange(len(model.endog)) % 11 if clusters is None else clusters}
    else:
        options = {"maxlags": lags} if kind == "HAC" else None
    return model.fit("qr", "nonrobust" if kind is True else kind, options, use_t=True)


@pytest.fixture
def sm():
    return pytest.importorskip("statsmodels.api")


@every_kind
@pytest.mark.parametrize(
    ("n", "intercept", "weighted"), [(41, True, True), (700, True, False), (701, False, True)]
)
def test_everything_matches_statsmodels(kind, n, intercept, weighted, sm, rng):
    X, y = uneven(rng, n)
    weights = rng.uniform(0.1, 5, n) if weighted else None
    design = ones_first(X) if intercept else X
    ours = fit(kind, X, y, weights, fit_intercept=intercept)
    theirs = statsmodels_fit(kind, sm.WLS(y, design, weights if weighted else 1.0))
    close(ours.cov_, theirs.cov_params())
    close(ours.r2_, theirs.rsquared)
    assert ours.df_resid_ == theirs.df_resid
    table = np.column_stack([theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, theirs.conf_int()])
    close(ours.summary().to_frame().to_numpy(), table, 8)
    assert f"adjusted {theirs.rsquared_adj:.6g}, F(3, " in ours.summary()
    assert f") {float(theirs.fvalue):.5g}, p-value {float(theirs.f_pvalue):.3g}" in ours.summary()

    R, q = rng.normal(size=(2, design.shape[1])), rng.normal(size=2)
    test = theirs.f_test((R, R @ theirs.params + q / 10))
    close(ours.wald(R, R @ theirs.params + q / 10), np.array([test.fvalue, test.pvalue, 2, test.df_denom]), 8)
    white = theirs.model.wexog
    close(ours.leverage(X, sample_weight=weights), (white * np.linalg.pinv(white).T).sum(axis=1))

    predicted = theirs.get_prediction(design[:5], weights=np.arange(1, 6))
    predicted.dist_args = (test.df_denom,)  # for clusters, statsmodels counts the rows here
    for name, is_observation in [("prediction", True), ("mean", False)]:
        ends = ours.predict_interval(X[:5], 0.9, name, sample_weight=np.arange(1, 6))
        close(np.column_stack(ends), predicted.conf_int(is_observation, 0.1))


@every_kind
@pytest.mark.parametrize("form", ["AR", "Toeplitz", "covariance", "variances", "weights", "sparse"])
def test_gls_matches_statsmodels(kind, form, sm, rng):
    X, y = uneven(rng, 90)
    sigma = scipy.linalg.toeplitz(0.6 ** np.arange(90))
    weights = np.triu(np.tril(np.linalg.inv(sigma), 1), -1)
    if form == "variances":
        sigma = rng.uniform(1, 9, 90)
    options = {
        "AR": {"covariance": AR(0.6)},
        "Toeplitz": {"covariance": Toeplitz(0.6 ** np.arange(90) * 5)},
        "weights": {"weights": weights},
        "sparse": {"weights": scipy.sparse.csr_array(weights)},
    }.get(form, {"covariance": sigma})
    ours = fit(kind, X, y, make=partial(GLS, **options))
    theirs = statsmodels_fit(kind, sm.GLS(y, ones_first(X), sigma))
    close(ours.cov_, theirs.cov_params())
    close(ours.r2_, theirs.rsquared)
    if kind != "cluster":
        expected = theirs.get_prediction(ones_first(X[:5]), weights=np.ones(5)).conf_int(obs=True)
        close(np.column_stack(ours.predict_interval(X[:5])), expected)


@every_kind
def test_timestamps_under_a_covariance(kind, rng):
    X, y = rng.integers(0, 99, (300, 2)), rng.normal(size=300)
    near, far = (fit(kind, X + offset, y, make=partial(GLS, covariance=AR(0.9))) for offset in (0, 1.7e9))
    close(far.stderr_, near.stderr_)
    close(far.r2_, near.r2_)


@every_kind
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("n", [40, 270])
def test_timestamps_keep_their_digits(kind, intercept, n, rng):
    """Milliseconds since 1970, a tenth of a second apart. Without `fit_intercept`, X holds the ones."""
    X = np.column_stack([1.7e12 + 100 * np.arange(n), rng.integers(0, 9, n)])
    y = np.arange(n) + X[:, 1] + rng.integers(-9, 9, n)
    given_X = X if intercept else ones_first(X)
    model, answer = fit(kind, given_X, y, fit_intercept=intercept), exact(kind, ones_first(X), y)
    close(model.cov_, answer.covariance.astype(float))
    close(standard_errors(model), answer.stderr)
    close(model.leverage(given_X), answer.leverages)
    margins = scipy.special.stdtrit(10 if kind == "cluster" else n - 3, 0.975) * answer.mean_errors
    close(model.predict_interval(given_X, kind="mean")[1], answer.fitted + margins)
    close(model.wald(ones_first(X)[9], 1).statistic, ((answer.fitted[9] - 1) / answer.mean_errors[9]) ** 2)
    if intercept:
        close(model.r2_, answer.r2)


@pytest.mark.parametrize("nist", ["Longley", "Filip"], indirect=True)
@every_kind
def test_nist_against_exact_arithmetic(kind, nist):
    X, y = nist.X, nist.y
    model, answer = fit(kind, X, y), exact(kind, ones_first(X), y)
    close(standard_errors(model), answer.stderr, 10)
    close(model.leverage(X), answer.leverages, 10)
    close(model.r2_, answer.r2, 9)


@settings(max_examples=12)
@given(st.integers(0, 2**32), st.floats(0, 10), st.floats(-11, 1), st.sampled_from([20, 260]))
def test_any_condition_and_any_residual(seed, log_condition, log_residual, n):
    X, y = conditioned(np.random.default_rng(seed), n, 3, 10**log_condition, 10**log_residual)
    close(fit("HC1", X, y, fit_intercept=False).stderr_, exact("HC1", X, y).stderr)


@pytest.mark.slow
@every_kind
def test_long_input_in_any_form_and_on_any_threads(kind, sm, rng):
    X, y = uneven(rng, 150_001, 4)
    X, clusters = X.astype(np.float16), rng.integers(0, 300, len(y))
    model = fit(kind, np.asfortranarray(X, float), y, clusters=clusters)
    close(model.cov_, statsmodels_fit(kind, sm.OLS(y, ones_first(X)), clusters=clusters).cov_params())
    close(fit(kind, X, y, clusters=clusters).cov_, model.cov_)  # converted a part at a time
    with fastreg.thread_limit(1):
        assert np.array_equal(fit(kind, np.asfortranarray(X, float), y, clusters=clusters).cov_, model.cov_)


@pytest.mark.parametrize("lags", [0, 1, 299, 599])
def test_any_number_of_lags(lags, sm, rng):
    X, y = uneven(rng, 600)
    theirs = statsmodels_fit("HAC", sm.OLS(y, ones_first(X)), lags)
    close(standard_errors(OLS(stderr="HAC", lags=lags).fit(X, y)), theirs.bse)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["HC3", "HAC"])
def test_many_columns(kind, sm, rng):
    X, y = uneven(rng, 900, 141)
    close(standard_errors(fit(kind, X, y)), statsmodels_fit(kind, sm.OLS(y, ones_first(X))).bse)


@every_kind
def test_each_target_is_as_if_alone(kind, rng):
    X, y = uneven(rng, 300)
    Y = np.column_stack([y, rng.normal(size=300)])
    both, alone = fit(kind, X, Y), [fit(kind, X, column) for column in Y.T]
    close(both.cov_, np.array([each.cov_ for each in alone]))
    close(both.r2_, np.array([each.r2_ for each in alone]))
    close(both.wald([0, 1, 1, 0]).statistic, np.array([each.wald([0, 1, 1, 0]).statistic for each in alone]))
    close(both.predict_interval(X)[0], np.column_stack([each.predict_interval(X)[0] for each in alone]))


@every_kind
@pytest.mark.parametrize(
    ("x_scale", "y_scale", "weight"), [(1e200, 1e-50, 1), (1e-200, 1e-180, 1e100), (1, 1, 1e-290)]
)
def test_units_do_not_matter(kind, x_scale, y_scale, weight, rng):
    X, y = uneven(rng, 300)
    weights = np.full(300, weight)
    plain, scaled = fit(kind, X, y), fit(kind, X * x_scale, y * y_scale, weights)
    close(scaled.stderr_ * x_scale / y_scale, plain.stderr_)
    close(scaled.r2_, plain.r2_)
    close(scaled.wald([0, 1, 0, 1]).statistic, plain.wald([0, 1, 0, 1]).statistic)
    close(
        scaled.predict_interval(X * x_scale, sample_weight=weights)[0], plain.predict_interval(X)[0] * y_scale
    )


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_a_row_of_no_weight_does_not_count(kind, rng):
    X, y = uneven(rng, 300)
    weights, clusters = rng.uniform(1, 2, 300), np.arange(300) // 20
    X[:20], weights[:20] = 1e150, 0
    close(
        fit(kind, X, y, weights, clusters).cov_, fit(kind, X[20:], y[20:], weights[20:], clusters[20:]).cov_
    )


@every_kind
@pytest.mark.parametrize(("n", "make"), [(60, OLS), (600, OLS), (600, partial(GLS, covariance=AR(0.3)))])
def test_dependent_columns_leave_open_only_what_they_must(kind, n, make, rng):
    X, y = uneven(rng, n, 1)
    full = np.column_stack([X, np.eye(3)[np.arange(n) % 3], np.zeros(n)])
    with pytest.warns(fastreg.RankWarning):
        model = fit(kind, full, y, make=make)
    reduced = fit(kind, full[:, :3], y, make=make)
    close(model.stderr_[0], reduced.stderr_[0])
    assert np.isfinite(model.cov_).sum() == 1 and model.df_resid_ == n - 4
    assert model.summary().splitlines()[:3] == reduced.summary().splitlines()[:3]
    close(model.wald([0, 0, 1, 0, -1, 0]).statistic, reduced.wald([0, 0, 1, 0]).statistic)
    close(model.predict_interval(full)[0], reduced.predict_interval(full[:, :3])[0])
    with pytest.raises(ValueError, match="row 0 of R cannot be tested"):
        model.wald([0, 0, 1, 0, 0, 0])
    assert np.isnan(model.leverage([[1, 0, 0, 0, 0], [1, 1, 0, 0, 1]])).all()


@pytest.mark.parametrize("kind", ["HC2", "HC3"])
def test_a_row_of_leverage_1_voids_only_its_own_coefficient(kind, rng):
    X, y = uneven(rng, 300)
    with_indicator = np.column_stack([X, np.arange(300) == 0])
    model, without = fit(kind, with_indicator, y), fit(kind, X[1:], y[1:])
    close(model.cov_[:4, :4], without.cov_)
    assert np.isnan(model.stderr_[3]) and np.isnan(model.wald([0, 0, 0, 0, 1]).pvalue)
    assert np.isnan(model.predict_interval(with_indicator)[0]).nonzero()[0].tolist() == [0]


def test_too_few_clusters_for_a_joint_test(rng):
    model = fit("cluster", *uneven(rng, 300), clusters=np.arange(300) % 3)
    assert np.isnan(model.wald(np.eye(4)[1:]).statistic) and model.wald(np.eye(4)[2:]).statistic > 0


def test_intervals_cover_at_their_level(rng):
    X, y = easy(rng, 40_000)
    lower, upper = OLS(stderr=True).fit(X[:5000], y[:5000]).predict_interval(X[5000:], level=0.8)
    assert np.mean((lower < y[5000:]) & (y[5000:] < upper)) == pytest.approx(0.8, abs=0.015)


@every_kind
@pytest.mark.parametrize("offset", [0, 1e9])  # which takes the sparse products, or dense blocks
@pytest.mark.filterwarnings("ignore::fastreg.RankWarning")
def test_a_sparse_x_gives_what_a_dense_one_does(kind, offset, rng):
    levels = np.append(rng.integers(0, 69, 599), 69)  # the last has leverage 1
    X = np.column_stack([rng.integers(0, 9, (600, 2)) + offset, np.eye(70)[levels]])
    Y, weights = rng.normal(size=(600, 2)), rng.integers(0, 4, 600) / 2
    X[0, 1], weights[-1] = np.nan, 1
    sparse, dense = (fit(kind, each, Y, weights, missing="drop") for each in (scipy.sparse.csc_array(X), X))
    close(sparse.cov_[:, 1:3, 1:3], dense.cov_[:, 1:3, 1:3])
    assert np.isfinite(sparse.stderr_[:, :2]).all() and sparse.n_dropped_ == 1
    close(sparse.r2_, dense.r2_)
    close(sparse.leverage(scipy.sparse.csr_array(X[1:])), dense.leverage(X[1:]))
    margins = [np.subtract(*each.predict_interval(X[1:], kind="mean")) for each in (sparse, dense)]
    np.testing.assert_allclose(*np.square(margins), rtol=1e-8, atol=1e-9)  # the last is 0 but for rounding
