"""What to use, in sentences. The terminal, the notebook and the page all take their answers from here."""

import math
import statistics
from itertools import pairwise
from typing import NamedTuple

from . import units
from .ranking import DEFAULT_DIGITS, Contest, Problem, Sweep, contests, is_enough
from .results import CASE, Result, Run

NOISY_SPREAD = 0.1  # the distance between a timing's quartiles, as a share of its median
BUSY_SHARE = 0.15  # of the cores


class Advice(NamedTuple):
    headline: str
    detail: str = ""
    warning: str = ""
    method: str | None = None  # the one recommended


def shortfalls(problem: Problem, method: str, digits: float = DEFAULT_DIGITS) -> list[Result]:
    """Where in the problem a method failed or kept too few digits, with the fewest digits first."""
    short = [r for r in problem.by_method[method] if r.status != "skipped" and not is_enough(r, digits)]
    return sorted(short, key=lambda result: (not result.timed, result.digits or 0))


def flaw(result: Result) -> str:
    """Completes a sentence that starts with the method's name."""
    if not result.timed:
        what = "fails"
    elif result.digits is None:
        what = "is wrong"
    else:
        what = f"keeps only {units.digits(result.digits)} digits"
    return f"{what} at {units.shape(result)}" if units.shape(result) else what


def too_close(one: Result, other: Result) -> bool:
    """Whether two timings' quartiles overlap."""
    if not (one.spread and other.spread):
        return False
    return one.spread[0] <= other.spread[1] and other.spread[0] <= one.spread[1]


def _warning(problem: Problem, eligible: list[Result], digits: float) -> str:
    pick = eligible[0]
    short = shortfalls(problem, pick.method, digits)
    if not short:
        return ""
    warning = f"{pick.method} is not safe on all data: it {flaw(short[0])}"
    if len(short) > 1:
        warning += f", and falls short in {units.counted(len(short) - 1, 'more case')}"
    for other in eligible[1:]:
        tried = {result.workload for result in problem.by_method[other.method] if result.timed}
        if short[0].workload in tried and not shortfalls(problem, other.method, digits):
            cost = units.times(other.time / pick.time)
            return f"{warning}. {other.method} never fell short, and takes {cost} as long here."
    return f"{warning}."


def _rivals(contest: Contest, eligible: list[Result]) -> list[str]:
    pick, sentences = eligible[0], []
    if len(eligible) > 1:
        second = eligible[1]
        lead = f"The next best, {second.method}, takes {units.times(second.time / pick.time)} as long"
        sentences.append(f"{lead}, which is within the noise." if too_close(pick, second) else f"{lead}.")
    fastest = min(contest.timed, key=lambda result: result.time)
    if fastest.time < pick.time:
        kept = "is wrong" if fastest.digits is None else f"keeps only {units.digits(fastest.digits)} digits"
        sentences.append(f"{fastest.method} is faster, but {kept}.")
    return sentences


def _range_of_cases(contest: Contest) -> Advice:
    """Cases that do different jobs have no winner."""
    timed = sorted(contest.timed, key=lambda result: result.time)
    least, most = units.duration(timed[0].time), units.duration(timed[-1].time)
    if len(timed) == 1:
        return Advice(f"{timed[0].method} takes {least}.")
    return Advice(
        f"These {len(timed)} cases take from {least} to {most}.", f"The longest is {timed[-1].method}."
    )


def advise(problem: Problem, contest: Contest, digits: float = DEFAULT_DIGITS) -> Advice:
    """The fastest contender that keeps `digits` correct digits, and what else a reader must know of it."""
    if not contest.timed:
        return Advice("Nothing was timed here.")
    if not contest.has_rivals:
        return _range_of_cases(contest)
    eligible = contest.eligible(digits)
    if not eligible:
        best = max(contest.timed, key=lambda result: result.digits or 0)
        if best.digits is None:
            return Advice("No contender is right here.")
        closest = f"{best.method} comes closest, with {units.digits(best.digits)}."
        return Advice(f"No contender keeps {digits:g} correct digits here.", closest)

    pick, detail = eligible[0], _rivals(contest, eligible)
    time = units.duration(pick.time)
    if pick.digits is not None:
        headline = f"Use {pick.method}: it takes {time} and keeps {units.digits(pick.digits)} correct digits."
    else:
        is_fastest = "is the fastest, at" if len(eligible) > 1 else "takes"
        headline = f"{pick.method} {is_fastest} {time}."
        detail.append("Its answer was not checked.")
    return Advice(headline, " ".join(detail), _warning(problem, eligible, digits), pick.method)


class Crossover(NamedTuple):
    below: str
    above: str
    size: float


def crossovers(sweep: Sweep) -> list[Crossover]:
    """Where the lead changes hands: the size at which the two lines cross on a log-log plot."""
    found = []
    for before, after in pairwise(contest for contest in contests(sweep.results) if contest.eligible()):
        old, new = before.eligible()[0], after.eligible()[0]
        if old.method == new.method:
            continue
        behind, overtaken = before.of(new.method), after.of(old.method)
        share = 0.5
        if behind and overtaken and behind.time > old.time and overtaken.time > new.time:
            gap, lead = math.log(behind.time / old.time), math.log(overtaken.time / new.time)
            share = gap / (gap + lead)
        size = sweep.size(old) * (sweep.size(new) / sweep.size(old)) ** share
        found.append(Crossover(old.method, new.method, size))
    return found


def leaders(problem: Problem, sweep: Sweep) -> str:
    """Who is fastest along a sweep, and which of them are wrong elsewhere."""
    decided = [contest.eligible()[0] for contest in contests(sweep.results) if contest.eligible()]
    if not decided or decided[0].kind == CASE or len({result.method for result in sweep.results}) < 2:
        return ""
    changes = crossovers(sweep)
    stretches = []
    for change in changes:
        rough_size = float(f"{change.size:.2g}")
        stretches.append(f"{change.below} up to {sweep.axis.upper()} ≈ {rough_size:,.0f}")
    last = f"then {changes[-1].above}" if changes else f"{decided[0].method}, throughout"
    opening = "Fastest" if decided[0].digits is None else f"Fastest with {DEFAULT_DIGITS} digits"
    return " ".join([f"{opening}: {units.joined(*stretches, last)}.", *flaws(problem, decided)])


def flaws(problem: Problem, winners: list[Result]) -> list[str]:
    """A sentence for each winner that falls short somewhere in the problem."""
    methods = dict.fromkeys(result.method for result in winners)
    return [f"{method} {flaw(short[0])}." for method in methods if (short := shortfalls(problem, method))]


def cautions(run: Run) -> list[str]:
    """What a reader must know before trusting any of a run's times."""
    found = []
    if run.interrupted:
        found.append("Interrupted: these are the results measured until then.")
    signs = []
    spreads = [(r.spread[1] - r.spread[0]) / r.time for r in run.results if r.spread and r.timed]
    if spreads and (typical := statistics.median(spreads)) > NOISY_SPREAD:
        signs.append(f"a typical timing varies by {typical:.0%}")
    load = run.machine.get("other_load") or 0
    if load > BUSY_SHARE * (run.machine.get("cores") or 1):
        signs.append(f"other programs kept {load:.1f} cores busy")
    if signs:
        found.append(f"A noisy run: {', and '.join(signs)}. Rerun on a quiet machine to settle close calls.")
    return found
