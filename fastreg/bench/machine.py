"""What a run was measured on, the limits of that machine, and how noisy it was."""

import importlib.metadata
import os
import platform
import timeit
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import threadpoolctl

from .results import Result

PACKAGES = (
    *("fastreg", "numpy", "scipy", "numba", "scikit-learn"),
    *("statsmodels", "scikit-learn-intelex", "glum", "dask"),
    *("pandas", "polars", "polars-ds", "polars-ols"),
)
MAX_READ_BYTES = 2**29
ROW_LENGTH = 1024
SQUARE_SIDE = 1200


def core_numbers() -> list[int]:
    """The cores that this process may run on."""
    return sorted(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1))


def usable_cores() -> int:
    return len(core_numbers())


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def describe(threads: int) -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    kernels = {
        f"{pool['internal_api']} {pool['version']}, kernel {pool.get('architecture', 'unknown')}"
        for pool in threadpoolctl.threadpool_info()
        if pool["user_api"] == "blas"
    }
    return {
        "date": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        "cpu": _processor(),
        "cores": usable_cores(),
        "memory_bytes": psutil.virtual_memory().total,
        "system": f"{platform.system()} {platform.machine()}",
        "threads": threads,
        "blas": "; ".join(sorted(kernels)) or "unknown",
        "blas_coretype": os.environ.get("OPENBLAS_CORETYPE"),
        "versions": versions,
    }


def limits(threads: int) -> dict[str, float]:
    """The roofline's two ceilings, each the best of several tries."""
    read_bytes = min(MAX_READ_BYTES, psutil.virtual_memory().available // 4)
    tall = np.ones((read_bytes // (8 * ROW_LENGTH), ROW_LENGTH))
    values = tall.ravel()
    parts = np.array_split(values, threads)
    with ThreadPoolExecutor(threads) as pool:
        reads = (lambda: list(pool.map(np.max, parts)), lambda: values @ values, lambda: tall @ tall[0])
        read = min(min(timeit.repeat(call, number=1, repeat=3)) for call in reads)
    square = np.ones((SQUARE_SIDE, SQUARE_SIDE))
    other = square.copy()  # A @ A would be recognised as symmetric
    multiply = min(timeit.repeat(lambda: square @ other, number=1, repeat=6))
    return {"bytes_per_second": values.nbytes / read, "flops_per_second": 2 * len(square) ** 3 / multiply}


def others_cpu_seconds() -> float:
    """Processor time used so far by everything but this process and the workers that it has ended."""
    spent = psutil.cpu_times()
    everyone = sum(getattr(spent, kind, 0) for kind in ("user", "system", "nice", "steal"))
    own = os.times()
    return everyone - (own.user + own.system + own.children_user + own.children_system)


def noise(results: list[Result]) -> dict[str, float] | None:
    """The interquartile range of a timing over its median: the typical one, and the worst tenth's."""
    shares = [(r.spread[1] - r.spread[0]) / r.time for r in results if r.spread and len(r.samples or ()) > 2]
    if not shares:
        return None
    return {"median": float(np.median(shares)), "p90": float(np.quantile(shares, 0.9))}
