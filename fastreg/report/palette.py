"""The colour that each contender keeps throughout a problem, and the few lines that a chart starts with."""

import math
import statistics
from collections import defaultdict
from itertools import cycle

from fastreg.bench.ranking import DEFAULT_METHOD, Problem, contests, grouped
from fastreg.bench.results import Result

INK, MUTED, GRID, ACCENT, WARNING = "#16202c", "#5d6b7c", "#e6eaf0", "#1259c3", "#b3261e"
COLOURS = (
    *(ACCENT, "#d9620a", "#0b8457", "#8a3ffc", "#c2185b", "#55606e", "#0089a8", "#9a7400", "#8d4a2f"),
    *("#5c7f00", "#23307a", "#e0457b", "#00594f", "#a34bb5", "#b3261e", "#4a86e8", "#6b5b00", "#1b1b1b"),
)
MAX_LINES = 6


def spread_out(first: list[str], scores: dict[str, float]) -> list[str]:
    """`first`, and then each time the method whose score is furthest from all before, so that lines lie apart."""
    ordered = [method for method in dict.fromkeys(first) if method in scores] or list(scores)[:1]
    rest = [method for method in scores if method not in ordered]
    while rest and len(ordered) < MAX_LINES:
        furthest = max(rest, key=lambda method: min(abs(scores[method] - scores[o]) for o in ordered))
        rest.remove(furthest)
        ordered.append(furthest)
    return ordered + rest


def _lags(results: list[Result]) -> dict[str, float]:
    """Each method's mean distance from the winner on the same workload, in logarithms, the fastest first."""
    lags = defaultdict(list)
    for contest in contests(results):
        ranked = contest.ranked()
        for result in ranked:
            lags[result.method].append(math.log(result.time / ranked[0].time))
    means = {method: statistics.fmean(own) for method, own in lags.items()}
    return dict(sorted(means.items(), key=lambda item: item[1]))


def leading(problem: Problem) -> list[str]:
    """The methods that every chart starts with: the default, the winner, the user's own and the best peer."""
    ranked = problem.featured.ranked()
    by_kind = grouped(ranked, lambda result: result.kind)
    yours = by_kind.get("user", []) if len(by_kind) > 1 else []
    return [
        DEFAULT_METHOD,
        *(result.method for result in (*ranked[:1], *yours, *by_kind.get("peer", [])[:1])),
    ]


def colours(problem: Problem) -> dict[str, str]:
    """Every method's colour, with those that a chart of times starts with first."""
    swept = [result for sweep in problem.main_sweeps for result in sweep.results]
    ordered = spread_out(leading(problem), _lags(swept or problem.results))
    return dict(zip(dict.fromkeys([*ordered, *problem.by_method]), cycle(COLOURS)))
