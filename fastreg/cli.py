"""The `fastreg` command. Heavy imports wait until a subcommand runs, so that --help is quick."""

import argparse
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from fastreg.bench.gate import command as check
from fastreg.report import command as report_command

INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def _bench(args: argparse.Namespace) -> int:
    if bool(args.data) != bool(args.target) or (args.features is not None and not args.data):
        raise ValueError("--data and --target go together, as in --data sales.csv --target SalePrice")
    from fastreg import bench, report
    from fastreg.catalog.table import read_table

    report.check_folder(args.out)
    features = [name for name in (args.features or "").split(",") if name.strip()]
    table = read_table(args.data, args.target, features) if args.data else None
    run = bench.run(
        args.problem,
        functions=args.functions,
        data=table,
        sizes=args.size,
        methods=args.method,
        level=args.level,
        threads=args.threads,
        timeout=args.timeout,
    )
    if not any(result.timed for result in run.results):
        if run.interrupted:
            raise KeyboardInterrupt
        cause = next((f"{result.method} {result.note}" for result in run.results), "no method fits")
        raise ValueError(f"nothing was measured ({cause}); try a smaller size or other methods")
    try:
        report.save(run, args.out)  # first, so that nothing later can lose it
    finally:
        print(run, end="\n\n", flush=True)
    print(f"Report: {report.draw([run], args.out)}")
    return INTERRUPTED if run.interrupted else 0


def _add_bench(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_bench, level="default")
    level = parser.add_mutually_exclusive_group()
    for name, text in (
        ("quick", "the four main problems at small sizes, in under 45 s (the default takes under 3 minutes)"),
        ("full", "every problem, up to 100 million values, in about 5 minutes"),
    ):
        level.add_argument(f"--{name}", dest="level", action="store_const", const=name, help=text)
    for flag, metavar, text in (
        ("--problem", "NAME", "ols, gls, mse, training_mse or another of the catalog's problems"),
        ("--method", "NAME", "only this method or peer, such as auto, qr or sklearn"),
        ("--size", "NxP", "only this many rows and columns, such as 50000x30"),
    ):
        parser.add_argument(flag, action="append", metavar=metavar, help=f"{text}; may repeat")
    parser.add_argument("--threads", type=int, metavar="T", help="for every contender (default: all cores)")

    own = parser.add_argument_group("your own function")
    own.add_argument(
        "--with",
        dest="functions",
        action="append",
        metavar="FILE_OR_MODULE:FUNCTION",
        help="rank it too; it is called as f(X, y), f(X, y, weights) or f(y, y_hat), by problem; may repeat",
    )
    text = "a call that takes longer has hung (default: 10, or 60 with --size or --data)"
    own.add_argument("--timeout", type=float, metavar="SECONDS", help=text)

    data = parser.add_argument_group("your own data")
    data.add_argument("--data", metavar="FILE", help="a CSV, TSV or Parquet table, fitted with an intercept")
    data.add_argument("--target", metavar="COLUMN", help="the column to predict")
    data.add_argument("--features", metavar="A,B", help="the predictors (default: the other numeric columns)")


def _parser() -> Parser:
    parser = Parser(
        prog="fastreg",
        description="Find the fastest right way to solve least squares at your size, and keep it fast.",
        epilog="Start with: fastreg bench --quick",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    text = "time and score every method, print a ranking, and write a report"
    bench = commands.add_parser("bench", help=text, description=f"{text.capitalize()}.")
    _add_bench(bench)
    report_command.add_out(bench)
    report_command.add_commands(commands)

    gate = commands.add_parser("check", help=check.SUMMARY, description=check.DESCRIPTION)
    check.add_arguments(gate)
    gate.set_defaults(run=check.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")  # a terminal without µ or × must not fail the run
    terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return args.run(args)
    except (ValueError, OSError) as error:
        print(f"fastreg: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("fastreg: interrupted", file=sys.stderr)
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, terminate)
