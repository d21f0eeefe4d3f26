"""`fastreg explain`: short lessons, measured on the reader's own machine."""

import importlib
from itertools import zip_longest
from pathlib import Path

from threadpoolctl import threadpool_limits

from fastreg.bench import terminal, text
from fastreg.bench.folder import PAGE, Folder

from .. import figures, rendering, style
from ..page import Plot
from .lesson import Lesson


def teach(name: str) -> Lesson:
    """Measure one lesson. It runs on one thread, so that its times reflect its counts."""
    module = importlib.import_module(f".{name}", __name__)
    with threadpool_limits(1):
        return module.teach()


def describe(lesson: Lesson) -> str:
    side_by_side = zip_longest(*(source.splitlines() for source in lesson.sources.values()), fillvalue="")
    parts = [
        "\n".join(terminal.sentences(lesson.question, lesson.answer)),
        text.table(list(lesson.sources), side_by_side, "<" * len(lesson.sources)),
        text.table(*lesson.counts),
        *("\n".join(terminal.sentences(paragraph, max_lines=None)) for paragraph in lesson.account),
    ]
    return "\n\n".join(parts)


def write(lessons: list[Lesson], out: Path) -> Path:
    """Write the lessons' page and plots, and return the page's path."""
    with style.styled():
        svgs = {lesson.name: figures.chart_svg(lesson.chart) for lesson in lessons}
    plots = {lesson.name: Plot(lesson.chart.title, svg=svgs[lesson.name]) for lesson in lessons}
    files = {f"plots/{name}.svg": svg for name, svg in svgs.items()}
    files[PAGE] = rendering.render("lessons.html", lessons=lessons, plots=plots)
    Folder(out).write({name: content.encode() for name, content in files.items()})
    return out / PAGE
