"""A run's results, grouped into problems, contests on one workload, and sweeps over one size."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from . import units
from .results import CASE, SIZE_AXES, STATUSES, THREAD_SWEEP, Axis, ContenderInfo, ProblemInfo, Result

Item = TypeVar("Item")
DEFAULT_DIGITS = 10
DEFAULT_METHOD = "auto"
WELL_ATTENDED = 0.7  # as a share of the contenders in a problem's fullest contest


def grouped(items: Iterable[Item], key: Callable[[Item], Any]) -> dict[Any, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def is_enough(result: Result, digits: float) -> bool:
    """Whether a result is right to this many digits, as far as is known."""
    return result.status == "ok" and (result.digits is None or result.digits >= digits)


@dataclass(eq=False)
class Contest:
    """Everyone's results on one workload: right answers first, fastest first."""

    results: list[Result]

    @property
    def first(self) -> Result:
        return self.results[0]

    @property
    def has_rivals(self) -> bool:
        """False for cases that do different jobs."""
        return self.first.kind != CASE

    @property
    def size(self) -> tuple[int, int]:
        return self.first.n or 0, self.first.p or 0

    @property
    def timed(self) -> list[Result]:
        return [result for result in self.results if result.timed]

    def ranked(self, digits: float = DEFAULT_DIGITS) -> list[Result]:
        """The timed results: those with enough digits, fastest first, and then the others."""
        return sorted(self.timed, key=lambda result: (not is_enough(result, digits), result.time))

    def eligible(self, digits: float = DEFAULT_DIGITS) -> list[Result]:
        return [result for result in self.results if is_enough(result, digits)]

    def of(self, method: str) -> Result | None:
        return next((result for result in self.timed if result.method == method), None)


def contests(results: Iterable[Result]) -> list[Contest]:
    return [
        Contest(sorted(group, key=lambda result: (STATUSES.index(result.status), result.time)))
        for group in grouped(results, lambda result: result.workload).values()
        if group[0].data != THREAD_SWEEP
    ]


@dataclass
class Sweep:
    """Timings at rising sizes along one axis, with everything else held fixed."""

    axis: Axis
    results: list[Result]

    def size(self, result: Result) -> int:
        return getattr(result, self.axis)

    @property
    def length(self) -> int:
        return len({self.size(result) for result in self.results})

    @property
    def variant(self) -> str:
        return units.variant(self.results[0])

    @property
    def held(self) -> str:
        """What stays the same, such as "P = 8, correlated"."""
        other = "p" if self.axis == "n" else "n"
        size = getattr(self.results[0], other)
        return units.joined(f"{other.upper()} = {size:,}" if size else "", self.variant)


def _longest_sweep(results: list[Result], axis: Axis) -> Sweep | None:
    sized = [result for result in results if result.timed and getattr(result, axis)]
    sized.sort(key=lambda result: getattr(result, axis))
    by_held = grouped(sized, lambda result: (result.p if axis == "n" else result.n) or 0)
    if not by_held:
        return None
    # Of equals, the one at the largest size has the least overhead.
    sweeps = (Sweep(axis, by_held[held]) for held in sorted(by_held, reverse=True))
    longest = max(sweeps, key=lambda sweep: (sweep.length, len(sweep.results)))
    # A headline size that happens to line up with one other is no sweep.
    needed = 3 if any(result.headline for result in longest.results) else 2
    return longest if longest.length >= needed else None


@dataclass
class Problem:
    name: str
    results: list[Result]
    info: ProblemInfo

    def about(self, method: str) -> ContenderInfo:
        return self.info.contenders.get(method) or ContenderInfo()

    @cached_property
    def by_method(self) -> dict[str, list[Result]]:
        return grouped(self.results, lambda result: result.method)

    @cached_property
    def contests(self) -> list[Contest]:
        """Each kind of data in the order measured, from its smallest size to its largest."""
        variants = grouped(contests(self.results), lambda contest: units.variant(contest.first)).values()
        return [contest for group in variants for contest in sorted(group, key=lambda each: each.size)]

    @cached_property
    def featured(self) -> Contest:
        """The contest to show first: a large one on the first kind of data, which most contenders entered."""
        crowd = max(len(contest.timed) for contest in self.contests)
        first_data = self.contests[0].first.data

        def appeal(contest: Contest) -> tuple[int, ...]:
            first, timed = contest.first, contest.timed
            yours = sum(result.kind == "user" for result in timed)
            well_attended = len(timed) > WELL_ATTENDED * crowd
            on_first_data = first.data == first_data
            return (bool(timed), on_first_data, yours, bool(first.headline), well_attended, *contest.size)

        return max(self.contests, key=appeal)

    @cached_property
    def sweeps(self) -> list[Sweep]:
        """For each kind of data, the longest sweep along each axis."""
        usable = (result for result in self.results if result.data != THREAD_SWEEP)
        variants = grouped(usable, units.variant).values()
        return [sweep for group in variants for axis in SIZE_AXES if (sweep := _longest_sweep(group, axis))]

    @cached_property
    def main_sweeps(self) -> list[Sweep]:
        """For each axis, the first sweep with the three sizes that an exponent needs, or else the first."""
        by_axis = grouped(self.sweeps, lambda sweep: sweep.axis)
        swept = [by_axis[axis] for axis in SIZE_AXES if axis in by_axis]
        return [max(sweeps, key=lambda sweep: sweep.length >= 3) for sweeps in swept]


def problems(results: Iterable[Result], infos: dict[str, ProblemInfo] | None = None) -> list[Problem]:
    found = (
        Problem(name, group, (infos or {}).get(name) or ProblemInfo())
        for name, group in grouped(results, lambda result: result.problem).items()
    )
    return [problem for problem in found if problem.contests]
