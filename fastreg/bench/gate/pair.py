"""A fresh worker for each side, and what the gate can learn from the two about one case."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from fastreg.bench import machine, scoring
from fastreg.bench.answers import Score
from fastreg.bench.cases import Case
from fastreg.bench.gate.checkout import Side
from fastreg.bench.gate.verdicts import Observation, Trial
from fastreg.bench.git import clean_environment
from fastreg.bench.remote import Failure, Hang, Missing, Worker, lent_libraries
from fastreg.bench.worker.measuring import BRIEF_CALL
from fastreg.bench.worker.settings import Placement, Revision, Settings, SuiteSource

BASE, HEAD = 0, 1
SAMPLE_SECONDS = 0.0003
LONGEST_WEIGHED = 1.0  # seconds; tracing memory can slow a call tenfold
LOAD_SECONDS = 120
CLOSING_SECONDS = 2  # for a worker to tear down its suite's fixtures
# Idle pools must sleep rather than spin through the other side's sample. glibc's thresholds are fixed
# where they would settle, or else what one case allocates would change the speed of the next.
VARIABLES = {
    "OPENBLAS_THREAD_TIMEOUT": "4",
    "OMP_WAIT_POLICY": "passive",
    "KMP_BLOCKTIME": "0",
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}


class OutOfTime(Exception):
    """The time allowed for the whole run is spent."""


class Clock:
    """`seconds` for everything, of which one request may take `patience`."""

    def __init__(self, seconds: float, patience: float) -> None:
        self.reset(seconds, patience)

    def reset(self, seconds: float, patience: float) -> None:
        self.end, self.patience = time.monotonic() + seconds, patience

    @property
    def left(self) -> float:
        return self.end - time.monotonic()


@dataclass(frozen=True)
class Testbed:
    """All that the pairs of one comparison have in common."""

    sides: tuple[Side, Side]
    suite: SuiteSource
    scratch: Path
    clock: Clock

    def worker(self, index: int, seed: int) -> Worker:
        side, scratch = self.sides[index], self.scratch / str(index)
        # Two versions of numpy may not read each other's pickles.
        shared = self.scratch / "inputs" if self.sides[BASE].python == self.sides[HEAD].python else None
        for folder in filter(None, (scratch, shared)):
            folder.mkdir(parents=True, exist_ok=True)
        revision = Revision(str(side.repository), str(side.root), side.installed)
        settings = Settings(
            self.suite, str(scratch), lent_libraries(), revision, str(shared) if shared else None, seed
        )
        environment = clean_environment() | VARIABLES
        environment |= {"PYTHONHASHSEED": str(seed), "TMPDIR": str(scratch)}
        environment |= {"NUMBA_CACHE_DIR": str(side.root / ".numba")}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or every pair would compile the copy again
        if side.installed:
            environment.pop("PYTHONPATH", None)
        return Worker(settings, environment, side.python)

    def base_twice(self) -> "Testbed":
        return replace(self, sides=(self.sides[BASE], self.sides[BASE]), scratch=self.scratch / "twice")


def fewest_turns(trial: Trial) -> int:
    return 5 if trial.longer_call < BRIEF_CALL else 3


class Pair:
    """`number` seeds both workers, and chooses their core and who goes first."""

    def __init__(self, testbed: Testbed, number: int = 0) -> None:
        self.testbed, self.clock, self.number = testbed, testbed.clock, number
        self.cores = machine.core_numbers()
        self.workers = [testbed.worker(side, seed=number + 1) for side in (BASE, HEAD)]
        self.pool = ThreadPoolExecutor(2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if error is None:
                self.at_once(lambda side: self.workers[side].stop(CLOSING_SECONDS))
        finally:
            for worker in self.workers:
                worker.kill()
            self.pool.shutdown()
            for worker in self.workers:
                worker.stop()

    def at_once(self, task: Callable[[int], Any]) -> list[Any]:
        """Run `task` for the base and for the head. A Failure is returned, not raised."""

        def attempt(side: int) -> Any:
            try:
                return task(side)
            except Failure as failure:
                with suppress(Failure):
                    self._close(side)
                return failure

        return list(self.pool.map(attempt, (BASE, HEAD)))

    def _in_time(self, action: Callable[..., Any], patience: float, *arguments: Any) -> Any:
        if self.clock.left <= 0:
            raise OutOfTime
        try:
            return action(*arguments, timeout=min(patience, self.clock.left))
        except Hang:
            if self.clock.left <= 0:
                raise OutOfTime from None
            raise

    def ask(self, side: int, request: str, *arguments: Any) -> Any:
        worker = self.workers[side]
        self._in_time(worker.start, LOAD_SECONDS)
        own_limit = worker.opened and worker.opened.case.timeout
        return self._in_time(worker.ask, own_limit or self.clock.patience, request, *arguments)

    def _placement(self, case: Case, core: int) -> Placement:
        first = core % len(self.cores)
        cores = self.cores[first:] + self.cores[:first] if case.threaded else [self.cores[first]]
        return Placement(len(cores), tuple(cores))

    def _open(self, side: int, case: Case, scored: bool) -> None:
        """On a core of this side's own, so that both can set up at once."""
        worker = self.workers[side]
        self._in_time(worker.start, LOAD_SECONDS)
        patience = max(case.timeout or 0, LOAD_SECONDS)
        self._in_time(worker.open, patience, case, self._placement(case, side), scored)

    def _close(self, side: int) -> None:
        if self.workers[side].opened:
            self._in_time(self.workers[side].close, LOAD_SECONDS)

    def _weigh(self, side: int, seen: Observation) -> None:
        """Only where the size of the inputs is known, since a rise is judged against it."""
        input_bytes = self.ask(side, "input_bytes")
        if input_bytes is not None:
            seen.input_bytes, seen.peak_bytes = input_bytes, self.ask(side, "peak_bytes")

    def observe(self, case: Case, weigh: bool) -> Trial:
        """Score each side's answer, and take a rough time and, if `weigh`, the peak memory."""
        scores = [Score(), Score()]

        def look(side: int) -> Observation:
            start = time.monotonic()
            self._open(side, case, scored=True)
            setup = time.monotonic() - start
            self.ask(side, "time", 1)
            score = scores[side] = scoring.scored(self.ask(side, "score"))
            if score.objection:
                raise Failure(score.objection)
            seconds, effort = self.ask(side, "estimate", SAMPLE_SECONDS)
            seen = Observation(seconds=seconds, effort=effort, setup_seconds=setup, digits=score.digits)
            if weigh and seconds < LONGEST_WEIGHED:
                self._weigh(side, seen)
            self._close(side)
            return seen

        seen_in_base, seen_in_head = map(_observation, self.at_once(look))
        trial = Trial(case, seen_in_base, seen_in_head)
        base, head = scores
        if trial.comparable and base.result and head.result and not head.expected:
            trial.agreement = scoring.compare(head.result, base.result)
        return trial

    def ready(self, case: Case) -> list[Failure | None]:
        """Open the case and make a first call, on two cores at once. Then move both sides to one."""

        def prepare(side: int) -> None:
            self._open(side, case, scored=False)
            self.ask(side, "time", 1)
            # Each core serves two pairs in a row, and so both orders.
            self.ask(side, "place", self._placement(case, self.number // 2))

        return self.at_once(prepare)

    def sample(self, trial: Trial, seconds: float) -> None:
        """Alternate the sides on one core for about `seconds`, and add this pair's ratio to `trial`."""
        for observation, failure in zip((trial.base, trial.head), self.ready(trial.case), strict=True):
            if failure:
                observation.error = str(failure) or "absent from a later process"
        if not trial.comparable:
            return
        calls = max(1, round(SAMPLE_SECONDS / trial.effort))
        order = (HEAD, BASE) if self.number % 2 else (BASE, HEAD)
        samples: tuple[list[float], list[float]] = [], []
        turns, end = fewest_turns(trial), time.monotonic() + seconds
        while len(samples[BASE]) < turns or time.monotonic() < end:
            for side in order:
                try:
                    samples[side].append(self.ask(side, "time", calls).seconds)
                except Failure as failure:
                    (trial.base, trial.head)[side].error = str(failure)
                    return
        # Noise and cold caches only ever add time, so the quick samples say the most.
        base, head = np.quantile(samples, 0.25, axis=1)
        trial.base_seconds.append(float(base))
        trial.log_ratios.append(float(np.log(head / base)))


def _observation(seen: Observation | Failure) -> Observation:
    if isinstance(seen, Missing):
        return Observation(absent=True, why_absent=str(seen))
    return Observation(error=str(seen)) if isinstance(seen, Failure) else seen
