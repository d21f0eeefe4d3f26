"""A whole run: plan the workloads, measure them in worker processes, fit the exponents."""

import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import psutil

from fastreg.catalog import Budget, Workload, workloads
from fastreg.catalog.table import Table
from fastreg.catalog.workloads import FAST

from . import machine, request
from .complexity import fit_all
from .remote import Failure, Worker
from .results import THREAD_SWEEP, Run
from .timing import Effort, Timer

EFFORTS = {
    "quick": Effort(Budget(0.08), rounds=3, sample_seconds=0.001, case_seconds=0.02),
    "default": Effort(Budget(0.3), rounds=5, sample_seconds=0.002, case_seconds=0.06),
    "full": Effort(Budget(0.5, 8e9), rounds=7, sample_seconds=0.003, case_seconds=0.15),
}
# For sizes or data that the user chose, which are few.
THOROUGH = Effort(Budget(2.0, float("inf")), rounds=9, sample_seconds=0.004, case_seconds=0.3)
LOAD_SECONDS = 60

Step = tuple[Workload, int, str]  # with its thread count and the data name in the results


def _catalog_steps(problem: str, level: str, threads: int) -> list[Step]:
    steps = [(workload, threads, workload.data) for workload in workloads(problem, level)]
    if problem == "ols" and threads > 1:
        rows = {"quick": 100_000, "default": 300_000, "full": 1_000_000}[level]
        counts = sorted({threads, *(2**power for power in range(threads.bit_length()))})
        steps += [(Workload("ols", rows, 20, only=FAST), count, THREAD_SWEEP) for count in counts]
    return steps


def _announce(index: int, steps: list[Step], start: float) -> None:
    workload, _, label = steps[index]
    line = f"[{index + 1}/{len(steps)}, {time.monotonic() - start:.0f} s] {workload.problem}"
    if sys.stderr.isatty():
        print(f"\r\033[K{line} {workload.n} x {workload.p}, {label}", end="", file=sys.stderr, flush=True)
    elif index % 10 == 0 or workload.problem != steps[index - 1][0].problem:
        print(line, file=sys.stderr, flush=True)


def run(
    problem: str | Iterable[str] | None = None,
    *,
    functions: request.Functions | None = None,
    data: Sequence[Any] | Table | None = None,
    sizes: request.Size | Sequence[request.Size] | None = None,
    methods: str | Iterable[str] | None = None,
    level: str = "default",
    threads: int | None = None,
    timeout: float | None = None,
    progress: bool = True,
) -> Run:
    """Time and score fastreg's methods, their peers and your own functions.

    problem: one or more of the catalog's problems, such as "ols", "gls" or "mse".
    functions: callables or "file.py:name" strings, alone, in a list, or in a dict by name. Each is called
        as f(X, y), f(X, y, weights) or f(y, y_hat), by problem, in a process of its own.
    data: your arrays, as the tuple that those functions take, in place of generated ones.
    sizes: (rows, columns) pairs or "50000x30" strings, in place of the sweeps.
    methods: the built-in methods and peers that take part; by default all.
    level: "quick", "default" or "full".
    threads: for every contender alike; by default all usable cores.
    timeout: the seconds after which one of your functions counts as hung; by default 10, or 60 at chosen
        sizes or data.

    Ctrl-C ends the run early, and returns what was measured with `interrupted` set.
    """
    if level not in EFFORTS:
        raise ValueError(f"level {level!r} is unknown; choose one of: {', '.join(EFFORTS)}")
    cores = machine.usable_cores()
    if threads is not None and not (isinstance(threads, Integral) and 1 <= threads <= cores):
        raise ValueError(
            f"threads is {threads!r}; choose from 1 to {cores}, the usable cores of this machine"
        )
    if timeout is not None and not 0 < timeout < 1e6:
        raise ValueError(f"timeout is {timeout!r}; give a positive number of seconds")
    if data is not None and sizes is not None:
        raise ValueError("the data sets the size; give either data or sizes")
    threads, names, chosen = (
        int(threads or cores),
        request.listed(methods),
        data is not None or sizes is not None,
    )
    own = functions is not None or data is not None
    problems = request.choose_problems(
        request.listed(problem), names, own=own, brief=chosen or level == "quick"
    )
    sources = request.sources(functions, problems)

    steps: list[Step] = []
    for name in problems:
        if isinstance(data, Table):
            steps.append((request.supplied(name, data.arguments(name), data.name), threads, data.name))
        elif data is not None:
            steps.append((request.supplied(name, data, "your data"), threads, "your data"))
        elif sizes is not None:
            steps += [(workload, threads, workload.data) for workload in request.sized(name, sizes)]
        else:
            steps += _catalog_steps(name, level, threads)
    steps = [step for step in steps if request.entrants(step[0], names, sources)]

    effort = EFFORTS[level]
    if chosen:
        effort = replace(effort, budget=Budget(0.25, THOROUGH.budget.bytes)) if level == "quick" else THOROUGH
    spare = psutil.virtual_memory().available / (2 + 2 * len(sources))
    effort = replace(effort, budget=replace(effort.budget, bytes=min(effort.budget.bytes, spare)))
    outcome = Run([], label=level, table=data.describe() if isinstance(data, Table) else None)

    workers = {name: Worker(source) for name, source in sources.items()}
    timer = Timer(effort, Worker(), workers, timeout or (60 if chosen else 10), outcome.results)
    start, others = time.monotonic(), machine.others_cpu_seconds()
    try:
        with ExitStack() as stack:
            if level == "full" and not chosen:  # an empty cache, to measure compiling and not loading
                timer.shared.environment["NUMBA_CACHE_DIR"] = stack.enter_context(
                    tempfile.TemporaryDirectory()
                )
            for worker in (timer.shared, *workers.values()):
                stack.callback(worker.stop)
            outcome.machine = _start(timer, threads)
            _measure(timer, steps, names, progress)
    except KeyboardInterrupt:
        outcome.interrupted = True

    with suppress(KeyboardInterrupt):  # a second Ctrl-C must not lose the results either
        if progress and sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr)
        elapsed = time.monotonic() - start
        outcome.machine |= {
            "run_seconds": round(elapsed),
            "other_load": round(max(0, machine.others_cpu_seconds() - others) / elapsed, 2),
            "noise": machine.noise(outcome.results),
        }
        outcome.compilation = list(timer.compilation.values())
        outcome.complexity = fit_all(outcome.results)
    return outcome


def _start(timer: Timer, threads: int) -> dict[str, Any]:
    """Start the workers, and return the machine's description."""
    timer.shared.start()
    for name, worker in timer.own.items():
        try:
            worker.start(LOAD_SECONDS)
        except Failure as failure:
            cause = str(failure).removeprefix("raised ValueError: ")
            raise ValueError(f"cannot load the function {name}: {cause}") from None
    try:
        return timer.shared.ask("survey", threads)
    except Failure as failure:
        raise OSError(f"the worker {failure}; run `python -m fastreg.bench.worker` to see why") from None


def _measure(timer: Timer, steps: list[Step], methods: list[str], progress: bool) -> None:
    start = time.monotonic()
    for index, (workload, threads, label) in enumerate(steps):
        if progress:
            _announce(index, steps, start)
        timer.measure(workload, request.entrants(workload, methods, timer.own), threads, label)
        if workload.problem == "dask" and all(step[0].problem != "dask" for step in steps[index + 1 :]):
            for worker in (timer.shared, *timer.own.values()):
                worker.stop(patience=5)  # an idle cluster would disturb what follows
