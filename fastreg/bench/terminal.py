# mypy: disable-error-code="operator,arg-type,type-var,return-value"
"""A run as plain text: ranked tables, exponents, and what went wrong."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from . import units
from .ranking import Contest, contests, grouped, reigns, sweep
from .results import Result, Run

FEW = 4


def aligned(rows: Iterable[Sequence[str]], sides: str) -> list[str]:
    """`sides` has a < or > for each column."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = ([f"{c:{side}{w}}" for c, side, w in zip(row, sides, widths, strict=True)] for row in rows)
    return ["  " + "  ".join(row).rstrip() for row in cells]


RANKING_HEADER = ("rank", "method", "time", "relative", "digits", "memory", "status")


def ranking_rows(contest: Contest) -> list[tuple[str, ...]]:
    return [
        (
            str(rank) if result.status == "ok" else "",
            result.method,
            units.duration(result.seconds),
            units.times(result.time / contest.first.time if result.timed and contest.right else None),
            units.digits(result.digits),
            units.memory(result.peak_bytes),
            result.status + (f": {result.note}" if result.note else ""),
        )
        for rank, result in enumerate(contest.results, 1)
    ]


def featured(group: list[Result], favour_yours: bool = True) -> list[Contest]:
    """The contests worth a full table: all of a few, or else the tallest that most contenders entered."""
    found = contests(group)
    if len(found) <= FEW:
        return found
    crowd = max(sum(result.timed for result in contest.results) for contest in found)

    def appeal(contest: Contest) -> tuple[bool, int, bool, int, int]:
        timed, first = [result for result in contest.results if result.timed], contest.first
        yours = favour_yours * sum(result.kind == "user" for result in timed)
        return first.data == "synthetic", yours, len(timed) > 0.7 * crowd, first.n, first.p

    return [max(found, key=appeal)]


ADVICE_HEADER = ("Problem", "Sizes", "Use", "Lead", "Over")


def _advice(where: str, won: list[Contest]) -> tuple[str, ...]:
    leads = [contest.margin for contest in won if contest.margin]
    lead = " to ".join(dict.fromkeys(units.times(pick(leads, default=None)) for pick in (min, max)))
    seconds = Counter(contest.right[1].method for contest in won if contest.margin)
    over = ", ".join(name for name, _ in seconds.most_common(2)) + ", …" * (len(seconds) > 2)
    close = " (within noise)" * all(contest.close for contest in won)
    return won[0].first.problem, where, won[0].first.method, lead + close, over


def advice_rows(results: list[Result]) -> list[tuple[str, ...]]:
    """For each problem, the winner on each stretch of its sweeps, and then on the other workloads."""
    rows = []
    for problem, group in grouped(results, lambda result: result.problem).items():
        everything = contests(group)
        rest = {contest.first.workload: contest for contest in everything if contest.right}
        for axis, other in ("np", "pn") if len(everything) > 2 else ():
            for reign in reigns(sweep(group, axis)):
                ends = dict.fromkeys(f"{getattr(reign[end].first, axis):,}" for end in (0, -1))
                held = f", {other.upper()} = {getattr(reign[0].first, other):,}" * (problem != "mse")
                rows.append(_advice(f"{axis.upper()} = {' to '.join(ends)}{held}", reign))
                for contest in reign:
                    rest.pop(contest.first.workload, None)
        # Few workloads get a row each. Many share one for each winner, generated data apart from the rest.
        firsts = [contest.first for contest in rest.values()]
        by_winner = grouped(firsts, lambda result: (result.data == "synthetic", result.method)).values()
        for won in by_winner if len(everything) > FEW else [[first] for first in firsts]:
            where = "; ".join(map(units.shape, won[:2])) + f"; {len(won) - 2} more" * (len(won) > 2)
            rows.append(_advice(where, [rest[result.workload] for result in won]))
        undecided = (c.first for c in everything if not c.right and c.first.timed)
        rows += [(problem, units.shape(first), "none is right", "", "") for first in islice(undecided, FEW)]
    return rows


def table_facts(table: dict[str, Any]) -> list[str]:
    """What was read from the user's file, as sentences."""
    facts = [f"{table['path']}: {table['target']} on {len(table['features'])} features and an intercept."]
    facts.append(f"Used {table['rows']:,} rows; dropped {table['dropped']:,} with a missing value.")
    if table["left_out"]:
        facts.append(f"Left out, as not numeric: {', '.join(table['left_out'])}.")
    facts.append(f"Condition number, with columns at unit norm: {table['condition']:.3g}.")
    if table["dependent"]:
        facts[-1] = (
            f"Rank-deficient: rank {table['rank']} of {len(table['coefficients'])}, through "
            f"{', '.join(table['dependent'])}. The coefficients are those of least norm, and digits score "
            f"the fitted values. Condition number of the independent columns: {table['condition']:.3g}."
        )
    return facts


def coefficient_rows(table: dict[str, Any]) -> list[tuple[str, str]]:
    names = ["(intercept)", *table["features"]]
    return [(name, f"{value:.9g}") for name, value in zip(names, table["coefficients"], strict=True)]


def troubles(results: list[Result]) -> list[str]:
    """Absent peers, failures, and the user's own wrong answers, one line for each cause."""
    lines = sorted({r.note for r in results if r.note and r.note.startswith("absent")})
    bad = (r for r in results if r.status == "failed" or (r.status == "wrong" and r.kind == "user"))
    for group in grouped(bad, lambda r: (r.problem, r.method, r.status, r.note)).values():
        first, more = group[0], f" and {len(group) - 1} more" * (len(group) > 1)
        cause = first.note or "fewer than 6 correct digits"
        lines.append(
            f"{first.status}: {first.method} ({first.problem}) at {units.shape(first)}{more}: {cause}"
        )
    return lines


def cautions(run: Run) -> list[str]:
    found = ["Interrupted: these are the results measured until then."] * run.interrupted
    if (load := run.machine.get("other_load")) and load > 0.15 * run.machine.get("cores", 1):
        found.append(
            f"Other programs kept {load:.1f} cores busy, which slows threaded methods most. "
            "Rerun on a quiet machine before relying on these times."
        )
    return found


def describe(run: Run) -> str:
    lines = []
    for problem, group in grouped(run.results, lambda result: result.problem).items():
        for contest in featured(group):
            lines += ["", f"{problem}, {units.shape(contest.first)}"]
            lines += aligned([RANKING_HEADER, *ranking_rows(contest)], "><>>>><")
        growth = [
            (c.method, units.exponent(c.n_exponent, c.n_interval), units.exponent(c.p_exponent, c.p_interval))
            for c in run.complexity
            if c.problem == problem and any(r.method == c.method and r.kind == "user" for r in group)
        ]
        if growth:
            lines += ["", *aligned([("method", "exponent in N", "exponent in P"), *growth], "<<<")]
    if advice := advice_rows(run.results):
        header = [word.lower() for word in ADVICE_HEADER[:-1]]
        lines += ["", "The fastest right method, and its lead over the next"]
        lines += aligned([header, *(row[:-1] for row in advice)], "<<<<")
    if run.table:
        lines += ["", *table_facts(run.table)]
        lines += aligned([("column", "coefficient"), *coefficient_rows(run.table)], "<>")
    if found := troubles(run.results):
        lines += ["", *found]
    for caution in cautions(run):
        lines += ["", caution]
    return "\n".join(lines[1:])
