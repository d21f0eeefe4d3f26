"""An asv suite, loaded and set up by asv's own runner."""

import hashlib
import itertools
import os
import pickle
import pkgutil
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from fastreg.bench.benchmark import label_of
from fastreg.bench.cases import Absent, Case, Complaint, Listing, Workload
from fastreg.bench.overlay import import_from
from fastreg.bench.results import CASE, ContenderInfo, ProblemInfo
from fastreg.bench.worker.call import Bound, Call
from fastreg.bench.worker.settings import Settings

DEFAULT_TIMEOUT = 60.0  # asv's own


class AsvSuite:
    def __init__(self, settings: Settings) -> None:
        import_from("asv_runner", Path(settings.lent["asv_runner"]))
        self.scratch, self.timeout = Path(settings.scratch), settings.suite.timeout or DEFAULT_TIMEOUT
        self.contents = Listing()
        self.entries: dict[str, tuple[Any, int]] = {}  # the benchmark and its parameters' index, by case
        path = Path(settings.suite.path).absolute()
        root, chosen = (path, "") if path.is_dir() else (path.parent, f"{path.stem}.")
        discovery = import_module("asv_runner.discovery")
        discovery.update_sys_path(str(root))
        self._note_import_errors(root.name, chosen)
        for benchmark in discovery.disc_benchmarks(str(root), ignore_import_errors=True):
            if benchmark.name.startswith(chosen):
                self._add(benchmark)

    def _note_import_errors(self, name: str, chosen: str) -> None:
        """asv's discovery either stops at such an error or only prints it."""
        try:
            module = import_module(name)
        except Exception as error:
            short = name.partition(".")[2]
            if not short:
                raise
            if f"{short}.".startswith(chosen):
                self.contents.unloadable[short] = f"raised {type(error).__name__}: {error}"
            return
        for inner in pkgutil.iter_modules(getattr(module, "__path__", []), f"{name}."):
            self._note_import_errors(inner.name, chosen)

    def _add(self, benchmark: Any) -> None:
        # A timeraw_ benchmark times a whole new interpreter.
        if type(benchmark).__name__ != "TimeBenchmark":
            self.contents.other_kinds.append(benchmark.name)
            return
        group, _, method = benchmark.name.rpartition(".")
        problem = group or method
        info = ContenderInfo(benchmark.pretty_name or "", source=benchmark.code)
        self.contents.problems.setdefault(problem, ProblemInfo(problem)).contenders[method] = info
        timeout = benchmark.timeout or self.timeout
        axes = [zip(*axis, strict=True) for axis in zip(benchmark.params, benchmark._params, strict=True)]
        for index, choices in enumerate(itertools.product(*axes)):
            texts = [text for text, _ in choices]
            name = benchmark.name + (f"({', '.join(texts)})" if texts else "")
            labels = [label_of(value) if repr(value) == text else text for text, value in choices]
            workload = Workload.at(problem, dict(zip(benchmark.param_names, labels, strict=True)))
            if name not in self.entries:  # a class that another module imports is found twice
                self.entries[name] = benchmark, index
                self.contents.cases.append(Case(name, workload, method, CASE, timeout=timeout))

    def listing(self) -> Listing:
        return self.contents

    def _enter_cache(self, benchmark: Any) -> None:
        """Run `setup_cache` once for this side. As in asv, the files that it writes are in the current folder."""
        key = benchmark.setup_cache_key
        folder = self.scratch / f"asv-{hashlib.sha256(str(key).encode()).hexdigest()[:16]}"
        folder.mkdir(exist_ok=True)
        os.chdir(folder)
        if key is not None:
            file = folder / "cache.pickle"
            if not file.exists():
                file.write_bytes(pickle.dumps(benchmark.do_setup_cache()))
            # Read afresh for each case, which may change it.
            benchmark.set_cache(pickle.loads(file.read_bytes()))

    def open(self, case: Case, threads: int, scored: bool, serve: Callable[[Call], None]) -> None:
        if case.name not in self.entries:
            for module, error in self.contents.unloadable.items():
                if case.name.startswith(f"{module}."):
                    raise Complaint(error)
            raise Absent
        benchmark, index = self.entries[case.name]
        benchmark.set_param_idx(index)
        try:
            self._enter_cache(benchmark)
        except NotImplementedError as error:
            raise Absent(f"its setup_cache skips it: {error}") from None
        if benchmark.do_setup():
            raise Absent("the suite skips it")
        fresh = True

        def bind() -> Bound:
            nonlocal fresh
            if not fresh:
                benchmark.do_teardown()
                benchmark.do_setup()
            fresh = False
            return partial(benchmark.func, *benchmark._build_params())

        # As asv does, repeat a setup before every call: the call may use up what the setup made.
        call = Call(bind, rebind=bool(benchmark._setups), timer=benchmark.timer)
        call.skips = (import_module("asv_runner.benchmarks.mark").SkipNotImplemented,)
        try:
            serve(call)
        finally:
            benchmark.do_teardown()


def load(settings: Settings, serve: Callable[[AsvSuite], None]) -> None:
    serve(AsvSuite(settings))
