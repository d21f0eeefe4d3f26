"""`fastreg bench` on the catalog: which workloads and contenders a request stands for, and their run."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psutil

from fastreg.bench.cases import Case
from fastreg.bench.compiling import compile_ahead
from fastreg.bench.git import current_commit
from fastreg.bench.progress import Progress
from fastreg.bench.ranking import DEFAULT_METHOD
from fastreg.bench.remote import Failure
from fastreg.bench.results import THREAD_SWEEP, ProblemInfo, Run
from fastreg.bench.running import (
    CHOSEN_TIMEOUT,
    CLOSING_SECONDS,
    checked_threads,
    listed,
    measuring,
    thread_variables,
)
from fastreg.bench.timing import BESIDE_HEADLINES, EFFORTS, THOROUGH, Step, Timer
from fastreg.catalog import request
from fastreg.catalog.cases import Budget, Contender, case_of, contenders, skip_reason
from fastreg.catalog.descriptions import contender_info, data_description
from fastreg.catalog.problems import PROBLEMS
from fastreg.catalog.selections import FAST
from fastreg.catalog.suite import SOURCE
from fastreg.catalog.table import Table
from fastreg.catalog.workloads import VERSION, Workload, workloads

BUDGETS = {"quick": Budget(0.05), "default": Budget(0.15), "full": Budget(0.15, 8e9)}
CHOSEN_BUDGET, QUICK_CHOSEN_BUDGET = Budget(2.0, float("inf")), Budget(0.25, float("inf"))
THREAD_SWEEP_ROWS = {"quick": 100_000, "default": 300_000, "full": 1_000_000}
HEADLINE_SECONDS = 30.0  # the budget of `auto` and the peers at a headline size
USER_SECONDS = 0.6  # the least budget of a user's function
SWEEP_TIMEOUT, LOAD_SECONDS = 10, 60
MAX_COMPILING_CELLS = 2 * 10**6  # N times P; larger inputs are slow to make, and need no other kernels


@dataclass(frozen=True)
class Lineup:
    """Who takes part in a run, and what each may spend."""

    methods: list[str]  # empty for all
    own: list[Contender]
    budget: Budget
    threads: int

    def step(self, workload: Workload, threads: int | None = None) -> Step:
        """With `threads`, it is a step of the thread sweep."""
        built_in = [entry for entry in contenders(workload.problem) if workload.admits(entry.name)]
        if self.methods:
            built_in = [entry for entry in built_in if entry.name in self.methods]
        cases = []
        for contender in built_in + self.own:
            budget = self.budget
            if workload.headline and (contender.kind == "peer" or contender.name == DEFAULT_METHOD):
                budget = replace(budget, seconds=HEADLINE_SECONDS)
            cases.append(replace(case_of(workload, contender), skip=skip_reason(workload, contender, budget)))
        return Step(cases, threads or self.threads, THREAD_SWEEP if threads else workload.data)

    def sweeps(self, problem: str, level: str) -> list[Step]:
        steps = list(map(self.step, workloads(problem, level)))
        if problem == "ols" and self.threads > 1:
            counts = sorted({self.threads, *(2**power for power in range(self.threads.bit_length()))})
            workload = Workload("ols", THREAD_SWEEP_ROWS[level], 20, only=FAST)
            steps += [self.step(workload, count) for count in counts]
        return steps


def _steps(lineup: Lineup, problem: str, data: Any, sizes: Any, level: str) -> list[Step]:
    if isinstance(data, Table):
        return [lineup.step(request.supplied(problem, data.arguments(problem), data.name))]
    if data is not None:
        return [lineup.step(request.supplied(problem, data, "your data"))]
    if sizes is not None:
        return list(map(lineup.step, request.sized(problem, sizes)))
    return lineup.sweeps(problem, level)


def _describe(timer: Timer, steps: list[Step]) -> dict[str, ProblemInfo]:
    """This also loads each of the user's functions, and so refuses a bad one before anything is timed."""
    problems: dict[str, ProblemInfo] = {}
    for case in (case for step in steps for case in step.cases):
        name = case.workload.problem
        info = problems.setdefault(name, ProblemInfo(PROBLEMS[name].title))
        if description := data_description(name, case.workload.data):
            info.data[case.workload.data] = description
        known = info.contenders
        if case.method in known:
            continue
        if case.function is None:
            contender = next(entry for entry in contenders(name) if entry.name == case.method)
            known[case.method] = contender_info(name, contender)
            continue
        try:
            known[case.method] = timer.worker(case.function).ask("describe", case, timeout=LOAD_SECONDS)
        except Failure as failure:
            raise ValueError(f"cannot use the function {case.method}: {failure}") from None
    return problems


def _first_calls(steps: list[Step]) -> list[Case]:
    """Calls that reach the run's kernels: one for a textbook method, and one on each workload for `auto`."""
    found: dict[object, Case] = {}
    for case in (case for step in steps for case in step.cases):
        workload = case.workload
        is_cheap = workload.size <= MAX_COMPILING_CELLS and workload.problem != "dask"
        if case.kind == "fastreg" and is_cheap and not case.skip:
            route = workload if case.method == DEFAULT_METHOD else (workload.problem, case.method)
            found.setdefault(route, case)
    return list(found.values())


def _measure(timer: Timer, steps: list[Step], progress: Progress) -> None:
    on_cluster, effort = False, timer.effort
    # A run with headline sizes spends its extra samples on those alone.
    has_headlines = any(step.workload.headline for step in steps)
    lesser = replace(BESIDE_HEADLINES, call_seconds=effort.call_seconds) if has_headlines else effort
    for step in progress.through(steps):
        timer.effort = effort if step.workload.headline else lesser
        was_on_cluster, on_cluster = on_cluster, step.workload.problem == "dask"
        if was_on_cluster and not on_cluster:
            timer.stop_workers(CLOSING_SECONDS)  # an idle cluster would disturb what follows
        timer.measure(step)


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
    functions: callables, estimator classes or "file.py:name" strings, alone, in a list, or in a dict by
        name. Each is called as f(X, y), f(X, y, weights) or f(y, y_hat), by problem, in a process of its own.
    data: your arrays, as the tuple that those functions take, in place of generated ones.
    sizes: (rows, columns) pairs, or strings such as "50000x30" or "1e3..1e6x8", in place of the sweeps.
    methods: the built-in methods and peers that take part; by default all.
    level: "quick", "default" or "full".
    threads: for every contender alike; by default all usable cores.
    timeout: the seconds after which one of your functions counts as hung; by default 10, or 60 at chosen
        sizes or data.

    Ctrl-C ends the run early, and returns what was measured with `interrupted` set.

    >>> measured = run("ols", sizes="1000x8", methods=["auto", "qr"], progress=False)
    >>> [result.method for result in measured.results]
    ['auto', 'qr']
    """
    limit = checked_threads(level, threads, timeout)
    if data is not None and sizes is not None:
        raise ValueError("the data sets the size; give either data or sizes")
    chosen, names = data is not None or sizes is not None, listed(methods)
    brought = functions is not None or data is not None
    problems = request.choose_problems(listed(problem), names, own=brought, brief=chosen or level == "quick")
    own = request.own_contenders(functions, problems)

    effort, budget = EFFORTS[level], BUDGETS[level]
    if chosen:
        effort, budget = (effort, QUICK_CHOSEN_BUDGET) if level == "quick" else (THOROUGH, CHOSEN_BUDGET)
    effort = replace(effort, call_seconds=max(budget.seconds, USER_SECONDS))
    spare = psutil.virtual_memory().available / (2 + 2 * len(own))
    lineup = Lineup(names, own, replace(budget, bytes=min(budget.bytes, spare)), limit)
    steps = [step for name in problems for step in _steps(lineup, name, data, sizes, level) if step.cases]

    outcome = Run([], label=level, commit=current_commit(Path.cwd()))
    outcome.table = data.describe() if isinstance(data, Table) else None
    timeout = timeout or (CHOSEN_TIMEOUT if chosen else SWEEP_TIMEOUT)
    lines, environment = Progress(progress), thread_variables(threads)
    # A full run reports how long each method takes to compile, so it starts with an empty cache and one worker.
    times_compiling = level == "full" and not chosen
    with ExitStack() as stack:
        if times_compiling:
            environment["NUMBA_CACHE_DIR"] = stack.enter_context(
                tempfile.TemporaryDirectory(prefix="fastreg-")
            )
        timer = stack.enter_context(measuring(outcome, SOURCE, effort, timeout, environment, lines))
        try:
            timer.worker().start()
        except Failure as failure:
            raise OSError(f"the worker could not start: it {failure}") from None
        outcome.problems = _describe(timer, steps)
        if not (times_compiling or chosen):
            lines.say("[compiling] Only the first run has to wait for this.")
            compile_ahead(timer, _first_calls(steps))
        outcome.machine = timer.worker().ask("machine", limit, True)
        _measure(timer, steps, lines)
    for result in outcome.results:
        result.version = VERSION
    return outcome
