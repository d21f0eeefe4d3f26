"""A whole run: start the workers, measure each workload in turn, and fit the exponents."""

import os
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import cloudpickle

from fastreg.bench import machine
from fastreg.bench.benchmark import Benchmark
from fastreg.bench.cases import Case, Listing, Workload
from fastreg.bench.complexity import fit_all
from fastreg.bench.git import current_commit
from fastreg.bench.remote import Failure, Worker, lent_libraries
from fastreg.bench.results import Result, Run
from fastreg.bench.suites.finding import OBJECTS, find_suite
from fastreg.bench.text import printable
from fastreg.bench.timing import Effort, Step, Timer
from fastreg.bench.worker.settings import Settings, SuiteSource

EFFORTS = {
    "quick": Effort(rounds=3, sample_seconds=0.001, case_seconds=0.02),
    "default": Effort(rounds=5, sample_seconds=0.002, case_seconds=0.06),
    "full": Effort(rounds=7, sample_seconds=0.003, case_seconds=0.15),
}
THOROUGH = Effort(rounds=9, sample_seconds=0.004, case_seconds=0.3)  # for sizes that the user chose
CHOSEN_TIMEOUT = 60
CLOSING_SECONDS = 5  # for a worker to tear down its fixtures or its cluster
# OpenBLAS's idle threads spin for 2**this cycles. Its default, about 0.1 s, would have to be waited out
# after every sample; a few milliseconds still keep them awake between back-to-back calls.
SPIN_EXPONENT = "23"
CLEAR_LINE = "\r\033[K"


def listed(value: Any) -> list[Any]:
    """None, one item or several, as a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def checked_threads(level: str, threads: int | None, timeout: float | None) -> int:
    """Refuse a bad value of the options that every run has, and return the number of threads."""
    if level not in EFFORTS:
        raise ValueError(f"level {level!r} is unknown; choose one of: {', '.join(EFFORTS)}")
    cores = machine.usable_cores()
    if threads is not None and not (isinstance(threads, Integral) and 1 <= threads <= cores):
        raise ValueError(
            f"threads is {threads!r}; choose from 1 to {cores}, the usable cores of this machine"
        )
    if timeout is not None and not 0 < timeout < 1e6:
        raise ValueError(f"timeout is {timeout!r}; give a positive number of seconds")
    return int(threads or cores)


def announced(steps: list[Step], progress: bool) -> Iterator[Step]:
    """The steps, each after a line on standard error: one that a terminal rewrites, and a few in a log."""
    start, problem = time.monotonic(), None
    for index, step in enumerate(steps):
        workload = step.cases[0].workload
        line = printable(f"[{index + 1}/{len(steps)}, {time.monotonic() - start:.0f} s] {workload.problem}")
        if progress and sys.stderr.isatty():
            size = " x ".join(str(size) for size in (workload.n, workload.p) if size)
            print(f"{CLEAR_LINE}{line} {size}", end="", file=sys.stderr, flush=True)
        elif progress and (index % 10 == 0 or workload.problem != problem):
            print(line, file=sys.stderr, flush=True)
        problem = workload.problem
        yield step


@contextmanager
def measuring(
    run: Run, suite: SuiteSource, effort: Effort, timeout: float, environment: Mapping[str, str]
) -> Iterator[Timer]:
    """Yields the timer that fills `run`, and completes `run` afterwards. Ctrl-C only ends the block."""
    # The workers see our modules, since a pickled function may come from any of them.
    path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
    variables = {"OPENBLAS_THREAD_TIMEOUT": SPIN_EXPONENT, **os.environ, "PYTHONPATH": path, **environment}
    start, others = time.monotonic(), machine.others_cpu_seconds()
    with tempfile.TemporaryDirectory(prefix="fastreg-", ignore_cleanup_errors=True) as scratch:
        settings = Settings(suite, scratch, lent_libraries())
        timer = Timer(effort, timeout, lambda: Worker(settings, variables | {"TMPDIR": scratch}), run.results)
        try:
            yield timer
            timer.stop_workers(CLOSING_SECONDS)
        except KeyboardInterrupt:
            run.interrupted = True
        finally:
            timer.stop_workers()
    with suppress(
        KeyboardInterrupt, OSError
    ):  # nor may a second Ctrl-C or a closed terminal lose the results
        elapsed = time.monotonic() - start
        run.machine |= {
            "run_seconds": round(elapsed),
            "other_load": round(max(0, machine.others_cpu_seconds() - others) / elapsed, 2),
            "noise": machine.noise(run.results),
        }
        run.compilation = list(timer.compilation.values())
        run.complexity = fit_all(run.results, run.problems)
        if sys.stderr.isatty():
            print(CLEAR_LINE, end="", file=sys.stderr)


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
    by_workload: dict[Workload, list[Case]] = {}
    for case in cases:
        if (not problems or case.workload.problem in problems) and (not methods or case.method in methods):
            by_workload.setdefault(case.workload, []).append(case)
    return [Step(group, threads, workload.data) for workload, group in by_workload.items()]


def _left_out(listing: Listing) -> list[Result]:
    """So that the report names what could not be timed."""
    failed = [
        Result(name, "import", None, None, "failed", None, None, note=error)
        for name, error in listing.unloadable.items()
    ]
    note = "only time_ benchmarks are measured"
    names = [name.rpartition(".") for name in listing.other_kinds]
    return failed + [
        Result(group or name, name, None, None, "skipped", None, None, note=note) for group, _, name in names
    ]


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
    threads: the limit for BLAS, OpenMP and fastreg; by default all usable cores.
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
    environment = {"OMP_NUM_THREADS": str(limit)} if threads else {}
    with measuring(outcome, source, effort, timeout or CHOSEN_TIMEOUT, environment) as timer:
        try:
            listing: Listing = timer.worker().ask("listing")
            outcome.machine = timer.worker().ask("machine", limit, False)
        except Failure as failure:
            raise ValueError(f"cannot load the suite {outcome.suite}: {failure}") from None
        cases = [replace(case, timeout=timeout) for case in listing.cases] if timeout else listing.cases
        steps = _steps(cases, listed(problems), listed(methods), limit)
        outcome.problems = listing.problems
        for step in announced(steps, progress):
            timer.measure(step)
        if problems is None and methods is None:
            outcome.results += _left_out(listing)
    return outcome
