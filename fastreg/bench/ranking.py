"""Results grouped into contests and sweeps, and who wins them. A wrong answer never does."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

from .results import STATUSES, THREAD_SWEEP, Result


def grouped(results: Iterable[Result], key: Callable[[Result], Any]) -> dict[Any, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return dict(groups)


@dataclass
class Contest:
    """Everyone's results on one workload: right answers first, fastest first."""

    results: list[Result]

    @property
    def first(self) -> Result:
        return self.results[0]

    @property
    def right(self) -> list[Result]:
        return [result for result in self.results if result.status == "ok"]

    @property
    def margin(self) -> float | None:
        """The runner-up's time over the winner's."""
        return self.right[1].time / self.first.time if len(self.right) > 1 else None

    @property
    def close(self) -> bool:
        """Whether the winner's and the runner-up's quartiles overlap."""
        spreads = [result.spread for result in self.right[:2] if result.spread]
        return len(spreads) == 2 and spreads[0][1] >= spreads[1][0]

    def of(self, method: str) -> Result | None:
        return next((result for result in self.results if result.method == method and result.timed), None)


def contests(results: Iterable[Result]) -> list[Contest]:
    return [
        Contest(sorted(group, key=lambda result: (STATUSES.index(result.status), result.time)))
        for group in grouped(results, lambda result: result.workload).values()
        if group[0].data != THREAD_SWEEP
    ]


def sweep(results: Iterable[Result], axis: str) -> list[Result]:
    """One problem's longest series of timings along `axis` ("n" or "p"), with the other held fixed."""
    timed = [result for result in results if result.timed and result.data == "synthetic"]
    series = grouped(timed, lambda result: result.p if axis == "n" else result.n).values()

    def sizes(group: list[Result]) -> set[int]:
        return {getattr(result, axis) for result in group}

    longest = max(series, key=lambda group: (len(sizes(group)), len(group)), default=[])
    # A headline size that happens to line up with one other is no sweep.
    enough = len(sizes(longest)) >= (3 if any(result.headline for result in longest) else 2)
    return sorted(longest, key=lambda result: getattr(result, axis)) if enough else []


def reigns(series: list[Result]) -> list[list[Contest]]:
    """A sweep's contests, split wherever the winner changes."""
    decided = [contest for contest in contests(series) if contest.right]
    return [list(group) for _, group in groupby(decided, key=lambda contest: contest.first.method)]


def crossovers(series: list[Result], axis: str) -> list[tuple[str, str, float]]:
    """The old winner, the new one, and the size at which their lines cross on a log-log plot."""
    found = []
    for earlier, later in pairwise(reigns(series)):
        before, after = earlier[-1], later[0]
        behind, overtaken = before.of(after.first.method), after.of(before.first.method)
        share = 0.5
        if behind and overtaken and behind.status == overtaken.status == "ok":
            gap, lead = math.log(behind.time / before.first.time), math.log(overtaken.time / after.first.time)
            share = gap / ((gap + lead) or 1)
        start, end = getattr(before.first, axis), getattr(after.first, axis)
        found.append((before.first.method, after.first.method, start * (end / start) ** share))
    return found
