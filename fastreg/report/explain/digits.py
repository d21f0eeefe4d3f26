"""Where the normal equations lose digits."""

import math
from functools import partial

import numpy as np
from numpy.linalg import qr, solve

from fastreg.bench import units
from fastreg.bench.scoring import MAX_DIGITS, correct_digits
from fastreg.bench.text import Table

from ..charts import Chart
from .lesson import Lesson, best_times, line, source

ROWS, COLUMNS = 2_000, 10
POWERS = range(8)  # of ten, by which the columns' differences shrink
QUOTED_POWER = 5
TRIALS = 9
FLOAT64_DIGITS = -math.log10(np.finfo(float).eps)


def normal_equations(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return solve(X.T @ X, X.T @ y)


def householder(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    R = np.asarray(qr(np.c_[X, y], mode="r"))
    return solve(R[:-1, :-1], R[:-1, -1])


# Each with the power of the condition number that its error grows by, and its operations over NP².
METHODS = {"normal equations": (normal_equations, 2, 1), "QR": (householder, 1, 2)}


def exact_problem(power: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X, y and b with y = Xb exactly: every number is an integer that float64 holds."""
    rng = np.random.default_rng(seed)
    size = 2**44
    common = rng.integers(-size, size, (ROWS, 1))
    X = common + rng.integers(-size // 10**power, size // 10**power, (ROWS, COLUMNS))
    b = rng.integers(1, 10, COLUMNS)
    return X.astype(float), (X @ b).astype(float), b


def _predicted(condition: float, growth: int) -> float:
    return float(np.clip(FLOAT64_DIGITS - growth * math.log10(condition), 0, MAX_DIGITS))


def _measure() -> dict[str, dict[float, float]]:
    """Each method's median digits, by condition number."""
    found: dict[str, dict[float, float]] = {name: {} for name in METHODS}
    for power in POWERS:
        problems = [exact_problem(power, seed) for seed in range(TRIALS)]
        condition = float(f"{np.linalg.cond(problems[0][0]):.2g}")
        for name, (function, _, _) in METHODS.items():
            digits = [correct_digits(function(X, y), b) for X, y, b in problems]
            found[name][condition] = float(np.median(digits))
    return found


def teach() -> Lesson:
    found = _measure()
    conditions = list(found["QR"])
    condition = conditions[QUOTED_POWER]
    X, y, _ = exact_problem(QUOTED_POWER, 0)
    times = best_times({name: partial(method[0], X, y) for name, method in METHODS.items()}, seconds=0.3)
    loss = {name: -np.polyfit(np.log10(conditions), list(found[name].values()), 1)[0] for name in METHODS}

    rows, lines = [], []
    for colour, (name, (_, growth, work)) in enumerate(METHODS.items()):
        predicted = {each: _predicted(each, growth) for each in conditions}
        lines += [
            line(name, colour, found[name]),
            line("predicted", colour, predicted, predicted=True),
        ]
        digits = (units.digits(predicted[condition]), units.digits(found[name][condition]))
        operations = f"{work * ROWS * COLUMNS**2:,}"
        rows.append((name, f"{condition**growth:.1e}", *digits, operations, units.duration(times[name])))
    header = (
        "Method",
        "Condition of what it solves",
        "Digits predicted",
        "Digits kept",
        "Operations",
        "Time",
    )
    return Lesson(
        "digits",
        "Where do the normal equations lose digits?",
        f"For each factor of ten in the condition number, the normal equations lost {loss['normal equations']:.1f} "
        f"digits and QR {loss['QR']:.1f}. The theory says 2 and 1.",
        {name: source(function) for name, (function, _, _) in METHODS.items()},
        Table(header, rows, "<>>>>>"),
        [
            f"float64 holds {FLOAT64_DIGITS:.1f} digits, and a solve loses one for each factor of ten in its "
            "matrix's condition number. The digits go when X'X is formed: its condition is the square of X's, "
            "and no care in solving brings back what rounding it has dropped. QR works on X itself. The table "
            f"is for {ROWS:,} × {COLUMNS} at condition {condition:.1e}, where y = Xb exactly.",
            "QR pays with twice the operations, 2NP² for NP², and runs them a column at a time, not as one "
            f"matrix product. It took {units.times(times['QR'] / times['normal equations'])} as long. "
            "fastreg.ols starts from X'X too, and then refines its answer against X to win the digits back.",
        ],
        Chart(
            "digits", "Correct digits against the condition of X", "condition number", lines, measure="digits"
        ),
    )
