"""A suite of `Benchmark` objects."""

import pickle
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fastreg.bench.answers import Score, array_bytes, checksum
from fastreg.bench.benchmark import Benchmark, Posed
from fastreg.bench.cases import Absent, Case, Complaint, Listing, Workload
from fastreg.bench.functions import check_signature, describe, import_file
from fastreg.bench.results import ContenderInfo, ProblemInfo
from fastreg.bench.suites.finding import NO_SUITE
from fastreg.bench.suites.shared_inputs import SharedInputs
from fastreg.bench.worker.call import Bound, Call
from fastreg.bench.worker.seeds import import_numpy_if_present, seed_everything
from fastreg.bench.worker.settings import Settings


@dataclass
class Held:
    """A workload's inputs, while they are in memory."""

    posed: Posed
    arguments: tuple[Any, ...]
    checksums: list[Any] | None = None


class BenchmarkSuite:
    def __init__(self, benchmarks: Iterable[Benchmark], settings: Settings) -> None:
        self.benchmarks: dict[str, Benchmark] = {}
        for benchmark in benchmarks:
            if self.benchmarks.setdefault(benchmark.name, benchmark) is not benchmark:
                raise Complaint(f"two benchmarks are named {benchmark.name!r}; give each a name of its own")
        self.gated = settings.revision is not None
        self.shared = SharedInputs(Path(settings.shared)) if settings.shared else None
        self.held: dict[Workload, Held] = {}

    def listing(self) -> Listing:
        listing = Listing()
        for name, benchmark in self.benchmarks.items():
            listing.cases += benchmark.cases()
            contenders = {method: describe(function) for method, function in benchmark.contenders.items()}
            listing.problems[name] = ProblemInfo(name, contenders)
        return listing

    def _benchmark(self, case: Case) -> Benchmark:
        if case.workload.problem not in self.benchmarks:
            raise Absent
        return self.benchmarks[case.workload.problem]

    def describe(self, case: Case) -> ContenderInfo:
        return self._benchmark(case).describe(case)

    def _hold(self, benchmark: Benchmark, workload: Workload) -> Held:
        if workload not in self.held:
            # The gate goes through a catalog problem's sizes once for each method, so those are all kept.
            # Anything else is freed before the next inputs are made.
            kept = workload.problem if self.gated and benchmark.portable else None
            self.held = {other: held for other, held in self.held.items() if other.problem == kept}
            posed = benchmark.pose(workload)
            if self.shared and benchmark.portable:
                self.shared.write(workload, posed.inputs)
            self.held[workload] = Held(posed, benchmark.arguments(posed.inputs))
        return self.held[workload]

    def _call(self, benchmark: Benchmark, case: Case, scored: bool) -> Call:
        function = benchmark.function(case)
        if not scored and self.shared and (inputs := self.shared.read(case.workload)):
            # The score is never asked for. It only says that a lazy result must be waited for.
            mapped = benchmark.converted(case, benchmark.arguments(inputs))
            return Call(lambda: partial(function, *mapped), score=lambda _: Score())
        held = self._hold(benchmark, case.workload)
        arguments = held.arguments
        if scored and case.kind == "user" and case.function is None:
            names = [f"input{number}" for number, _ in enumerate(arguments, 1)]
            check_signature(function, case.method, names)
        # Reading the inputs again takes time, so `fastreg bench` trusts the catalog's own contenders.
        guarded = scored and not benchmark.overwrites and (self.gated or case.kind == "user")
        if guarded and held.checksums is None:
            held.checksums = list(map(checksum, held.posed.inputs))

        def bind() -> Bound:
            nonlocal arguments
            arguments = deepcopy(held.arguments) if benchmark.overwrites else held.arguments
            return partial(function, *benchmark.converted(case, arguments))

        def score(result: Any) -> Score:
            if guarded and list(map(checksum, held.posed.inputs)) != held.checksums:
                self.held.clear()
                remedy = "copy them first" if benchmark.portable else "copy them, or set overwrites=True"
                raise Complaint(f"overwrites its inputs; {remedy}")
            return held.posed.score(benchmark.outcome(result, arguments))

        size = case.workload.input_bytes or (array_bytes(held.posed.inputs) if scored else None)
        return Call(bind, benchmark.overwrites, score=score, condition=held.posed.condition, input_bytes=size)

    def open(self, case: Case, threads: int, scored: bool, serve: Callable[[Call], None]) -> None:
        benchmark = self._benchmark(case)
        call = self._call(benchmark, case, scored)
        with benchmark.thread_limit(threads):
            serve(call)
        if call.failed:  # it may have left the inputs half changed
            self.held.clear()


def _found_in(path: Path) -> list[Benchmark]:
    """The file's Benchmark objects, alone or in a list, tuple or dict."""
    found = []
    for value in vars(import_file(path)).values():
        items = value.values() if isinstance(value, dict) else value
        candidates = items if isinstance(value, dict | list | tuple) else [value]
        found += [candidate for candidate in candidates if isinstance(candidate, Benchmark)]
    if not found:
        raise Complaint(f"{path.name} {NO_SUITE}")
    return found


def load(settings: Settings, serve: Callable[[BenchmarkSuite], None]) -> None:
    import_numpy_if_present()
    seed_everything(0)
    source = settings.suite
    benchmarks = pickle.loads(source.objects) if source.objects else _found_in(Path(source.path))
    serve(BenchmarkSuite(benchmarks, settings))
