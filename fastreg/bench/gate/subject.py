"""What the gate judges: a suite, and the way to choose and first try its cases."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Protocol

from fastreg.bench.cases import Case, Listing, Workload
from fastreg.bench.gate.checkout import CannotJudge
from fastreg.bench.gate.pair import OutOfTime, Pair
from fastreg.bench.gate.verdicts import Growth, Observation, Trial
from fastreg.bench.remote import Failure
from fastreg.bench.results import SIZE_AXES
from fastreg.bench.suites.finding import FoundSuite

# Where no cost is declared, growth up to these exponents is taken for granted.
USUAL_EXPONENTS = {"n": 1, "p": 2}


@dataclass(frozen=True)
class Selection:
    """The cases whose names hold one of `texts`, and that are among `names` if those are given."""

    texts: tuple[str, ...] = ()
    names: frozenset[str] | None = None

    def __contains__(self, name: str) -> bool:
        matches = not self.texts or any(text in name for text in self.texts)
        return matches and (self.names is None or name in self.names)


@dataclass
class Survey:
    """The first look at the cases. `trials` does the looking, as it is read."""

    trials: Iterator[Trial]
    count: int | None = None  # how many there will be, where the suite alone decides that
    skipped: dict[str, str] = field(default_factory=dict)  # the reason, by name


class Subject(Protocol):
    @property
    def suite(self) -> FoundSuite: ...

    def build(self, pair: Pair, selection: Selection) -> Survey:
        """Load both sides, and do what should not count toward the time limit."""


def link_growth(trials: list[Trial]) -> None:
    """Tie the largest size of each contender to the one below, along n and along p."""
    for axis in SIZE_AXES:
        ladders: dict[tuple[object, ...], list[Trial]] = {}
        for trial in trials:
            workload = trial.case.workload
            if trial.comparable and getattr(workload, axis):
                other_size = workload.p if axis == "n" else workload.n
                series = workload.problem, trial.case.method, workload.parameters, other_size
                ladders.setdefault(series, []).append(trial)
        for ladder in ladders.values():
            ladder.sort(key=lambda trial: trial.case.workload.size)
            for low, high in pairwise(ladder[-2:]):
                # Over a shorter span, a few percent of noise would look like another exponent.
                if high.case.workload.size >= 2 * low.case.workload.size:
                    high.growth.append(Growth(axis, low, USUAL_EXPONENTS[axis]))


@dataclass(frozen=True)
class UserSuite:
    """Every case of a user's suite, as it is written."""

    suite: FoundSuite
    problems: tuple[str, ...] = ()
    threaded: bool = False

    def _listings(self, pair: Pair) -> tuple[Listing, Listing]:
        base, head = pair.at_once(lambda side: pair.ask(side, "listing"))
        if isinstance(base, Failure):
            who = "neither side can" if isinstance(head, Failure) else "the base cannot"
            raise CannotJudge(f"{who} load the suite ({base}); if the project has to be built, add --build")
        # A head that cannot load it will show as broken, in each of the base's cases.
        return base, Listing() if isinstance(head, Failure) else head

    def build(self, pair: Pair, selection: Selection) -> Survey:
        base, head = self._listings(pair)
        every = list({case.name: case for case in head.cases + base.cases}.values())
        cases = [
            replace(case, threaded=self.threaded)
            for case in every
            if case.name in selection and (not self.problems or case.workload.problem in self.problems)
        ]
        unloadable = [
            Trial(
                Case(name, Workload(name, None, None), "import"),
                Observation(error=base.unloadable[name]),
                Observation(error=error),
            )
            for name, error in head.unloadable.items()
            if name in base.unloadable and name in selection
        ]
        if not cases and not unloadable:
            if every:
                raise CannotJudge(f"--filter or --problem matches no case; names look like {every[0].name}")
            raise CannotJudge("the suite holds no benchmark of time")
        reason = "only time_ benchmarks are judged"
        skipped = {name: reason for name in head.other_kinds if name in selection}
        return Survey(_look(pair, cases, unloadable, skipped), len(cases), skipped)


def _look(pair: Pair, cases: list[Case], unloadable: list[Trial], skipped: dict[str, str]) -> Iterator[Trial]:
    trials = []
    for case in cases:
        try:
            trial = pair.observe(case, weigh=True)
        except OutOfTime:
            trial = Trial(case)
        if trial.head.absent and not trial.base.ran:
            skipped[case.name] = trial.head.why_absent or "absent"
        else:
            trials.append(trial)
            yield trial
    link_growth(trials)
    yield from unloadable
