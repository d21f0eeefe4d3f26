"""A run in a notebook: as HTML, and as a figure."""

from matplotlib.figure import Figure

from fastreg.bench import ranking, terminal
from fastreg.bench.results import Run

from . import figures, rendering, style
from .charts import Charts


class NotebookFigure(Figure):
    """A notebook shows it without pyplot, which would keep every figure alive."""

    def _repr_svg_(self) -> str:
        with style.styled():
            return style.svg(self)


def html(run: Run) -> str:
    problems = ranking.problems(run.results, run.problems)
    shown = terminal.shown_contests(problems)
    return rendering.render("notebook.html", run=run, problems=problems, shown=shown)


def figure(run: Run, name: str | None = None) -> Figure:
    problems = {problem.name: problem for problem in ranking.problems(run.results, run.problems)}
    if not problems:
        raise ValueError("the run has no results to draw")
    if name is not None and name not in problems:
        raise ValueError(f"problem {name!r} is not in this run; choose one of: {', '.join(problems)}")
    problem = next(iter(problems.values())) if name is None else problems[name]
    source = Charts(problem, run.exponents_of(problem.name))

    rows = 1 + len(problem.main_sweeps)
    with style.styled():
        drawing = NotebookFigure(figsize=(style.WIDTH + 1, style.HEIGHT * rows))
        grid = {"left": 0.2, "right": 0.75, "bottom": 0.1 / rows, "top": 1 - 0.1 / rows, "hspace": 0.3}
        top, *below = drawing.subplots(rows, squeeze=False, gridspec_kw=grid).flat
        figures.draw_ranking(top, problem.featured)
        for axes, sweep in zip(below, problem.main_sweeps, strict=True):
            figures.draw_chart(axes, source.growth(sweep))
    return drawing
