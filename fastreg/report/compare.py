"""Two runs, case by case."""

import statistics
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from fastreg.bench import terminal, units
from fastreg.bench.results import THREAD_SWEEP, Result, Run
from fastreg.bench.text import Table

from . import history

THRESHOLD = 1.1
SAME_WITHIN = 1.3  # "same" needs quartiles that rule out a change this large
MIN_SAMPLES = 3
WORSE = ("now wrong", "now failed", "lost digits", "slower")
BETTER = ("faster", "now right")
VERDICTS = (*WORSE, *BETTER, "inconclusive", "not comparable", "same")


def _quartiles(result: Result) -> list[float] | None:
    """None where there are too few samples to tell a change from chance."""
    count = result.sample_count or len(result.samples or ())
    if 0 < count < MIN_SAMPLES:
        return None
    if result.spread:
        return result.spread
    return statistics.quantiles(result.samples, method="inclusive")[::2] if result.samples else None


def _verdict_on_time(old: Result, new: Result) -> str:
    before, after = _quartiles(old), _quartiles(new)
    if not (before and after):
        return "inconclusive"
    least, ratio, most = after[0] / before[1], new.time / old.time, after[1] / before[0]
    if ratio > THRESHOLD:
        return "slower" if least > 1 else "inconclusive"
    if ratio < 1 / THRESHOLD:
        return "faster" if most < 1 else "inconclusive"
    return "same" if least > 1 / SAME_WITHIN and most < SAME_WITHIN else "inconclusive"


@dataclass
class Change:
    old: Result
    new: Result

    @cached_property
    def verdict(self) -> str:
        old, new = self.old, self.new
        if old.version != new.version:
            return "not comparable"
        if new.status != old.status:
            return "now right" if new.status == "ok" else f"now {new.status}"
        if not new.timed:
            return "same"
        if old.digits is not None and new.digits is not None and new.digits < old.digits - 1:
            return "lost digits"
        return _verdict_on_time(old, new)

    @property
    def ratio(self) -> float | None:
        comparable = self.old.timed and self.new.timed and self.old.version == self.new.version
        return self.new.time / self.old.time if comparable else None

    @property
    def notable(self) -> bool:
        """Whether it changed, or may have."""
        moved = self.ratio is not None and not 1 / THRESHOLD <= self.ratio <= THRESHOLD
        return moved or bool(self.mood)

    @property
    def mood(self) -> str:
        return "worse" if self.verdict in WORSE else "better" if self.verdict in BETTER else ""

    @property
    def case(self) -> str:
        threads = f"threads={self.new.threads}" if self.new.data == THREAD_SWEEP else ""
        own = {name: value for name, value in (self.new.parameters or {}).items() if name != history.TAG}
        return units.joined(self.new.method, units.shape(replace(self.new, parameters=own)), threads)

    @property
    def outcome(self) -> str:
        if self.verdict == "lost digits":
            return f"lost digits, {units.digits(self.old.digits)} to {units.digits(self.new.digits)}"
        return self.verdict


def _cases(run: Run) -> dict[tuple[object, str], Result]:
    return {(r.workload, r.method): r for r in run.results if r.status != "skipped"}


def _rank(change: Change) -> tuple[int, float]:
    ratio = change.ratio or 1
    return VERDICTS.index(change.verdict), min(ratio, 1 / ratio)


@dataclass
class Comparison:
    before: Run
    after: Run

    @cached_property
    def changes(self) -> list[Change]:
        """The cases of both runs: the worst verdicts first, and within each the largest change."""
        olds = _cases(self.before)
        pairs = (Change(olds[key], new) for key, new in _cases(self.after).items() if key in olds)
        return sorted(pairs, key=_rank)

    @property
    def notable(self) -> list[Change]:
        return [change for change in self.changes if change.notable]

    @property
    def title(self) -> str:
        where = history.environment(self.after)
        return f"{self.after.label} against {self.before.label}" + (f", on {where}" if where else "")

    @property
    def headline(self) -> str:
        if not self.changes:
            return "The two runs have no case in common."
        counts = Counter(change.verdict for change in self.changes)
        tally = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
        return f"{units.counted(len(self.changes), 'case')} in both: {tally}."

    @property
    def details(self) -> list[str]:
        found = []
        if ratios := [change.ratio for change in self.changes if change.ratio]:
            mean = units.times(statistics.geometric_mean(ratios))
            found.append(f"The geometric mean of after / before is {mean}.")
        gone, added = (len(_cases(run)) - len(self.changes) for run in (self.before, self.after))
        if gone or added:
            found.append(f"{gone:,} ran only before, and {added:,} only after.")
        verdicts = {change.verdict for change in self.changes}
        if "inconclusive" in verdicts:
            found.append(f"Inconclusive cases have wide quartiles, or under {MIN_SAMPLES} samples.")
        if "not comparable" in verdicts:
            found.append("A case is not comparable when the benchmark itself has changed.")
        return found

    @property
    def warnings(self) -> list[str]:
        """What else differs between the runs, and could explain a change."""
        before, after, found = self.before.machine, self.after.machine, []
        old, new = before.get("versions", {}), after.get("versions", {})
        changed = [
            f"{name} {old.get(name, 'absent')} to {new.get(name, 'absent')}"
            for name in old | new
            if old.get(name) != new.get(name)
        ]
        if changed:
            found.append(f"Versions changed: {', '.join(changed)}.")
        for fact in ("cpu", "cores", "threads", "system", "blas"):
            if before.get(fact) and after.get(fact) and before[fact] != after[fact]:
                found.append(f"The runs differ in {fact}: {before[fact]} before, {after[fact]} after.")
        if order := before.get("ordered_by") or after.get("ordered_by"):
            found.append(
                f"No git repository here has these commits, so they are ordered by {order}. "
                "Run this inside the project's repository for their true order."
            )
        return found


def table(changes: list[Change]) -> Table:
    rows = [
        (
            change.new.problem,
            change.case,
            units.duration(change.old.seconds),
            units.duration(change.new.seconds),
            units.times(change.ratio),
            change.outcome,
        )
        for change in changes
    ]
    return Table(("Problem", "Case", "Before", "After", "Ratio", "Verdict"), rows, "<<>>><")


def comparisons(runs: list[Run]) -> list[Comparison]:
    """The last two runs of each environment that has two."""
    return [Comparison(*group[-2:]) for group in history.by_environment(runs) if len(group) > 1]


def comparison_text(runs: list[Run]) -> str:
    """The comparisons for the terminal, or the rankings where there is nothing to compare."""
    if not (found := comparisons(runs)):
        return terminal.describe(history.latest(runs))
    blocks = []
    for comparison in found:
        head = terminal.sentences(comparison.title, comparison.headline, " ".join(comparison.details))
        head += terminal.sentences(*comparison.warnings, max_lines=None)
        blocks.append(terminal.table_block(head, table(comparison.notable)))
    return terminal.fitted(blocks)
