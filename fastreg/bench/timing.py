"""Measure one workload: its contenders take turns, so that drift in the machine falls on all alike."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastreg.bench.answers import Score
from fastreg.bench.cases import Case, Workload
from fastreg.bench.remote import SET_UP_SECONDS, Crash, Failure, Hang, Missing, Worker
from fastreg.bench.results import WRONG_BELOW, Result
from fastreg.bench.scoring import scored
from fastreg.bench.units import rounded_down
from fastreg.bench.worker.call import RESOLUTION
from fastreg.bench.worker.compiling import Compilation
from fastreg.bench.worker.measuring import FirstCall
from fastreg.bench.worker.settings import Placement

MAX_CRASHES = 3
FAR_BEHIND = 2  # times the second best time
# How many times `case_seconds` a contender may take, unless it is built in and far behind.
CONTENDING_ALLOWANCE = 8
# And any contender for its second sample, since one sample may have been a stall, and has no spread.
SECOND_SAMPLE_ALLOWANCE = 20


@dataclass(frozen=True)
class Effort:
    rounds: int
    rounds_if_behind: int  # for a built-in contender that is far behind the leaders
    sample_seconds: float  # short calls are repeated until a sample lasts this long
    case_seconds: float  # a contender that is far behind gets no more samples after this long
    first_call_seconds: float  # a longer first call counts as a sample, though it meets cold memory
    call_seconds: float = math.inf  # a size is skipped where a call of no declared cost would take longer


EFFORTS = {
    "quick": Effort(3, 3, sample_seconds=0.001, case_seconds=0.02, first_call_seconds=0.1),
    "default": Effort(5, 3, sample_seconds=0.001, case_seconds=0.025, first_call_seconds=0.1),
    "full": Effort(7, 7, sample_seconds=0.003, case_seconds=0.15, first_call_seconds=1),
}
# For the sweeps of a full run.
BESIDE_HEADLINES = Effort(5, 3, sample_seconds=0.002, case_seconds=0.06, first_call_seconds=0.1)
# For sizes that the user chose.
THOROUGH = Effort(9, 9, sample_seconds=0.004, case_seconds=0.3, first_call_seconds=1)


@dataclass(frozen=True)
class Step:
    """The cases of one workload. `data` is its name in the results."""

    cases: list[Case]
    threads: int
    data: str

    @property
    def workload(self) -> Workload:
        return self.cases[0].workload


@dataclass
class Entry:
    """A case that is being measured."""

    case: Case
    result: Result
    running: bool = False  # it has made its first call, and has not failed since
    samples: list[float] = field(default_factory=list)
    last: float = RESOLUTION  # roughly how long a call takes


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
        if case.operations is None and (expected := self._expected_seconds(case)) > self.effort.call_seconds:
            return f"would take about {expected:.2g} s, over the budget of {self.effort.call_seconds:g} s"
        return None

    def _expected_seconds(self, case: Case) -> float:
        """The contender's own time at the nearest smaller size, scaled up."""
        workload = case.workload
        smaller = [
            (entry.case.workload.size, entry.result.time)
            for entry in self.timed.get(_series(case), [])
            if entry.case.workload.fits_within(workload)
        ]
        if not smaller:
            return 0.0
        size, seconds = max(smaller)
        return seconds * workload.size / size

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
            result.note, result.digits = str(failure) or "absent", None
            entry.running, entry.samples = False, []
            if isinstance(failure, Hang):
                self.hung_at[_series(case)] = case.workload.size
            if isinstance(failure, Crash):
                self.crashes[result.problem, result.method] += 1

    def note_compilation(self, case: Case, compilation: Compilation) -> None:
        if compilation.waits:
            problem = case.workload.problem
            blank = {"problem": problem, "method": case.method, "seconds": 0, "compiled": False}
            record = self.compilation.setdefault((problem, case.method), blank)
            record["seconds"] += sum(compilation.waits)
            record["compiled"] |= bool(compilation.compiles)

    def _warm(self, entry: Entry) -> None:
        result = entry.result
        with self._opened(entry) as ask:
            first: FirstCall = ask("warm", entry.case.interpreted)
            self.worker(entry.case.function).close()
            _fold_in(result, first.score)
            self.note_compilation(entry.case, first.compilation)
            result.condition, result.input_bytes = first.condition, first.input_bytes or None
            result.peak_bytes, result.operations = first.peak_bytes, entry.case.operations
            entry.running = True
            if first.seconds:
                entry.last = first.seconds
                if first.seconds > self.effort.first_call_seconds:
                    entry.samples.append(first.seconds)

    def _deserves_sample(self, entry: Entry, entries: list[Entry]) -> bool:
        if not entry.running:
            return False
        if not entry.samples:
            return True
        if len(entry.samples) == 1:
            allowance = SECOND_SAMPLE_ALLOWANCE
        elif not (entry.case.is_built_in and _is_far_behind(entry, entries)):
            allowance = CONTENDING_ALLOWANCE
        elif len(entry.samples) < self.effort.rounds_if_behind:
            allowance = 1
        else:
            return False
        return sum(entry.samples) + entry.last <= allowance * self.effort.case_seconds

    def _take_turns(self, entries: list[Entry]) -> None:
        for turn in range(self.effort.rounds):
            # The order turns around each round, so that nobody always follows the same rival.
            for entry in reversed(entries) if turn % 2 else entries:
                if self._deserves_sample(entry, entries):
                    with self._opened(entry) as ask:
                        entry.last, score = ask("sample", self.effort.sample_seconds, entry.last)
                        entry.samples.append(entry.last)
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
                if entry.samples:
                    _conclude(entry.result, entry.samples)
                    self.timed.setdefault(_series(entry.case), []).append(entry)
                if entry.samples or entry.result.note:
                    self.results.append(entry.result)


def _blank_result(case: Case, step: Step) -> Result:
    workload = case.workload
    result = Result(workload.problem, case.method, workload.n, workload.p, "skipped", None, None)
    result.kind, result.data, result.threads = case.kind, step.data, step.threads
    result.headline, result.parameters = workload.headline, dict(workload.parameters) or None
    return result


def _is_wrong(result: Result) -> bool:
    return result.digits is not None and result.digits < WRONG_BELOW


def _is_far_behind(entry: Entry, entries: list[Entry]) -> bool:
    best_times = sorted(min(each.samples) for each in entries if each.samples and not _is_wrong(each.result))
    return len(best_times) > 1 and entry.last >= FAR_BEHIND * best_times[1]


def _fold_in(result: Result, score: Score) -> None:
    """The worst answer counts."""
    score = scored(score)
    result.note = result.note or score.objection
    if score.digits is not None:
        result.digits = score.digits if result.digits is None else min(score.digits, result.digits)


def _conclude(result: Result, samples: list[float]) -> None:
    low, result.seconds, high = (float(f"{q:.5g}") for q in np.quantile(samples, [0.25, 0.5, 0.75]))
    result.samples = [float(f"{sample:.4g}") for sample in samples]
    result.spread = [low, high] if len(samples) > 1 else None
    if result.digits is not None:
        result.digits = rounded_down(result.digits, places=2)
    result.status = "wrong" if _is_wrong(result) else "ok"
