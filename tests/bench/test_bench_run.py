import os
import sys
import time

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from fastreg import bench

QUIET = {"level": "quick", "progress": False}


@pytest.mark.slow
def test_misbehaving_functions_spoil_no_other_result():
    def right(X, y):
        print("chatter", sys.stdin.read())
        return np.linalg.lstsq(X, y)[0]

    def overwrites(X, y):
        b = np.linalg.lstsq(X, y)[0]
        y[0] = 0
        return b

    calls = []

    def goes_wrong_later(X, y):
        calls.append(1)
        return np.linalg.lstsq(X, y)[0] * (len(calls) < 3)

    functions = {
        "numpy": right,
        "zeros": lambda X, y: np.zeros(X.shape[1]),
        "misshapen": lambda X, y: y,
        "goes_wrong_later": goes_wrong_later,
        "raises": lambda X, y: 1 / 0,
        "hangs": lambda X, y: time.sleep(600),
        "crashes": lambda X, y: os._exit(7),
        "overwrites": overwrites,
    }
    run = bench.run("ols", functions=functions, sizes=["60x3", (90, 3)], methods="numpy", timeout=3, **QUIET)
    small = {r.method: (r.status, r.note) for r in run.results if r.n == 60}
    assert small == {
        "numpy": ("ok", None),
        "numpy (2)": ("ok", None),
        "zeros": ("wrong", None),
        "misshapen": ("wrong", "returned shape (60,), not (3,)"),
        "goes_wrong_later": ("wrong", None),
        "raises": ("failed", "raised ZeroDivisionError: division by zero"),
        "hangs": ("failed", "hung: timed out after 3 s"),
        "crashes": ("failed", "crashed the interpreter (exit code 7)"),
        "overwrites": ("failed", "overwrites its inputs; copy them first"),
    }
    large = {r.method: r for r in run.results if r.n == 90}
    assert (large["hangs"].status, large["crashes"].status) == ("skipped", "failed")
    assert min(large["numpy"].digits, large["numpy (2)"].digits) > 10
    assert "Use numpy" in str(run)


@pytest.mark.slow
def test_own_arrays_reach_the_function_as_given_and_stay_whole():
    rng = np.random.default_rng(0)
    X, y, weights = np.asfortranarray(rng.random((80, 3), np.float32)), rng.random(80), rng.random(80)
    before = X.copy()

    def unweighted(X, y, weights):
        assert X.dtype == np.float32 and X.flags.f_contiguous
        return np.linalg.lstsq(X, y)[0]

    run = bench.run("gls", functions=unweighted, data=(X, y, weights), methods="auto", **QUIET)
    assert [(r.method, r.status) for r in run.results] == [("auto", "ok"), ("unweighted", "wrong")]
    assert run.results[0].digits > 12 and run.results[0].condition > 1
    assert (before == X).all()


@pytest.mark.slow
def test_the_sweeps_give_a_function_its_exponents_and_every_section_its_data():
    def mine(X, y):
        return np.linalg.solve(X.T @ X, X.T @ y)

    run = bench.run(functions=[mine], methods=["auto", "naive"], **QUIET)
    (row,) = [row for row in run.complexity if row.method == "mine"]
    assert row.n_interval[0] <= row.n_exponent <= row.n_interval[1] and row.p_exponent is not None
    status = {(r.method, r.data): r.status for r in run.results}
    assert (status["mine", "condition 1e10"], status["auto", "condition 1e10"]) == ("wrong", "ok")
    assert status["auto", "diabetes"] == "ok"
    assert any(
        r.method == "naive" and "over the budget" in r.note for r in run.results if r.status == "skipped"
    )
    assert run.machine["bytes_per_second"] > 0 < run.machine["flops_per_second"]


@pytest.mark.slow
def test_dask_cases_run_on_a_cluster():
    pytest.importorskip("distributed")
    run = bench.run("dask", sizes="2000x4", **QUIET)
    assert {r.method: r.status for r in run.results} == dict.fromkeys(
        ["auto", "dask_lstsq", "normal_equations"], "ok"
    )


@pytest.mark.slow
@pytest.mark.parametrize("problem", ["ols", "gls", "fit"])
def test_an_estimator_class_takes_part_with_its_options(problem):
    functions = [
        "sklearn.linear_model:Ridge(alpha=1e-12)",
        "sklearn.linear_model:Ridge(alpha=50)",
        LinearRegression,
    ]
    run = bench.run(problem, functions=functions, sizes="100x3", methods="sklearn", **QUIET)
    assert {result.method: result.status for result in run.results if result.kind == "user"} == {
        "Ridge(alpha=1e-12)": "ok",
        "Ridge(alpha=50)": "wrong",
        "LinearRegression": "ok",
    }


X, Y = np.ones((5, 2)), np.ones(5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"problem": "lasso"}, "problem 'lasso' is unknown; choose one of: ols, gls"),
        ({"problem": "mse", "methods": "qr"}, "method 'qr' is unknown for mse"),
        ({"problem": ["ols", "mse"], "functions": len}, "different arguments"),
        ({"sizes": "5x0"}, "size '5x0'"),
        ({"sizes": [(5.5, 2)]}, "whole numbers"),
        ({"threads": 0}, "threads is 0"),
        ({"timeout": -1}, "timeout is -1"),
        ({"level": "slow"}, "level 'slow'"),
        ({"data": (X, Y), "sizes": "5x2"}, "either data or sizes"),
        ({"data": (X,)}, r"tuple \(X, y\)"),
        ({"data": (X, Y[1:])}, "do not match"),
        ({"data": (X, Y * np.nan)}, "y holds NaN"),
        ({"problem": "gls", "data": (X, Y, -Y)}, "not negative"),
        ({"problem": "step", "data": (X,)}, "cannot run on your own data"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        bench.run(**options)
