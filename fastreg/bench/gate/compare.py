"""One run of the gate: build both sides, survey every method, then time pairs until all is clear."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fastreg.bench.gate.checkout import CannotJudge, Side
from fastreg.bench.gate.pair import Exams, Pair
from fastreg.bench.gate.plan import Case, Plan, plan
from fastreg.bench.gate.survey import Survey
from fastreg.bench.gate.verdicts import Judgement, Trial, judge, lost_digits, more_memory
from fastreg.bench.gate.workers import Clock, Failure, OutOfTime
from fastreg.catalog import PROBLEMS, Contender, contenders

BUILD_SECONDS, BUILD_PATIENCE, CALL_PATIENCE = 600, 120, 20
CLOSING_SECONDS = 2  # kept back for stopping the workers and writing the results
ROUND_SECONDS, MOST_PER_CASE = 1.0, 0.2


@dataclass
class Comparison:
    sides: tuple[Side, Side]
    problems: list[str]
    functions: list[str]  # FILE:FUNCTION from the repository's root; none for fastreg's own methods
    text: str  # only cases whose names hold it
    threshold: float
    seconds: float
    progress: Callable[[str], None]
    trials: list[Trial] = field(default_factory=list)
    skipped: list[Case] = field(default_factory=list)
    pairs: int = 0
    build_seconds: float = 0
    measure_seconds: float = 0

    def judgements(self) -> list[Judgement]:
        return [judge(trial, self.threshold, len(self.trials)) for trial in self.trials]

    def run(self, scratch: Path) -> None:
        exams, clock, start = Exams(scratch), Clock(BUILD_SECONDS, BUILD_PATIENCE), time.monotonic()
        self.progress("Building both sides")
        with Pair(self.sides, exams, clock) as pair:
            plans = self.build(pair)
            self.build_seconds = time.monotonic() - start
            clock.reset(self.seconds - CLOSING_SECONDS, CALL_PATIENCE)
            self.progress(f"Checking answers and memory for {len(plans)} methods")
            self.survey(pair, plans)
        if not self.trials:
            raise CannotJudge("neither side has any of the chosen cases; widen --filter or --problem")
        with suppress(OutOfTime):
            while unclear := self.unclear():
                self.progress(f"Pair {self.pairs + 1}: {len(unclear)} of {len(self.trials)} cases to time")
                with Pair(self.sides, exams, clock, self.pairs) as pair:
                    self.pairs += 1
                    self.measure(pair, unclear)
        self.measure_seconds = time.monotonic() - start - self.build_seconds

    def load(self, pair: Pair, what: str, *request: str) -> None:
        """A base that fails to import is no yardstick. A head that does will show as broken."""
        base, head = pair.at_once(lambda side: pair.workers[side].ask(*request))
        if base and head and base.absent and head.absent:
            hint = "check the name, and that git does not ignore the file"
            if not self.functions:
                hint = "to guard a function of your own, add --with FILE:FUNCTION"
            raise CannotJudge(f"neither revision has {what}; {hint}")
        if base and not (base.absent and self.functions):
            raise CannotJudge(f"the base cannot import {what} ({base}); choose a base that runs here")

    def candidates(self, pair: Pair, problem: str) -> list[Contender]:
        if self.functions:
            return [Contender(spec, "user") for spec in self.functions]
        found = {each.name: each for each in contenders(problem) if each.kind == "fastreg"}
        if registry := PROBLEMS[problem].registry:
            for names in pair.at_once(lambda side: pair.workers[side].ask("methods", registry)):
                for name in [] if isinstance(names, Failure) else names:
                    found.setdefault(name, Contender(name, "fastreg"))
        return list(found.values())

    def build(self, pair: Pair) -> list[Plan]:
        """Import both sides, and compile their kernels with a first small call of each method."""
        for spec in self.functions:
            self.load(pair, spec, "load", spec)
        if not self.functions:
            self.load(pair, "the fastreg package", "load_fastreg")
        every = [plan(problem, each) for problem in self.problems for each in self.candidates(pair, problem)]
        plans = [each for each in every if any(self.text in case.name for case in each.timed())]
        if not plans:
            raise CannotJudge(
                f"--filter {self.text!r} matches no case; names look like {every[0].rows[-1].name}"
            )
        for each in plans:
            for case in (each.rows[0], *each.hard):
                try:
                    trial = pair.observe(case, weigh=False)
                except OutOfTime:
                    raise CannotJudge(
                        f"building took over {BUILD_SECONDS} s; narrow it with --filter"
                    ) from None
                if trial.head.error:
                    break
        return plans

    def survey(self, pair: Pair, plans: list[Plan]) -> None:
        for each in plans:
            survey = Survey(pair, each, self.text)
            try:
                found = survey.trials()
            except OutOfTime:
                found = [Trial(case) for case in each.timed()]
            # A failure on the way up a ladder hides the rungs above it, so no filter may hide the failure.
            self.trials += [trial for trial in found if self.text in trial.case.name or not trial.head.ran]
            self.skipped += [case for case in survey.skipped if self.text in case.name]

    def unclear(self) -> list[Trial]:
        """The trials that need another pair, with the rungs that their exponents rest on."""
        unclear = [each.trial for each in self.judgements() if each.trial.comparable and not each.clear]
        wanted = {trial.case for trial in unclear} | {
            tie.below.case for trial in unclear for tie in trial.growth
        }
        return [trial for trial in self.trials if trial.case in wanted and trial.comparable]

    def measure(self, pair: Pair, trials: list[Trial]) -> None:
        for trial in {(each.case.workload.problem, each.case.method): each for each in trials[::-1]}.values():
            pair.warm(trial)
        for trial in trials:
            if self.pairs <= 3 and (lost_digits(trial) or more_memory(trial)):
                confirm(trial, pair.observe(trial.case, weigh=trial.head.peak_bytes is not None))
            if trial.comparable:
                seconds = min(ROUND_SECONDS / len(trials), MOST_PER_CASE)
                pair.sample(trial, MOST_PER_CASE if trial.case.threaded else seconds)


def confirm(trial: Trial, again: Trial) -> None:
    """Keep the base's worst showing and the head's best, so that only a loss seen every time counts."""
    for first, second, more, fewer in (
        (trial.base, again.base, max, min),
        (trial.head, again.head, min, max),
    ):
        if first.peak_bytes is not None and second.peak_bytes is not None:
            first.peak_bytes = more(first.peak_bytes, second.peak_bytes)
        if first.digits is not None and second.digits is not None:
            first.digits = fewer(first.digits, second.digits)
