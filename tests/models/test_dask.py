import os
import signal

import numpy as np
import pandas as pd
import pytest
from oracles import coefficients, conditioned, digits, easy, with_ones

import fastreg

distributed = pytest.importorskip("distributed")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")

pytestmark = pytest.mark.slow

UNEVEN = (1, 0, 399, 2, 598)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "memory_limit": 0}
    with distributed.LocalCluster(2, **options) as cluster, distributed.Client(cluster) as client:
        yield client


def chunked(array, rows=UNEVEN):
    return da.from_array(array, (rows, 2)[: array.ndim])


@pytest.mark.parametrize("condition", [1, 1e5, 1e10])
def test_the_digits_are_those_in_memory(condition, client, rng):
    X, y = conditioned(rng, 1000, 5, condition, 100)
    weights = np.where(np.arange(1000) < 3, 0, rng.uniform(size=1000))
    assert digits(fastreg.ols(chunked(X), chunked(y, 300)), X, y) >= 13
    assert digits(fastreg.gls(chunked(X), y, chunked(weights)), X, y, weights) >= 13
    assert fastreg.training_mse(chunked(X), y) == pytest.approx(fastreg.training_mse(X, y), rel=1e-12)


@pytest.mark.parametrize("scheduler", ["synchronous", "threads"])
@pytest.mark.parametrize("residual", [1, 1e6])
def test_long_chunks_on_other_schedulers(scheduler, residual, rng):
    X, y = conditioned(rng, 200_000, 4, 2, residual)
    with pytest.importorskip("dask").config.set(scheduler=scheduler):
        assert digits(fastreg.ols(chunked(X, 50_000), chunked(y, 50_000)), X, y) >= 12


@pytest.mark.parametrize("y_rows", [UNEVEN, 200, 70])
def test_unknown_chunk_sizes(y_rows, client, rng):
    X, y = easy(rng, 1000)
    kept = y > 0
    lazy_X, lazy_y = chunked(X)[chunked(kept)], chunked(y, y_rows)[chunked(kept, y_rows)]
    assert digits(fastreg.ols(lazy_X, lazy_y), X[kept], y[kept]) >= 13
    assert fastreg.mse(lazy_X[:, 0], lazy_y) == pytest.approx(fastreg.mse(X[kept, 0], y[kept]), rel=1e-14)
    model = fastreg.OLS().fit(lazy_X, lazy_y)
    assert model.predict(lazy_X).compute() == pytest.approx(model.predict(X[kept]))


def test_data_frames_and_the_estimator(client, rng):
    X, y = easy(rng, 1000, 2)
    frame = pd.DataFrame({"a": X[:, 0], "b": (X[:, 1] * 9).astype(int), "y": y, "w": y**2})
    frame, lazy = frame[frame.y > 0], dd.from_pandas(frame, npartitions=20).query("y > 0")
    expected = fastreg.OLS(stderr=True).fit(frame[["a", "b"]], frame.y, frame.w)
    model = fastreg.OLS(stderr=True).fit(lazy[["a", "b"]], lazy.y, lazy.w)
    assert model.summary() == expected.summary()
    predictions = model.predict(lazy[["a", "b"]])
    assert isinstance(predictions, da.Array)
    assert predictions.compute() == pytest.approx(expected.predict(frame[["a", "b"]]))
    assert fastreg.mse(lazy.y, predictions) == pytest.approx(fastreg.mse(frame.y, predictions.compute()))
    assert model.score(lazy[["a", "b"]], lazy.y) == pytest.approx(expected.score(frame[["a", "b"]], frame.y))
    with pytest.raises(ValueError, match="same order"):
        model.predict(lazy[["b", "a"]])
    streamed = fastreg.OLS().partial_fit(lazy[["a", "b"]], frame.y, lazy.w)
    assert coefficients(streamed) == pytest.approx(coefficients(expected), rel=1e-13)


def test_several_targets_and_dependent_columns(client, rng):
    X, Y = easy(rng, 1000)[0][:, [0, 1, 1]], rng.normal(size=(1000, 3))
    with pytest.warns(fastreg.RankWarning, match="columns 1, 2;"):
        assert fastreg.ols(chunked(X), chunked(Y)) == pytest.approx(np.linalg.pinv(X, 1e-12) @ Y, rel=1e-10)


def test_predict_computes_nothing(client, rng):
    model = fastreg.OLS().fit(*easy(rng))
    broken = da.ones((10, 4), chunks=5).map_blocks(lambda block: 1 // 0, meta=np.empty((0, 0)))
    assert model.predict(broken).shape == (10,)


def test_errors_name_the_cause(client, rng):
    X, y = easy(rng, 1000)
    with pytest.raises(TypeError, match="X is a Dask collection"):
        fastreg.ols(chunked(X), y, method="qr")
    with pytest.raises(ValueError, match="y has 999 rows, but X has 1000"):
        fastreg.ols(chunked(X), chunked(y[1:], 100))
    with pytest.raises(ValueError, match="covariance must be a vector"):
        fastreg.gls(chunked(X), y, covariance=fastreg.covariance.AR(0.5))
    X[405, 1] = np.nan
    with pytest.raises(ValueError, match=r"in chunk \d, X contains NaN .* column 1"):
        fastreg.ols(chunked(X), y)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_worker_dies_during_a_fit(client, rng, tmp_path):
    X, y = easy(rng, 1000)
    marker = tmp_path / "killed"

    def die_once(block, block_id=None):
        if block_id[0] == 12 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    lazy = da.from_array(X, (50, 4))
    survived = fastreg.OLS().fit(lazy.map_blocks(die_once, meta=np.empty((0, 0))), y)
    assert marker.exists() and np.array_equal(survived.coef_, fastreg.OLS().fit(lazy, y).coef_)
    assert digits(coefficients(survived), with_ones(X), y) >= 13
