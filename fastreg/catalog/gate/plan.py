"""Which sizes of the catalog's problems the gate tries for one method."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from fastreg.bench.cases import Case
from fastreg.catalog.cases import Budget, Contender, case_of, skip_reason
from fastreg.catalog.columns import CORRELATED, INDEPENDENT, ONE_HOT
from fastreg.catalog.construction import ROWS_PER_COLUMN
from fastreg.catalog.problems import PROBLEMS
from fastreg.catalog.real_tables import REAL
from fastreg.catalog.selections import Size
from fastreg.catalog.synthetic.many import OUTLIER
from fastreg.catalog.workloads import ROWS, Workload

# Short calls make the best pairs: both halves of a pair meet the same machine.
TIMED, WIDE, PROBED = Budget(seconds=0.001), Budget(seconds=0.015), Budget(seconds=0.03)
MIN_ROWS = 32
MAX_ROWS_WITHOUT_COST = MAX_ROWS_WHILE_WIDENING = 10_000
THREADED = {"ols": (10**6, 20), "gls": (10**6, 20), "training_mse": (10**6, 20), "mse": (10**7, 1)}
CONDITIONED = ("ols", "gls", "training_mse")
# The other problems are timed to a tenth of their longest size, which keeps the gate short.
TIMED_IN_FULL = (*THREADED, "gls_dense")
# The size and name of other data, on which `auto` may take another route.
OTHER_DATA = {
    "ols": [
        (3000, 24, INDEPENDENT),
        (3000, 24, ONE_HOT),
        (REAL["diabetes"].n, REAL["diabetes"].p, "diabetes"),
    ],
    "fit": [(3000, 24, INDEPENDENT), (3000, 24, ONE_HOT)],
    "stderr": [(3000, 24, ONE_HOT)],
    "rolling_ols": [(1000, 5, OUTLIER)],
}


@dataclass(frozen=True)
class Plan:
    """`rows` and `columns` are ladders of rising size, of which the top two rungs reached are timed.

    `probe` is one rung further in N. It is called a few times, and timed only if it looks worse.
    """

    contender: Contender
    rows: list[Case]
    probe: Case | None
    columns: list[Case]
    threaded: Case | None
    hard: list[Case]

    @property
    def tuned(self) -> bool:
        return is_tuned(self.contender)

    def timed_rows(self, reached: list[Case]) -> list[Case]:
        if self.contender.kind == "user":
            return list(reached)
        smallest = reached[:1] if self.tuned else []  # where a call's overhead shows
        return list(dict.fromkeys(smallest + reached[-2:]))

    def timed(self) -> list[Case]:
        """The cases of a run in which nothing is amiss."""
        cases = [*self.timed_rows(self.rows), *self.columns[-2:], self.threaded, *self.hard]
        return list(dict.fromkeys(filter(None, cases)))

    def possible(self) -> list[Case]:
        """Those, and the cases that may take their place where a revision is slow or fails."""
        stand_ins = map(on_all_cores, self.rows) if self.threaded else ()
        return [*self.timed(), *self.rows, *self.columns, *stand_ins, *filter(None, [self.probe])]


def on_all_cores(case: Case) -> Case:
    return replace(case, name=f"{case.name}/threaded", threaded=True)


def is_tuned(contender: Contender) -> bool:
    return contender.kind == "user" or contender.name == "auto"


def _affordable(name: str, contender: Contender, budget: Budget, sizes: Iterable[Size]) -> list[Size]:
    return [(n, p) for n, p in sizes if not skip_reason(Workload(name, n, p), contender, budget)]


def _longest(name: str, contender: Contender) -> int:
    """A method that only the other revision has comes without a declared cost."""
    longest = PROBLEMS[name].longest
    return longest if contender.cost or is_tuned(contender) else min(longest, MAX_ROWS_WITHOUT_COST)


def _row_ladder(name: str, contender: Contender) -> list[int]:
    """Tenfold steps up to the most rows that are quick to time."""
    longest = _longest(name, contender)
    most = longest if name in TIMED_IN_FULL else longest // 10
    sizes = ((n, PROBLEMS[name].columns) for n in ROWS if n <= most)
    top = max((n for n, _ in _affordable(name, contender, TIMED, sizes)), default=ROWS[0])
    decades = ROWS[ROWS.index(top) :: -2]
    return sorted({ROWS[0], *decades}) if len(decades) > 1 else [MIN_ROWS, top]


def _hard_data(name: str, contender: Contender) -> list[tuple[int, int, str]]:
    found = []
    if name in CONDITIONED:
        conditions = ("1e4", "1e9") if is_tuned(contender) else ("1e4",)
        found += [(200, 10, f"condition {condition}") for condition in conditions]
    if contender.name == "auto":
        found += OTHER_DATA.get(name, [])
    return found


def plan(name: str, contender: Contender) -> Plan:
    problem, tuned = PROBLEMS[name], is_tuned(contender)

    def case(n: int, p: int = problem.columns, data: str = CORRELATED) -> Case:
        return case_of(Workload(name, n, p, data), contender)

    rows = _row_ladder(name, contender)
    top = rows[-1]
    reach = min(10 * top, _longest(name, contender))
    further = _affordable(name, contender, PROBED, ((n, problem.columns) for n in ROWS if top < n <= reach))

    n = min(max(rows[-2], ROWS[0]), MAX_ROWS_WHILE_WIDENING)
    widest = min(problem.widest, n / ROWS_PER_COLUMN)
    widths = (problem.columns, 24, 96) if tuned else (problem.columns, 24)
    wide = _affordable(name, contender, WIDE, ((n, p) for p in widths if p <= widest))

    threaded = None
    if tuned and name in THREADED:
        threaded = on_all_cores(case(*THREADED[name]))
    elif contender.kind == "user":
        threaded = on_all_cores(case(top))
    return Plan(
        contender,
        rows=[case(n) for n in rows],
        probe=case(*further[-1]) if further else None,
        columns=[case(*size) for size in wide],
        threaded=threaded,
        hard=[case(*each) for each in _hard_data(name, contender)],
    )
