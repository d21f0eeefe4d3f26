"""`fastreg check` and `fastreg bisect`."""

import argparse
import math
import sys
import tempfile
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastreg.bench.gate.compare import Comparison, Rules
    from fastreg.bench.gate.session import Session

CHECK = (
    "Time two git revisions side by side, and compare their digits, memory and growth. Exit 0: passed. "
    "Exit 1: a case is slower, worse, broken or removed. Exit 2: could not judge. "
    "To judge your uncommitted changes: fastreg check HEAD"
)
BISECT = (
    "Find the first commit at which `fastreg check GOOD` fails, and leave the checkout alone. "
    "Exit 0: found, and the last line holds its hash. Exit 2: there is none, or it could not be found."
)


def _positive(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 < value < 1e6:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0 and below a million")
    return value


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to judge").add_argument
    text = "a file of Benchmark objects, an asv suite or pytest benchmarks (default: the asv.conf.json found)"
    add("--suite", type=Path, metavar="PATH", help=text)
    text = "your own least-squares function or estimator, on the catalog's problems; may repeat"
    add("--with", dest="functions", action="append", default=[], metavar="FILE:FUNCTION", help=text)
    text = "only this problem, such as ols, or this benchmark of the suite; may repeat"
    add("--problem", action="append", default=[], metavar="NAME", help=text)
    text = "only cases whose names hold TEXT, such as ols/auto; may repeat"
    add("--filter", action="append", default=[], metavar="TEXT", help=text)
    add("--threaded", action="store_true", help="give the cases of a suite every core, not one")

    add = parser.add_argument_group("an environment for each side").add_argument
    add("--build", action="store_true", help="install each revision, with its own dependencies")
    text = "with --build, also install this, such as scipy or '.[test]'; may repeat"
    add("--install", action="append", default=[], metavar="REQUIREMENT", help=text)
    for side in ("base", "head"):
        add(f"--{side}-python", metavar="PYTHON", help=f"run the {side} in this interpreter")

    add = parser.add_argument
    text = "what counts as slower (default: 5)"
    add("--threshold", type=_positive, default=5, metavar="PERCENT", help=text)
    text = "for measuring one comparison, once both sides are built (default: 120)"
    add("--time-limit", type=_positive, default=120, metavar="SECONDS", help=text)
    add("--cache", type=Path, metavar="DIR", help="keep the built sides here for later runs")
    text = "for check.json and check.md (default: a new temporary folder)"
    add("--out", type=Path, metavar="DIR", help=text)


def _show(comparison: "Comparison", out: Path) -> None:
    from fastreg.bench.gate import output
    from fastreg.bench.text import show

    try:
        output.save_comparison(out, comparison)
    finally:
        show(output.terminal(comparison))
    show(f"Wrote {out / 'check.json'} and {out / 'check.md'}")


def _check(args: argparse.Namespace, session: "Session", rules: "Rules", out: Path) -> int:
    from fastreg.bench.gate.verdicts import exit_status

    comparison = session.compare(args.base, args.head, rules)
    _show(comparison, out)
    return exit_status(comparison.judgements())


def _bisect(args: argparse.Namespace, session: "Session", rules: "Rules", out: Path) -> int:
    from fastreg.bench.gate.bisect import bisect
    from fastreg.bench.git import git
    from fastreg.bench.text import printable, show

    culprit = bisect(session, args.base, args.head, rules)
    _show(culprit.comparison, out)
    subject = git(session.repository, "log", "-1", "--no-show-signature", "--format=%s", culprit.commit, "--")
    show(f"\n{printable(subject)}\nThe first bad commit is {culprit.commit}")
    return 0


def _run(name: str, action: Callable[..., int], args: argparse.Namespace) -> int:
    from fastreg.bench.folder import Folder
    from fastreg.bench.gate.compare import Rules
    from fastreg.bench.gate.output import FILES, save_refusal
    from fastreg.bench.gate.subject import Selection
    from fastreg.bench.gate.verdicts import Exit
    from fastreg.bench.text import printable, show
    from fastreg.commands.gate_session import open_session

    # The default is outside the user's checkout, which the gate never changes.
    out = args.out or Path(tempfile.mkdtemp(prefix="fastreg-check-"))
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise ValueError(f"cannot write to {out} ({error.strerror}); choose another --out") from None
    Folder(out).refuse_foreign(FILES)
    rules = Rules(Selection(tuple(args.filter)), args.threshold / 100, args.time_limit)
    try:
        with tempfile.TemporaryDirectory(prefix="fastreg-") as scratch:
            return action(args, open_session(args, Path(scratch).resolve()), rules, out)
    except KeyboardInterrupt:
        if args.out:
            save_refusal(out, "interrupted")
        raise
    except Exception as error:  # Python would exit with 1, which here means a regression
        if not isinstance(error, ValueError | OSError):
            traceback.print_exc()
        if args.out:
            save_refusal(out, str(error))
        show(f"fastreg {name}: {printable(error)}", sys.stderr)
        return Exit.CANNOT_JUDGE
    finally:
        if not args.out and not any(out.iterdir()):
            out.rmdir()


def add_commands(commands: Any) -> None:
    text = "fail if a change is slower, less accurate or hungrier than a base commit"
    check = commands.add_parser("check", help=text, description=CHECK)
    check.add_argument("base", metavar="BASE", help="the commit, branch or tag to compare with")
    text = "what to judge (default: the working tree, as it is now)"
    check.add_argument("head", metavar="HEAD", nargs="?", help=text)
    check.set_defaults(run=partial(_run, "check", _check))

    text = "find the first commit that fails the check"
    bisect = commands.add_parser("bisect", help=text, description=BISECT)
    bisect.add_argument("base", metavar="GOOD", help="a commit from before the regression")
    bisect.add_argument("head", metavar="BAD", nargs="?", default="HEAD", help="one after it (default: HEAD)")
    bisect.set_defaults(run=partial(_run, "bisect", _bisect))
    for parser in (check, bisect):
        _add_options(parser)
