"""Why (X'X)⁻¹(X'y) beats ((X'X)⁻¹X')y."""

from typing import NamedTuple

import numpy as np
from numpy.linalg import inv

from fastreg.bench import units
from fastreg.bench.text import Table

from ..charts import Chart
from .lesson import Lesson, best_times, line, source

ROWS = 8_000
COLUMNS = (2, 8, 32, 128, 512)
RIGHT, LEFT = "(X'X)⁻¹(X'y)", "((X'X)⁻¹X')y"


def right(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    inverse = inv(X.T @ X)
    return inverse @ (X.T @ y)


def left(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    inverse = inv(X.T @ X)
    return (inverse @ X.T) @ y


class Step(NamedTuple):
    orders: tuple[str, ...]  # those that take it
    formula: str
    operations: int


def steps(n: int, p: int) -> dict[str, Step]:
    return {
        "X'X": Step((RIGHT, LEFT), "NP²", n * p * p),  # BLAS computes one triangle
        "its inverse": Step((RIGHT, LEFT), "2P³", 2 * p**3),
        "X' times y": Step((RIGHT,), "2NP", 2 * n * p),
        "inverse times that": Step((RIGHT,), "2P²", 2 * p * p),
        "inverse times X'": Step((LEFT,), "2NP²", 2 * n * p * p),
        "that times y": Step((LEFT,), "2NP", 2 * n * p),
    }


def operations(order: str, n: int, p: int) -> int:
    return sum(step.operations for step in steps(n, p).values() if order in step.orders)


def _measure(p: int) -> dict[str, float]:
    """The time of each order, and of each step alone."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(ROWS, p)), rng.normal(size=ROWS)
    gram, moments = X.T @ X, X.T @ y
    inverse = inv(gram)
    projector = inverse @ X.T
    calls = {
        RIGHT: lambda: right(X, y),
        LEFT: lambda: left(X, y),
        "X'X": lambda: X.T @ X,
        "its inverse": lambda: inv(gram),
        "X' times y": lambda: X.T @ y,
        "inverse times that": lambda: inverse @ moments,
        "inverse times X'": lambda: inverse @ X.T,
        "that times y": lambda: projector @ y,
    }
    return best_times(calls, seconds=2 if p == COLUMNS[-1] else 0.3)


def _counts(times: dict[str, float], p: int) -> Table:
    def row(name: str, where: str, formula: str, count: int) -> tuple[str, ...]:
        rate = f"{units.figure(count / times[name] / 1e9)} GFLOP/s"
        return name, where, formula, f"{count:,}", units.duration(times[name]), rate

    rows = [
        row(name, "both" if len(step.orders) == 2 else step.orders[0], step.formula, step.operations)
        for name, step in steps(ROWS, p).items()
    ]
    rows += [row(order, "in all", "", operations(order, ROWS, p)) for order in (RIGHT, LEFT)]
    return Table(("Step", "Part of", "Formula", "Operations", "Time", "Rate"), rows, "<<<>>>")


def teach() -> Lesson:
    times = {p: _measure(p) for p in COLUMNS}
    measured = {p: times[p][LEFT] / times[p][RIGHT] for p in COLUMNS}
    counted = {p: operations(LEFT, ROWS, p) / operations(RIGHT, ROWS, p) for p in COLUMNS}
    p = COLUMNS[-1]
    summed = {
        order: sum(times[p][name] for name, step in steps(ROWS, p).items() if order in step.orders)
        for order in (RIGHT, LEFT)
    }
    return Lesson(
        "brackets",
        f"Why does {RIGHT} beat {LEFT}?",
        f"At {ROWS:,} × {p}, {LEFT} does {units.times(counted[p])} the operations, "
        f"and took {units.times(measured[p])} as long.",
        {RIGHT: source(right), LEFT: source(left)},
        _counts(times[p], p),
        [
            "Both form X'X and invert it. The first then shrinks y to P numbers, and multiplies only those by "
            "the inverse. The second multiplies the inverse by all of X', which costs twice what X'X did and "
            f"fills a P × N matrix of {units.memory(8 * ROWS * p)}. So the ratio of operations tends to 3.",
            "The steps run at different rates, which moves the ratio of times away from that of operations. "
            f"Timed one by one, they add up to a ratio of {units.times(summed[LEFT] / summed[RIGHT])}.",
        ],
        Chart(
            "brackets",
            f"{LEFT} over {RIGHT}, at N = {ROWS:,}",
            "P",
            [line("time", 0, measured), line("operations", 1, counted, predicted=True)],
            measure="ratio",
        ),
    )
