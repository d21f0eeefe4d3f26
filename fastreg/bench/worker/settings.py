"""What a command tells a worker when it starts, and with each case."""

from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True)
class SuiteSource:
    """`adapter` names the module whose `load` reads the suite at `path`, or from the pickle `objects`."""

    adapter: str
    path: str = ""
    objects: bytes = field(default=b"", repr=False)
    timeout: float | None = None  # the suite's own default limit on a call


@dataclass(frozen=True)
class Revision:
    """The code under test: `root` is a copy of `repository` at some commit."""

    repository: str
    root: str
    installed: bool = False  # built and installed, so that its packages are not imported from `root`


@dataclass(frozen=True)
class Settings:
    suite: SuiteSource
    scratch: str  # a folder that outlasts the worker, for one side alone
    lent: dict[str, str]  # where the command's own copies of the worker's few libraries are
    revision: Revision | None = None
    shared: str | None = None  # a folder for inputs that both sides read
    seed: int = 0


class Placement(NamedTuple):
    """How many threads a call may use and, unless the system is to choose, on which cores."""

    threads: int
    cores: tuple[int, ...] = ()
