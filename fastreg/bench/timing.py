"""Measure one workload: its contenders take turns, so that drift in the machine falls on all alike."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastreg.bench.answers import Score
from fastreg.bench.cases import Case
from fastreg.bench.remote import SET_UP_SECONDS, Crash, Failure, Hang, Missing, Worker
from fastreg.bench.results import WRONG_BELOW, Result
from fastreg.bench.scoring import scored
from fastreg.bench.worker.measuring import FirstCall
from fastreg.bench.worker.settings import Placement

MAX_CRASHES = 3


@dataclass(frozen=True)
class Effort:
    rounds: int
    sample_seconds: float  # short calls are repeated until a sample lasts this long
    case_seconds: float  # a contender far behind the leader gets no more samples after this long
    call_seconds: float = math.inf  # a size is skipped where a call of no declared cost would take longer


@dataclass(frozen=True)
class Step:
    """The cases of one workload. `data` is its name in the results."""

    cases: list[Case]
    threads: int
    data: str


@dataclass
class Entry:
    """A case that is being measured."""

    case: Case
    result: Result
    last: float = 0.0  # roughly how long a call takes


def _series(case: Case) -> tuple[Any, ...]:
    """What a case shares with the same contender's other sizes."""
    return case.workload.problem, case.method, case.workload.parameters


@dataclass
class Timer:
    effort: Effort
    timeout: float  # for a call of the user's code, unless its suite sets one
    make_worker: Callable[[], Worker]
    results: list[Result]
    # A function from outside the suite has a process to itself. The suite's own share the one under None.
    workers: dict[str | bytes | None, Worker] = field(default_factory=dict)
    compilation: dict[tuple[str, str], dict[str, Any]] = field(default_factory=dict)
    timed: dict[tuple[Any, ...], list[Entry]] = field(default_factory=dict)
    hung_at: dict[tuple[Any, ...], int] = field(default_factory=dict)
    crashes: Counter[tuple[str, str]] = field(default_factory=Counter)

    def worker(self, function: str | bytes | None = None) -> Worker:
        if function not in self.workers:
            self.workers[function] = self.make_worker()
        return self.workers[function]

    def stop_workers(self, patience: float = 0) -> None:
        for worker in self.workers.values():
            worker.stop(patience)

    def _skip_reason(self, case: Case) -> str | None:
        workload = case.workload
        if case.skip:
            return case.skip
        if workload.size >= self.hung_at.get(_series(case), math.inf):
            return "hung at a size no larger"
        if self.crashes[workload.problem, case.method] >= MAX_CRASHES:
            return f"crashed {MAX_CRASHES} times already"
        if case.operations is not None:
            return None
        # With no declared cost, its own time at the nearest smaller size stands in.
        smaller = [
            (other.size, entry.result.time)
            for entry in self.timed.get(_series(case), [])
            if ((other := entry.case.workload).n or 1) <= (workload.n or 1)
            and (other.p or 1) <= (workload.p or 1)
        ]
        size, seconds = max(smaller, default=(1, 0.0))
        expected, limit = seconds * workload.size / size, self.effort.call_seconds
        return (
            f"would take about {expected:.2g} s, over the budget of {limit:g} s" if expected > limit else None
        )

    @contextmanager
    def _opened(self, entry: Entry) -> Iterator[Callable[..., Any]]:
        """Yields the way to ask for a measurement. A failure ends the block, and goes into the result."""
        case, result = entry.case, entry.result
        worker = self.worker(case.function)
        timeout = case.timeout or (SET_UP_SECONDS if case.is_built_in else self.timeout)

        def ask(request: str, *arguments: Any) -> Any:
            worker.open(case, Placement(result.threads or 1), scored=True)
            return worker.ask(request, *arguments, timeout=timeout)

        try:
            yield ask
        except Failure as failure:
            result.status = "skipped" if isinstance(failure, Missing) else "failed"
            result.note, result.samples, result.digits = str(failure) or "absent", None, None
            if isinstance(failure, Hang):
                self.hung_at[_series(case)] = case.workload.size
            self.crashes[result.problem, result.method] += isinstance(failure, Crash)

    def _note_compilation(self, result: Result, first: FirstCall) -> None:
        if first.compilation.waits:
            blank = {"problem": result.problem, "method": result.method, "seconds": 0, "compiled": False}
            record = self.compilation.setdefault((result.problem, result.method), blank)
            record["seconds"] += sum(first.compilation.waits)
            record["compiled"] |= bool(first.compilation.compiles)

    def _warm(self, entry: Entry) -> None:
        result = entry.result
        with self._opened(entry) as ask:
            first: FirstCall = ask("warm", entry.case.interpreted)
            self.worker(entry.case.function).close()
            _fold_in(result, first.score)
            self._note_compilation(result, first)
            result.condition, result.input_bytes = first.condition, first.input_bytes or None
            result.peak_bytes, result.operations = first.peak_bytes, entry.case.operations
            entry.last, result.samples = first.seconds or 1e-9, []
            if entry.last > max(self.effort.case_seconds, 0.1):  # too long for cold caches to matter
                result.samples.append(entry.last)

    def _deserves_sample(self, entry: Entry, entries: list[Entry]) -> bool:
        samples = entry.result.samples
        if not samples:
            return samples is not None
        rivals = [min(e.result.samples) for e in entries if e.result.samples and not _is_wrong(e.result)]
        runner_up = sorted([*rivals, math.inf, math.inf])[1]
        shares = 8 if entry.last < 2 * runner_up or not entry.case.is_built_in else 1
        if len(samples) == 1:  # one sample may have been a stall, and has no spread
            shares = 20
        return sum(samples) + entry.last <= shares * self.effort.case_seconds

    def _take_turns(self, entries: list[Entry]) -> None:
        for turn in range(self.effort.rounds):
            # The order turns around each round, so that nobody always follows the same rival.
            for entry in reversed(entries) if turn % 2 else entries:
                if self._deserves_sample(entry, entries):
                    with self._opened(entry) as ask:
                        entry.last, score = ask("sample", self.effort.sample_seconds, entry.last)
                        entry.result.samples = [*(entry.result.samples or ()), entry.last]
                        _fold_in(entry.result, score)

    def measure(self, step: Step) -> None:
        """Add a result for each case. Ctrl-C keeps those already timed."""
        entries = []
        try:
            for case in step.cases:
                entries.append(entry := Entry(case, _blank_result(case, step)))
                entry.result.note = self._skip_reason(case)
                if not entry.result.note:
                    self._warm(entry)
            self._take_turns(entries)
        finally:
            for entry in entries:
                if entry.result.samples:
                    _conclude(entry.result)
                    self.timed.setdefault(_series(entry.case), []).append(entry)
                if entry.result.samples or entry.result.note:
                    self.results.append(entry.result)


def _blank_result(case: Case, step: Step) -> Result:
    workload = case.workload
    result = Result(workload.problem, case.method, workload.n, workload.p, "skipped", None, None)
    result.kind, result.data, result.threads = case.kind, step.data, step.threads
    result.headline, result.parameters = workload.headline, dict(workload.parameters) or None
    return result


def _is_wrong(result: Result) -> bool:
    return result.digits is not None and result.digits < WRONG_BELOW


def _fold_in(result: Result, score: Score) -> None:
    """The worst answer counts."""
    score = scored(score)
    result.note = result.note or score.objection
    if score.digits is not None:
        result.digits = score.digits if result.digits is None else min(score.digits, result.digits)


def _conclude(result: Result) -> None:
    samples = result.samples or []
    low, result.seconds, high = (float(f"{q:.5g}") for q in np.quantile(samples, [0.25, 0.5, 0.75]))
    result.samples = [float(f"{sample:.4g}") for sample in samples]
    result.spread = [low, high] if len(samples) > 1 else None
    if result.digits is not None:
        result.digits = int(result.digits * 100 + 1e-6) / 100
    result.status = "wrong" if _is_wrong(result) else "ok"
