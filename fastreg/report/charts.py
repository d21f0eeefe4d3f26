"""Line charts as plain data. matplotlib draws them for files, and the page redraws them as a reader explores."""

import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from fastreg.bench import units
from fastreg.bench.ranking import Contest, Problem, Sweep, grouped
from fastreg.bench.results import THREAD_SWEEP, Axis, Complexity, Result, Run, WorkloadKey

from . import palette

MIN_CONDITION_RANGE = 1000
MAX_INTERVAL = 0.6
LONG_NAME = 20
SUPERSCRIPTS = {1: "", 2: "²", 3: "³"}


class Point(NamedTuple):
    x: float
    y: float
    low: float
    high: float
    wrong: bool = False


@dataclass
class Line:
    name: str
    label: str  # the name, or its telling part
    colour: str
    points: list[Point]
    shown: bool = True
    dashed: bool = False
    exponent: float | None = None


@dataclass
class Chart:
    name: str  # of its file
    title: str
    x_label: str
    lines: list[Line]
    measure: Literal["time", "digits", "ratio"] = "time"
    symbol: str = ""  # of the x axis, for exponents
    guides: dict[str, int] = field(default_factory=dict)  # slopes on the log-log plot, by their labels
    steps: list[str] = field(default_factory=list)  # names for x = 0, 1, 2...; without them x is logarithmic


def file_name(*parts: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", "-".join(parts).lower())[-80:].strip("-")


def _shared_prefix(names: list[str]) -> str:
    """The words that long names all start with, such as "time_solver(", which a label can do without."""
    if len(names) < 2 or max(map(len, names)) <= LONG_NAME:
        return ""
    starts = [names[0][: gap.end()] for gap in re.finditer(r"[(._]", names[0])]
    return max((start for start in starts if all(name[:-1].startswith(start) for name in names)), default="")


def _firm_exponent(row: Complexity, axis: Axis) -> float | None:
    """A label has no room for an interval, so it shows only an exponent that is well known."""
    value, interval = (row.n_exponent, row.n_interval) if axis == "n" else (row.p_exponent, row.p_interval)
    return None if interval and interval[1] - interval[0] > MAX_INTERVAL else value


def _time(x: float, result: Result) -> Point:
    quartiles = result.spread or (result.time, result.time)
    time, low, high = (float(f"{seconds:.4g}") for seconds in (result.time, *quartiles))
    return Point(x, time, low, high, wrong=result.status == "wrong")


def _digits(result: Result) -> Point:
    digits = result.digits or 0
    return Point(float(f"{result.condition:.3g}"), digits, digits, digits)


@dataclass
class Charts:
    """The charts of one problem."""

    problem: Problem
    complexity: list[Complexity]

    @cached_property
    def colours(self) -> dict[str, str]:
        return palette.colours(self.problem)

    def _lines(self, results: list[Result], point: Callable[[Result], Point]) -> list[Line]:
        by_method = grouped(results, lambda result: result.method)
        methods = [method for method in self.colours if method in by_method]
        prefix = _shared_prefix(methods)
        return [
            Line(
                method,
                method.removeprefix(prefix).removesuffix(")" if "(" in prefix else ""),
                self.colours[method],
                sorted(map(point, by_method[method])),
                shown=place < palette.MAX_LINES,
                dashed=by_method[method][0].kind == "peer",
            )
            for place, method in enumerate(methods)
        ]

    def growth(self, sweep: Sweep) -> Chart:
        lines = self._lines(sweep.results, lambda result: _time(sweep.size(result), result))
        if any(sweep is main for main in self.problem.main_sweeps):
            fitted = {row.method: _firm_exponent(row, sweep.axis) for row in self.complexity}
            for line in lines:
                line.exponent = fitted.get(line.name)
        symbol = sweep.axis.upper()
        steepest = max((line.exponent or 0 for line in lines), default=0)
        powers = (1, 2, 3) if steepest > 2.5 else (1, 2)
        return Chart(
            file_name(self.problem.name, "time", sweep.axis),
            f"Time against {symbol}" + (f" at {sweep.held}" if sweep.held else ""),
            symbol,
            lines,
            symbol=symbol,
            guides={symbol + SUPERSCRIPTS[power]: power for power in powers},
        )

    def accuracy(self) -> Chart | None:
        """Digits against the condition number, at the size that was tried on the most condition numbers."""
        scored = [r for r in self.problem.results if r.timed and r.condition and r.digits is not None]
        by_size = grouped((r for r in scored if r.data != THREAD_SWEEP), units.size).values()
        results = max(by_size, key=lambda group: (len({r.workload for r in group}), len(group)), default=[])
        conditions = [result.condition or 1 for result in results]
        if not results or max(conditions) < MIN_CONDITION_RANGE * min(conditions):
            return None
        lines = self._lines(results, _digits)
        means = {line.name: statistics.fmean(point.y for point in line.points) for line in lines}
        shown = palette.spread_out(palette.leading(self.problem), means)[: palette.MAX_LINES]
        return Chart(
            file_name(self.problem.name, "digits-condition"),
            f"Digits against condition at {units.size(results[0])}",
            "condition number",
            [replace(line, shown=line.name in shown) for line in lines],
            measure="digits",
        )

    def threads(self) -> Chart | None:
        results = [r for r in self.problem.results if r.data == THREAD_SWEEP and r.timed]
        if not results:
            return None
        return Chart(
            file_name(self.problem.name, "threads"),
            f"Time against threads at {units.size(results[0])}",
            "threads",
            self._lines(results, lambda result: _time(result.threads or 1, result)),
        )

    def history(self, contest: Contest, past: "Past") -> Chart | None:
        """One workload over the runs that measured it. Older versions of a benchmark are left out."""
        versions = {result.method: result.version for result in contest.results}
        measured = [
            (run, [r for r in results if r.timed and versions.get(r.method, r.version) == r.version])
            for run, results in past.get(contest.first.workload, [])
        ]
        measured = [(run, results) for run, results in measured if results]
        if len(measured) < 2:
            return None
        place = {id(result): step for step, (_, results) in enumerate(measured) for result in results}
        every = [result for _, results in measured for result in results]
        shape = units.shape(contest.first)
        return Chart(
            file_name(self.problem.name, "history"),
            f"History at {shape}" if shape else "History",
            "",
            self._lines(every, lambda result: _time(place[id(result)], result)),
            steps=[run.label for run, _ in measured],
        )


Past = dict[WorkloadKey, list[tuple[Run, list[Result]]]]


def past_of(runs: list[Run]) -> Past:
    """For each workload, the runs that have it and their results on it, oldest first."""
    past: Past = {}
    for run in runs:
        for workload, results in grouped(run.results, lambda result: result.workload).items():
            past.setdefault(workload, []).append((run, results))
    return past
