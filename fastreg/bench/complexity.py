"""Each contender's growth exponents, beside its declared cost."""

from . import ranking
from .exponent import Exponent, fit_exponent
from .results import Complexity, ProblemInfo, Result


def _fit(sweep: ranking.Sweep, method: str) -> Exponent | None:
    timings = {sweep.size(r): r.samples or [r.time] for r in sweep.results if r.method == method}
    return fit_exponent(list(timings), list(timings.values()))


def _note(fits: dict[str, Exponent], declared: dict[str, float | None]) -> str | None:
    """Says so where an interval leaves out the declared exponent."""
    notes = []
    for axis, fit in fits.items():
        power = declared[axis]
        if power is not None and fit.high < power:
            notes.append(f"has not reached its asymptote in {axis.upper()}")
        elif power is not None and fit.low > power:
            notes.append(f"grows faster in {axis.upper()} than its cost, as when data outgrows the caches")
    return "; ".join(notes) or None


def fit_all(results: list[Result], problems: dict[str, ProblemInfo] | None = None) -> list[Complexity]:
    """A row for each contender that ran at three or more sizes. `problems` holds the declared costs."""
    rows = []
    for problem in ranking.problems(results, problems):
        for method in problem.by_method:
            fits: dict[str, Exponent] = {s.axis: fit for s in problem.main_sweeps if (fit := _fit(s, method))}
            if not fits:
                continue
            about = problem.about(method)
            row = Complexity(problem.name, method, None, None, declared=about.cost or None)
            if n := fits.get("n"):
                row.n_exponent, row.n_interval = n.value, [n.low, n.high]
            if p := fits.get("p"):
                row.p_exponent, row.p_interval = p.value, [p.low, p.high]
            row.note = _note(fits, {"n": about.n_power, "p": about.p_power})
            rows.append(row)
    return rows
