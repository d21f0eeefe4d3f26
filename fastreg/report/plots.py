# mypy: disable-error-code="operator,arg-type,type-var,return-value"
"""Line plots: time against size, threads and commits, and digits against condition and time."""

from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fastreg.bench import terminal, units
from fastreg.bench.ranking import grouped, sweep
from fastreg.bench.results import THREAD_SWEEP, Result, Run
from fastreg.catalog import WRONG_BELOW

from .blocks import Plot
from .style import Styles, canvas, finish, label, logarithmic, time_axis

MOST_LINES = 12
WRONG: dict[str, Any] = {"color": "#c00000", "marker": "x", "markersize": 8, "linestyle": "none", "zorder": 4}
Measure = Callable[[Result], float]


def _lines(axes: Axes, styles: Styles, results: list[Result], x: Measure, y: Measure | None = None) -> None:
    """A line for each method: of `y`, or of time with its quartiles as a band and wrong answers crossed."""
    height = y or (lambda result: result.time)
    lines = grouped(sorted(results, key=x), lambda result: result.method)
    for method, own in lines.items():
        axes.plot([x(r) for r in own], [height(r) for r in own], **styles.line(method))
        if not y:
            low, high = zip(*(r.spread or (r.time, r.time) for r in own), strict=True)
            axes.fill_between(
                [x(r) for r in own], low, high, color=styles.colour(method), alpha=0.18, linewidth=0
            )
    extra = []
    if wrong := [r for r in results if r.status == "wrong" and not y]:
        axes.plot([x(r) for r in wrong], [r.time for r in wrong], **WRONG)
        extra.append(Line2D([], [], label="wrong answer", **WRONG))
    # The legend reads in the order in which the lines end, top to bottom.
    styles.legend(
        axes, sorted(lines, key=lambda method: (x(lines[method][-1]), -height(lines[method][-1]))), extra
    )


def _panels(results: list[Result]) -> list[tuple[tuple[str, ...], list[Result]]]:
    """Too many lines are split into the peers and the textbook methods, each beside auto and the user's."""
    if len({r.method for r in results}) <= MOST_LINES or not {"peer", "fastreg"} <= {r.kind for r in results}:
        return [((), results)]
    return [
        ((), [r for r in results if r.kind != "fastreg" or r.method == "auto"]),
        (("textbook",), [r for r in results if r.kind != "peer"]),
    ]


def _title(problem: str, panel: tuple[str, ...], subject: str) -> str:
    return f"{problem}{', textbook methods' * bool(panel)}: {subject}"


def time_against_size(results: list[Result], styles: Styles) -> list[Plot]:
    plots = []
    for axis, other, name in (("n", "p", "rows, N"), ("p", "n", "columns, P")):
        series = sweep(results, axis)
        for panel, shown in _panels(series) if series else ():
            problem, fixed = shown[0].problem, f" at {other.upper()} = {getattr(shown[0], other):,}"
            subject = f"time against {axis.upper()}" + fixed * (problem != "mse")
            axes = canvas(_title(problem, panel, subject), name, "time per call")
            _lines(axes, styles, shown, (lambda r: r.n) if axis == "n" else (lambda r: r.p))
            logarithmic(axes, "x", base=2 if axis == "p" else 10)
            time_axis(axes)
            plots.append(finish(axes, problem, "time", axis, *panel))
    return plots


def ranking(results: list[Result], styles: Styles) -> list[Plot]:
    """For a problem without a sweep: each method's time at one size."""
    timed = [result for result in terminal.featured(results)[-1].results if result.timed][::-1]
    if not timed:
        return []
    axes = canvas(f"{timed[0].problem}: {units.shape(timed[0])}", "time per call", "")
    axes.figure.subplots_adjust(left=0.3, right=0.95)
    for place, r in enumerate(timed):
        axes.plot(r.spread or [], [place] * len(r.spread or []), color=styles.colour(r.method))
        axes.plot(r.time, place, **styles.line(r.method, markersize=7))
    names = [label(r.method, 18) + " (wrong)" * (r.status == "wrong") for r in timed]
    axes.set_yticks(range(len(timed)), names, fontsize=9)
    time_axis(axes, "x")
    return [finish(axes, timed[0].problem, "ranking")]


def _digits_axis(axes: Axes) -> None:
    axes.set(ylim=(-0.6, 15.6), yticks=range(0, 16, 3))
    axes.axhspan(-0.6, WRONG_BELOW, color="#c00000", alpha=0.06, linewidth=0)
    axes.text(0.01, WRONG_BELOW - 0.9, "wrong", color="#c00000", transform=axes.get_yaxis_transform())


def accuracy(results: list[Result], styles: Styles) -> list[Plot]:
    """Digits against condition number, and against time on the workload that best tells methods apart."""
    scored = [r for r in results if r.timed and r.digits is not None and r.data != THREAD_SWEEP]
    conditioned = [r for r in scored if r.data.startswith("condition") and r.condition and not r.headline]
    plots = []
    for panel, shown in _panels(conditioned) if conditioned else ():
        problem = shown[0].problem
        x = "condition number, with columns at unit norm"
        axes = canvas(_title(problem, panel, "correct digits against condition"), x, "correct digits")
        _lines(axes, styles, shown, lambda r: r.condition or 1, lambda r: r.digits or 0)
        logarithmic(axes, "x", lambda value: f"{value:.0e}".replace("e+0", "e").replace("e+", "e"))
        _digits_axis(axes)
        plots.append(finish(axes, problem, "digits-condition", *panel))
    if scored:
        hard = [r for r in conditioned if 1e3 < (r.condition or 0) < 1e5]
        shown = terminal.featured(hard or scored)[-1].results
        title = f"{shown[0].problem}: digits against time, {units.shape(shown[0])}"
        axes = canvas(title, "time per call", "correct digits")
        for r in shown:
            axes.plot(r.time, r.digits or 0, **styles.line(r.method, markersize=8, alpha=0.85))
        styles.legend(axes, [r.method for r in shown], linestyle="none", markersize=6)
        time_axis(axes, "x")
        _digits_axis(axes)
        plots.append(finish(axes, shown[0].problem, "digits-time"))
    return plots


def threads(results: list[Result], styles: Styles) -> list[Plot]:
    shown = [result for result in results if result.data == THREAD_SWEEP and result.timed]
    if not shown:
        return []
    first = shown[0]
    title = f"{first.problem}: speed against threads at {first.n:,} × {first.p}"
    axes = canvas(title, "threads", "million rows a second")
    _lines(axes, styles, shown, lambda r: r.threads or 1, lambda r: r.n / r.time / 1e6)
    axes.set(xticks=sorted({result.threads or 1 for result in shown}), ylim=(0, None))
    return [finish(axes, first.problem, "threads")]


def history(runs: list[Run], styles: Styles) -> list[Plot]:
    """For each problem, the large workload that was measured most often."""
    place = {id(result): index for index, run in enumerate(runs) for result in run.results}
    timed = [result for run in runs for result in run.results if result.timed]
    plots = []
    for problem, group in grouped(timed, lambda result: result.problem).items():
        by_workload = grouped(group, lambda result: result.workload).values()
        series = max(by_workload, key=lambda own: (len({place[id(r)] for r in own}), len(own), own[0].n))
        for panel, shown in _panels(series) if len({place[id(r)] for r in series}) > 1 else ():
            axes = canvas(_title(problem, panel, f"history at {units.shape(shown[0])}"), "", "time per call")
            _lines(axes, styles, shown, lambda result: place[id(result)])
            ticks = range(len(runs))[:: -(len(runs) // 9 + 1)]
            axes.set_xticks(ticks, [label(runs[tick].label, 16) for tick in ticks], rotation=25, ha="right")
            axes.figure.subplots_adjust(bottom=0.2, left=0.16)
            time_axis(axes)
            plots.append(finish(axes, problem, "history", *panel))
    return plots
