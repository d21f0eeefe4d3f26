from dataclasses import replace

import numpy as np
import pytest
import sklearn

from fastreg import bench, catalog
from fastreg.bench.results import Run
from fastreg.catalog import PROBLEMS, Budget, Workload, bind, contenders, skip_reason, workloads
from fastreg.catalog.descriptions import contender_info, data_description
from fastreg.catalog.peers.base import scikit
from fastreg.catalog.real_tables import REAL
from fastreg.report.compare import Comparison

LEVELS = ("tracked", "quick", "default", "full")


def as_parameter(problem, contender):
    """Other libraries are slow to import, and the textbook methods have tests of their own."""
    is_quick = contender.name == "auto" or (contender.kind == "peer" and contender.needs == "numpy")
    marks = [] if is_quick else [pytest.mark.slow]
    return pytest.param(problem, contender, id=f"{problem}-{contender.name}", marks=marks)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("problem", "contender"),
    [as_parameter(name, c) for name in PROBLEMS for c in contenders(name) if name != "dask"],
)
def test_every_contender_is_right_and_leaves_its_inputs_alone(problem, contender):
    workload = Workload(problem, 201, PROBLEMS[problem].columns)
    if reason := skip_reason(workload, contender, Budget(10)):
        pytest.skip(reason)
    instance = workload.instance()
    digits = instance.digits(bind(problem, contender.name, instance.inputs)())
    # statsmodels drops the first row of an AR model, and so solves another problem.
    assert digits < 6 if (problem, contender.name) == ("gls_ar", "statsmodels") else digits >= 6
    for used, fresh in zip(instance.inputs, workload.instance().inputs, strict=True):
        assert not isinstance(used, np.ndarray) or np.array_equal(used, fresh)


@pytest.mark.parametrize("data", ["outlier", "timestamps"])
def test_hard_data_shows_the_drift_of_running_sums(data):
    instance = Workload("rolling_ols", 600, 3, data).instance()
    assert instance.digits(bind("rolling_ols", "auto", instance.inputs)()) > 12
    with np.errstate(all="ignore"):
        assert instance.digits(PROBLEMS["rolling_ols"].peers["numba_lines"].lines(*instance.inputs)) < 3


@pytest.mark.slow
def test_polars_ds_does_not_give_up_on_wide_correlated_groups():
    pytest.importorskip("polars_ds")
    instance = Workload("ols_by", 1000, 20).instance()
    assert instance.digits(bind("ols_by", "polars_ds", instance.inputs)()) > 6


def test_scikit_learn_skips_its_checks_only_within_a_call():
    peer = scikit("sklearn", lambda module: module.get_config, {}, "")
    assert peer.load()()["assume_finite"]
    assert not sklearn.get_config()["assume_finite"]


@pytest.mark.parametrize("problem", PROBLEMS)
def test_the_report_can_describe_every_contender_and_kind_of_data(problem):
    for contender in contenders(problem):
        info = contender_info(problem, contender)
        assert info.description, contender.name
        assert info.call or info.source, contender.name
    assert all(data_description(problem, each.data) for each in workloads(problem, "full"))


@pytest.mark.parametrize("problem", PROBLEMS)
def test_each_level_starts_with_correlated_data_and_names_known_contenders(problem):
    names = {contender.name for contender in contenders(problem)}
    for level in LEVELS:
        found = workloads(problem, level)
        assert found[0].data == "correlated"
        assert len({(each.n, each.p, each.data, each.parameters) for each in found}) == len(found)
        assert all(set(each.only) <= names for each in found)
        assert any(each.headline for each in found) == (level == "full")


@pytest.mark.parametrize("name", REAL)
def test_real_tables_have_their_listed_size(name):
    workload = Workload("ols", REAL[name].n, REAL[name].p, name)
    if reason := skip_reason(workload, catalog.Contender("any", "user"), Budget()):
        pytest.skip(reason)
    X, y = REAL[name].load()
    assert (X.shape, y.shape) == ((workload.n, workload.p), (workload.n,))
    assert np.isfinite(X).all()


def test_absent_house_prices_are_skipped_with_a_note(monkeypatch, tmp_path):
    monkeypatch.setitem(REAL, "house prices", REAL["house prices"]._replace(file=tmp_path / "train.csv"))
    reason = skip_reason(Workload("ols", 1460, 303, "house prices"), contenders("ols")[0], Budget())
    assert reason.startswith("absent: there is no ../shared/data/house_prices/train.csv")


def test_skips_name_their_cause():
    entries = {entry.name: entry for entry in contenders("ols")}
    assert skip_reason(Workload("ols", 100, 5), entries["naive"], Budget()) is None
    assert "over the budget of 0.25 s" in skip_reason(Workload("ols", 10**6, 8), entries["naive"], Budget())
    assert "GB" in skip_reason(Workload("ols", 10**9, 8), entries["auto"], Budget())
    assert "2,000" in skip_reason(Workload("ols", 5000, 4000), entries["auto"], Budget(100))
    missing = catalog.Contender("other", "peer", entries["auto"].cost, "no_such_package")
    assert skip_reason(Workload("ols", 100, 5), missing, Budget()).startswith("absent")


@pytest.mark.slow
def test_a_run_converts_for_its_peers_and_is_not_compared_with_unversioned_results():
    pytest.importorskip("polars_ds")
    run = bench.run("ols_by", sizes="500x3", methods=["loop", "polars_ds"], level="quick", progress=False)
    assert [(result.data, result.status) for result in run.results] == [("correlated", "ok")] * 2
    older = Run([replace(result, version=None) for result in run.results])
    assert {change.verdict for change in Comparison(older, run).changes} == {"not comparable"}
