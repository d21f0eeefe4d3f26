"""Assemble the report's sections, and render them as one HTML page, a Markdown summary and SVG files."""

import base64
import re
from pathlib import Path

import jinja2
import matplotlib.style

from fastreg.bench import terminal, units
from fastreg.bench.folder import PAGE, SUMMARY
from fastreg.bench.ranking import contests, grouped
from fastreg.bench.results import Result, Run
from fastreg.catalog import PROBLEMS

from . import answers, facts, plots
from .blocks import Folded, Plot, Section, Table
from .compare import comparison
from .roofline import roofline
from .style import RC, Styles
from .winners import winners

GROWTH = (
    "Bands span the quartiles of the timings. Peers are dashed. A line ends where the method's cost would "
    "pass the budget. Exponents are fitted after taking off call overhead. One below the declared cost's "
    "means that the method has not reached its asymptote at these sizes: BLAS, above all, gains efficiency "
    "as P grows."
)
ACCURACY = (
    "Every timed answer is scored against the exact solution of its inputs, up to 15 digits. Normal "
    "equations lose two digits for each factor of ten in the condition number. A line ends where the method "
    "raised an error."
)


def _problem(run: Run, name: str, results: list[Result], styles: Styles, in_summary: bool) -> Section:
    header = [word.capitalize() for word in terminal.RANKING_HEADER]
    tables = [
        Table(header, "><>>>><", terminal.ranking_rows(c), units.shape(c.first)) for c in contests(results)
    ]
    drawn = plots.time_against_size(results, styles) or (plots.ranking(results, styles) if tables else [])
    rankings = tables if len(tables) <= 2 else [Folded(f"Rankings on all {len(tables)} workloads", tables)]
    title = f"{name}: {PROBLEMS[name].title}" if name in PROBLEMS else name
    return Section(title, [drawn, *facts.exponents(run, name), *rankings], level=3, in_summary=in_summary)


def _sections(runs: list[Run]) -> list[Section]:
    run = runs[-1]
    styles = Styles(result for each in reversed(runs) for result in each.results)
    problems = grouped(run.results, lambda result: result.problem)
    sections = [answers.recommendation(run), *facts.user_table(run)]
    if len(runs) > 1:
        sections.append(comparison(*runs[-2:]))
        if history := plots.history(runs, styles):
            sections.append(Section("History", [history]))
    sections += [*answers.against_peers(run), Section("Time against size", [GROWTH])]
    for index, (name, results) in enumerate(problems.items()):
        sections.append(_problem(run, name, results, styles, in_summary=index == 0))
    sections += winners(run.results, styles)
    if accuracy := plots.accuracy(problems.get("ols", next(iter(problems.values()))), styles):
        sections.append(Section("Correct digits", [ACCURACY, accuracy]))
    sections += roofline(run, styles)
    if threads := plots.threads(run.results, styles):
        sections.append(Section("Speed against threads", [threads]))
    return [
        *sections,
        *facts.memory(run),
        *facts.compilation(run),
        *answers.explanations(run),
        facts.machine(run),
    ]


def _markdown(text: object) -> str:
    """Text that Markdown shows as it stands. An underscore inside a word needs no escape."""
    special = r"[\\`*\[\]|$~#!@]|(?<![^\W_])_|_(?![^\W_])|(?<=:)/(?=/)|(?<=www)\."
    escaped = re.sub(special, r"\\\g<0>", " ".join(str(text).split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def render(runs: list[Run]) -> dict[str, bytes]:
    """Every file of the report, by its path in the output folder."""
    with matplotlib.style.context(["default", RC]):
        sections = _sections(runs)
    drawn: dict[str, Plot] = {}
    for plot in (plot for s in sections for block in s.blocks if isinstance(block, list) for plot in block):
        plot.name += f"-{len(drawn)}" * (plot.name in drawn)
        drawn[plot.name] = plot

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=jinja2.select_autoescape(["html"]),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"md": _markdown, "base64": lambda data: base64.b64encode(data).decode()}
    templates.tests |= {
        kind.__name__: (lambda block, kind=kind: isinstance(block, kind)) for kind in (Table, Folded)
    }
    facts_line = (runs[-1].machine.get(key) for key in ("source", "cpu", "date"))
    context = {"sections": sections, "subtitle": " · ".join(map(str, filter(None, facts_line)))}
    return {f"plots/{name}.svg": plot.svg for name, plot in drawn.items()} | {
        name: templates.get_template(template).render(context).encode(errors="replace")
        for name, template in ((SUMMARY, "summary.md.jinja"), (PAGE, "page.html"))
    }
