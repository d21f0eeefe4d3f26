"""How far a run has come, on standard error: one line that a terminal rewrites, or a few lines in a log."""

import sys
import time
from collections.abc import Iterator

from fastreg.bench.text import printable, show
from fastreg.bench.timing import Step

CLEAR_LINE = "\r\033[K"
STEPS_PER_LOG_LINE = 10


class Progress:
    def __init__(self, shown: bool) -> None:
        self.shown, self.start = shown, time.monotonic()
        self.on_terminal = sys.stderr.isatty()

    def say(self, line: str) -> None:
        if not self.shown:
            return
        text = CLEAR_LINE + printable(line) if self.on_terminal else printable(line) + "\n"
        show(text, sys.stderr, end="")

    def clear(self) -> None:
        if self.on_terminal:
            self.say("")

    def through(self, steps: list[Step]) -> Iterator[Step]:
        """The steps, each after its line."""
        last_problem = None
        for index, step in enumerate(steps):
            workload = step.workload
            line = f"[{index + 1}/{len(steps)}, {time.monotonic() - self.start:.0f} s] {workload.problem}"
            if self.on_terminal:
                size = " x ".join(str(size) for size in (workload.n, workload.p) if size)
                self.say(f"{line} {size}")
            elif index % STEPS_PER_LOG_LINE == 0 or workload.problem != last_problem:
                self.say(line)
            last_problem = workload.problem
            yield step
