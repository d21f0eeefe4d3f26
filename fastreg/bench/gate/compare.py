"""One comparison: build both sides, survey every case, then time pairs until all is clear."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fastreg.bench.gate.checkout import CannotJudge, Side
from fastreg.bench.gate.environments import unjudged_changes, version_changes
from fastreg.bench.gate.pair import BASE, HEAD, Clock, OutOfTime, Pair, Testbed, fewest_turns
from fastreg.bench.gate.profiling import profile_slower
from fastreg.bench.gate.subject import Selection, Subject, Survey
from fastreg.bench.gate.verdicts import (
    MIN_PAIRS,
    MIN_PAIRS_IF_SLOWER,
    Judgement,
    Observation,
    Trial,
    judge,
    lost_digits,
    more_memory,
)
from fastreg.bench.remote import Failure

BUILD_SECONDS = 1800
BUILD_PATIENCE, CALL_PATIENCE = 300, 20  # seconds for one request, while building and afterwards
CLOSING_SECONDS = 2  # kept back for stopping the workers and writing the results
ROUND_SECONDS, MAX_CASE_SECONDS = 1.0, 0.2  # of samples in one pair, for all cases and for one
CONFIRMING_PAIRS = 3
EARLY_SHARE = 0.4  # of the time limit; the rest is kept for cases that look slower
PROFILE_SECONDS = 60


@dataclass(frozen=True)
class Rules:
    selection: Selection
    threshold: float  # as a share, such as 0.05
    seconds: float


@dataclass
class Comparison:
    sides: tuple[Side, Side]
    subject: Subject
    rules: Rules
    progress: Callable[[str], None]
    trials: list[Trial] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    pairs: int = 0
    build_seconds: float = 0
    measure_seconds: float = 0

    def judgements(self, late: bool = False) -> list[Judgement]:
        return [judge(trial, self.rules.threshold, len(self.trials), late) for trial in self.trials]

    def run(self, scratch: Path) -> None:
        clock, start = Clock(BUILD_SECONDS, BUILD_PATIENCE), time.monotonic()
        testbed = Testbed(self.sides, self.subject.suite.source, scratch, clock)
        self.notes += unjudged_changes(*self.sides)
        self.progress("Building both sides")
        with Pair(testbed) as pair:
            try:
                survey = self.subject.build(pair, self.rules.selection)
                self.note_versions(pair)
                self.refuse_installed_copy(pair)
            except OutOfTime:
                raise CannotJudge(f"building took over {BUILD_SECONDS} s; narrow it with --filter") from None
            built = time.monotonic()
            self.build_seconds += built - start
            clock.reset(self.rules.seconds - CLOSING_SECONDS, CALL_PATIENCE)
            self.progress("Checking answers and memory")
            self.read(survey, load_seconds=built - start)
        if not self.trials:
            raise CannotJudge("every chosen case is skipped, or absent from both sides")
        with suppress(OutOfTime):
            self.confirm_other_answers(testbed)
            while unclear := self.unclear(late=time.monotonic() - built > EARLY_SHARE * self.rules.seconds):
                self.progress(f"Pair {self.pairs + 1}: {len(unclear)} of {len(self.trials)} cases to time")
                with Pair(testbed, self.pairs) as pair:
                    self.pairs += 1
                    self.measure(pair, unclear)
        self.measure_seconds = time.monotonic() - built
        clock.reset(PROFILE_SECONDS, CALL_PATIENCE)
        profile_slower(testbed, self.judgements())

    def note_versions(self, pair: Pair) -> None:
        if self.sides[BASE].python != self.sides[HEAD].python:
            base, head = pair.at_once(lambda side: pair.ask(side, "versions"))
            if not isinstance(base, Failure) and not isinstance(head, Failure):
                self.notes += version_changes(base, head)

    def refuse_installed_copy(self, pair: Pair) -> None:
        """A package that both sides import from one place would pass, whatever was done to it."""
        base, head = pair.at_once(lambda side: pair.ask(side, "imported"))
        if isinstance(base, Failure) or isinstance(head, Failure):
            return
        for file in self.sides[HEAD].changes_from(self.sides[BASE]):
            name = _package_holding(file, self.sides[HEAD])
            if name in head and head[name] == base.get(name) and not self.subject.suite.owns(file):
                raise CannotJudge(
                    f"{file} changed, but both sides import {name} from {Path(head[name]).parent}; "
                    "install it with `pip install --editable`, or add --build"
                )

    def read(self, survey: Survey, load_seconds: float) -> None:
        """Take the survey's trials, and refuse a suite as soon as it shows to be too large."""
        start, pair_seconds = time.monotonic(), 0.0
        for trial in survey.trials:
            self.trials.append(trial)
            if survey.count and trial.comparable:
                calls = 1 + 2 * fewest_turns(trial)  # both sides' first calls at once, and then their turns
                pair_seconds += trial.setup_seconds + calls * trial.effort
                spent = time.monotonic() - start
                if spent + MIN_PAIRS * pair_seconds > self.rules.seconds:
                    seen = len(self.trials) + len(survey.skipped)
                    scale = max(survey.count / seen, 1)
                    needed = scale * spent + MIN_PAIRS_IF_SLOWER * (load_seconds + scale * pair_seconds)
                    raise CannotJudge(
                        f"{survey.count} cases do not fit in {self.rules.seconds:g} s; going by the first "
                        f"{seen}, they need --time-limit {10 * math.ceil(needed / 10)}, or choose some with --filter"
                    )
        self.skipped = survey.skipped

    def confirm_other_answers(self, testbed: Testbed) -> None:
        """A result that differs must do so again in new processes, and the base's must not differ from itself."""
        suspects = [trial for trial in self.trials if trial.answer_differs]
        if not suspects:
            return
        with Pair(testbed.base_twice()) as twins, Pair(testbed) as pair:
            for trial in suspects:
                trial.unsteady = twins.observe(trial.case, weigh=False).answer_differs
                trial.agreement = pair.observe(trial.case, weigh=False).agreement or trial.agreement

    def unclear(self, late: bool) -> list[Trial]:
        """The trials that need another pair, with the smaller sizes that their exponents rest on."""
        unclear = [each.trial for each in self.judgements(late) if each.trial.comparable and not each.clear]
        wanted = {trial.case for trial in unclear}
        wanted |= {growth.below.case for trial in unclear for growth in trial.growth}
        return [trial for trial in self.trials if trial.case in wanted and trial.comparable]

    def measure(self, pair: Pair, trials: list[Trial]) -> None:
        seconds = min(ROUND_SECONDS / len(trials), MAX_CASE_SECONDS)
        threaded = sum(trial.case.threaded for trial in trials)
        # Threads are the noisier, so those cases share a round of their own.
        threaded_seconds = min(ROUND_SECONDS / max(threaded, 1), MAX_CASE_SECONDS)
        for trial in trials:
            if self.pairs <= CONFIRMING_PAIRS and (lost_digits(trial) or more_memory(trial)):
                confirm(trial, pair.observe(trial.case, weigh=trial.head.peak_bytes is not None))
            if trial.comparable:
                pair.sample(trial, threaded_seconds if trial.case.threaded else seconds)


def _package_holding(file: str, side: Side) -> str | None:
    """The top-level package of a file such as lib/mine/core.py."""
    packages = [folder for folder in Path(file).parents if str(folder / "__init__.py") in side.files]
    # A package that lies deeper is more likely an example or a vendored copy.
    return packages[-1].name if packages and len(packages[-1].parts) <= 2 else None


def confirm(trial: Trial, again: Trial) -> None:
    """Keep the base's worst showing and the head's best, so that only a loss seen every time counts."""
    _merge(trial.base, again.base, memory=max, digits=min)
    _merge(trial.head, again.head, memory=min, digits=max)


def _merge(
    first: Observation, second: Observation, memory: Callable[..., Any], digits: Callable[..., Any]
) -> None:
    if first.peak_bytes is not None and second.peak_bytes is not None:
        first.peak_bytes = memory(first.peak_bytes, second.peak_bytes)
    if first.digits is not None and second.digits is not None:
        first.digits = digits(first.digits, second.digits)
