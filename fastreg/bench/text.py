"""Plain text that is safe to print: names without control characters, and tables."""

import io
import os
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TextIO

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

UNLIMITED_WIDTH = 10_000
MAX_NAMED = 10


class Table(NamedTuple):
    """Plain text alone. The terminal, the page and the summary each escape it in their own way."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    sides: str


def printable(text: object) -> str:
    """The text with control characters spelled out, so that a name cannot command the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def show(text: object, stream: TextIO | None = None, end: str = "\n") -> None:
    """Print at once. A closed pipe or terminal must cost the user neither the results nor the exit status."""
    stream = stream or sys.stdout
    try:
        print(text, end=end, file=stream, flush=True)
    except OSError:
        # Python flushes once more at exit, and would fail there too.
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def first_few(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more


def clipped(text: str, width: int) -> str:
    """Printable text of at most `width` characters. The middle goes, as names often differ at their ends."""
    text = printable(text)
    if len(text) <= width:
        return text
    head = width // 2
    return f"{text[:head]}…{text[head + 1 - width :]}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], sides: str) -> str:
    """A header, a rule and a line for each row. `sides` has a < or > for each column."""
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))
    for title, side in zip(header, sides, strict=True):
        grid.add_column(Text(printable(title)), justify="right" if side == ">" else "left")
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    output = io.StringIO()
    Console(file=output, width=UNLIMITED_WIDTH, color_system=None, force_jupyter=False).print(grid)
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())
