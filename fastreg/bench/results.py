"""What a run measured, and its form as results.json."""

import json
import math
from dataclasses import MISSING, dataclass, field, fields
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1
STATUSES = ("ok", "wrong", "failed", "skipped")
THREAD_SWEEP = "thread sweep"
UNNAMED_DATA = "synthetic"
MAX_SECONDS = 1e9
WRONG_BELOW = 6  # correct digits
BUILT_IN_KINDS = ("fastreg", "peer")
CASE = "case"  # the kind of another project's benchmark that is no rival of those beside it

Axis = Literal["n", "p"]
SIZE_AXES: tuple[Axis, Axis] = ("n", "p")  # growth along these gets an exponent


def is_size(value: Any) -> bool:
    """Whether it is a positive whole number that numpy can hold."""
    return isinstance(value, Integral) and not isinstance(value, bool) and 0 < int(value) < 2**63


@dataclass
class Result:
    """One contender on one workload. docs/report.md describes the fields."""

    problem: str
    method: str
    n: int | None
    p: int | None
    status: str
    seconds: float | None
    digits: float | None
    kind: str = "user"
    data: str = UNNAMED_DATA
    threads: int | None = None
    headline: bool = False
    samples: list[float] | None = None
    spread: list[float] | None = None
    peak_bytes: float | None = None
    operations: float | None = None
    input_bytes: float | None = None
    condition: float | None = None
    note: str | None = None
    parameters: dict[str, Any] | None = None  # the axes other than n and p
    version: str | None = None  # of the benchmark itself; times of two versions are not comparable
    sample_count: int | None = None  # for a source that keeps the count, but not the samples

    def __post_init__(self) -> None:
        labels = (self.problem, self.method, self.kind, self.data, self.note or "")
        if not all(isinstance(label, str) for label in labels) or self.status not in STATUSES:
            raise ValueError(f"a result has the status {self.status!r}, or a name that is not text")
        if not isinstance(self.parameters or {}, dict):
            raise ValueError(f"a result has the parameters {self.parameters!r}, which are not named")
        sizes = [size for size in (self.n, self.p, self.threads, self.sample_count) if size is not None]
        if not all(map(is_size, sizes)):
            raise ValueError(f"a result has the size {self.n!r} x {self.p!r} on {self.threads!r} threads")
        times = [self.seconds] if self.timed or self.seconds is not None else []
        for time in (*times, *(self.samples or ()), *(self.spread or ())):
            if not (isinstance(time, int | float) and 0 < time < MAX_SECONDS):
                raise ValueError(f"a result has the time {time!r}")
        for amount in (self.digits, self.peak_bytes, self.operations, self.input_bytes, self.condition):
            if amount is not None and not (isinstance(amount, int | float) and 0 <= amount < math.inf):
                raise ValueError(f"a result has the amount {amount!r}")
        if self.spread and len(self.spread) != 2:
            raise ValueError(f"a result has the spread {self.spread!r}")

    @property
    def time(self) -> float:
        """`seconds`, or infinity where nothing was timed."""
        return self.seconds or math.inf

    @property
    def timed(self) -> bool:
        return self.status in ("ok", "wrong")

    @property
    def workload(self) -> "WorkloadKey":
        threads = self.threads if self.data == THREAD_SWEEP else None
        parameters = tuple(sorted((name, str(value)) for name, value in (self.parameters or {}).items()))
        return WorkloadKey(self.problem, self.data, self.n, self.p, parameters, threads)


class WorkloadKey(NamedTuple):
    """The inputs of a result. Only results of one workload are ranked against each other."""

    problem: str
    data: str
    n: int | None
    p: int | None
    parameters: tuple[tuple[str, str], ...]
    threads: int | None


@dataclass
class ContenderInfo:
    """What the report says about one contender of one problem."""

    description: str = ""  # one line
    call: str = ""  # what a reader types to use it
    source: str = ""
    cost: str = ""  # the declared cost, such as "2NP² + P³/3"
    n_power: float | None = None  # the exponents of that cost
    p_power: float | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.description, self.call, self.source, self.cost)):
            raise ValueError("a contender's description, call, source or cost is not text")


@dataclass
class ProblemInfo:
    """What the report says about one problem."""

    title: str = ""
    contenders: dict[str, ContenderInfo] = field(default_factory=dict)
    data: dict[str, str] = field(default_factory=dict)  # a line about each kind of data

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.title, *self.data.values())):
            raise ValueError("a problem's title, or what it says of its data, is not text")


@dataclass
class Complexity:
    problem: str
    method: str
    n_exponent: float | None
    p_exponent: float | None
    n_interval: list[float] | None = None
    p_interval: list[float] | None = None
    declared: str | None = None
    note: str | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.problem, str) and isinstance(self.method, str)):
            raise ValueError("an exponent has a name that is not text")


@dataclass(repr=False)
class Run:
    """Print it, or show it in a notebook, for the ranking. `fastreg.report.write` saves it with its page."""

    results: list[Result]
    machine: dict[str, Any] = field(default_factory=dict)
    complexity: list[Complexity] = field(default_factory=list)
    compilation: list[dict[str, Any]] = field(default_factory=list)
    table: dict[str, Any] | None = None
    label: str = ""
    interrupted: bool = False
    commit: str | None = None
    suite: str | None = None  # None for the built-in catalog
    problems: dict[str, ProblemInfo] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.commit, str | None):
            raise ValueError(f"a run has the commit {self.commit!r}")

    def exponents_of(self, problem: str) -> list[Complexity]:
        return [row for row in self.complexity if row.problem == problem]

    def __repr__(self) -> str:
        from .terminal import describe

        return describe(self)

    def _repr_html_(self) -> str:
        from fastreg.report import notebook

        return notebook.html(self)

    def plot(self, problem: str | None = None) -> "Figure":
        """A matplotlib figure of one problem: its ranking, and its time against each size that was swept.

        problem: its name; by default the first one measured.

        >>> run.plot("ols").savefig("ols.png")  # doctest: +SKIP
        """
        from fastreg.report import notebook

        return notebook.figure(self, problem)

    def to_json(self) -> str:
        """A record a line, which keeps the file small and its diffs readable."""

        def dump(value: Any) -> str:
            if isinstance(value, list) and value:
                return "[\n" + ",\n".join(map(dump, value)) + "\n]"
            return json.dumps(value, allow_nan=False, default=_record)

        parts = {"format": FORMAT, "machine": self.machine} | vars(self)
        return "{" + ",\n".join(f'"{name}": {dump(value)}' for name, value in parts.items()) + "}\n"

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "Run":
        if document["format"] != FORMAT:
            raise ValueError(f"its format is {document['format']!r}, and this fastreg reads format {FORMAT}")
        run = _build(cls, document)
        run.results = [_build(Result, record) for record in run.results]
        run.complexity = [_build(Complexity, record) for record in run.complexity]
        run.problems = {name: _build(ProblemInfo, record) for name, record in run.problems.items()}
        for problem in run.problems.values():
            problem.contenders = {name: _build(ContenderInfo, c) for name, c in problem.contenders.items()}
        return run


def _record(item: Any) -> dict[str, Any]:
    """Its fields, without the optional ones that say nothing."""
    optional = {entry.name for entry in fields(item) if entry.default is not MISSING}
    return {
        name: value
        for name, value in vars(item).items()
        if name not in optional or not (value is None or value is False or value == "")
    }


def _build(kind: Any, record: dict[str, Any]) -> Any:
    """Unknown keys are ignored, and a required one that is missing raises KeyError."""
    values = {}
    for entry in fields(kind):
        is_required = entry.default is MISSING and entry.default_factory is MISSING
        if is_required or entry.name in record:
            values[entry.name] = record[entry.name]
    return kind(**values)
