import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from oracles import conditioned, easy

import fastreg
from fastreg import threads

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


def test_import_loads_no_heavy_library():
    loaded = python("import fastreg, sys; fastreg.ols([[1.0]], [2.0]); print(*sys.modules)").split()
    assert not {"sklearn", "matplotlib", "pandas", "dask"} & set(loaded)


def test_an_install_with_no_writable_cache_folder(tmp_path):
    shutil.copytree(
        Path(fastreg.__file__).parent, tmp_path / "fastreg", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file where each folder should go stops even root, whom permissions do not.
    for source in list(tmp_path.rglob("__init__.py")):
        (source.parent / "__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))
    code = "import fastreg as f; print(f.__file__, round(f.ols([[2], [4]], [1, 2])[0], 9))"
    assert python(code, cwd=tmp_path, env=environment).split() == [
        str(tmp_path / "fastreg/__init__.py"),
        "0.5",
    ]
