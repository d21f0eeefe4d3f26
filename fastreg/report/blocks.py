"""The parts of a report. They hold plain text alone; each template escapes it for its own format."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Table:
    header: Sequence[str]
    sides: str  # < or > for each column
    rows: Sequence[Sequence[str]]
    caption: str = ""


@dataclass
class Plot:
    name: str
    title: str
    svg: bytes


@dataclass
class Folded:
    """Tables that open on a click. The summary leaves them out."""

    title: str
    tables: list[Table]


@dataclass
class Section:
    title: str
    blocks: list[str | Table | list[Plot] | Folded] = field(default_factory=list)
    level: int = 2
    in_summary: bool = True
