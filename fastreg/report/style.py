"""How every matplotlib figure looks, and its form as a small SVG file."""

import io
import re
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from fastreg.bench.text import clipped

from .palette import GRID, INK, MUTED

WIDTH, HEIGHT = 7.0, 4.3  # inches
RC: dict[Any, Any] = {
    "text.parse_math": False,  # a name such as $x$ stays text
    "svg.fonttype": "none",
    "svg.hashsalt": "fastreg",
    "font.size": 10,
    "font.family": ["DejaVu Sans", "sans-serif"],
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titlepad": 10,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": GRID,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": GRID,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.bottom": False,
    "ytick.left": False,
}


def styled() -> AbstractContextManager[None]:
    """Draw and save within this, so that the user's own matplotlib settings neither show nor change."""
    return matplotlib.style.context(["default", RC])


def canvas(left: float = 0.11, right: float = 0.72, bottom: float = 0.12) -> Axes:
    """The margin on the right holds labels."""
    figure = Figure(figsize=(WIDTH, HEIGHT))
    figure.subplots_adjust(left=left, right=right, bottom=bottom, top=0.9)
    return figure.add_subplot()


def title(axes: Axes, text: str) -> None:
    axes.set_title(clipped(text, 64))


def legend(axes: Axes, handles: list[Line2D], names: list[str]) -> None:
    # The leading space keeps a name that starts with an underscore in the legend.
    spaced = [f" {name}" for name in names]
    axes.legend(handles, spaced, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)


def count(value: float) -> str:
    if value >= 1e9:
        return f"{value:.3g}".replace("e+0", "e").replace("e+", "e")
    for suffix, size in (("M", 1e6), ("k", 1e3)):
        if value >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"


def logarithmic(axes: Axes, which: str, show: Callable[[float], str] = count) -> None:
    """Call it after plotting: an axis that spans little gets more ticks than the powers of ten."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5), numticks=9))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: show(value)))


def svg(figure: Any) -> str:
    output = io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the reader's browser supplies the fonts
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        FigureCanvasSVG(figure).print_svg(output, metadata=metadata)

    def shorten(tag: re.Match[str]) -> str:
        """Hundredths of a point are enough."""
        return " ".join(re.sub(r"(\d\.\d\d)\d+", r"\1", tag.group(1)).split())

    return re.sub(r"(?:(?<=>)\s+)?(<[^>]*>)", shorten, output.getvalue())
