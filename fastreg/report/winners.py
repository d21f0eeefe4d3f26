"""The map of the fastest method with enough digits, over N and P."""

from typing import NamedTuple

from matplotlib.lines import Line2D

from fastreg.bench import advice, units
from fastreg.bench.ranking import DEFAULT_DIGITS, Problem
from fastreg.bench.results import Result
from fastreg.bench.text import clipped

from . import style

BOX_WIDTH, BOX_HEIGHT = 2.2, 1.5  # as factors in N and in P, since both axes are logarithmic


class _Cell(NamedTuple):
    n: int
    p: int
    winner: Result
    lead: float | None

    def covers(self, other: "_Cell") -> bool:
        return 1 / BOX_WIDTH < self.n / other.n < BOX_WIDTH and 1 / BOX_HEIGHT < self.p / other.p < BOX_HEIGHT

    @property
    def text(self) -> str:
        if self.lead is None:
            return "only"
        return f"{self.lead:.1f}" if round(self.lead, 1) < 10 else f"{self.lead:.0f}"


def _cells(problem: Problem) -> list[_Cell]:
    """One for each size of the featured data. Where two would overlap, the sweep's size stays."""
    variant = units.variant(problem.featured.first)
    cells: list[_Cell] = []
    for contest in sorted(problem.contests, key=lambda contest: bool(contest.first.headline)):
        first, eligible = contest.first, contest.eligible()
        if eligible and first.n and first.p and contest.has_rivals and units.variant(first) == variant:
            lead = eligible[1].time / eligible[0].time if eligible[1:] else None
            cell = _Cell(first.n, first.p, eligible[0], lead)
            if not any(cell.covers(other) for other in cells):
                cells.append(cell)
    return cells


def draw(problem: Problem, colours: dict[str, str]) -> tuple[str, str] | None:
    """The SVG and its caption, if both sizes were swept."""
    cells = _cells(problem)
    if len(problem.main_sweeps) < 2 or len(colours) < 2 or len(cells) < 4:
        return None
    axes = style.canvas()
    axes.plot([cell.n for cell in cells], [cell.p for cell in cells], linestyle="none")
    for cell in cells:
        box = {"boxstyle": "round,pad=0.3", "facecolor": colours[cell.winner.method], "edgecolor": "white"}
        axes.text(
            cell.n,
            cell.p,
            cell.text,
            color="white",
            weight="bold",
            size=8,
            ha="center",
            va="center",
            bbox=box,
        )
    axes.set(xlabel="N", ylabel="P")
    axes.margins(0.07)
    style.logarithmic(axes, "x")
    style.logarithmic(axes, "y")
    variant = units.variant(cells[0].winner)
    style.title(axes, units.joined(f"{problem.name}: the fastest at each size", variant))

    methods = dict.fromkeys(cell.winner.method for cell in cells)
    handles = [Line2D([], [], color=colours[m], marker="s", markersize=9, linestyle="none") for m in methods]
    names = [f"{clipped(m, 20)}{' †' if advice.shortfalls(problem, m) else ''}" for m in methods]
    style.legend(axes, handles, names)

    scored = f" that keeps {DEFAULT_DIGITS} digits" if cells[0].winner.digits is not None else ""
    caption = f"Each box has the colour of the fastest method{scored}, and holds its lead over the next."
    flaws = advice.flaws(problem, [cell.winner for cell in cells])
    return style.svg(axes.figure), " ".join([caption, *(f"† {flaw}" for flaw in flaws)])
