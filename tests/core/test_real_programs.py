import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from oracles import conditioned, easy

import fastreg
from fastreg import container, inputs, threads

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def python(code, **options):
    return subprocess.run(
        [sys.executable, "-c", code], check=True, text=True, capture_output=True, **options
    ).stdout


@pytest.mark.parametrize("condition", [1, 1e4, 1e9])
def test_results_are_bit_identical_for_any_thread_count(condition, rng, monkeypatch):
    X, y = conditioned(rng, 250_000, 7, condition)
    W = np.eye(1500) + 0.1
    results = set()
    for count in (1, 2, 5):
        monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
        answers = fastreg.ols(X, y), fastreg.gls(X[:1500], y[:1500], W), fastreg.mse(X, 2 * X)
        results.add(np.hstack(answers).tobytes())
    assert len(results) == 1


def test_many_callers_at_once(rng):
    problems = [easy(rng, 200_000 + n, 5) for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda problem: fastreg.ols(*problem), problems * 3))
    assert np.array_equal(together, [fastreg.ols(*problem) for problem in problems] * 3)


@posix
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_and_joblib(rng):
    X, y = easy(rng, 300_000)
    expected = fastreg.ols(X, y)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(fastreg.ols, (X, y)).get(60), expected)
    assert np.array_equal(joblib.Parallel(2)(joblib.delayed(fastreg.ols)(X, y) for _ in "ab"), [expected] * 2)


def threads_used():
    seen = set()
    threads.run_parts(lambda *_: (seen.add(threading.get_ident()), time.sleep(0.005)), 20, 1)
    return len(seen)


def test_thread_limits(monkeypatch):
    with fastreg.thread_limit(1):
        assert threads_used() == 1
    monkeypatch.setenv("FASTREG_NUM_THREADS", "1")
    assert threads_used() == 1
    monkeypatch.setenv("FASTREG_NUM_THREADS", "many")
    with pytest.raises(ValueError, match="FASTREG_NUM_THREADS"):
        threads_used()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_affinity_is_honoured():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert threads_used() == 1
    finally:
        os.sched_setaffinity(0, allowed)


@posix
def test_ctrl_c_stops_a_fit_that_would_take_hours(rng):
    X, y = easy(rng, 100_000, 20)
    expected = fastreg.ols(X, y)
    endless = np.broadcast_to(X[0], (10**12, 20)), np.broadcast_to(1.0, 10**12)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        fastreg.ols(*endless)
    signal.signal(signal.SIGINT, previous)
    assert np.array_equal(fastreg.ols(X, y), expected)


@pytest.mark.slow
def test_import_loads_no_heavy_library():
    loaded = python("import fastreg, sys; fastreg.ols([[1.0]], [2.0]); print(*sys.modules)").split()
    assert not {"sklearn", "matplotlib", "pandas", "dask"} & set(loaded)


def test_an_error_on_a_helper_thread_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    caller, helped = threading.get_ident(), threading.Event()

    def task(first, last):
        if threading.get_ident() == caller:
            assert helped.wait(60)
        else:
            helped.set()
            raise KeyError("from the helper")

    with pytest.raises(KeyError, match="from the helper"):
        threads.run_parts(task, 2, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "omp"),
    [("import fastreg", None), ("pass", None), ("pass", "1")],
    ids=["first", "later", "own limit"],
)
def test_a_local_dask_cluster_leaves_the_thread_count_alone(before, omp, monkeypatch):
    pytest.importorskip("distributed")
    for name in ("OMP_NUM_THREADS", "FASTREG_NUM_THREADS", "MALLOC_TRIM_THRESHOLD_"):
        monkeypatch.delenv(name, raising=False)
    if omp:
        monkeypatch.setenv("OMP_NUM_THREADS", omp)
    code = f"""
{before}
from distributed import Client
with Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
    from fastreg.threads import thread_count
    print(thread_count(), client.submit(thread_count).result())
"""
    assert python(code).split() == [str(threads.thread_count()), "1"]


# The limits stand on the group above the process's own: half a CPU, and 1 GB of which 0.3 is free or cached files.
CONTROL_GROUPS = {
    "0::/job/step": {
        "job/cpu.max": "50000 100000",
        "job/memory.max": "1000000000",
        "job/memory.current": "900000000",
        "job/memory.stat": "anon 700000000\nactive_file 50000000\ninactive_file 150000000",
        "job/step/cpu.max": "max 100000",
        "job/step/memory.max": "max",
        "job/step/memory.current": "1",
    },
    "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/": {
        "cpu/cpu.cfs_quota_us": "50000",
        "cpu/cpu.cfs_period_us": "100000",
        "cpu/docker/cpu.cfs_quota_us": "-1",
        "cpu/docker/cpu.cfs_period_us": "100000",
        "memory/memory.limit_in_bytes": "1000000000",
        "memory/memory.usage_in_bytes": "900000000",
        "memory/memory.stat": "active_file 1\ntotal_active_file 50000000\ntotal_inactive_file 150000000",
    },
}


@pytest.mark.parametrize("membership", CONTROL_GROUPS, ids=["version 2", "version 1"])
def test_a_containers_limits_are_honoured(membership, tmp_path, monkeypatch):
    for name, text in (CONTROL_GROUPS[membership] | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(container, "_ROOT", tmp_path)
    monkeypatch.setattr(container, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(container, "cpu_quota", container.cpu_quota.__wrapped__)
    assert container.cpu_quota() == 0.5 and threads.thread_count() == 1
    with pytest.raises(MemoryError, match=r"needs 0\.4 GB of memory, but only 0\.3 GB"):
        inputs.require_memory(4e8, "the job")
