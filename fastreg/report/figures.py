"""Line charts and rankings, drawn by matplotlib."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from fastreg.bench import units
from fastreg.bench.ranking import DEFAULT_DIGITS, Contest, is_enough
from fastreg.bench.results import WRONG_BELOW
from fastreg.bench.text import clipped

from . import bars, style
from .charts import Chart, Line
from .palette import ACCENT, INK, MUTED, WARNING

LABEL_HEIGHT = 0.052  # as a share of the axes
CHARACTER_WIDTH = 0.018
NAME_WIDTH = 20
MAX_BARS = 20
MAX_STEP_LABELS = 9
PLAIN_BAR, SHORT_BAR = "#a9b8cc", "#efc4c0"  # with enough digits, and with too few


@dataclass
class _Label:
    line: Line
    text: str
    x: float  # as shares of the axes
    y: float

    def beside(self, other: "_Label") -> bool:
        """Whether the two would overlap if they were level."""
        left, right = sorted((self, other), key=lambda label: label.x)
        return right.x < left.x + CHARACTER_WIDTH * len(left.text)


def _label_lines(axes: Axes, chart: Chart, lines: list[Line]) -> None:
    """Each name stands at the end of its line, lifted where it would cover the one below."""
    to_shares = axes.transScale + axes.transLimits
    labels = []
    for line in lines:
        exponent = "" if line.exponent is None else f"  {chart.symbol}^{line.exponent:.2f}"
        x, y = to_shares.transform(line.points[-1][:2])
        labels.append(_Label(line, clipped(line.label, NAME_WIDTH) + exponent, x + 0.015, y))
    placed: list[_Label] = []
    for label in sorted(labels, key=lambda label: label.y):
        label.y = max([label.y, *(other.y + LABEL_HEIGHT for other in placed if other.beside(label))])
        placed.append(label)
    overflow = max(placed[-1].y - 1, 0)
    for label in placed:
        place = (label.x, label.y - overflow)
        axes.text(
            *place, label.text, color=label.line.colour, size=8.5, va="center", transform=axes.transAxes
        )


def _slope_guides(axes: Axes, guides: dict[str, int]) -> None:
    """A fan of reference slopes in the lower right corner, which rising lines leave empty."""
    width, height = (np.log(high / low) for low, high in (axes.get_xlim(), axes.get_ylim()))
    for text, power in guides.items():
        slope = power * width / height
        run = min(0.17, 0.22 / slope)
        if run < 0.02:  # times that barely grow make every guide upright
            continue
        x, y = [0.76, 0.76 + run], [0.04, 0.04 + run * slope]
        axes.plot(x, y, ":", color=MUTED, linewidth=1, transform=axes.transAxes, scalex=False, scaley=False)
        axes.text(x[1] + 0.005, y[1], text, color=MUTED, size=8.5, transform=axes.transAxes)


def _scales(axes: Axes, chart: Chart) -> None:
    if chart.steps:
        stride = len(chart.steps) // MAX_STEP_LABELS + 1
        ticks = range(len(chart.steps))[::-stride]  # from the end, so that the newest run has its label
        axes.set_xticks(ticks, [clipped(chart.steps[tick], 14) for tick in ticks], rotation=20, ha="right")
    else:
        style.logarithmic(axes, "x")
        sizes = sorted({point.x for line in chart.lines for point in line.points})
        if len(sizes) <= 5 and chart.measure != "digits":
            axes.set_xticks(sizes)
    if chart.measure == "digits":
        axes.set(ylim=(-0.5, 15.8), yticks=range(0, 16, 3), ylabel="correct digits")
        axes.axhspan(-0.5, WRONG_BELOW, color=WARNING, alpha=0.06, linewidth=0)
    elif chart.measure == "ratio":
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
        axes.yaxis.set_major_formatter("{x:g}×")
    else:
        style.logarithmic(axes, "y", units.duration)


def draw_chart(axes: Axes, chart: Chart, prefix: str = "") -> None:
    lines = [line for line in chart.lines if line.shown]
    for line in lines:
        x, y, low, high, _ = zip(*line.points, strict=True)
        axes.plot(x, y, "--o" if line.dashed else "-o", color=line.colour, linewidth=1.7, markersize=3)
        if low != high:
            axes.fill_between(x, low, high, color=line.colour, alpha=0.13, linewidth=0)
        if wrong := [point[:2] for point in line.points if point.wrong]:
            axes.plot(*zip(*wrong, strict=True), "x", color=WARNING, markersize=8)
    style.title(axes, prefix + chart.title)
    axes.set_xlabel(chart.x_label)
    axes.margins(x=0.02)
    _scales(axes, chart)
    if chart.guides:
        _slope_guides(axes, chart.guides)
    _label_lines(axes, chart, lines)


def draw_ranking(axes: Axes, contest: Contest) -> None:
    shown = bars.of(contest)[:MAX_BARS]
    for place, bar in enumerate(shown):
        result, enough = bar.result, is_enough(bar.result, DEFAULT_DIGITS)
        colour = SHORT_BAR if not enough else ACCENT if place == 0 else PLAIN_BAR
        axes.barh(place, bar.length, height=0.62, color=colour)
        if bar.quartiles:
            axes.plot(bar.quartiles, [place, place], color=INK, linewidth=1.2)
        text = units.duration(result.time)
        if result.digits is not None:
            text += f", {units.digits(result.digits)} digits"
        end = max([bar.length, *(bar.quartiles or ())])
        axes.text(end + 1, place, f"» {text}" if bar.is_cut else text, size=8.5, va="center")
    axes.set_yticks(range(len(shown)), [clipped(bar.result.method, NAME_WIDTH) for bar in shown], size=9)
    axes.set(xlim=(0, 100), ylim=(max(len(shown), 5) - 0.4, -0.6), xticks=[])
    axes.grid(False)
    axes.spines["bottom"].set_visible(False)
    part = f"the first {MAX_BARS} of {len(contest.timed)}" if len(contest.timed) > MAX_BARS else ""
    style.title(axes, units.joined(contest.first.problem, units.shape(contest.first), part))


def chart_svg(chart: Chart, prefix: str = "") -> str:
    axes = style.canvas(bottom=0.17 if chart.steps else 0.12)
    draw_chart(axes, chart, prefix)
    return style.svg(axes.figure)


def ranking_svg(contest: Contest) -> str:
    axes = style.canvas(left=0.22, right=0.77, bottom=0.03)
    draw_ranking(axes, contest)
    return style.svg(axes.figure)
