"""Growth exponents from timings, unbent by call overhead and cache steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from .ranking import grouped, sweep
from .results import Complexity, ProblemInfo, Result

TOP_STEPS = 5
TOLERANCE = 0.2


class Exponent(NamedTuple):
    value: float
    low: float
    high: float


def _fit_terms(sizes: np.ndarray, times: np.ndarray, powers: Sequence[float]) -> tuple[np.ndarray, float]:
    """Fit a sum of powers. Returns its part below the last power, and the typical relative misfit."""
    terms = (sizes / sizes[-1])[:, None] ** np.array(powers) / times[:, None]
    terms /= terms.max(axis=0)
    weights, misfit = nnls(terms, np.ones_like(times))
    return times * (terms[:, :-1] @ weights[:-1]), misfit / len(sizes) ** 0.5


def _lower_terms(sizes: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The overhead in each time: a polynomial's lower terms where one fits, and otherwise a constant."""
    slope = np.median(_slopes(sizes, times, 0 * times)[-3:])
    if slope < 0.25:
        return 0 * times
    lower, misfit = _fit_terms(sizes, times, range(max(1, round(slope + 0.15)) + 1))
    for _ in range(3 if misfit > 0.05 else 0):
        lower = _fit_terms(sizes, times, [0, slope])[0]
        slope = np.clip(np.median(_slopes(sizes, times, lower)[-3:]), 0.25, 4)
    return lower


def _slopes(sizes: np.ndarray, times: np.ndarray, lower: np.ndarray) -> np.ndarray:
    return np.diff(np.log(np.maximum(times - lower, 0.02 * times))) / np.diff(np.log(sizes))


def fit_exponent(sizes: Sequence[float], samples: Sequence[Sequence[float]]) -> Exponent | None:
    """The k of time ~ size**k, with a 95% interval, from each of three or more rising sizes' timings.

    Noise only ever adds time, so each size counts by its best timing. Lower-order terms are fitted and
    taken off. A cache step then steepens the slope between one pair of neighbouring sizes, so k is the
    median of those slopes, not the slope of one fitted line.
    """
    if len(sizes) < 3:
        return None
    x, times = np.array(sizes, float), np.array([min(values) for values in samples])
    lower = _lower_terms(x, times)
    led = np.flatnonzero(lower[:-1] < 0.6 * times[:-1])  # the steps where the leading term shows
    if len(x) - 2 not in led or lower[-1] > 0.5 * times[-1]:  # it never takes over: give the plain slope
        lower, led = 0 * times, np.arange(len(x) - 1)
    steps = led[-TOP_STEPS:]
    exponent = np.median(_slopes(x, times, lower)[steps])

    # Resampling the steps as well as the timings widens the interval where the curve is not straight.
    rng, draws = np.random.default_rng(0), 400
    redrawn = np.array([rng.choice(values, (draws, len(values))).min(axis=1) for values in samples]).T
    slopes = np.take_along_axis(_slopes(x, redrawn, lower), rng.choice(steps, (draws, len(steps))), axis=1)
    low, high = np.quantile(np.median(slopes, axis=1), [0.025, 0.975])
    return Exponent(*(round(float(k), 2) for k in (exponent, min(low, exponent), max(high, exponent))))


def _fit(series: list[Result], method: str, axis: str) -> Exponent | None:
    own = [result for result in series if result.method == method]
    return fit_exponent([getattr(r, axis) for r in own], [r.samples or [r.time] for r in own])


def fit_all(results: list[Result], problems: dict[str, ProblemInfo] | None = None) -> list[Complexity]:
    rows = []
    for problem, group in grouped(results, lambda result: result.problem).items():
        along_n, along_p = sweep(group, "n"), sweep(group, "p")
        costs = (problems or {}).get(problem, ProblemInfo()).contenders
        for method in dict.fromkeys(result.method for result in along_n + along_p):
            n, p, cost = _fit(along_n, method, "n"), _fit(along_p, method, "p"), costs.get(method)
            if not (n or p):
                continue
            row = Complexity(problem, method, n.value if n else None, p.value if p else None)
            row.n_interval, row.p_interval = (list(k[1:]) if k else None for k in (n, p))
            if cost and cost.cost:
                row.declared = cost.cost
                fits = (("N", n, cost.n_power), ("P", p, cost.p_power))
                if short := [name for name, k, power in fits if k and power and k.value < power - TOLERANCE]:
                    row.note = f"it has not reached its asymptote in {' or '.join(short)}"
            rows.append(row)
    return rows
