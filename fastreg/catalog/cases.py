"""Who competes on a workload, whether the budget allows it, and the call that is timed."""

import importlib.util
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from fastreg.bench.cases import Case

from . import datasets
from .columns import CORRELATED
from .construction import ROWS_PER_COLUMN
from .exact import MAX_COLUMNS
from .ours import Call
from .peers.ordinary import CONVERTING
from .problems import PROBLEMS
from .real_tables import HOUSE_PRICES_FILE, REAL
from .workloads import Workload, workloads

if TYPE_CHECKING:
    from fastreg.textbook.registry import Cost

# Operations and bytes a second on a modest machine. They decide only what is skipped, and are fixed so
# that every machine and commit skips the same cases.
RATES = {"python": 6e6, "loops": 2e9, "numpy": 1e9, "lapack": 1.5e10, "blas": 5e10, "simd": 8e10}
COPY_RATE = 2e9


@dataclass(frozen=True)
class Budget:
    """The most that one call may be expected to take."""

    seconds: float = 0.25
    bytes: float = 2e9


@dataclass(frozen=True)
class Contender:
    name: str
    kind: str  # "fastreg", "peer" or "user"
    cost: "Cost | None" = None
    needs: str = "numpy"
    function: str | bytes | None = None  # a user's: its name, or its pickle


def case_of(workload: Workload, contender: Contender) -> Case:
    tags = [] if workload.data == CORRELATED else [workload.data.replace(" ", "-")]
    tags += [f"{name}={value}" for name, value in workload.parameters]
    cost = contender.cost
    return Case(
        "/".join([workload.problem, contender.name, f"{workload.n}x{workload.p}", *tags]),
        workload,
        contender.name,
        contender.kind,
        contender.function,
        operations=cost.operations(workload.n, workload.p) if cost else None,
        interpreted=cost is None or cost.engine == "python",
    )


def contenders(name: str) -> list[Contender]:
    """The installed fastreg's methods for a problem, then its peers."""
    from fastreg.textbook.registry import METHODS, Cost

    problem = PROBLEMS[name]
    if problem.registry:
        costs = {
            label: method.dense_cost if problem.dense else method.cost
            for label, method in METHODS[problem.registry].items()
        }
    else:
        costs = {"auto": Cost(**problem.cost or {})}
    return [Contender(label, "fastreg", cost) for label, cost in costs.items()] + [
        Contender(label, "peer", Cost(**peer.cost), peer.module.partition(".")[0])
        for label, peer in problem.peers.items()
    ]


def skip_reason(workload: Workload, contender: Contender, budget: Budget) -> str | None:
    for package in (workload.needs, contender.needs):
        if importlib.util.find_spec(package) is None:
            return f"absent: {package} is not installed"
    table = None if workload.arrays else REAL.get(workload.data)
    if table and table.file and not table.file.exists():
        return f"absent: there is no ../{HOUSE_PRICES_FILE.as_posix()} beside the checkout"
    problem, cost = PROBLEMS[workload.problem], contender.cost
    if workload.too_wide and not problem.supplied:
        return f"its generated data needs at least {ROWS_PER_COLUMN} rows per column"
    if (workload.too_wide or workload.arrays) and min(workload.n, workload.p) > MAX_COLUMNS:
        return f"the exact answer to such data is computed for at most {MAX_COLUMNS:,} columns"
    inputs = problem.input_bytes(workload.n, workload.p)
    copied = inputs * (cost.copies if cost else 0)
    if (needed := inputs + copied) > budget.bytes:
        return f"would need about {needed / 1e9:.2g} GB, over the budget of {budget.bytes / 1e9:.2g} GB"
    if cost:
        seconds = cost.operations(workload.n, workload.p) / RATES[cost.engine] + copied / COPY_RATE
        if seconds > budget.seconds:
            return f"would take about {seconds:.2g} s, over the budget of {budget.seconds:g} s"
    return None


def cases(
    problems: Iterable[str] = PROBLEMS, level: str = "tracked", budget: Budget | None = None
) -> list[Case]:
    return [
        replace(case_of(workload, contender), skip=skip_reason(workload, contender, budget or Budget()))
        for problem in problems
        for workload in workloads(problem, level)
        for contender in contenders(problem)
        if workload.admits(contender.name)
    ]


def function_of(problem: str, name: str, data: str = CORRELATED) -> Call:
    """A method or peer. Raises NotImplementedError if the installed fastreg lacks the method."""
    rivals = PROBLEMS[problem].peers | (CONVERTING if data in datasets.LAYOUTS else {})
    return rivals[name].load() if name in rivals else PROBLEMS[problem].ours(name)


def converted(problem: str, name: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """The arguments in the types that this contender takes best, such as a polars frame."""
    peer = PROBLEMS[problem].peers.get(name)
    return peer.convert(*arguments) if peer else arguments


def bind(problem: str, contender: str | Call, inputs: tuple[Any, ...]) -> Callable[[], Any]:
    """The call to time, for a method's or peer's name or for any function. Warm it up with one call."""
    arguments = PROBLEMS[problem].prepare(*inputs)
    if not isinstance(contender, str):
        return partial(contender, *arguments)
    return partial(function_of(problem, contender), *converted(problem, contender, arguments))
