import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import coefficients, conditioned, digits, easy, with_ones

import fastreg
from fastreg import OLS


def stream(model, step, *arrays):
    for first in range(0, len(arrays[0]), step):
        model.partial_fit(*(array[first : first + step] for array in arrays))
    return model


@given(st.integers(0, 2**32), st.integers(1, 150), st.floats(0, 9), st.booleans())
def test_any_chunks_keep_twelve_digits(seed, step, power, weighted):
    rng = np.random.default_rng(seed)
    X, y = conditioned(rng, 150, 5, 10**power)
    weights = [rng.integers(0, 4, 150) * 1.0] * weighted
    assert digits(stream(OLS(fit_intercept=False), step, X, y, *weights).coef_, X, y, *weights) >= 12


@pytest.mark.parametrize("step", [1, 7, 100])
def test_nist(nist, step):
    model = stream(OLS(fit_intercept=nist.intercept), step, nist.X, nist.y)
    b, X = (coefficients(model), with_ones(nist.X)) if nist.intercept else (model.coef_, nist.X)
    assert digits(b, X, nist.y) >= 12


@pytest.mark.parametrize("step", [997, 60_000])
def test_timestamps_and_drift(step, rng):
    t = np.arange(240_000.0)
    X = np.column_stack([1.7e9 + t, rng.normal(size=len(t)).cumsum(), rng.normal(t / 1e3, 1)])
    y = X @ [1e-3, 2, 3] + rng.normal(size=len(t))
    assert digits(coefficients(stream(OLS(), step, X, y)), with_ones(X), y) >= 12


def test_chunks_of_very_different_scale(rng):
    X, y = easy(rng, 60, 2)
    X[:20, 0], X[20:, 0], X[:, 1] = 0, X[20:, 0] * 1e-200, X[:, 1] * np.repeat([1e190, 1e200, 1e199], 20)
    assert digits(coefficients(stream(OLS(), 20, X, y)), with_ones(X), y) >= 12


@pytest.mark.parametrize("condition", [1, 1e7])
@pytest.mark.parametrize("first", [2, 500])
@pytest.mark.filterwarnings("ignore::fastreg.RankWarning")
def test_it_continues_a_fit_and_a_pickle(condition, first, rng):
    X, y = conditioned(rng, 1000, 4, condition)
    model = pickle.loads(pickle.dumps(OLS().fit(X[:first], y[:first])))
    model = pickle.loads(pickle.dumps(model.partial_fit(X[first:700], y[first:700])))
    assert digits(coefficients(model.partial_fit(X[700:], y[700:])), with_ones(X), y) >= 12
    assert digits(coefficients(model.fit(X[:50], y[:50])), with_ones(X[:50]), y[:50]) >= 12


def test_it_solves_and_warns_only_when_read(rng):
    X, y = easy(rng)
    model = OLS(stderr=True).partial_fit(X[:0], y[:0])
    with pytest.raises(ValueError, match="no row of positive weight"):
        model.predict(X)
    model.partial_fit(X[:1], y[:1])
    with pytest.warns(fastreg.RankWarning):
        assert model.rank_ == 0
    assert stream(model, 9, X[1:], y[1:]).summary() == OLS(stderr=True).fit(X, y).summary()


def test_an_empty_first_frame_still_fixes_the_order_of_columns(rng):
    X, y = easy(rng)
    frame = pd.DataFrame(X, columns=[*"abcd"])
    model = OLS().partial_fit(frame[:0], y[:0]).partial_fit(frame, y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame.iloc[:, ::-1])


def test_its_size_does_not_grow(rng):
    X, y = easy(rng, 3000)
    assert len(pickle.dumps(stream(OLS(), 10, X, y))) == len(
        pickle.dumps(OLS().partial_fit(X[:300], y[:300]))
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X * np.nan, y), "X contains NaN"),
        (lambda X, y: (X.iloc[:, ::-1], y), "same order"),
        (lambda X, y: (X, np.column_stack([y, y])), "2 target"),
        (lambda X, y: (X, y, -np.ones(200)), "negative weight"),
    ],
)
def test_a_rejected_chunk_changes_nothing(spoil, message, rng):
    X, y = easy(rng)
    X = pd.DataFrame(X, columns=[*"abcd"])
    model = OLS().partial_fit(X, y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(*spoil(X, y))
    assert pickle.dumps(model) == before


def test_settings_that_a_stream_cannot_honour(rng):
    X, y = easy(rng)
    with pytest.raises(ValueError, match="fit_intercept or stderr has changed"):
        OLS().partial_fit(X, y).set_params(fit_intercept=False).partial_fit(X, y)
    with pytest.raises(AttributeError, match="partial_fit needs method='auto'"):
        OLS(method="qr").partial_fit(X, y)


def test_threads_lose_no_chunk(rng):
    X, y = easy(rng, 64_000, 3)
    y += np.repeat(np.arange(64.0), 1000)
    model = OLS()

    def add_and_read(rows):
        return model.partial_fit(X[rows], y[rows]).coef_

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_and_read, np.split(np.arange(64_000), 64)))
    assert digits(coefficients(model), with_ones(X), y) >= 12


@pytest.mark.parametrize("add", [OLS().fit, OLS().partial_fit])
def test_too_many_columns_are_refused_at_once(add):
    with pytest.raises(MemoryError, match="1,000,001 columns"):
        add(np.broadcast_to(1.0, (2 * 10**6, 10**6)), np.broadcast_to(1.0, 2 * 10**6))


def test_too_many_columns_on_dask_are_refused_at_once():
    da = pytest.importorskip("dask.array")
    with pytest.raises(MemoryError, match="1,000,000 columns"):
        fastreg.ols(da.ones((10**7, 10**6), chunks=(10**6, -1)), da.ones(10**7, chunks=10**6))
