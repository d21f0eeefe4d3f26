"""A fresh worker for each side, and what the gate can learn from the two about one case."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import numpy as np

from fastreg.bench.gate import plan
from fastreg.bench.gate.checkout import Side
from fastreg.bench.gate.verdicts import Observation, Trial
from fastreg.bench.gate.workers import Clock, Failure, Worker, share
from fastreg.catalog import Instance, Workload

SAMPLE_SECONDS = 0.0003
BRIEF_CALL = 0.01


class Exams:
    """Each workload's instance, made once. Its inputs go to a file in `folder` for the workers to map."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.made: dict[Workload, tuple[Instance, Any]] = {}

    def __getitem__(self, workload: Workload) -> tuple[Instance, Any]:
        if workload not in self.made:
            instance = plan.instance(workload)
            shared = share(instance.inputs, self.folder / f"inputs-{len(self.made)}")
            self.made[workload] = Instance((), instance.expected, instance.shape, instance.view), shared
        return self.made[workload]


class Pair:
    def __init__(self, sides: tuple[Side, Side], exams: Exams, clock: Clock, number: int = 0) -> None:
        self.exams, self.number = exams, number
        self.cpus = sorted(getattr(os, "sched_getaffinity", lambda _: range(os.cpu_count() or 1))(0))
        self.workers = [Worker(side, clock) for side in sides]
        self.pool = ThreadPoolExecutor(2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.workers:
            worker.process.kill()  # this wakes a thread that waits for it
        self.pool.shutdown()
        for worker in self.workers:
            worker.stop()

    def at_once(self, task: Callable[[int], Any]) -> list[Any]:
        """Run `task` for side 0, the base, and side 1, the head. A Failure is returned, not raised."""

        def attempt(side: int) -> Any:
            try:
                return task(side)
            except Failure as failure:
                return failure

        return list(self.pool.map(attempt, (0, 1)))

    def select(self, side: int, case: plan.Case, core: int) -> None:
        first = core % len(self.cpus)
        cpus = self.cpus[first:] + self.cpus[:first] if case.threaded else [self.cpus[first]]
        self.workers[side].ask(
            "select", case.workload.problem, case.method, self.exams[case.workload][1], cpus
        )

    def observe(self, case: plan.Case, weigh: bool) -> Trial:
        """Score each side's answer, and take a rough time and, if `weigh`, the peak memory."""
        instance = self.exams[case.workload][0]

        def look(side: int) -> Observation:
            self.select(side, case, core=side)
            ask = self.workers[side].ask
            answer = ask("answer")
            if objection := instance.objection(answer):
                raise Failure(objection)
            seconds = ask("time", 1)
            if seconds < 0.01:
                seconds = min(seconds, ask("time", 1), ask("time", 1))
            peak = ask("peak_bytes") if weigh else None
            return Observation(seconds=seconds, digits=instance.digits(answer), peak_bytes=peak)

        base, head = (
            Observation(seen.absent, None if seen.absent else str(seen))
            if isinstance(seen, Failure)
            else seen
            for seen in self.at_once(look)
        )
        return Trial(case, base, head)

    def warm(self, trial: Trial) -> None:
        """Import and load kernels on two cores at once, before any sample is taken."""

        def call(side: int) -> None:
            self.select(side, trial.case, core=side)
            self.workers[side].ask("time", 1)

        for observation, failure in zip((trial.base, trial.head), self.at_once(call), strict=True):
            if failure:
                observation.error = str(failure)

    def sample(self, trial: Trial, seconds: float) -> None:
        """Alternate the sides on one core for about `seconds`, and add this pair's ratio to `trial`."""
        slowest = max(trial.base.seconds or 0, trial.head.seconds or 0, 1e-7)
        calls = max(1, round(SAMPLE_SECONDS / slowest))
        turns = max(5 if slowest < BRIEF_CALL else 3, round(seconds / (2 * calls * slowest)))
        samples, order = np.empty((turns, 2)), (self.number % 2, 1 - self.number % 2)
        try:
            for side in order:
                self.select(side, trial.case, core=self.number // 2)
            for turn in samples:
                for side in order:
                    turn[side] = self.workers[side].ask("time", calls)
        except Failure as failure:
            (trial.base, trial.head)[side].error = str(failure)
            return
        # The first turn warms the caches. Noise only ever adds time, so the quick samples say the most.
        base, head = np.quantile(samples[1:], 0.25, axis=0)
        trial.base_seconds.append(float(base))
        trial.log_ratios.append(float(np.log(head / base)))
