"""`fastreg bench`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastreg.commands.report import add_out

if TYPE_CHECKING:
    from fastreg.bench.results import Run

INTERRUPTED = 130


def _measure(args: argparse.Namespace) -> "Run":
    from fastreg import bench

    options = {"methods": args.method, "level": args.level, "threads": args.threads, "timeout": args.timeout}
    if args.suite:
        if args.functions or args.size or args.data:
            raise ValueError(
                "a --suite has its own contenders and sizes; leave out --with, --size and --data"
            )
        return bench.run_suite(args.suite, problems=args.problem, **options)
    table = None
    if args.data:
        from fastreg.catalog.table import read_table

        features = [name for name in (args.features or "").split(",") if name.strip()]
        table = read_table(args.data, args.target, features)
    return bench.run(args.problem, functions=args.functions, data=table, sizes=args.size, **options)


def _why_nothing(run: "Run") -> str:
    if not run.results:
        return "nothing was measured, since no benchmark matches the request"
    failed = [result for result in run.results if result.status == "failed"]
    first = (failed or run.results)[0]
    advice = "" if run.suite else "; try a smaller size or other methods"
    return f"nothing was measured ({first.method} of {first.problem}: {first.note}){advice}"


def _bench(args: argparse.Namespace) -> int:
    if bool(args.data) != bool(args.target) or (args.features is not None and not args.data):
        raise ValueError("--data and --target go together, as in --data sales.csv --target SalePrice")
    from fastreg import report
    from fastreg.bench.text import show

    report.check_folder(args.out)
    run = _measure(args)
    if not any(result.timed for result in run.results):
        if run.interrupted:
            raise KeyboardInterrupt
        raise ValueError(_why_nothing(run))
    try:
        report.save(run, args.out)  # first, so that nothing later can lose it
    finally:
        show(run, end="\n\n")
    show(f"Report: {report.draw([run], args.out)}")
    return INTERRUPTED if run.interrupted else 0


def add_commands(commands: Any) -> None:
    text = "time and score every method, print a ranking, and write a report"
    parser = commands.add_parser("bench", help=text, description=f"{text.capitalize()}.")
    parser.set_defaults(run=_bench, level="default")
    level = parser.add_mutually_exclusive_group()
    for name, text in (
        (
            "quick",
            "the four main problems at small sizes, in under 45 s once compiled (the default takes under 3 minutes)",
        ),
        ("full", "every problem at large sizes too, in about 8 minutes"),
    ):
        level.add_argument(f"--{name}", dest="level", action="store_const", const=name, help=text)
    for flag, metavar, text in (
        ("--problem", "NAME", "ols, gls, mse, another of the catalog's problems, or a benchmark of --suite"),
        ("--method", "NAME", "only this method or peer, such as auto, qr or sklearn"),
        ("--size", "NxP", "only this many rows and columns, such as 50000x30 or the range 1e3..1e6x8"),
    ):
        parser.add_argument(flag, action="append", metavar=metavar, help=f"{text}; may repeat")
    parser.add_argument("--threads", type=int, metavar="T", help="for every contender (default: all cores)")
    add_out(parser)

    own = parser.add_argument_group("your own code")
    text = "in place of the catalog: a file of Benchmark objects, an asv suite, or pytest benchmarks"
    own.add_argument("--suite", type=Path, metavar="PATH", help=text)
    own.add_argument(
        "--with",
        dest="functions",
        action="append",
        metavar="FILE_OR_MODULE:FUNCTION",
        help="rank it too; it is called as f(X, y), f(X, y, weights) or f(y, y_hat), by problem. "
        'It may be an estimator class, and have options, as in my.py:fit(driver="gelsy"); may repeat',
    )
    text = "a call that takes longer has hung (default: 10, or 60 with --size, --data or --suite)"
    own.add_argument("--timeout", type=float, metavar="SECONDS", help=text)

    data = parser.add_argument_group("your own data")
    data.add_argument("--data", metavar="FILE", help="a CSV, TSV or Parquet table, fitted with an intercept")
    data.add_argument("--target", metavar="COLUMN", help="the column to predict")
    data.add_argument("--features", metavar="A,B", help="the predictors (default: the other numeric columns)")
