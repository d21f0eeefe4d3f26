"""`fastreg report` and `fastreg explain`."""

import argparse
from pathlib import Path
from typing import Any

DEFAULT_OUT = Path("reports/latest")
LESSONS = ("brackets", "loops", "digits")


def add_out(parser: argparse.ArgumentParser, default: Path = DEFAULT_OUT) -> None:
    text = "the folder for the report (default: %(default)s)"
    parser.add_argument("--out", type=Path, default=default, metavar="DIR", help=text)


def add_commands(commands: Any) -> None:
    text = "draw the report from saved results, or compare runs"
    report = commands.add_parser("report", help=text, description=f"{text.capitalize()}.")
    report.set_defaults(run=_report)
    text = "a file or folder of fastreg, asv or pytest-benchmark; two are compared, the older first"
    report.add_argument("results", nargs="+", type=Path, metavar="RESULTS", help=text)
    add_out(report)

    text = "show why some ways to compute are faster or more accurate than others"
    explain = commands.add_parser("explain", help=text, description=f"{text.capitalize()}.")
    explain.set_defaults(run=_explain)
    text = "the order of a matrix product, loops against arrays, or lost digits (default: all three)"
    explain.add_argument("lesson", nargs="?", choices=LESSONS, help=text)
    add_out(explain, Path("reports/explain"))


def _report(args: argparse.Namespace) -> int:
    from fastreg import report
    from fastreg.bench.text import show
    from fastreg.report import history

    report.check_folder(args.out, with_results=False)
    sources = [report.read(path) for path in args.results]
    runs = sources[0] if len(sources) == 1 else history.newest_of_each(sources)
    show(report.comparison_text(runs), end="\n\n")
    show(f"Report: {report.draw(runs, args.out)}")
    return 0


def _explain(args: argparse.Namespace) -> int:
    from fastreg import report
    from fastreg.bench.text import show
    from fastreg.report import explain

    report.check_folder(args.out, with_results=False)
    lessons = []
    for name in [args.lesson] if args.lesson else LESSONS:
        lessons.append(explain.teach(name))
        show(explain.describe(lessons[-1]), end="\n\n\n")
    show(f"With plots: {explain.write(lessons, args.out)}")
    return 0
