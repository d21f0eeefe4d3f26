"""Measure what the catalog is too small to show: start-up, linear growth, a capped process and a billion rows."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import psutil

import fastreg
from fastreg.bench.memory import peak_bytes
from fastreg.catalog import Workload, bind


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def startup() -> None:
    data = "import numpy as np; A = np.random.default_rng(0).normal(size=(1460, 4)); X, y = A, A.sum(axis=1)"
    programs = {
        "fastreg.ols": "import fastreg; fastreg.ols(X, y)",
        "fastreg.OLS": "import fastreg; fastreg.OLS().fit(X, y)",
        "LinearRegression": "from sklearn.linear_model import LinearRegression as L; L().fit(X, y)",
    }
    for name, program in programs.items():
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-c", f"{data}; {program}"]
            run = partial(subprocess.run, command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
            first, *later = (seconds(run) for _ in range(6))
        print(f"{name}: first ever {first:.2f} s, then {statistics.median(later):.2f} s")


def growth() -> None:
    for problem in ("gls_ar", "gls_banded", "gls_blocks"):
        for rows in (10**5, 10**6, 10**7):
            instance = Workload(problem, rows, 10).instance()
            call = bind(problem, "auto", instance.inputs)
            digits, best = instance.digits(call()), min(seconds(call) for _ in range(3))
            megabytes = peak_bytes(call) / 1e6
            print(f"{problem} {rows:,}: {best * 1e3:.1f} ms, {megabytes:.1f} MB, {digits:.1f} digits")


def memmap() -> None:
    """RLIMIT_DATA caps the process's own memory on Linux, and leaves out a read-only file mapping."""
    rows, step, b = 25_000_000, 250_000, np.arange(1.0, 21)
    resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
    with tempfile.TemporaryDirectory() as folder:
        paths, rng = [Path(folder, name) for name in "Xy"], np.random.default_rng(0)
        with paths[0].open("wb") as x_file, paths[1].open("wb") as y_file:
            for _ in range(rows // step):
                chunk = rng.integers(-999, 999, (step, 20)).astype(float)
                chunk.tofile(x_file)
                (chunk @ b + 7).tofile(y_file)
        X, y = np.memmap(paths[0], float, "r", shape=(rows, 20)), np.memmap(paths[1], float, "r")
        model = fastreg.OLS().fit(X[:step], y[:step])
        took = seconds(lambda: model.fit(X, y))
        print(f"{X.nbytes / 1e9:.1f} GB in {took:.2f} s, largest error {np.abs(model.coef_ - b).max():.1e}")
        try:
            np.array(X)
        except MemoryError:
            print("A copy of X fails under the same cap.")


def billion() -> None:
    import dask.array as da
    from dask.distributed import Client

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(**options) as client:
        workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
        for rows in (10**7, 10**8, 10**9):
            X, b = da.random.default_rng(0).random((rows, 10), chunks=(10**6, 10)), np.arange(1.0, 11)
            y = X.map_blocks(lambda chunk, b=b: chunk @ b + 7, drop_axis=1, dtype=float)
            model = fastreg.OLS()
            fit = threading.Thread(target=model.fit, args=(X, y))
            start, peak = time.perf_counter(), 0
            fit.start()
            while fit.is_alive():
                peak = max(peak, *(worker.memory_info().rss for worker in workers))
                fit.join(0.05)
            print(
                f"{rows:,} x 10: {time.perf_counter() - start:.1f} s, at most {peak / 1e6:.0f} MB a worker, "
                f"largest error {np.abs(model.coef_ - b).max():.1e}"
            )


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (startup, growth, memmap, billion)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    tasks[parser.parse_args().task]()
