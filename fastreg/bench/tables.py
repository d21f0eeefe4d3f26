"""The tables and lists of a run that both the terminal and the report show."""

from typing import Any

from . import advice, units
from .ranking import DEFAULT_DIGITS, Contest, Problem, grouped, is_enough
from .results import WRONG_BELOW, Complexity, Result
from .text import Table


def _without_empty_columns(table: Table) -> Table:
    columns = range(len(table.header))
    kept = [i for i in columns if any(row[i] not in ("", units.NOTHING) for row in table.rows)]
    rows = [[row[i] for i in kept] for row in table.rows]
    return Table([table.header[i] for i in kept], rows, "".join(table.sides[i] for i in kept))


def _status(result: Result) -> str:
    if result.status != "ok":
        return result.status
    return "" if is_enough(result, DEFAULT_DIGITS) else f"under {DEFAULT_DIGITS} digits"


def ranking(contest: Contest) -> Table:
    ranked = contest.ranked()
    rows = [
        (
            result.method,
            units.duration(result.time),
            units.times(result.time / ranked[0].time),
            units.digits(result.digits),
            units.memory(result.peak_bytes),
            _status(result),
        )
        for result in ranked
    ]
    return _without_empty_columns(
        Table(("Method", "Time", "Relative", "Digits", "Memory", ""), rows, "<>>>><")
    )


def _overview_row(problem: Problem) -> list[str]:
    contest = problem.featured
    eligible, where = contest.eligible(), [problem.name, units.shape(contest.first)]
    if not eligible:
        return [*where, "none", "", "", "", ""]
    pick = eligible[0]
    if not contest.has_rivals:
        times = dict.fromkeys(units.duration(result.time) for result in (pick, eligible[-1]))
        return [*where, "", " to ".join(times), "", "", ""]
    lead = f"{units.times(eligible[1].time / pick.time)} over {eligible[1].method}" if eligible[1:] else ""
    short = advice.shortfalls(problem, pick.method)
    warning = advice.flaw(short[0]) if short else ""
    return [*where, pick.method, units.duration(pick.time), units.digits(pick.digits), lead, warning]


def overview(problems: list[Problem]) -> Table:
    """A row for each problem: the fastest contender with enough digits, at the featured size."""
    header = ("Problem", "Size", "Fastest", "Time", "Digits", "Lead", "But it")
    return _without_empty_columns(Table(header, [_overview_row(p) for p in problems], "<<<>><<"))


def exponents(rows: list[Complexity]) -> Table:
    cells = [
        (
            row.method,
            str(row.declared or units.NOTHING),
            units.exponent(row.n_exponent, row.n_interval),
            units.exponent(row.p_exponent, row.p_interval),
            str(row.note or ""),
        )
        for row in rows
    ]
    header = ("Method", "Declared cost", "Exponent in N", "Exponent in P", "Note")
    return _without_empty_columns(Table(header, cells, "<<<<<"))


def data_facts(table: dict[str, Any]) -> list[str]:
    """What was read from the user's file, as sentences."""
    facts = [
        f"{table['path']}: {table['target']} on {len(table['features'])} features and an intercept.",
        f"Used {table['rows']:,} rows; dropped {table['dropped']:,} with a missing value.",
    ]
    if table["left_out"]:
        facts.append(f"Left out, as not numeric: {', '.join(table['left_out'])}.")
    if table["dependent"]:
        facts.append(
            f"Rank-deficient: rank {table['rank']} of {len(table['coefficients'])}, through "
            f"{', '.join(table['dependent'])}. The coefficients are those of least norm, and digits score "
            f"the fitted values. Condition number of the independent columns: {table['condition']:.3g}."
        )
    else:
        facts.append(f"Condition number, with columns at unit norm: {table['condition']:.3g}.")
    return facts


def coefficients(table: dict[str, Any]) -> Table:
    names = ["(intercept)", *table["features"]]
    rows = [(str(name), f"{value:.9g}") for name, value in zip(names, table["coefficients"], strict=True)]
    return Table(("Column", "Coefficient"), rows, "<>")


def troubles(results: list[Result]) -> list[str]:
    """A line for each cause: the user's own wrong answers and failures, then other failures and absent peers."""
    bad = [r for r in results if r.status == "failed" or (r.status == "wrong" and r.kind == "user")]
    bad.sort(key=lambda result: result.kind != "user")
    lines = []
    for first, *others in grouped(bad, lambda r: (r.problem, r.method, r.status, r.note)).values():
        line = f"{first.status}: {first.method} ({first.problem})"
        if shape := units.shape(first):
            line += f" at {shape}"
        if others:
            line += f" and {len(others)} more"
        if first.note:
            line += f": {first.note}"
        elif first.status == "wrong":
            line += f": fewer than {WRONG_BELOW} correct digits"
        lines.append(line)
    return lines + sorted({r.note for r in results if r.note and r.note.startswith("absent")})
