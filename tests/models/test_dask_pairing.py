import numpy as np
import pandas as pd
import pytest

import fastreg

dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")


def make_table():
    rng, rows = np.random.default_rng(0), np.arange(600)
    table = pd.DataFrame({"key": rows % 5, "group": rows // 2, "x": rng.normal(size=600), "unused": 1.0})
    return table.assign(y=2 * table.x, w=rng.uniform(size=600))


TABLE = make_table()


def fresh_sample(partition):
    """Other rows, in another order, whenever it is computed."""
    rng = np.random.default_rng()
    return partition.sample(rng.integers(50, 100), random_state=rng)


def read_sample(number, columns=None):
    return fresh_sample(TABLE)[columns or TABLE.columns]


SHUFFLES = {
    "sort_values": lambda frame: frame.sort_values("key"),
    "set_index": lambda frame: frame.set_index("key"),
    "shuffle": lambda frame: frame.shuffle("key"),
    "merge": lambda frame: frame.merge(dd.from_pandas(TABLE[["group"]][::2], 3), on="group", broadcast=False),
    "groupby": lambda frame: frame.groupby("group").mean(split_out=3),
}
STEPS = SHUFFLES | {
    "filtered": lambda frame: frame.shuffle("key").query("w > 0.1").assign(z=1).dropna(),
    "drop_duplicates": lambda frame: frame.drop_duplicates("group", split_out=3),
    "sampled": lambda frame: frame.map_partitions(fresh_sample, meta=frame._meta),
    "read afresh": lambda frame: dd.from_map(read_sample, range(4), meta=frame._meta),
}


@pytest.fixture(
    scope="module",
    params=["threads", *(pytest.param(each, marks=pytest.mark.slow) for each in ("sync", "cluster"))],
)
def scheduler(request):
    if request.param != "cluster":
        with dask.config.set(scheduler=request.param):
            yield
        return
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2, "memory_limit": 0}
    with distributed.LocalCluster(2, **options) as cluster, distributed.Client(cluster):
        yield


@pytest.fixture
def frame():
    return dd.from_pandas(TABLE, npartitions=4)


@pytest.fixture
def model():
    return fastreg.OLS(fit_intercept=False).fit(TABLE[["x"]], TABLE.y)


@pytest.mark.parametrize("step", STEPS)
def test_columns_of_one_frame_stay_paired(step, scheduler, frame, model):
    frame = STEPS[step](frame)
    X, y = frame[["x"]], frame.y
    assert fastreg.gls(X, y, frame.w) == pytest.approx([2])
    assert fastreg.mse(y, model.predict(X)) < 1e-25


@pytest.mark.slow
@pytest.mark.parametrize("step", STEPS)
def test_in_every_call_and_after_further_steps(step, scheduler, frame, model):
    frame = STEPS[step](frame)
    X, y = frame[["x"]], frame.y
    assert fastreg.mse(y, 2 * frame.x) == 0
    assert fastreg.training_mse(X, y) < 1e-25
    assert model.score(X, y, frame.w) == pytest.approx(1)
    assert fastreg.OLS().partial_fit(X, y, frame.w).coef_ == pytest.approx([2])
    assert fastreg.OLS().fit(X - frame.x.mean(), y).coef_ == pytest.approx([2])
    assert fastreg.ols(frame.assign(z=frame.x * 4)[["z"]], y.rename("target")) == pytest.approx([0.5])
    assert fastreg.ols(X.map_partitions(np.negative), frame[["y", "x"]])[0] == pytest.approx([-2, -1])
    kept = frame.w > 0.5
    assert fastreg.ols(X[kept], y[kept]) == pytest.approx([2])


def test_a_shared_step_that_the_optimiser_would_copy(frame):
    frame = frame.shuffle("key").drop_duplicates("group", split_out=3)
    assert fastreg.ols(frame.rename(columns={"x": "z"})[["z"]], frame.y * 1) == pytest.approx([2])


@pytest.mark.parametrize("step", SHUFFLES)
def test_unknown_pairing_is_refused(step, scheduler, frame, model):
    frame = SHUFFLES[step](frame)
    X, y = frame[["x"]], frame.y
    for arguments in [(X.values, y.values), (X, y.values), (X, np.ones(600)), (X, y.to_frame().shuffle("y"))]:
        with pytest.raises(ValueError, match=r"rows of X and y cannot be paired.*persist"):
            fastreg.ols(*arguments)
    with pytest.raises(ValueError, match="cannot be paired"):
        fastreg.mse(y, model.predict(X) + 0)


@pytest.mark.slow
@pytest.mark.parametrize("step", SHUFFLES)
def test_the_ways_out_of_that_refusal(step, scheduler, frame):
    frame = SHUFFLES[step](frame)
    both = frame[["x", "y"]].values
    assert fastreg.ols(both[:, :1], both[:, 1]) == pytest.approx([2])
    assert fastreg.ols(frame[["x"]], frame.y.repartition(npartitions=2)) == pytest.approx([2])
    frame = frame.persist()
    assert fastreg.ols(frame[["x"]].values, frame.y.values) == pytest.approx([2])
    assert fastreg.ols(frame[["x"]], frame.y.compute().to_numpy()) == pytest.approx([2])


@pytest.mark.parametrize("step", [None, "sort_values", "merge"])
def test_parquet_reads_only_the_columns_used(step, frame, tmp_path):
    frame.to_parquet(tmp_path)
    for file in tmp_path.glob("*.parquet"):
        column = pytest.importorskip("pyarrow.parquet").read_metadata(file).row_group(0).column(3)
        assert column.path_in_schema == "unused"
        with file.open("r+b") as stream:  # from here on, reading that column fails
            stream.seek(column.dictionary_page_offset)
            stream.write(b"\xff" * column.total_compressed_size)
    frame = dd.read_parquet(tmp_path)
    with pytest.raises(OSError):
        frame.compute()
    frame = SHUFFLES[step](frame) if step else frame
    assert fastreg.gls(frame.assign(z=4 * frame.x)[["z"]], frame.y, frame.w) == pytest.approx([0.5])


def test_the_same_labels_in_another_order_are_refused():
    table = TABLE.sample(frac=1, random_state=0)
    X = dd.from_pandas(table[["x"]], npartitions=4)  # which sorts by label
    for y in (table.y, dd.from_pandas(table.y, npartitions=3, sort=False)):
        with pytest.raises(ValueError, match="y has the same row labels as X"):
            fastreg.ols(X, y)
    assert fastreg.ols(X, TABLE.y.set_axis(TABLE.index + 1)) == pytest.approx([2])


@pytest.mark.parametrize("rows", [10, 4])
def test_a_block_shorter_than_declared_is_named(rows):
    y = da.arange(10.0, chunks=10).map_blocks(lambda block: block[3:], meta=np.empty(0))
    with pytest.raises(ValueError, match="a chunk of y has 7 rows where 10 were expected"):
        fastreg.ols(da.ones((10, 1), chunks=rows), y)


def test_rows_that_change_while_they_are_cut_anew_are_named():
    lengths = iter([10, 12])
    y = da.from_delayed(dask.delayed(lambda: np.ones(next(lengths)))(), (np.nan,), float)
    with dask.config.set(scheduler="sync"), pytest.raises(ValueError, match=r"12 rows where 10 .* persist"):
        fastreg.ols(da.ones((10, 1), chunks=5), y)


def test_predictions_are_those_of_the_moment(frame, model):
    X = frame[["x"]]
    predictions = model.predict(X)
    X["x"] = 0.0
    assert fastreg.mse(frame.y, predictions) < 1e-25
    predictions = fastreg.OLS().fit([[0], [1]], [0, 1]).predict(da.ones((4, 1), chunks=2))
    predictions[0] = 3
    assert fastreg.mse(np.ones(4), predictions) == pytest.approx(1)
