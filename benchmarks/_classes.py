"""Builds a class for each problem of the catalog: time, peak memory and correct digits.

Here `fastreg` is the commit being measured, so the cases, data and scoring come from the working tree.
"""

import ast
import hashlib
import importlib
import json
import runpy
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from numpy.linalg import LinAlgError

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "fastreg"

runpy.run_path(str(PACKAGE / "bench" / "overlay.py"))["overlay"]("bench", "catalog")
catalog = importlib.import_module("fastreg.catalog")
memory = importlib.import_module("fastreg.bench.memory")


class Key(NamedTuple):
    problem: str
    method: str
    size: str
    data: str


# The working tree's registry can be read only in a process of its own.
LISTING = """
import json
from fastreg.catalog import PROBLEMS, cases
found = cases(name for name in PROBLEMS if name != "dask")  # it would start a cluster for every value
size = "{0.n}x{0.p}".format
print(json.dumps([(c.workload.problem, c.method, size(c.workload), c.workload.data, c.skip) for c in found]))
"""
SKIPS = {
    Key(*key): reason
    for *key, reason in json.loads(subprocess.check_output([sys.executable, "-c", LISTING], cwd=ROOT))
}


def _version() -> str:
    """asv drops results from another version. Its own hash would miss a change of data or scoring."""
    names = ("columns", "construction", "scoring", "ours", "synthetic/*")
    files = [file for name in names for file in sorted((PACKAGE / "catalog").glob(f"{name}.py"))]
    files.append(PACKAGE / "bench" / "memory.py")
    sources = (ast.unparse(ast.parse(file.read_bytes())) for file in files)  # without their comments
    return hashlib.sha256("".join([catalog.VERSION, *sources]).encode()).hexdigest()


def _preload() -> None:
    """Pay once, before asv forks a process for each value, for the imports and for starting numba."""
    for problem, method in {(key.problem, key.method) for key, reason in SKIPS.items() if not reason}:
        with suppress(Exception):  # the case's own setup reports it
            catalog.function_of(problem, method)
    importlib.import_module("numba").njit(lambda: 0)()


@cache
def prepare(workload: Any, method: str) -> tuple[Callable[[], Any], float]:
    """asv repeats `setup` before every sample."""
    instance = workload.instance()
    call = catalog.bind(workload.problem, method, instance.inputs)
    try:
        return call, instance.digits(call())
    except LinAlgError as error:
        if workload.ill_conditioned and method != "auto":
            raise NotImplementedError(f"it cannot solve dependent columns: {error}") from None
        raise


class _Problem:
    version = _version()
    rounds = 1
    repeat = (3, 100, 0.1)
    warmup_time = 0.01
    timeout = 180  # the first case to use a kernel compiles it

    def setup(self, method: str, size: str, data: str = catalog.DEFAULT_DATA) -> None:
        key = Key(type(self).__name__, method, size, data)
        if reason := SKIPS.get(key, "this data has another size"):
            raise NotImplementedError(reason)
        workload = catalog.Workload(key.problem, *map(int, size.split("x")), data)
        self.call, self.digits = prepare(workload, method)

    def time_call(self, *_: str) -> None:
        self.call()

    # asv's own peakmem_ is that of the whole process, and would mostly weigh the interpreter and the data.
    def track_peak_bytes(self, *_: str) -> int:
        return memory.peak_bytes(self.call)

    def track_digits(self, *_: str) -> float:
        return round(self.digits, 1)

    track_peak_bytes.unit = "bytes"
    track_digits.unit = "digits"


def classes(module: str, keys: list[Key], param_names: tuple[str, ...]) -> dict[str, type]:
    """By problem. A parameter takes each value that it has in that problem's keys."""

    def define(problem: str) -> type:
        own = [key for key in keys if key.problem == problem]
        params = [list(dict.fromkeys(getattr(key, name) for key in own)) for name in param_names]
        attributes = {"params": params, "param_names": param_names, "__module__": module}
        return type(problem, (_Problem,), attributes)

    return {problem: define(problem) for problem in {key.problem for key in keys}}


_preload()
