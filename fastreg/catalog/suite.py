"""The catalog as a suite of Benchmarks, which a worker loads."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from importlib import import_module
from typing import Any

from fastreg.bench.answers import Score
from fastreg.bench.benchmark import Benchmark, Function, Posed
from fastreg.bench.cases import Absent, Case
from fastreg.bench.functions import describe
from fastreg.bench.results import ContenderInfo
from fastreg.bench.suites.benchmark_objects import BenchmarkSuite
from fastreg.bench.worker.settings import Settings, SuiteSource
from fastreg.catalog import ours, user_functions
from fastreg.catalog.cases import Contender, case_of, converted, function_of
from fastreg.catalog.problems import PROBLEMS
from fastreg.catalog.workloads import ROWS, Workload

SOURCE = SuiteSource(__name__)


class ProblemBenchmark(Benchmark):
    """One problem. The command chooses its sizes and contenders, and its answers are exact."""

    portable = True

    def __init__(self, name: str) -> None:
        self.name, self.problem, self.overwrites = name, PROBLEMS[name], False
        self.contenders = {}
        self.loaded: dict[tuple[Any, ...], Function] = {}

    def cases(self) -> list[Case]:
        """A small case for each method that the revision under test has."""
        import_module("fastreg")  # a revision that cannot be imported must fail, not seem to have no methods
        names = []
        if self.problem.registry:
            with suppress(NotImplementedError, ValueError):  # the revision is older than the problem
                names = ours.public("methods")(self.problem.registry)
        workload = Workload(self.name, ROWS[0], self.problem.columns)
        return [case_of(workload, Contender(name, "fastreg")) for name in names]

    def function(self, case: Case) -> Function:
        # Kept for each workload, since a contender may prepare a model in its first call.
        key = case.method, case.workload
        if key not in self.loaded:
            self.loaded[key] = self._load(case)
        return self.loaded[key]

    def _load(self, case: Case) -> Function:
        if case.function is not None:
            return user_functions.contender(case.function, case.method, self.name)
        try:
            return function_of(self.name, case.method, case.workload.data)
        except NotImplementedError as error:
            raise Absent(str(error)) from None

    def describe(self, case: Case) -> ContenderInfo:
        """Of a user's function, which this also checks."""
        self.function(case)
        assert case.function is not None
        return describe(user_functions.load(case.function), f"{case.method}({self.problem.arguments})")

    def pose(self, workload: Any) -> Posed:
        instance = workload.instance()

        def score(result: Any) -> Score:
            return Score(instance.digits(result), instance.objection(result))

        return Posed(instance.inputs, score, instance.condition)

    def arguments(self, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        return self.problem.prepare(*inputs)

    def converted(self, case: Case, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return converted(self.name, case.method, arguments)

    def thread_limit(self, threads: int) -> AbstractContextManager[Any]:
        library = sys.modules.get("fastreg")  # a user's function need not import it
        limit = getattr(library, "thread_limit", None)
        return limit(threads) if limit else nullcontext()


def load(settings: Settings, serve: Callable[[BenchmarkSuite], None]) -> None:
    serve(BenchmarkSuite(map(ProblemBenchmark, PROBLEMS), settings))
