# mypy: disable-error-code="operator,arg-type,type-var,return-value"
"""The map of the fastest right method over N x P, and the sizes at which the lead changes hands."""

from fastreg.bench import units
from fastreg.bench.ranking import Contest, contests, crossovers, grouped, sweep
from fastreg.bench.results import Result

from .blocks import Plot, Section, Table
from .style import Styles, canvas, finish, logarithmic


def _near(a: Result, b: Result) -> bool:
    return max(a.n, b.n) < 2.2 * min(a.n, b.n) and max(a.p, b.p) < 1.5 * min(a.p, b.p)


def _map(results: list[Result], styles: Styles, field: str) -> list[Plot]:
    decided = [contest for contest in contests(results) if contest.right]
    if len({c.first.n for c in decided}) < 2 or len({c.first.p for c in decided}) < 2:
        return []
    problem = decided[0].first.problem
    axes = canvas(f"{problem}: fastest right method{field}, and its lead", "rows, N", "columns, P")
    # A box that would cover another is left out, the summary's in-between sizes first.
    spaced: list[Contest] = []
    for contest in sorted(decided, key=lambda contest: contest.first.headline):
        if not any(_near(contest.first, other.first) for other in spaced):
            spaced.append(contest)
    for contest in spaced:
        winner = contest.first
        box = {"boxstyle": "square,pad=0.3", "facecolor": styles.colour(winner.method), "edgecolor": "white"}
        axes.plot(winner.n, winner.p, linestyle="none")
        lead = f"{contest.margin:.{1 if contest.margin < 9.95 else 0}f}" if contest.margin else "only"
        axes.text(
            winner.n, winner.p, lead, color="white", weight="bold", size=8, ha="center", va="center", bbox=box
        )
    axes.margins(0.07)
    logarithmic(axes, "x")
    logarithmic(axes, "y", base=2)
    styles.legend(
        axes, dict.fromkeys(c.first.method for c in spaced), marker="s", markersize=9, linestyle="none"
    )
    return [finish(axes, problem, "winners" + field)]


def winners(results: list[Result], styles: Styles) -> list[Section]:
    plots, rows = [], []
    synthetic = (result for result in results if result.data == "synthetic")
    for problem, group in grouped(synthetic, lambda result: result.problem).items():
        fields = {"": group}
        rivals = [result for result in group if result.method != "auto"]
        if problem == results[0].problem and 0 < len(rivals) < len(group):
            fields[" without auto"] = rivals
        for field, entrants in fields.items():
            plots += _map(entrants, styles, field) if sweep(group, "p") else []
            for axis, other in (("n", "p"), ("p", "n")):
                series = sweep(entrants, axis)
                for old, new, size in crossovers(series, axis):
                    held = f" at {other.upper()} = {getattr(series[0], other):,}" * (problem != "mse")
                    where = f"{axis.upper()} ≈ {units.figure(float(f'{size:.2g}'))}{held}"
                    rows.append((problem + field, where, old, new))
    if not plots and not any(sweep(group, "n") for group in grouped(results, lambda r: r.problem).values()):
        return []
    text = "Each box is a measured size, in the winner's colour, with the runner-up's time over the winner's."
    table = Table(("Problem", "Crossover", "Fastest below", "Fastest above"), "<<<<", rows, "Crossover sizes")
    ending = table if rows else "No crossover: one method leads each sweep from end to end."
    return [Section("Who wins where", [text, plots, ending] if plots else [ending])]
