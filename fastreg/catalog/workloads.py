"""The sizes and data sets on which each problem is measured."""

from dataclasses import dataclass, field

import numpy as np

from fastreg.bench import cases
from fastreg.bench.cases import SYNTHETIC

from . import datasets, synthetic
from .problems import MILLION, PROBLEMS
from .scoring import Instance

ROWS = tuple(lead * 10**power for power in range(2, 8) for lead in (1, 3))
COLUMNS = tuple(2**power for power in range(1, 10))
QUICK_PROBLEMS = ("ols", "gls", "mse", "training_mse")
FAST = ("auto", "normal_equations", "sklearnex")


@dataclass(frozen=True)
class Workload(cases.Workload):
    """One problem's inputs, by their size and the name of their data."""

    n: int
    p: int
    only: tuple[str, ...] = ()  # the built-in contenders that take part; empty for all
    arrays: tuple[np.ndarray, ...] = field(default=(), compare=False, repr=False)  # the user's own

    @property
    def ill_conditioned(self) -> bool:
        return self.data in datasets.CONDITIONED

    @property
    def input_bytes(self) -> int:
        return PROBLEMS[self.problem].input_bytes(self.n, self.p)

    @property
    def too_wide(self) -> bool:
        """Whether the answer cannot be built in, and has to be computed."""
        return self.n < synthetic.ROWS_PER_COLUMN * self.p and self.problem != "mse"

    @property
    def needs(self) -> str:
        """A package without which the inputs cannot be made."""
        if self.arrays or self.data == SYNTHETIC:
            return PROBLEMS[self.problem].needs
        if self.data in datasets.REAL:
            return datasets.REAL[self.data][2]
        return self.data if self.data in ("pandas", "polars") else "numpy"

    def instance(self) -> Instance:
        problem = PROBLEMS[self.problem]
        if self.arrays and problem.supplied:
            return problem.supplied(*self.arrays)
        if self.ill_conditioned and self.problem != "ols" and problem.supplied:
            # The ill-conditioned X and y belong to `ols`; the related problems borrow them.
            X, y = datasets.DATASETS[self.data](self.n, self.p).inputs
            return problem.supplied(X, y, *problem.make(self.n, self.p).inputs[2:])
        if self.data != SYNTHETIC:
            return datasets.DATASETS[self.data](self.n, self.p)
        if self.too_wide and problem.supplied:
            weights = problem.make(self.n, 1).inputs[2:]
            return problem.supplied(*datasets.gaussian(self.n, self.p), *weights)
        return problem.make(self.n, self.p)


def _sizes(name: str, level: str) -> set[tuple[int, int]]:
    problem = PROBLEMS[name]
    if name == "dask":  # every size costs a transfer to the cluster
        return {(n, problem.columns) for n in ((10**5, MILLION) if level == "full" else (10**5,))}
    longest = problem.longest // (10 if level == "quick" else 1)
    rows = [n for n in ROWS if n <= longest]
    if level == "tracked":
        rows = rows[::-2][: 3 if problem.registry else 2]
        rows += [100] if problem.registry else []
    elif not problem.registry and len(rows) > 6:
        rows = rows[::2]
    sizes = {(n, problem.columns) for n in rows}

    widest = min(problem.widest, {"tracked": 128, "quick": 128, "default": 256, "full": 512}[level])
    n = 1000 if level == "quick" or problem.dense else 10_000 if level == "tracked" else 3000
    sizes |= {(n, p) for p in (COLUMNS[2::2] if level == "tracked" else COLUMNS) if p <= widest}
    if name == "ols" and level == "tracked":
        sizes.add((MILLION, 20))
    elif name == "ols":  # off the two sweeps, for the map of winners
        cells = {"quick": 4e5, "default": 4e6, "full": 1.3e7}[level]
        sizes |= {(n, p) for n in ROWS[::2] for p in (2, 32, 128) if 2 * p < n <= min(longest, cells / p)}
    return sizes


def _ols_extras(level: str) -> list[Workload]:
    extras = [Workload("ols", n, p, name) for name, (n, p, _) in datasets.REAL.items()]
    powers = (0, 4, 7, 10) if level == "quick" else (0, 2, 4, 6, 8, 10)
    extras += [Workload("ols", 500, 10, f"condition 1e{power}") for power in powers]
    if level == "full":
        for data in (*datasets.LAYOUTS, "condition 1e4", "condition 1e9"):
            hard = data in ("rank-deficient", "condition 1e9")
            extras.append(Workload("ols", MILLION, 20, data, True, (*FAST, *["scipy_gelsy"] * hard)))
        extras.append(Workload("ols", 200, 2000, headline=True, only=("auto", "scipy_gelsy", "numpy_lstsq")))
    return extras


def workloads(name: str, level: str = "tracked") -> list[Workload]:
    """Smallest first. `level` is "quick", "default", "full" or "tracked", the few followed over commits."""
    headline = set(PROBLEMS[name].headline if level == "full" else ())
    sizes = sorted(_sizes(name, level) | headline, key=lambda size: (size[0] * size[1], size))
    found = [Workload(name, n, p, headline=(n, p) in headline) for n, p in sizes]
    return found + (_ols_extras(level) if name == "ols" and level != "tracked" else [])
