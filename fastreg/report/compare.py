"""Two runs, case by case."""

import statistics
from collections import Counter

from fastreg.bench import terminal, units
from fastreg.bench.results import Result, Run

from .blocks import Folded, Section, Table

THRESHOLD = 1.1
VERDICTS = ("now wrong", "now failed", "lost digits", "slower", "faster", "now right", "same")
HEADER = ("Problem", "Method", "Size", "Before", "After", "After / before", "Digits", "Verdict")
SIDES = "<<<>>>><"


def _verdict(old: Result, new: Result) -> str:
    if new.status != old.status:
        return "now right" if new.status == "ok" else f"now {new.status}"
    if not new.timed:
        return "same"
    if old.digits is not None and new.digits is not None and new.digits < old.digits - 1:
        return "lost digits"
    (old_low, old_high), (new_low, new_high) = (r.spread or (r.time, r.time) for r in (old, new))
    if new.time > THRESHOLD * old.time and new_low > old_high:
        return "slower"
    return "faster" if old.time > THRESHOLD * new.time and old_low > new_high else "same"


def _compare(before: Run, after: Run) -> tuple[list[str], list[tuple[str, ...]]]:
    """Sentences, and a row for each shared case, worst first."""
    olds, news = (
        {(r.workload, r.method): r for r in run.results if r.status != "skipped"} for run in (before, after)
    )
    pairs = [(olds[key], news[key]) for key in news if key in olds]
    pairs.sort(key=lambda pair: (VERDICTS.index(_verdict(*pair)), pair[0].time / pair[1].time))
    rows: list[tuple[str, ...]] = [
        (
            *(new.problem, new.method, units.shape(new)),
            *(units.duration(old.seconds), units.duration(new.seconds)),
            units.times(new.time / old.time if old.timed and new.timed else None),
            f"{units.digits(old.digits)} to {units.digits(new.digits)}",
            _verdict(old, new),
        )
        for old, new in pairs
    ]
    counts = "".join(f", {count} {verdict}" for verdict, count in Counter(row[-1] for row in rows).items())
    sentences = [
        f"{after.label} against {before.label}: {len(pairs)} cases in both{counts}. "
        f"{len(olds) - len(pairs)} ran only before, and {len(news) - len(pairs)} only after."
    ]
    if ratios := [new.time / old.time for old, new in pairs if old.timed and new.timed]:
        sentences.append(
            f"The geometric mean of after / before is {units.times(statistics.geometric_mean(ratios))}. "
            "Slower and faster mean over 10%, with quartiles apart. Separate runs drift; fastreg check "
            "measures side by side."
        )
    for fact in ("cpu", "threads", "blas"):
        old_fact, new_fact = before.machine.get(fact), after.machine.get(fact)
        if old_fact and new_fact and old_fact != new_fact:
            sentences.append(f"The runs differ in {fact}: {old_fact} before, {new_fact} after.")
    return sentences, rows


def _changed(rows: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """The two ends of a long list: the worst changes and the best."""
    changed = [row for row in rows if row[-1] != "same"]
    return changed if len(changed) <= 30 else changed[:20] + changed[-10:]


def comparison(before: Run, after: Run) -> Section:
    sentences, rows = _compare(before, after)
    section = Section("Comparison", [*sentences])
    if changed := _changed(rows):
        section.blocks.append(Table(HEADER, SIDES, changed, "The largest changes"))
    if rows:
        section.blocks.append(Folded(f"All {len(rows)} cases", [Table(HEADER, SIDES, rows)]))
    return section


def comparison_text(runs: list[Run]) -> str:
    sentences, rows = _compare(*runs[-2:])
    changed = _changed(rows)
    return "\n".join(sentences + (["", *terminal.aligned([HEADER, *changed], SIDES)] if changed else []))
