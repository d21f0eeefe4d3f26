# mypy: disable-error-code="operator"
"""Measure one workload: its contenders take turns, so that drift in the machine falls on all alike."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastreg.catalog import PROBLEMS, WRONG_BELOW, Budget, Contender, Workload, skip_reason

from .remote import SET_UP_SECONDS, Crash, Failure, Hang, Worker
from .results import Result

HEADLINE_SECONDS = 30.0
USER_SECONDS = 0.6
MOST_CRASHES = 3


@dataclass(frozen=True)
class Effort:
    budget: Budget
    rounds: int
    sample_seconds: float  # short calls are repeated until a sample lasts this long
    case_seconds: float  # a contender far behind the leader gets no more samples after this long


@dataclass
class Timer:
    effort: Effort
    shared: Worker
    own: dict[str, Worker]  # by the name of the user's function
    timeout: float
    results: list[Result] = field(default_factory=list)
    compilation: dict[tuple[str, str], dict[str, Any]] = field(default_factory=dict)
    hung_at: dict[str, int] = field(default_factory=dict)
    crashes: Counter[str] = field(default_factory=Counter)

    def _skip_reason(self, workload: Workload, contender: Contender) -> str | None:
        budget, name = self.effort.budget, contender.name
        if workload.headline and (contender.kind == "peer" or name == "auto"):
            budget = replace(budget, seconds=HEADLINE_SECONDS)
        if reason := skip_reason(workload, contender, budget):
            return reason
        if workload.n * workload.p >= self.hung_at.get(name, np.inf):
            return "hung at a size no larger"
        if self.crashes[name] >= MOST_CRASHES:
            return f"crashed {MOST_CRASHES} times already"
        # The user's function declares no cost, so its own time at the nearest smaller size stands in.
        smaller = [
            r
            for r in self.results
            if contender.cost is None and (r.problem, r.method) == (workload.problem, name)
            if r.timed and r.n <= workload.n and r.p <= workload.p
        ]
        if nearest := max(smaller, key=lambda r: (r.n * r.p, r.time), default=None):
            expected = nearest.time * workload.n * workload.p / (nearest.n * nearest.p)
            if expected > (limit := max(budget.seconds, USER_SECONDS)):
                return f"would take about {expected:.2g} s, over the budget of {limit:g} s"
        return None

    def _ask(self, result: Result, workload: Workload, action: str, *arguments: Any) -> dict[str, Any] | None:
        """The worker's reply, with its score folded into `result`; None if the contender failed."""
        name = result.method
        worker = self.own.get(name, self.shared)
        try:
            worker.pose(workload, result.threads or 1)
            reply = worker.ask(
                action, name, *arguments, timeout=self.timeout if name in self.own else SET_UP_SECONDS
            )
        except Failure as failure:
            result.status, result.note, result.samples, result.digits = "failed", str(failure), None, None
            if isinstance(failure, Hang):
                self.hung_at[name] = workload.n * workload.p
            self.crashes[name] += isinstance(failure, Crash)
            return None
        result.condition, result.note = worker.condition, result.note or reply["note"]
        result.digits = min(reply["digits"], 15 if result.digits is None else result.digits)
        return reply

    def _warm(self, result: Result, workload: Workload, contender: Contender) -> float | None:
        """Make the first call, and return roughly how long a call takes."""
        interpreted = contender.cost is None or contender.cost.engine == "python"
        if not (reply := self._ask(result, workload, "warm", interpreted)):
            return None
        if reply["compile_seconds"]:
            blank = {"problem": result.problem, "method": result.method, "seconds": 0, "compiled": False}
            entry = self.compilation.setdefault((result.problem, result.method), blank)
            entry["seconds"] += reply["compile_seconds"]
            entry["compiled"] |= reply["compiled"]
        result.peak_bytes, result.samples = reply["peak_bytes"], []
        if (reply["seconds"] or 0) > max(self.effort.case_seconds, 0.1):
            result.samples.append(reply["seconds"])  # too long for cold caches to matter
        return reply["seconds"] or 1e-9

    def _take_turns(self, workload: Workload, running: list[Result], last: dict[str, float]) -> None:
        effort = self.effort
        for turn in range(effort.rounds):
            # The order turns around each round, so that nobody always follows the same rival.
            for result in running[:: -1 if turn % 2 else 1]:
                if result.samples is None:
                    continue
                rivals = [min(r.samples) for r in running if r.samples and (r.digits or 0) >= WRONG_BELOW]
                near = last[result.method] < 2 * sorted([*rivals, np.inf, np.inf])[1]
                allowance = effort.case_seconds * (8 if near or result.kind == "user" else 1)
                if len(result.samples) == 1:  # one sample may have been a stall, and has no spread
                    allowance = 20 * effort.case_seconds
                if result.samples and sum(result.samples) + last[result.method] > allowance:
                    continue
                if reply := self._ask(result, workload, "sample", effort.sample_seconds, last[result.method]):
                    result.samples.append(reply["seconds"])
                    last[result.method] = reply["seconds"]

    def measure(self, workload: Workload, contenders: list[Contender], threads: int, label: str) -> None:
        """Add a result for each contender, under the data name `label`. Ctrl-C keeps those already timed."""
        entries, last = [], {}
        try:
            for contender in contenders:
                result = Result(
                    workload.problem, contender.name, workload.n, workload.p, "skipped", None, None
                )
                result.kind, result.data, result.threads = contender.kind, label, threads
                result.headline, result.note = workload.headline, self._skip_reason(workload, contender)
                entries.append(result)
                if not result.note and (seconds := self._warm(result, workload, contender)):
                    last[result.method] = seconds
                    result.input_bytes = PROBLEMS[workload.problem].input_bytes(workload.n, workload.p)
                    result.operations = (
                        contender.cost.operations(workload.n, workload.p) if contender.cost else None
                    )
            self._take_turns(workload, entries, last)
        finally:
            self.results += [_concluded(result) for result in entries if result.samples or result.note]


def _concluded(result: Result) -> Result:
    if result.samples:
        low, result.seconds, high = (
            float(f"{q:.5g}") for q in np.quantile(result.samples, [0.25, 0.5, 0.75])
        )
        result.samples = [float(f"{sample:.4g}") for sample in result.samples]
        result.spread = [low, high] if len(result.samples) > 1 else None
        result.digits = int((result.digits or 0) * 100 + 1e-6) / 100
        result.status = "ok" if result.digits >= WRONG_BELOW else "wrong"
    return result
