"""What a lesson holds, and how it times its few calls."""

import inspect
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fastreg.bench.text import Table

from ..charts import Chart, Line, Point
from ..palette import COLOURS

MIN_ROUNDS = 3


@dataclass
class Lesson:
    name: str
    question: str
    answer: str  # with this run's figures
    sources: dict[str, str]
    counts: Table
    account: list[str]  # how the counts explain what was measured
    chart: Chart


def source(function: Callable[..., Any]) -> str:
    """Without annotations, so that several fit side by side."""
    body = inspect.getsource(function).partition("\n")[2].rstrip()
    return f"def {function.__name__}({', '.join(inspect.signature(function).parameters)}):\n{body}"


def best_times(calls: dict[str, Callable[[], Any]], seconds: float) -> dict[str, float]:
    """Each call's best time. They take turns for about `seconds`, so that drift falls on all alike."""
    for call in calls.values():
        call()  # which may compile
    best = dict.fromkeys(calls, math.inf)
    deadline, rounds = time.perf_counter() + seconds, 0
    while rounds < MIN_ROUNDS or time.perf_counter() < deadline:
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            best[name] = min(best[name], time.perf_counter() - start)
        rounds += 1
    return best


def line(name: str, colour: int, values: dict[Any, float], predicted: bool = False) -> Line:
    points = [Point(x, y, y, y) for x, y in values.items()]
    return Line(name, name, COLOURS[colour], points, dashed=predicted)
