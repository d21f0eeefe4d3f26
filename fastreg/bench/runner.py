"""`fastreg bench` on a suite of the user's own."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle

from fastreg.bench.benchmark import Benchmark
from fastreg.bench.cases import Case, Listing
from fastreg.bench.git import current_commit
from fastreg.bench.progress import Progress
from fastreg.bench.ranking import grouped
from fastreg.bench.remote import Failure
from fastreg.bench.results import Result, Run
from fastreg.bench.running import CHOSEN_TIMEOUT, checked_threads, listed, measuring, thread_variables
from fastreg.bench.suites.finding import OBJECTS, find_suite
from fastreg.bench.timing import EFFORTS, THOROUGH, Step
from fastreg.bench.worker.settings import SuiteSource


def _source(suite: Any) -> SuiteSource:
    if isinstance(suite, str | os.PathLike):
        return find_suite(Path(suite).expanduser().resolve(), str(suite)).source
    benchmarks = listed(suite)
    if not benchmarks or not all(isinstance(benchmark, Benchmark) for benchmark in benchmarks):
        raise TypeError("suite must be a path, a Benchmark or a list of Benchmarks")
    try:
        return SuiteSource(OBJECTS, objects=cloudpickle.dumps(benchmarks))
    except Exception as error:
        raise ValueError(f"suite cannot be sent to a worker process: {error}") from error


def _steps(cases: list[Case], problems: list[str], methods: list[str], threads: int) -> list[Step]:
    for kind, asked, known in (
        ("problem", problems, dict.fromkeys(case.workload.problem for case in cases)),
        ("method", methods, dict.fromkeys(case.method for case in cases)),
    ):
        if unknown := [name for name in asked if name not in known]:
            raise ValueError(f"the suite has no {kind} {unknown[0]!r}; choose one of: {', '.join(known)}")
    if problems:
        cases = [case for case in cases if case.workload.problem in problems]
    if methods:
        cases = [case for case in cases if case.method in methods]
    by_workload = grouped(cases, lambda case: case.workload)
    return [Step(group, threads, workload.data) for workload, group in by_workload.items()]


def _left_out(listing: Listing) -> list[Result]:
    """So that the report names what could not be timed."""
    failed = [
        Result(name, "import", None, None, "failed", None, None, note=error)
        for name, error in listing.unloadable.items()
    ]
    note = "only time_ benchmarks are measured"
    skipped = []
    for full_name in listing.other_kinds:
        group, _, name = full_name.rpartition(".")
        skipped.append(Result(group or name, name, None, None, "skipped", None, None, note=note))
    return failed + skipped


def run_suite(
    suite: str | os.PathLike[str] | Benchmark | Iterable[Benchmark],
    *,
    problems: str | Iterable[str] | None = None,
    methods: str | Iterable[str] | None = None,
    level: str = "default",
    threads: int | None = None,
    timeout: float | None = None,
    progress: bool = True,
) -> Run:
    """Time, weigh and score a suite of your own, in a worker process.

    suite: Benchmark objects, or the path of a file of them, of an asv suite or of pytest benchmarks.
    problems, methods: only the benchmarks, and the contenders, of these names; by default all.
    level: "quick" takes fewer samples than "default" and "full".
    threads: the limit for BLAS, OpenMP, polars and fastreg; by default all usable cores.
    timeout: the seconds after which a call counts as hung; by default 60, or what an asv suite says.

    Ctrl-C ends the run early, and returns what was measured with `interrupted` set.

    >>> total = Benchmark("sum", sizes={"n": [1000]}, inputs=lambda n: (range(n),), contenders={"sum": sum})
    >>> [result.status for result in run_suite(total, progress=False).results]
    ['ok']
    """
    limit = checked_threads(level, threads, timeout)
    source = _source(suite)
    place = Path(source.path)  # the current folder, for objects
    outcome = Run([], label=level, commit=current_commit(place if place.is_dir() else place.parent))
    outcome.suite = "Benchmark objects" if source.objects else str(suite)
    effort = EFFORTS[level] if level == "quick" else THOROUGH
    lines, environment = Progress(progress), thread_variables(threads)
    with measuring(outcome, source, effort, timeout or CHOSEN_TIMEOUT, environment, lines) as timer:
        try:
            listing: Listing = timer.worker().ask("listing")
            outcome.machine = timer.worker().ask("machine", limit, False)
        except Failure as failure:
            raise ValueError(f"cannot load the suite {outcome.suite}: {failure}") from None
        cases = [replace(case, timeout=timeout) for case in listing.cases] if timeout else listing.cases
        steps = _steps(cases, listed(problems), listed(methods), limit)
        outcome.problems = listing.problems
        for step in lines.through(steps):
            timer.measure(step)
        if problems is None and methods is None:
            outcome.results += _left_out(listing)
    return outcome
