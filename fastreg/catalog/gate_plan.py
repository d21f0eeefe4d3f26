"""Which sizes of the catalog's problems the gate tries for one method."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from fastreg.bench.cases import Case
from fastreg.catalog.cases import Budget, Contender, case_of, skip_reason
from fastreg.catalog.columns import CORRELATED, INDEPENDENT, ONE_HOT
from fastreg.catalog.construction import ROWS_PER_COLUMN
from fastreg.catalog.problems import PROBLEMS
from fastreg.catalog.real_tables import REAL
from fastreg.catalog.synthetic_many import OUTLIER
from fastreg.catalog.workloads import ROWS, Workload

# Short calls make the best pairs: both halves of a pair meet the same machine.
TIMED, WIDE, PROBED = Budget(seconds=0.001), Budget(seconds=0.015), Budget(seconds=0.03)
MIN_ROWS = 32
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
        return list(dict.fromkeys(reached[: self.tuned] + reached[-2:]))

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


def plan(name: str, contender: Contender) -> Plan:
    problem, tuned = PROBLEMS[name], is_tuned(contender)

    def case(n: int, p: int = problem.columns, data: str = CORRELATED) -> Case:
        return case_of(Workload(name, n, p, data), contender)

    def affordable(budget: Budget, sizes: Iterable[tuple[int, int]]) -> list[Case]:
        return [case(n, p) for n, p in sizes if not skip_reason(Workload(name, n, p), contender, budget)]

    # A method that only the other revision has comes without a declared cost.
    longest = problem.longest if contender.cost or tuned else min(problem.longest, 10_000)
    most = longest if name in TIMED_IN_FULL else longest // 10
    quick = affordable(TIMED, ((n, problem.columns) for n in ROWS if n <= most))
    top = max((each.workload.n or 0 for each in quick), default=ROWS[0])
    decades = ROWS[ROWS.index(top) :: -2]
    sizes = sorted({ROWS[0], *decades}) if len(decades) > 1 else [MIN_ROWS, top]
    further = affordable(PROBED, ((n, problem.columns) for n in ROWS if top < n <= min(10 * top, longest)))
    n = min(max(sizes[-2], ROWS[0]), 10_000)
    widths = (
        p for p in (problem.columns, 24, 96)[: 2 + tuned] if p <= min(problem.widest, n / ROWS_PER_COLUMN)
    )
    conditions = ("1e4", "1e9")[: 1 + tuned] if name in CONDITIONED else ()
    other_data = OTHER_DATA.get(name, []) if contender.name == "auto" else []
    hard = [*((200, 10, f"condition {condition}") for condition in conditions), *other_data]
    threaded = case(*THREADED.get(name, (top,))) if name in THREADED or contender.kind == "user" else None
    return Plan(
        contender,
        rows=[case(n) for n in sizes],
        probe=further[-1] if further else None,
        columns=affordable(WIDE, ((n, p) for p in widths)),
        threaded=on_all_cores(threaded) if threaded and tuned else None,
        hard=[case(*each) for each in hard],
    )
