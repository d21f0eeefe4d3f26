import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from oracles import easy
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import r2_score

import fastreg

ROW_LABELS = {
    "range": pd.RangeIndex(6),
    "text": pd.Index([*"abcdef"]),
    "repeated": pd.Index([0, 0, 1, 1, 2, 2]),
    "mixed": pd.Index([1, "a", 2.5, None, (1, 2), "b"]),
    "dates": pd.date_range("2020", periods=6, tz="UTC"),
    "two levels": pd.MultiIndex.from_product([[1, 2], [*"abc"]]),
}
CALLS = {
    "ols": lambda X, y: fastreg.ols(X, y),
    "qr": lambda X, y: fastreg.ols(X, y, method="qr"),
    "training_mse": lambda X, y: fastreg.training_mse(X, y),
    "mse": lambda X, y: fastreg.mse(X[0], y),
    "fit": lambda X, y: fastreg.OLS().fit(X, y).coef_,
    "partial_fit": lambda X, y: fastreg.OLS().partial_fit(X, y).coef_,
    "descent": lambda X, y: fastreg.GradientDescent().fit(X, y).coef_,
    "score": lambda X, y: fastreg.OLS().fit(X, X[0]).score(X, y),
    "score's weights": lambda X, y: fastreg.OLS().fit(X[[1]], X[0]).score(X[[1]], X[0], y**2),
}


@pytest.mark.parametrize("labels", ROW_LABELS)
@pytest.mark.parametrize("call", CALLS)
def test_the_same_row_labels_in_another_order_are_refused(call, labels, rng):
    X, y = easy(rng, 6, 2)
    frame, index = pd.DataFrame(X, ROW_LABELS[labels]), ROW_LABELS[labels]
    by_position = CALLS[call](frame, y)
    assert CALLS[call](frame, pd.Series(y, index.copy(deep=True))) == pytest.approx(by_position)
    assert CALLS[call](frame, pd.Series(y, range(3, 9))) == pytest.approx(by_position)
    with pytest.raises(ValueError, match=r"same row labels .* \w+\.loc\[\w+\.index\].* \w+\.to_numpy\(\)"):
        CALLS[call](frame, pd.Series(y, index[::-1]))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_same_columns_in_another_order_are_refused(frame, rng):
    a, b = rng.normal(size=(2, 20))
    one, swapped = frame({"a": a, "b": b}), frame({"b": b, "a": a})
    model = fastreg.GradientDescent().fit(one, one)
    assert list(model.feature_names_in_) == ["a", "b"] and model.score(one, one) == pytest.approx(1)
    assert fastreg.mse(one, frame({"fitted a": a, "fitted b": b})) == 0
    with pytest.raises(ValueError, match="same order"):
        model.predict(swapped)
    with pytest.raises(ValueError, match="y has the same column labels"):
        model.score(one, swapped)
    with pytest.raises(ValueError, match="y_hat has the same column labels as y"):
        fastreg.mse(one, swapped)


def test_a_square_frame_has_its_columns_in_the_order_of_its_rows(rng):
    X, y = easy(rng, 3, 1)
    with pytest.raises(ValueError, match="weights has the same column labels as its index"):
        fastreg.gls(X, y, pd.DataFrame(np.eye(3) + 1)[[1, 0, 2]])


@pytest.mark.parametrize("weighted", [False, True])
def test_score_is_scikit_learns(weighted, rng):
    X, y = easy(rng)
    Y, weights = np.c_[y, y**2 + 1e6, np.full(200, 3.0)], rng.integers(0, 4, 200) if weighted else None
    model = fastreg.OLS().fit(X, Y + rng.normal(size=Y.shape))
    expected = r2_score(Y, model.predict(X), sample_weight=weights)
    assert model.score(X, Y, weights) == pytest.approx(expected, rel=1e-12)
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(model.score(X[:1], Y[:1]))


@pytest.mark.parametrize(
    ("first", "message"), [(-1, "negative weight"), (np.nan, "NaN"), (0, "positive weight")]
)
def test_score_refuses_bad_weights(first, message, rng):
    X, y = easy(rng)
    with pytest.raises(ValueError, match=message):
        fastreg.OLS().fit(X, y).score(X, y, np.r_[first, np.full(199, abs(first))])
