"""A ranking's bars, on one linear scale from 0 to 100."""

from typing import NamedTuple

from fastreg.bench.ranking import Contest
from fastreg.bench.results import Result

MAX_LAG = 15  # a contender further behind runs off the scale, or the leaders' bars would vanish


class Bar(NamedTuple):
    result: Result
    length: float
    quartiles: list[float] | None
    samples: list[float]
    is_cut: bool


def of(contest: Contest) -> list[Bar]:
    """Those with enough digits come first."""
    ranked = contest.ranked()
    near = [r for r in ranked if r.time <= MAX_LAG * ranked[0].time or not contest.has_rivals]
    end = 1.1 * max((max(result.spread or [result.time]) for result in near), default=1)

    def scaled(times: list[float] | None) -> list[float]:
        return [round(100 * time / end, 1) for time in times or () if time <= end]

    def bar(result: Result) -> Bar:
        if result.time > end:
            return Bar(result, 100, None, [], is_cut=True)
        quartiles = scaled([min(time, end) for time in result.spread or ()])
        return Bar(result, scaled([result.time])[0], quartiles or None, scaled(result.samples), is_cut=False)

    return [bar(result) for result in ranked]
