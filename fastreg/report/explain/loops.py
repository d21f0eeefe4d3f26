"""The mean squared error as an interpreted loop, as array operations, and as a compiled loop."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numba
import numpy as np

from fastreg.bench import units
from fastreg.bench.text import Table

from ..charts import Chart
from .lesson import Lesson, best_times, line, source

SIZES = (10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000)
MAX_INTERPRETED = 100_000
REUSING = "vectorized, reusing memory"
ARITHMETIC = 3  # a subtraction, a multiplication and an addition for each value
INTERPRETED = ARITHMETIC + 2  # and two array look-ups
# In float64s for each value. numpy reads two and writes one, reads that and writes its square, and reads that.
MOVED = {"loop": 2, "vectorized": 6, REUSING: 6, "compiled": 2}


def loop(y: np.ndarray, y_hat: np.ndarray) -> float:
    total = 0.0
    for i in range(len(y)):
        error = y[i] - y_hat[i]
        total += error * error
    return total / len(y)


def vectorized(y: np.ndarray, y_hat: np.ndarray) -> float:
    error = y - y_hat
    return np.mean(error * error)


def compile_loop() -> Callable[..., float]:
    # fastmath allows several running sums.
    return numba.njit(loop, fastmath=True)


def _reusing(y: np.ndarray, y_hat: np.ndarray, error: np.ndarray, squares: np.ndarray) -> float:
    np.subtract(y, y_hat, out=error)
    return np.mean(np.multiply(error, error, out=squares))


def _one_operation_a_turn(turns: int) -> None:
    total = one = np.float64(1)
    for _ in range(turns):
        total += one


def _measure() -> dict[str, dict[int, float]]:
    """Each way's time by size. The two that only explain the others run at one size, beside them."""
    compiled = compile_loop()
    y, y_hat, *spare = np.random.default_rng(0).random((4, SIZES[-1]))
    times: dict[str, dict[int, float]] = defaultdict(dict)
    for n in SIZES:
        calls: dict[str, Callable[[], object]] = {}
        if n <= MAX_INTERPRETED:
            calls["loop"] = partial(loop, y[:n], y_hat[:n])
        calls["vectorized"] = partial(vectorized, y[:n], y_hat[:n])
        calls["compiled"] = partial(compiled, y[:n], y_hat[:n])
        if n == MAX_INTERPRETED:
            calls["one operation"] = partial(_one_operation_a_turn, n)
        if n == SIZES[-1]:
            calls[REUSING] = partial(_reusing, y, y_hat, *spare)
        for name, seconds in best_times(calls, seconds=1 if n >= MAX_INTERPRETED else 0.1).items():
            times[name][n] = seconds
    return times


def teach() -> Lesson:
    times = _measure()
    largest = {name: max(by_size) for name, by_size in times.items()}
    each = {name: times[name][n] / n for name, n in largest.items()}
    rows = [
        (
            name,
            f"{largest[name]:,}",
            str(ARITHMETIC),
            str(INTERPRETED if name == "loop" else 0),
            str(8 * moved),
            units.duration(each[name]),
        )
        for name, moved in MOVED.items()
    ]
    header = ("For each value", "At N", "Arithmetic", "Interpreted operations", "Bytes moved", "Time")
    interpreting, fusing = each["loop"] / each["vectorized"], each["vectorized"] / each["compiled"]
    predicted = INTERPRETED * each["one operation"]
    sources = {"loop": source(loop), "vectorized": source(vectorized), "compiled": source(compile_loop)}
    return Lesson(
        "loops",
        "Why does a Python loop lose to numpy, and numpy to a compiled loop?",
        f"For each value of a mean squared error, the loop took {units.times(interpreting)} as long as numpy, "
        f"and numpy {units.times(fusing)} as long as the same loop compiled.",
        sources,
        Table(header, rows, "<>>>>>"),
        [
            f"All do the same arithmetic. But the interpreter dispatches {INTERPRETED} operations for each "
            "value, two look-ups among them, and wraps each result in a new object. Timed alone, one such "
            f"operation took {units.duration(each['one operation'])}. That predicts {units.duration(predicted)} "
            f"a value, or {units.times(predicted / each['vectorized'])} numpy's time.",
            "numpy finishes each operation on the whole array before it starts the next, so it writes and "
            "rereads two temporary arrays, whose values the compiled loop keeps in registers. It moves "
            f"{units.times(MOVED['vectorized'] / MOVED['compiled'])} the bytes. Given those arrays ready-made, "
            f"it took {units.times(each[REUSING] / each['compiled'])} as long. Getting fresh memory from the "
            "system is the rest.",
        ],
        Chart(
            "loops",
            "Time of a mean squared error against N",
            "N",
            [line(name, colour, times[name]) for colour, name in enumerate(sources)],
            guides={"N": 1},
        ),
    )
