"""The sizes and data on which each problem is measured."""

from dataclasses import dataclass, field, replace

import numpy as np

from fastreg.bench import cases

from . import columns, datasets, selections
from .columns import CORRELATED, ONE_HOT
from .construction import ROWS_PER_COLUMN
from .problems import MILLION, PROBLEMS, Problem
from .real_tables import REAL
from .scoring import Instance

# Results of another version are never compared with these. Raise it with any change to data, scoring or peers.
VERSION = "3"
ROWS = tuple(lead * 10**power for power in range(2, 8) for lead in (1, 3))
COLUMNS = tuple(2**power for power in range(1, 10))
QUICK_PROBLEMS = ("ols", "gls", "mse", "training_mse")
MAX_HALF_STEP = 100_000  # above it, only a full run has time for the rows between powers of ten
WIDEST = {"tracked": 128, "quick": 128, "default": 256, "full": 512}
ROWS_WHILE_WIDENING = {"tracked": 10_000, "quick": 1000, "default": 3000, "full": 3000}
DENSE_ROWS_WHILE_WIDENING = 1000
MAX_MAP_CELLS = {"quick": 4e5, "default": 1.3e6, "full": 4e6}  # N times P, on the map of winners


@dataclass(frozen=True)
class Workload(cases.Workload):
    """One problem's inputs, by their size and the name of their data."""

    n: int
    p: int
    data: str = CORRELATED
    only: tuple[str, ...] = ()  # the built-in contenders that take part; empty for all
    arrays: tuple[np.ndarray, ...] = field(default=(), compare=False, repr=False)  # the user's own

    def admits(self, contender: str) -> bool:
        return not self.only or contender in self.only

    @property
    def ill_conditioned(self) -> bool:
        return self.data in (*datasets.CONDITIONED, datasets.RANK_DEFICIENT, ONE_HOT)

    @property
    def input_bytes(self) -> int:
        return PROBLEMS[self.problem].input_bytes(self.n, self.p)

    @property
    def too_wide(self) -> bool:
        """Whether the answer cannot be built in, and has to be computed."""
        return self.n < ROWS_PER_COLUMN * self.p and self.problem != "mse"

    @property
    def needs(self) -> str:
        """A package without which the inputs cannot be made."""
        if not self.arrays and self.data in REAL:
            return REAL[self.data].package
        if not self.arrays and self.data in ("pandas", "polars"):
            return self.data
        return PROBLEMS[self.problem].needs

    def _unsolved_arrays(self) -> tuple[np.ndarray, ...]:
        """The inputs, if their answer has to be computed. Empty if they can be made with it built in."""
        n, p, make = self.n, self.p, PROBLEMS[self.problem].make
        if self.arrays:
            return self.arrays
        if self.data == datasets.FLOAT32:
            return tuple(array.astype(np.float32) for array in make(n, p, CORRELATED).inputs)
        if self.data in REAL:
            X, y = REAL[self.data].load()
        elif self.data in datasets.CONDITIONED:
            X, y = datasets.conditioned(n, p, datasets.CONDITIONED[self.data])
        elif self.too_wide:
            X, y = columns.regression(n, p, self.data)
        else:
            return ()
        weights = make(n, 1, CORRELATED).inputs[2:]
        return X, y, *weights

    def instance(self) -> Instance:
        problem = PROBLEMS[self.problem]
        if problem.supplied and (arrays := self._unsolved_arrays()):
            return problem.supplied(*arrays)
        if self.problem == "ols" and self.data in datasets.LAYOUTS:
            return datasets.LAYOUTS[self.data](self.n, self.p)
        return problem.make(self.n, self.p, self.data, **dict(self.parameters))


def _row_sweep(problem: Problem, level: str) -> list[int]:
    longest = problem.longest // 10 if level == "quick" else problem.longest
    rows = [n for n in ROWS if n <= longest]
    if level == "tracked":
        decades_from_top = rows[::-2]
        return [*decades_from_top[:3], ROWS[0]] if problem.registry else decades_from_top[:2]
    decades = rows[::2]
    if not problem.registry and len(rows) > 6:  # there are no textbook methods whose lines could cross
        return decades
    return [n for n in rows if n in decades or n <= MAX_HALF_STEP or level == "full"]


def _column_sweep(problem: Problem, level: str) -> set[tuple[int, int]]:
    n = DENSE_ROWS_WHILE_WIDENING if problem.dense else ROWS_WHILE_WIDENING[level]
    widths = COLUMNS[2::2] if level == "tracked" else COLUMNS
    return {(n, p) for p in widths if p <= min(problem.widest, WIDEST[level])}


def _sizes(name: str, level: str) -> set[tuple[int, int]]:
    problem = PROBLEMS[name]
    if name == "dask":  # every size costs a transfer to the cluster
        return {(n, problem.columns) for n in ((10**5, MILLION) if level == "full" else (10**5,))}
    rows = _row_sweep(problem, level)
    sizes = {(n, problem.columns) for n in rows} | _column_sweep(problem, level)
    if name == "ols" and level == "tracked":
        sizes.add((MILLION, 20))
    elif name == "ols":  # off the two sweeps, for the map of winners
        cells = MAX_MAP_CELLS[level]
        sizes |= {(n, p) for n in ROWS[::2] for p in (2, 32, 128) if 2 * p < n <= min(max(rows), cells / p)}
    return sizes


def _selected(name: str, table: dict[str, list[selections.Selection]]) -> list[Workload]:
    return [
        Workload(name, chosen.n, chosen.p, chosen.data, only=chosen.only, parameters=chosen.parameters)
        for chosen in table.get(name, [])
    ]


def workloads(name: str, level: str = "tracked") -> list[Workload]:
    """Each kind of data in turn, the default first, from its smallest size to its largest.

    `level` is "quick", "default", "full" or "tracked", the few followed over commits.
    """
    listed = [Workload(name, n, p) for n, p in _sizes(name, level)]
    listed += [workload for table in selections.BY_LEVEL[level] for workload in _selected(name, table)]
    headlines = _selected(name, selections.HEADLINE) if level == "full" else []
    # Where a workload is listed twice, the first entry says who takes part.
    found: dict[Workload, Workload] = {}
    for workload in listed + headlines:
        inputs = replace(workload, only=())
        found[inputs] = replace(found.get(inputs, workload), headline=workload in headlines)
    kinds = list(dict.fromkeys(workload.data for workload in found))
    return sorted(found.values(), key=lambda each: (kinds.index(each.data), each.size, each.n))
