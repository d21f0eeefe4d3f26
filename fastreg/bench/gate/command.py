"""`fastreg check`. Heavy imports wait until it runs, so that --help is quick."""

import argparse
import math
import os
import sys
import tempfile
import traceback
from pathlib import Path

from fastreg.bench.folder import Folder
from fastreg.bench.gate.checkout import CannotJudge, check_out, find_repository

SUMMARY = "fail if a change is slower, less accurate or hungrier than a base commit"
DESCRIPTION = (
    "Time two git revisions side by side, and compare their digits, memory and growth. Exit 0: passed. "
    "Exit 1: a case is slower, worse, broken or removed. Exit 2: could not judge. "
    "To judge your uncommitted changes: fastreg check HEAD"
)


def positive(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 < value < 1e6:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0 and below a million")
    return value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("base", metavar="BASE", help="the commit, branch or tag to compare with")
    add("head", metavar="HEAD", nargs="?", help="what to judge (default: the working tree, as it is now)")
    text = "only this problem, such as ols or mse; may repeat (default: all, or ols for --with)"
    add("--problem", action="append", default=[], metavar="NAME", help=text)
    text = "guard your own function, in your own git repository, instead of fastreg's; may repeat"
    add("--with", dest="functions", action="append", default=[], metavar="FILE:FUNCTION", help=text)
    add("--filter", default="", metavar="TEXT", help="only cases whose names hold TEXT, such as ols/auto")
    add("--threshold", type=positive, default=5, metavar="PERCENT", help="what counts as slower (default: 5)")
    text = "for measuring, once both sides are built (default: 120)"
    add("--time-limit", type=positive, default=120, metavar="SECONDS", help=text)
    add("--cache", type=Path, metavar="DIR", help="keep the built sides here for later runs")
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="for check.json and check.md (default: a new temporary folder)",
    )


def locate(specs: list[str]) -> tuple[Path, list[str]]:
    """The repository to judge, and each FILE:FUNCTION as seen from its root."""
    parts = [spec.rpartition(":") for spec in specs]
    for file, colon, name in parts:
        if not file.endswith(".py") or not name.isidentifier():
            raise CannotJudge(
                f"--with takes FILE.py:FUNCTION, such as fit.py:solve, not {file + colon + name!r}"
            )
    paths = [Path(file).expanduser().resolve() for file, _, _ in parts]
    repository = find_repository(paths[0] if paths else Path.cwd())
    for path in paths:
        if not path.is_relative_to(repository):
            raise CannotJudge(f"{path} is outside {repository}; check one repository at a time")
    found = (
        f"{path.relative_to(repository)}:{name}" for path, (_, _, name) in zip(paths, parts, strict=True)
    )
    return repository, list(dict.fromkeys(found))


def check(args: argparse.Namespace, out: Path, scratch: Path) -> int:
    from fastreg.bench.gate import output
    from fastreg.bench.gate.compare import Comparison
    from fastreg.bench.gate.verdicts import exit_status
    from fastreg.bench.request import choose_problems

    if os.name != "posix":
        raise CannotJudge("the gate needs Linux or macOS; on Windows, run it under WSL")
    problems = choose_problems(args.problem, [], own=bool(args.functions), brief=False)
    if "dask" in args.problem:  # every worker would have to start a cluster of its own
        raise CannotJudge("the gate leaves out dask; time it with `fastreg bench --problem dask`")
    repository, functions = locate(args.functions)
    store = (args.cache or scratch).resolve()
    if store == repository:
        raise CannotJudge("--cache needs a folder of its own, not the repository's root")
    store.mkdir(parents=True, exist_ok=True)
    comparison = Comparison(
        (check_out(repository, args.base, "base", store), check_out(repository, args.head, "head", store)),
        [problem for problem in problems if problem != "dask"],
        functions,
        args.filter,
        args.threshold / 100,
        args.time_limit,
        progress=lambda line: print(line, file=sys.stderr, flush=True),
    )
    comparison.run(scratch)
    try:
        output.save_comparison(out, comparison)
    finally:
        print(output.terminal(comparison))
    print(f"Wrote {out / 'check.json'} and {out / 'check.md'}")
    return exit_status(comparison.judgements())


def run(args: argparse.Namespace) -> int:
    from fastreg.bench.gate.output import FILES, save_refusal

    # The default is outside the user's checkout, which the gate never changes.
    out = args.out or Path(tempfile.mkdtemp(prefix="fastreg-check-"))
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise ValueError(f"cannot write to {out} ({error.strerror}); choose another --out") from None
    Folder(out).refuse_foreign(FILES)
    try:
        with tempfile.TemporaryDirectory(prefix="fastreg-") as scratch:
            return check(args, out, Path(scratch).resolve())
    except (ValueError, OSError) as error:
        print(f"fastreg check: {error}", file=sys.stderr)
        if args.out:
            save_refusal(out, str(error))
    except Exception:  # Python would exit with 1, which here means a regression
        traceback.print_exc()
    finally:
        if not args.out and not any(out.iterdir()):
            out.rmdir()
    return 2
