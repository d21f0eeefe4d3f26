"""What is measured, in the form in which it travels between a command and its workers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fastreg.bench.results import BUILT_IN_KINDS, SIZE_AXES, UNNAMED_DATA, ProblemInfo, is_size


class Absent(Exception):
    """This revision has nothing to call for a case, or the case asks to be skipped."""


class Complaint(Exception):
    """A fault of a contender or a suite, whose message is reported as it stands."""


@dataclass(frozen=True)
class Workload:
    """One set of inputs, on which contenders are compared."""

    problem: str
    n: int | None
    p: int | None
    data: str = UNNAMED_DATA
    headline: bool = False
    parameters: tuple[tuple[str, Any], ...] = field(default=(), kw_only=True)  # the axes other than n and p

    @staticmethod
    def at(problem: str, point: Mapping[str, Any]) -> "Workload":
        """The workload at one point of a grid, given as a number or a label for each axis."""
        sizes = {axis: int(point[axis]) for axis in SIZE_AXES if is_size(point.get(axis))}
        others = tuple((axis, value) for axis, value in point.items() if axis not in sizes)
        return Workload(problem, sizes.get("n"), sizes.get("p"), parameters=others)

    @property
    def size(self) -> int:
        return (self.n or 1) * (self.p or 1)

    def fits_within(self, other: "Workload") -> bool:
        """Whether it is no larger along either axis."""
        return (self.n or 1) <= (other.n or 1) and (self.p or 1) <= (other.p or 1)

    @property
    def ill_conditioned(self) -> bool:
        """Whether a sound method may get few digits."""
        return False

    @property
    def input_bytes(self) -> int | None:
        """The size of the inputs, where it is known without making them."""
        return None


@dataclass(frozen=True)
class Case:
    """One contender on one workload."""

    name: str
    workload: Workload
    method: str
    kind: str = "user"  # or "fastreg", "peer", or "case" for a benchmark that has no rivals
    function: str | bytes | None = None  # the name or the pickle of a function from outside the suite
    skip: str | None = None  # the reason, if it is not to be run
    operations: float | None = None  # its declared cost
    interpreted: bool = True  # may spend its time in Python, where tracing memory is slow
    threaded: bool = False  # the gate gives it every core, not one
    timeout: float | None = None  # the suite's own limit on a call

    @property
    def is_built_in(self) -> bool:
        return self.kind in BUILT_IN_KINDS


@dataclass
class Listing:
    """What a suite holds."""

    cases: list[Case] = field(default_factory=list)
    problems: dict[str, ProblemInfo] = field(default_factory=dict)
    unloadable: dict[str, str] = field(default_factory=dict)  # the error of each file that does not import
    other_kinds: list[str] = field(default_factory=list)  # benchmarks that measure something else than time
