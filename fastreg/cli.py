"""The `fastreg` command."""

import argparse
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from fastreg.commands import bench, check, compile, report

MISTAKE = 2  # the exit status


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(MISTAKE, f"{self.prog}: {message}; see {self.prog} --help\n")


def _parser() -> Parser:
    parser = Parser(
        prog="fastreg",
        description="Find the fastest right way to solve least squares at your size, and keep it fast.",
        epilog="Start with: fastreg bench --quick",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (bench, report, check, compile):
        module.add_commands(commands)
    return parser


def _interrupt(number: int, _frame: object) -> NoReturn:
    # A closing terminal signals twice, which would cut the cleaning short.
    signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


@contextmanager
def _ending_cleanly() -> Iterator[None]:
    """Treat `kill` and a closed terminal as Ctrl-C, so that workers stop and temporary files go."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    wanted = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
    before = {number: signal.signal(number, _interrupt) for number in wanted}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _complain(message: object) -> None:
    from fastreg.bench.text import printable, show

    one_line = " ".join(str(message).splitlines())
    show(f"fastreg: {printable(one_line)}", sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")  # a terminal without µ or × must not fail the run
    try:
        with _ending_cleanly():
            return args.run(args)
    except (ValueError, OSError) as error:
        _complain(error)
        return MISTAKE
    except KeyboardInterrupt:
        _complain("interrupted")
        return bench.INTERRUPTED
