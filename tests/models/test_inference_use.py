"""The summary, missing values, forms of input, streams, pickles and refusals."""

import pickle
import pickletools
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import easy
from sandwiches import KINDS, fit
from sklearn.exceptions import NotFittedError

from fastreg import GLS, OLS
from fastreg.covariance import AR

QUESTIONS = {
    "cov_": lambda model, X: model.cov_,
    "r2_": lambda model, X: model.r2_,
    "df_resid_": lambda model, X: model.df_resid_,
    "wald": lambda model, X: model.wald([0, 1, -1, 0, 0]),
    "leverage": lambda model, X: model.leverage(X),
    "predict_interval": lambda model, X: model.predict_interval(X),
    "summary": lambda model, X: model.summary().to_frame(),
}


def assert_same_answers(model, other, X):
    for ask in QUESTIONS.values():
        np.testing.assert_allclose(ask(model, X), ask(other, X), rtol=1e-9)


def test_the_summary_is_text_a_page_and_a_frame(rng):
    X, y = easy(rng, 50, 2)
    names = ["<b>$a$</b>", "b & c"]
    model = fit("cluster", pd.DataFrame(X, columns=names), pd.DataFrame({"<i>": y, "z": -y}))
    summary = pickle.loads(pickle.dumps(model.summary()))
    assert summary == str(summary) == repr(summary) == model.summary()
    assert "standard errors: clustered (11 clusters), t on 10 degrees of freedom" in summary.splitlines()

    parser, tags, texts = HTMLParser(), set(), []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(summary._repr_html_())
    assert "table" in tags and not tags & {"b", "i"} and set(names) <= set(texts)

    assert summary.to_frame().loc[("z", "b & c"), "std error"] == model.stderr_[1, 1]
    assert summary.to_frame("polars").row(1)[:3] == ("<i>", names[0], model.coef_[0, 0])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [30, 3000])
def test_without_noise_nothing_is_significant(kind, n, rng):
    X = rng.normal(5, 1, (n, 3))
    perfect = X @ [0.1, 0, 0.7] + 0.3
    model = fit(
        kind,
        X,
        np.column_stack([perfect, np.full(n, 0.1), np.zeros(n), perfect + 1e-12 * rng.normal(size=n)]),
    )
    has_test = model.summary().to_frame()[["t", "p-value"]].notna().to_numpy().reshape(4, -1)
    assert not has_test[:3].any() and has_test[3].all()
    assert np.isnan(model.wald([0, 1, 0, 0]).pvalue).tolist() == [True, True, True, False]
    assert model.r2_ == pytest.approx([1, np.nan, np.nan, 1], nan_ok=True)
    assert model.summary().count("the fit is perfect") == 1 and model.summary().count("y is constant") == 2


@pytest.mark.filterwarnings("error", "ignore::fastreg.RankWarning")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("p", [4, 9])
def test_no_degrees_of_freedom(kind, p, rng):
    X, y = easy(rng, 5, p)
    model = fit(kind, X, y)
    assert model.df_resid_ == 0 and model.leverage(X) == pytest.approx(np.ones(5))
    assert np.isnan(model.cov_).all() and np.isnan(model.predict_interval(X)).all()
    assert "no tests" in model.summary()


@pytest.mark.filterwarnings("error", "ignore::fastreg.RankWarning")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("intercept", [True, False])
def test_columns_that_explain_nothing(kind, intercept, rng):
    model = fit(kind, np.zeros((30, 2)), rng.normal(size=30), fit_intercept=intercept)
    assert model.r2_ == 0 and np.isnan(model.stderr_).all() and "F(0, " in model.summary()
    assert model.leverage([[0, 0]]) == pytest.approx(intercept / 30)


@pytest.mark.parametrize(
    "form",
    [
        lambda ids: ids * 10**12,
        lambda ids: ids.astype(np.int8) - 5,
        lambda ids: ids / 3,
        lambda ids: [f"firm {each}" for each in ids],
        lambda ids: ids.astype("datetime64[D]"),
        lambda ids: ids[:, None],
        lambda ids: pd.Series(ids).astype(pd.CategoricalDtype(range(50))),
        lambda ids: pl.Series(ids).cast(str),
    ],
)
def test_clusters_may_be_any_labels(form, rng):
    X, y = easy(rng)
    ids = rng.integers(0, 12, 200) * 2
    assert_same_answers(fit("cluster", X, y, clusters=form(ids)), fit("cluster", X, y, clusters=ids), X)


@pytest.mark.parametrize("kind", [False, *KINDS])
def test_incomplete_rows_are_dropped_and_counted(kind, rng):
    X, y = easy(rng)
    weights, clusters = rng.uniform(1, 2, 200), np.array(list("abcdefghij") * 20, object)
    X[3, 1] = y[3] = y[50] = weights[199] = np.nan
    clusters[7] = None
    complete = np.setdiff1d(range(200), [3, 50, 199] + [7] * (kind == "cluster"))
    model = fit(kind, X, y, weights, clusters, missing="drop")
    expected = fit(kind, X[complete], y[complete], weights[complete], clusters[complete])
    assert np.array_equal(model.coef_, expected.coef_) and np.isnan(weights[199])
    assert (model.n_dropped_, expected.n_dropped_) == (200 - len(complete), 0)
    if kind:
        assert_same_answers(model, expected, X[complete])
        assert f"{model.n_dropped_} incomplete rows dropped" in model.summary()


@pytest.mark.parametrize(
    "X",
    [
        [[0, 1], [1, None], [2, 0], [3, 1]],
        np.array([[0, 1], [1, None], [2, 0], [3, 1]]),
        np.ma.masked_equal([[0, 1], [1, 9], [2, 0], [3, 1]], 9),
        pd.DataFrame({"a": range(4), "b": pd.array([1, None, 0, 1], "Int64")}),
        pd.DataFrame({"a": range(4), "b": pd.array([True, None, False, True], "boolean")}),
        pd.DataFrame({"a": range(4), "b": [True, None, False, True]}),
        pl.DataFrame({"a": range(4), "b": [True, None, False, True]}),
    ],
)
def test_every_form_of_missing_value(X):
    before = repr(X)
    model = OLS(missing="drop").fit(X, [3, 99, 4, 9])
    assert model.coef_ == pytest.approx([2, 3]) and model.n_dropped_ == 1 and repr(X) == before


def test_a_dense_covariance_loses_the_same_rows(rng):
    X, y = easy(rng, 30)
    covariance, y[0] = np.cov(rng.normal(size=(30, 90))), np.nan
    model = GLS(covariance=covariance, stderr=True, missing="drop").fit(X, y)
    assert_same_answers(model, GLS(covariance=covariance[1:, 1:], stderr=True).fit(X[1:], y[1:]), X)


def test_a_stream_gives_all_that_is_classical(rng):
    X, y = easy(rng)
    y[100:110] = np.nan
    model = OLS(stderr=True, missing="drop").fit(X[:100], y[:100])
    early = model.cov_, model.r2_
    for first in range(100, 200, 10):
        model.partial_fit(X[first : first + 10], y[first : first + 10])
    assert model.n_dropped_ == 10 and model.r2_ != early[1]
    assert_same_answers(model, OLS(stderr=True, missing="drop").fit(X, y), X)


@pytest.mark.parametrize("kind", [True, "HC3", "cluster"])
def test_a_pickle_holds_plain_values_and_no_rows(kind, rng):
    X, y = easy(rng, 20_000)
    model = fit(kind, X, y, clusters=np.arange(20_000) // 2)
    saved = pickle.dumps(model)
    modules = {text for _, text, _ in pickletools.genops(saved) if str(text).startswith("fastreg")}
    assert len(saved) < 5000 and modules == {OLS.__module__}
    assert_same_answers(pickle.loads(saved), model, X[:9])


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_question_names_what_it_lacks(name, rng):
    X, y = easy(rng)
    with pytest.raises(NotFittedError):
        QUESTIONS[name](OLS(stderr=True), X)
    model = fit("HC1", X, y)
    QUESTIONS[name](model, X)
    with pytest.raises(ValueError, match=rf"{name}.* needs standard errors"):
        QUESTIONS[name](model.set_params(stderr=False).fit(X, y), X)


@pytest.mark.parametrize("name", sorted(QUESTIONS.keys() - {"summary", "df_resid_"}))
def test_a_released_model_names_what_it_cannot_give(name):
    released = pickle.loads((Path(__file__).parents[1] / "data" / "estimators-0.1.0.pickle").read_bytes())
    model = pickle.loads(released["models"]["stderr"])
    assert model.df_resid_ == 36 and model.summary().to_frame().shape == (4, 6)
    with pytest.raises(ValueError, match=rf"{name}.* is not available for a model pickled by fastreg 0\.1"):
        QUESTIONS[name](model, released["X"])


def test_streams_refuse_robust_errors(rng):
    X, y = easy(rng)
    assert not hasattr(OLS(stderr="HC1"), "partial_fit")
    with pytest.raises(ValueError, match=r"partial_fit keeps no rows.*'HC1'"):
        OLS(stderr="HC1").partial_fit(X, y)
    with pytest.raises(ValueError, match="cannot add to a fit with robust"):
        fit("HC1", X, y).set_params(stderr=True).partial_fit(X, y)


def test_dask_gives_what_is_classical_and_refuses_the_rest(rng):
    da = pytest.importorskip("dask.array")
    X, y = easy(rng)
    lazy = da.from_array(X, (50, 4))
    model = OLS(stderr=True).fit(lazy, y)
    assert_same_answers(model, OLS(stderr=True).fit(X, y), X)
    for kind in KINDS[1:]:
        with pytest.raises(ValueError, match=f"stderr='{kind}' is not available for Dask"):
            fit(kind, lazy, y)
    with pytest.raises(ValueError, match="missing='drop' is not available for Dask"):
        OLS(missing="drop").fit(lazy, y)
    with pytest.raises(TypeError, match=r"leverage\(\) is not available for Dask"):
        model.leverage(lazy)


@pytest.mark.parametrize(
    ("model", "clusters", "message"),
    [
        (OLS(stderr="hc1"), None, "stderr must be True or False, or one of 'HC0'"),
        (OLS(stderr="cluster"), None, "needs each row's cluster"),
        (OLS(stderr=True), range(200), "clusters is only for stderr='cluster'"),
        (OLS(stderr="HAC"), None, "needs lags"),
        (OLS(stderr="HAC", lags=-1), None, "needs lags"),
        (OLS(stderr="HAC", lags=200), None, "lags must be below the 200 rows"),
        (OLS(stderr="HC1", lags=2), None, "lags is only for stderr='HAC'"),
        (OLS(missing="skip"), None, "missing must be 'raise' or 'drop'"),
        (OLS(stderr="cluster"), [1, 2], "clusters has 2 rows, but X has 200"),
        (OLS(stderr="cluster"), [1] * 200, "only 1 cluster"),
        (OLS(stderr="cluster"), np.ones((200, 2)), "clustered one way only"),
        (OLS(stderr="cluster"), [1.0, 2.0, np.nan, 4.0] * 50, "clusters has a missing value at row 2"),
        (OLS(stderr="cluster"), pd.Series(range(200))[::-1], "clusters has the same row labels as"),
        (OLS(stderr="cluster", missing="drop"), [None] * 200, "leaves no row"),
        (GLS(covariance=AR(0.5), stderr="cluster", missing="drop"), [1, None] * 100, "row 1 has a missing"),
        (GLS([-1] * 200, missing="drop"), None, "weights has a negative weight"),
    ],
)
def test_a_bad_fit_names_its_cause_and_changes_nothing(model, clusters, message, rng):
    X, y = easy(rng)
    with pytest.raises(ValueError, match=message):
        model.fit(pd.DataFrame(X), y, clusters=clusters)
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.wald([1, 0]), "R has 2 column.* needs 3.* intercept first"),
        (lambda model: model.wald(np.eye(3), [1, 2]), "q has 2 value"),
        (lambda model: model.wald([0, np.nan, 1]), "R contains NaN"),
        (lambda model: model.wald([0, 0, 0]), "R has a row that is 0"),
        (lambda model: model.wald([[0, 1, 0], [0, 0, 1], [0, 1, 1]]), "combination of its other rows"),
        (lambda model: model.wald(np.vander(range(4), 3)), "combination of its other rows"),
        (lambda model: model.predict_interval([[0, 0]], level=95), "level must be a number between 0 and 1"),
        (lambda model: model.predict_interval([[0, 0]], kind="obs"), "kind must be 'prediction' or 'mean'"),
        (lambda model: model.predict_interval([[0, np.inf]]), "X contains infinity at row 0, column 1"),
        (lambda model: model.leverage([[0, 0, 0]]), "X has 3 features"),
        (lambda model: model.leverage([[0, 0]], sample_weight=[1, 2]), "sample_weight is for 2 rows"),
    ],
)
def test_a_bad_question_names_its_cause(ask, message, rng):
    with pytest.raises(ValueError, match=message):
        ask(OLS(stderr=True).fit(*easy(rng, 30, 2)))
