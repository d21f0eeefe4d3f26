"""Assemble the report: one HTML page, a Markdown summary and an SVG file for each plot."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fastreg.bench import advice, ranking
from fastreg.bench.advice import Advice
from fastreg.bench.folder import PAGE, SUMMARY
from fastreg.bench.ranking import Contest, Problem, Sweep
from fastreg.bench.results import Complexity, Run, WorkloadKey

from . import charts, compare, figures, history, peers, rendering, roofline, style, winners
from .charts import Chart, Charts
from .roofline import Roofline

DIGIT_CHOICES = (6, 8, 10, 12, 14)
MAX_DRAWN_PROBLEMS = 40  # of a larger suite, the page's script draws the rest


class Plot(NamedTuple):
    """A figure of the page. With a chart, the page's script redraws it; with an SVG, it needs no script."""

    title: str
    caption: str = ""
    chart: Chart | None = None
    svg: str | None = None
    file: str | None = None


@dataclass
class ContestView:
    contest: Contest
    id: str
    answers: dict[Advice, list[int]]  # each with the digits needed for which it holds
    history: Plot | None


@dataclass
class ProblemView:
    problem: Problem
    id: str
    colours: dict[str, str]
    exponents: list[Complexity]
    contests: list[ContestView] = field(default_factory=list)
    growth: list[tuple[str, list[Plot]]] = field(default_factory=list)  # by kind of data; "" stands for any
    extras: list[Plot] = field(default_factory=list)
    roofline: Roofline | None = None

    @property
    def featured(self) -> ContestView:
        return next(view for view in self.contests if view.contest is self.problem.featured)


class Builder:
    """Builds the views, and gathers the files and the links that they need."""

    def __init__(self, runs: list[Run]) -> None:
        self.run = history.latest(runs)
        self.past = charts.past_of(history.tagged(runs))
        self.files: dict[str, str] = {}
        self.anchors: dict[WorkloadKey, str] = {}

    def keep(self, name: str, svg: str) -> str:
        path = f"plots/{name}.svg"
        if path in self.files:
            path = f"plots/{name}-{len(self.files)}.svg"
        self.files[path] = svg
        return path

    def plot(self, problem: Problem, chart: Chart, drawn: bool, caption: str = "") -> Plot:
        if not drawn:
            return Plot(chart.title, caption, chart)
        svg = figures.chart_svg(chart, prefix=f"{problem.name}: ")
        return Plot(chart.title, caption, chart, svg, self.keep(chart.name, svg))

    def _contest(self, source: Charts, contest: Contest, anchor: str, drawn: bool) -> ContestView:
        problem = source.problem
        self.anchors[contest.first.workload] = anchor
        answers = ranking.grouped(DIGIT_CHOICES, lambda digits: advice.advise(problem, contest, digits))
        chart = source.history(contest, self.past)
        past = self.plot(problem, chart, drawn and contest is problem.featured) if chart else None
        return ContestView(contest, anchor, answers, past)

    def _growth(self, source: Charts, drawn: bool) -> list[tuple[str, list[Plot]]]:
        """The main sweeps, and then those of each other kind of data."""
        problem = source.problem

        def plots(sweeps: list[Sweep], drawn: bool) -> list[Plot]:
            return [self.plot(problem, source.growth(s), drawn, advice.leaders(problem, s)) for s in sweeps]

        main = {id(sweep) for sweep in problem.main_sweeps}
        groups = [("", plots(problem.main_sweeps, drawn))] if main else []
        for variant, sweeps in ranking.grouped(problem.sweeps, lambda sweep: sweep.variant).items():
            if any(id(sweep) not in main for sweep in sweeps):
                groups.append((variant, plots(sweeps, drawn=False)))
        return groups

    def problem(self, problem: Problem, place: int) -> ProblemView:
        drawn = place < MAX_DRAWN_PROBLEMS
        source = Charts(problem, self.run.exponents_of(problem.name))
        view = ProblemView(problem, f"p{place}", source.colours, source.complexity)
        for index, contest in enumerate(problem.contests):
            view.contests.append(self._contest(source, contest, f"{view.id}-{index}", drawn))
        view.growth = self._growth(source, drawn)
        view.extras = [self.plot(problem, c, drawn) for c in (source.accuracy(), source.threads()) if c]
        if drawn and (found := winners.draw(problem, source.colours)):
            svg, caption = found
            file = self.keep(charts.file_name(problem.name, "winners"), svg)
            view.extras.append(Plot("The fastest at each size", caption, None, svg, file))
        if place == 0 and (roof := roofline.draw(problem, self.run.machine, source.colours)):
            view.roofline = roof
            self.keep(charts.file_name(problem.name, "roofline"), roof.svg)
        return view


def render(runs: list[Run]) -> dict[str, bytes]:
    """Every file of the report, by its path in the output folder."""
    builder = Builder(runs)
    run = builder.run
    problems = ranking.problems(run.results, run.problems)
    if not problems:
        raise ValueError("the run has no results to draw")
    with style.styled():
        views = [builder.problem(problem, place) for place, problem in enumerate(problems)]
        first = problems[0]
        ranking_svg = figures.ranking_svg(first.featured)
        ranking_file = builder.keep(charts.file_name(first.name, "ranking"), ranking_svg)

    context = {
        "run": run,
        "problems": problems,
        "views": views,
        "anchors": builder.anchors,
        "comparisons": compare.comparisons(history.tagged(runs)),
        "machines": [group[-1] for group in history.by_environment(runs)],
        "standing": peers.standing(problems),
        "ranking_file": ranking_file,
        "digit_choices": DIGIT_CHOICES,
    }
    pages = {
        SUMMARY: rendering.render("summary.md", **context),
        PAGE: rendering.render("page.html", **context),
    }
    return {name: text.encode(errors="replace") for name, text in (builder.files | pages).items()}
