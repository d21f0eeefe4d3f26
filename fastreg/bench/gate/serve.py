"""A worker: one revision's code, making the calls that the gate asks for.

It is run as a script, because here `fastreg` must be the revision under test. It never sees a right
answer, and it takes the catalog from beside this file, so both sides sit the same instance.
"""

import importlib.machinery
import importlib.util
import mmap
import os
import pickle
import runpy
import sys
import timeit
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import threadpoolctl


class Absent(Exception):
    """This revision has no such method or function."""


class Redirect:
    """Sends imports that would reach the user's checkout, as an editable install does, to our copy."""

    def __init__(self, repository: Path, root: Path) -> None:
        self.repository, self.root = repository, root

    def twin(self, location: str) -> Path | None:
        path = Path(location).resolve()
        installed = "site-packages" in path.parts or path.is_relative_to(Path(os.__file__).resolve().parent)
        if installed or path.is_relative_to(self.root) or not path.is_relative_to(self.repository):
            return None
        return self.root / path.relative_to(self.repository)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        location = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
        if not location or not (twin := self.twin(location)):
            return spec
        if spec := importlib.machinery.PathFinder.find_spec(name, [str(twin.parent)]):
            return spec
        raise ModuleNotFoundError(f"No module named {name!r} in this revision", name=name)


def load_harness() -> Any:
    runpy.run_path(str(Path(__file__).parents[1] / "overlay.py"))["overlay"]("bench", "catalog")
    return sys.modules["fastreg.catalog"]


def map_file(path: str) -> mmap.mmap:
    """Both sides read the very same pages, and a write stays private to the writer."""
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


def place_threads(cpus: list[int]) -> None:
    """Start this thread on the first core, and keep the others off it if there are more.

    Left to the scheduler, one side's threads can share a core with a busy neighbour for life, and the other's not.
    """
    if hasattr(os, "sched_setaffinity"):
        for thread in os.listdir("/proc/self/task"):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cpus[1:] or cpus)
        os.sched_setaffinity(0, cpus[:1])
        os.sched_setaffinity(0, cpus)  # a library counts the cores that its caller may use


class Server:
    def __init__(self, repository: Path) -> None:
        self.harness, self.root = load_harness(), Path.cwd()
        redirect = Redirect(repository, self.root)
        sys.path[:] = map(str, [self.root, self.root / "src", *(redirect.twin(p) or p for p in sys.path)])
        sys.meta_path.insert(0, redirect)
        self.function = cache(self._function)
        self.pages = cache(map_file)
        self.libraries = cache(lambda _modules_loaded: threadpoolctl.ThreadpoolController())
        self.limiter: Any = None

    def _function(self, spec: str) -> Callable[..., Any]:
        file, _, name = spec.rpartition(":")
        path = self.root / file
        top = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
        if path.exists() and top != path.parent and top.is_relative_to(self.root):  # part of a package
            sys.path.insert(0, str(top))
            file = ".".join(path.relative_to(top).with_suffix("").parts).removesuffix(".__init__")
        try:
            return self.harness.load_function(f"{file}:{name}")
        except ValueError as error:
            if traceback.extract_tb(error.__traceback__)[-1].name == "load_function":
                raise Absent from None
            raise

    def load(self, spec: str) -> None:
        self.function(spec)

    def methods(self, problem: str) -> list[str]:
        with suppress(AttributeError, ValueError):  # the revision is older than the problem
            return list(self.fastreg.methods(problem))
        return []

    def load_fastreg(self) -> None:
        if not (self.root / "fastreg" / "__init__.py").exists():
            raise Absent
        self.fastreg = importlib.import_module("fastreg")

    def select(self, problem: str, method: str, inputs: tuple[str, Any], cpus: list[int]) -> None:
        """Make this the call that later requests refer to, confined to `cpus`."""
        self.path, (layout, spans) = inputs
        pages = memoryview(self.pages(self.path))
        arrays = pickle.loads(layout, buffers=[pages[start:stop] for start, stop in spans])
        try:
            self.call = self.harness.bind(problem, self.function(method) if ":" in method else method, arrays)
        except NotImplementedError:
            raise Absent from None
        self.timer = timeit.Timer(self.call)
        self.confine(cpus)

    def confine(self, cpus: list[int]) -> None:
        self.cpus = cpus
        place_threads(cpus)
        if self.limiter:
            self.limiter.restore_original_limits()
        self.limiter = self.libraries(len(sys.modules)).limit(limits=1) if len(cpus) == 1 else None

    def answer(self) -> Any:
        answer = self.call()
        ours, original = (np.frombuffer(read(self.path), "u8") for read in (self.pages, map_file))
        if not np.array_equal(ours, original):
            self.pages.cache_clear()
            raise RuntimeError("the call changed its inputs")
        # Only plain arrays go back, so that the gate never imports a class of this revision.
        values = np.asarray(answer)
        return values if values.dtype.kind in "fiu" else None if answer is None else repr(answer)

    def time(self, calls: int) -> float:
        if len(self.cpus) > 1:
            place_threads(self.cpus)
        return self.timer.timeit(calls) / calls

    def peak_bytes(self) -> int:
        return importlib.import_module("fastreg.bench.memory").peak_bytes(self.call)


def main(descriptor: str, repository: str) -> None:
    gate, server = Connection(int(descriptor)), Server(Path(repository))
    with suppress(EOFError):
        while True:
            request, arguments = gate.recv()
            try:
                reply = "ok", getattr(server, request)(*arguments)
            except Absent:
                reply = "absent", None
            except (Exception, SystemExit) as error:
                reply = "failed", f"{type(error).__name__}: {error}"
            gate.send(reply)


if __name__ == "__main__":
    main(*sys.argv[1:])
