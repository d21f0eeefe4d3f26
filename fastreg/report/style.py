"""How every plot looks, and the one colour and marker that each method keeps."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from fastreg.bench import units
from fastreg.bench.ranking import grouped
from fastreg.bench.results import Result

from .blocks import Plot

RC: dict[Any, Any] = {
    "text.parse_math": False,  # a name such as $x$ stays text
    "svg.fonttype": "none",
    "svg.hashsalt": "fastreg",
    "font.size": 10.5,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.titlesize": 11.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
}
COLOURS = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#a8a800", "#17becf"),
    *("#00308f", "#808080", "#e6ab02", "#00695c", "#b0005a", "#7fb8e8", "#6a1b9a", "#74c476", "#b35806"),
    *("#ff9896", "#556b2f", "#c49cde", "#37474f"),
)
MARKERS = "osD^vP<>p*h"
DASHES = {"peer": "--", "user": "-."}


def label(text: str, most: int = 26) -> str:
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= most else text[: most - 1] + "…"


def count(value: float) -> str:
    for suffix, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if value >= size and value % size == 0:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"


class Styles:
    """Gives each method the colour that is rarest among the methods it shares a problem with."""

    def __init__(self, results: Iterable[Result]) -> None:
        by_method = grouped(results, lambda result: result.method)
        problems = {method: {result.problem for result in group} for method, group in by_method.items()}
        self.kinds = {method: group[0].kind for method, group in by_method.items()}
        self.index: dict[str, int] = {}
        for method in (name for name in by_method if name != "auto"):
            near = Counter(index for other, index in self.index.items() if problems[other] & problems[method])
            self.index[method] = min(range(len(COLOURS)), key=near.__getitem__)

    def colour(self, method: str) -> str:
        return "#111111" if method == "auto" else COLOURS[self.index[method]]

    def line(self, method: str, **changes: Any) -> dict[str, Any]:
        bold = method == "auto" or self.kinds[method] == "user"
        return {
            "color": self.colour(method),
            "marker": MARKERS[self.index.get(method, 0) % len(MARKERS)],
            "markersize": 4.5,
            "linestyle": DASHES.get(self.kinds[method], "-"),
            "linewidth": 2.3 if bold else 1.3,
            "zorder": 3 if bold else 2,
            **changes,
        }

    def legend(
        self, axes: Axes, methods: Iterable[str], extra: Iterable[Line2D] = (), **changes: Any
    ) -> None:
        handles = [Line2D([], [], label=label(method), **self.line(method, **changes)) for method in methods]
        # Names are set afterwards, because a legend may drop those that start with an underscore.
        handles += extra
        names = [str(handle.get_label()) for handle in handles]
        options = {"frameon": False, "fontsize": 9.5 if len(names) < 15 else 8.5, "labelspacing": 0.4}
        legend = axes.legend(handles, ["x"] * len(names), loc="upper left", bbox_to_anchor=(1, 1), **options)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)


def canvas(title: str, x: str, y: str) -> Axes:
    axes = Figure(figsize=(6.8, 4.2)).add_subplot()
    axes.figure.subplots_adjust(left=0.125, right=0.725, bottom=0.125, top=0.91)
    axes.set(xlabel=x, ylabel=y)
    axes.set_title(label(title, 70), loc="left")
    return axes


def logarithmic(axes: Axes, which: str, show: Any = count, base: int = 10) -> None:
    """Call it after plotting: an axis that spans little gets more ticks than the powers of its base."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axes.get_xlim() if which == "x" else axes.get_ylim()
    between = (1,) if high > 40 * low or base == 2 else (1, 2, 5)
    axis.set_major_locator(LogLocator(base, between, numticks=10 if which == "y" or base == 2 else 8))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: show(value)))


def time_axis(axes: Axes, which: str = "y") -> None:
    logarithmic(axes, which, units.duration)


def finish(axes: Axes, *name: str) -> Plot:
    figure, output = axes.figure, io.BytesIO()
    assert isinstance(figure, Figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the reader's browser supplies the fonts
        FigureCanvasSVG(figure).print_svg(
            output, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    # Hundredths of a point are enough, and the indentation is most of the rest.
    svg = re.sub(rb"(?<=[ \"]\d\d\.\d\d)\d+|(?<=[ \"]\d\d\d\.\d\d)\d+|(?m:^ +)", b"", output.getvalue())
    return Plot(re.sub(r"[^a-z0-9_]+", "-", "-".join(name).lower())[-80:], axes.get_title("left"), svg)
