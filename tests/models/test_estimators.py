import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import certified_digits, coefficients, digits, easy, with_ones
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import fastreg
from fastreg import GLS, OLS
from fastreg.covariance import AR


@pytest.mark.filterwarnings("ignore::fastreg.RankWarning")
@parametrize_with_checks([OLS(), GLS(), OLS(fit_intercept=False, stderr=True), OLS(stderr="HC3")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_scikit_learn_checks_of_column_names():
    check_dataframe_column_names_consistency("OLS", OLS())


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(), (1,), (3,), (6,)])
@pytest.mark.parametrize("weighted", [True, False])
def test_it_replaces_linear_regression(intercept, shape, weighted, rng):
    X, y = rng.normal(3, 1, (301, 4)), rng.normal(size=(301, *shape))
    weights = rng.uniform(size=301) if weighted else None
    ours, theirs = (make(fit_intercept=intercept).fit(X, y, weights) for make in (OLS, LinearRegression))
    for mine, other in [
        (ours.coef_, theirs.coef_),
        (ours.intercept_, theirs.intercept_),
        (ours.predict(X), theirs.predict(X)),
    ]:
        assert np.shape(mine) == np.shape(other) and mine == pytest.approx(other, rel=1e-8)
    assert ours.rank_ == theirs.rank_ and ours.score(X, y) == pytest.approx(theirs.score(X, y))


@pytest.mark.parametrize("method", fastreg.methods("ols"))
def test_every_method_with_an_intercept_and_weights(method, rng):
    X, y = easy(rng)
    weights = rng.uniform(1, 2, 200)
    assert digits(coefficients(OLS(method=method).fit(X, y + 3, weights)), with_ones(X), y + 3, weights) >= 8


def test_pipelines_and_cross_validation(rng):
    X, y = easy(rng)
    ours, theirs = (
        cross_val_score(make_pipeline(StandardScaler(), m), X, y) for m in (OLS(), LinearRegression())
    )
    assert ours == pytest.approx(theirs)
    assert cross_val_score(GLS(covariance=AR(0.1)), X, y).min() > 0.9


@pytest.mark.parametrize("model", [OLS(), OLS(stderr=True), GLS(covariance=AR(0.5))])
def test_a_pickle_holds_no_data(model, rng):
    X, y = easy(rng, 20_000)
    saved = pickle.dumps(model.fit(X, y))
    assert len(saved) < 5000 and np.array_equal(pickle.loads(saved).predict(X), model.predict(X))


@pytest.mark.parametrize("labels", [["a", "b"], [0, 1], [("a", 1), ("a", 2)], ["a", 1]])
@pytest.mark.parametrize("make", [OLS, fastreg.GradientDescent, fastreg.features.MeanNormalizer])
def test_reordered_columns_are_refused(make, labels, rng):
    X, y = easy(rng, 30, 2)
    frame = pd.DataFrame(X, columns=labels)
    model = make().fit(frame, y)
    use = getattr(model, "predict", None) or model.transform
    assert len(use(frame)) == 30
    with pytest.raises(ValueError, match="same order"):
        use(frame.iloc[:, ::-1])


def test_names_carry_between_pandas_and_polars(rng):
    X, y = easy(rng, 30, 2)
    model = OLS().fit(pd.DataFrame(X, columns=["a", "b"]), y)
    assert model.predict(pl.DataFrame(X, ["a", "b"])) == pytest.approx(X @ model.coef_ + model.intercept_)
    with pytest.raises(ValueError, match="same order"):
        model.predict(pl.DataFrame(X, ["b", "a"]))


def test_predict_on_long_input_and_with_a_nan(rng):
    X, y = easy(rng, 300_003, 3)
    model = OLS().fit(X, y)
    assert np.allclose(model.predict(X), X @ model.coef_ + model.intercept_, rtol=0, atol=1e-13)
    model.coef_[1], X[-1, 1] = 0, np.inf
    with pytest.raises(ValueError, match="infinity at row 300002, column 1"):
        model.predict(X)


def test_nist_standard_errors(nist):
    model = OLS(fit_intercept=nist.intercept, stderr=True).fit(nist.X, nist.y)
    errors = np.append([model.intercept_stderr_] * nist.intercept, model.stderr_)
    assert certified_digits(errors, nist.stderr) >= (6 if nist.name == "Filip" else 10)


def test_summary_matches_statsmodels(rng):
    sm = pytest.importorskip("statsmodels.api")
    X, y = easy(rng, 25, 2)
    weights = rng.uniform(1, 5, 25)
    theirs = sm.WLS(y, with_ones(X), weights).fit()
    heading, _, _, _, *rows = (
        OLS(stderr=True).fit(pd.DataFrame(X, columns=["a", "b"]), y, weights).summary().splitlines()
    )
    assert f"25 observations, 22 degrees of freedom, residual std error {theirs.scale**0.5:.6g}" in heading
    assert [row.split()[0] for row in rows] == ["intercept", "a", "b"]
    expected = np.column_stack([theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, theirs.conf_int()])
    assert np.array([row.split()[1:] for row in rows], float) == pytest.approx(expected[[2, 0, 1]], rel=5e-3)


def test_an_open_coefficient_has_no_standard_error(rng):
    X, y = easy(rng, 50, 2)
    with pytest.warns(fastreg.RankWarning):
        errors = OLS(stderr=True).fit(X[:, [0, 1, 1]], y).stderr_
    assert errors[0] == pytest.approx(OLS(stderr=True).fit(X, y).stderr_[0]) and np.isnan(errors[1:]).all()


def test_a_refit_drops_stale_results_and_a_failed_one_keeps_them(rng):
    X, y = easy(rng)
    model = OLS(stderr=True).fit(X, y)
    before = model.summary()
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X[:, :2], y * np.nan)
    assert model.summary() == before and model.n_features_in_ == 4
    with pytest.raises(ValueError, match=r"OLS\(stderr=True\)"):
        model.set_params(stderr=False).fit(X, y).summary()
    with pytest.raises(NotFittedError):
        OLS().summary()


@pytest.mark.parametrize(
    ("model", "sample_weight", "message"),
    [
        (GLS(np.ones(7)), None, "weights is for 7 rows, but X has 200"),
        (GLS(covariance=np.eye(7)), None, "covariance is for 7 rows, but X has 200"),
        (GLS(covariance=AR(0.5)), np.ones(200), "covariance and sample_weight are both given"),
        (OLS(), -np.ones(200), "sample_weight has a negative weight"),
        (OLS(fit_intercept="no"), None, "fit_intercept must be True or False"),
        (OLS(method="lu"), None, "method 'lu' is unknown"),
    ],
)
def test_errors_name_the_cause(model, sample_weight, message, rng):
    with pytest.raises(ValueError, match=message):
        model.fit(*easy(rng), sample_weight)
