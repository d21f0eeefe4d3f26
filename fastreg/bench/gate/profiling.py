"""Where a slower case spends its extra time. Profiling distorts timings, so it has processes of its own."""

import time
from contextlib import suppress
from pathlib import Path

from fastreg.bench.gate.checkout import Side
from fastreg.bench.gate.pair import BASE, HEAD, OutOfTime, Pair, Testbed
from fastreg.bench.gate.verdicts import FunctionTimes, Judgement, Trial
from fastreg.bench.remote import Failure

MAX_CASES, MAX_FUNCTIONS = 10, 3
MIN_TURNS, MAX_TURNS = 2, 7
TURN_SECONDS, CASE_SECONDS = 0.003, 2.0
MIN_SHARE = 0.1  # of the largest growth; less is noise


def _name(file: str, function: str, side: Side) -> str:
    """The same for both sides, wherever each keeps its files."""
    path = Path(file)
    if "site-packages" in path.parts:
        path = Path(*path.parts[path.parts.index("site-packages") + 1 :])
    elif path.is_relative_to(side.root):
        path = path.relative_to(side.root)
    else:
        path = Path(path.name)
    return f"{function} ({path})"


def _grown(pair: Pair, trial: Trial) -> list[FunctionTimes]:
    """Each function counts by its quickest turn, since noise only ever adds time."""
    calls = max(1, round(TURN_SECONDS / trial.effort))
    # Other programs cannot disturb processor time, but it is blind to a sleep.
    processor_time = all(pair.ask(index, "only_computes", calls) for index in (BASE, HEAD))
    best: tuple[dict[str, float], dict[str, float]] = {}, {}
    end = time.monotonic() + CASE_SECONDS
    for turn in range(MAX_TURNS):
        if turn >= MIN_TURNS and time.monotonic() > end:
            break
        for index in (BASE, HEAD):
            for (file, function), seconds in pair.ask(index, "profile", calls, processor_time).items():
                name = _name(file, function, pair.testbed.sides[index])
                best[index][name] = min(seconds, best[index].get(name, seconds))
    times = [FunctionTimes(name, best[BASE].get(name, 0.0), seconds) for name, seconds in best[HEAD].items()]
    ranked = sorted(times, key=lambda each: each.growth, reverse=True)[:MAX_FUNCTIONS]
    return [each for each in ranked if each.growth > max(MIN_SHARE * ranked[0].growth, 0)]


def profile_slower(testbed: Testbed, judgements: list[Judgement]) -> None:
    """Fill in the `profile` of the cases that slowed down most. It never changes a verdict."""
    slower = [each for each in judgements if each.verdict == "slower"]
    if not slower:
        return
    slower.sort(key=lambda each: each.ratio.estimate if each.ratio else 1, reverse=True)
    with suppress(OutOfTime), Pair(testbed) as pair:
        for trial in (each.trial for each in slower[:MAX_CASES]):
            if not any(pair.ready(trial.case)):
                with suppress(Failure):
                    trial.profile = _grown(pair, trial)
