"""A class for each problem of the catalog: time, peak memory and correct digits, by method and size.

Here `fastreg` is the commit being measured, so the cases, data and scoring come from the working tree.
"""

import ast
import hashlib
import importlib
import json
import runpy
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "fastreg"

runpy.run_path(str(PACKAGE / "bench" / "overlay.py"))["overlay"]("bench", "catalog")
catalog = importlib.import_module("fastreg.catalog")
memory = importlib.import_module("fastreg.bench.memory")

# The working tree's registry can be read only in a process of its own.
LISTING = """
import json
from fastreg.catalog import PROBLEMS, cases
found = cases(name for name in PROBLEMS if name != "dask")  # it would start a cluster for every value
size = "{0.n}x{0.p}".format
print(json.dumps([(c.workload.problem, c.method, size(c.workload), c.skip) for c in found]))
"""
SKIPS = {
    (problem, method, size): reason
    for problem, method, size, reason in json.loads(
        subprocess.check_output([sys.executable, "-c", LISTING], cwd=ROOT)
    )
}


def _version():
    """asv drops results from another version. Its own hash would miss a change of data or scoring."""
    names = ("catalog/synthetic", "catalog/scoring", "catalog/ours", "bench/memory")
    sources = ((PACKAGE / f"{name}.py").read_bytes() for name in names)
    return hashlib.sha256("".join(ast.unparse(ast.parse(source)) for source in sources).encode()).hexdigest()


def _preload():
    """Pay once, before asv forks a process for each value, for the imports and for starting numba."""
    for problem, method in {key[:2] for key, reason in SKIPS.items() if not reason}:
        with suppress(Exception):  # the case's own setup reports it
            catalog.bind(problem, method, ())
    importlib.import_module("numba").njit(lambda: 0)()


@cache
def _prepare(workload, method):
    """asv repeats `setup` before every sample."""
    instance = workload.instance()
    call = catalog.bind(workload.problem, method, instance.inputs)
    return call, instance.digits(call())


class _Problem:
    param_names = ("method", "size")
    version = _version()
    rounds = 1
    repeat = (3, 100, 0.1)
    warmup_time = 0.01
    timeout = 180  # the first case to use a kernel compiles it

    def setup(self, method, size):
        problem = type(self).__name__
        if reason := SKIPS[problem, method, size]:
            raise NotImplementedError(reason)
        self.call, self.digits = _prepare(catalog.Workload(problem, *map(int, size.split("x"))), method)

    def time_call(self, *_):
        self.call()

    # asv's own peakmem_ is that of the whole process, and would mostly weigh the interpreter and the data.
    def track_peak_bytes(self, *_):
        return memory.peak_bytes(self.call)

    def track_digits(self, *_):
        return round(self.digits, 1)

    track_peak_bytes.unit = "bytes"
    track_digits.unit = "digits"


def _define(problem):
    keys = [key for key in SKIPS if key[0] == problem]
    params = [list(dict.fromkeys(key[axis] for key in keys)) for axis in (1, 2)]
    return type(problem, (_Problem,), {"params": params, "__module__": __name__})


_preload()
globals().update({problem: _define(problem) for problem in {key[0] for key in SKIPS}})
