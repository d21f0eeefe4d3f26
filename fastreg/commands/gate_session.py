"""From the options of `fastreg check` and `fastreg bisect` to the repository and suite that they mean."""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path

from fastreg.bench import functions
from fastreg.bench.gate.checkout import CannotJudge, Side, SuiteFiles, check_out
from fastreg.bench.gate.environments import Environments, interpreter
from fastreg.bench.gate.session import Session
from fastreg.bench.gate.subject import Subject, UserSuite
from fastreg.bench.git import GitError, find_repository, path_within
from fastreg.bench.suites.finding import FoundSuite, asv_config, find_suite
from fastreg.bench.text import printable, show
from fastreg.catalog.gate.subject import CatalogSubject
from fastreg.catalog.request import choose_problems


def _absolute(path: str | Path) -> Path:
    return Path(path).expanduser().absolute()


def _repository(args: argparse.Namespace) -> Path:
    """The repository around the first --with file, or else the current folder, or else the suite."""
    files = [spec.source for spec in map(functions.parse, args.functions) if spec.is_file]
    if files:
        return find_repository(Path(os.path.normpath(_absolute(files[0]))))
    try:
        return find_repository(Path.cwd())
    except GitError:
        if not args.suite:
            raise
        return find_repository(_absolute(args.suite))


def _from_root(text: str, repository: Path) -> str:
    spec = functions.parse(text)
    if not spec.is_file:
        return text
    inner = path_within(repository, _absolute(spec.source))
    if inner is None:
        raise CannotJudge(f"{spec.source} is outside {repository}; check one repository at a time")
    return f"{inner}:{spec.call}"


def _catalog(args: argparse.Namespace, repository: Path) -> Subject:
    problems = choose_problems(args.problem, [], own=bool(args.functions), brief=False)
    if "dask" in args.problem:  # every worker would have to start a cluster of its own
        raise CannotJudge("the gate leaves out dask; time it with `fastreg bench --problem dask`")
    own = dict.fromkeys(_from_root(text, repository) for text in args.functions)
    return CatalogSubject([problem for problem in problems if problem != "dask"], list(own))


def _suite_path(args: argparse.Namespace, repository: Path) -> Path | None:
    if args.suite and args.functions:
        raise CannotJudge("a --suite has its own contenders; leave out --with")
    if args.suite:
        return _absolute(args.suite)
    if args.functions or (repository / "fastreg" / "__init__.py").exists():
        return None
    return asv_config(repository)


def _locate_suite(
    path: Path, repository: Path, head: str | None, store: Path
) -> tuple[FoundSuite, Side | None]:
    """The suite, and the copy that holds it: the head's, or the working tree's if the head lacks it."""
    if (inner := path_within(repository, path)) is not None:
        for revision in dict.fromkeys((head, None)):
            origin = check_out(repository, revision, "head", store)
            if (origin.root / inner).exists():
                suite = find_suite((origin.root / inner).resolve(), str(inner))
                return suite.relative_to(origin.root), origin
    return find_suite(path.resolve(), str(path)), None


def _environments(args: argparse.Namespace, suite: FoundSuite) -> Environments:
    if args.build and (args.base_python or args.head_python):
        raise CannotJudge(
            "--build makes an interpreter for each side; leave out --base-python and --head-python"
        )
    if args.install and not args.build:
        raise CannotJudge("--install adds to the environments that --build makes; add --build")
    environments = Environments(build=args.build, requirements=(*suite.requirements, *args.install))
    if args.base_python:
        environments = replace(environments, base_python=interpreter(args.base_python, "--base-python"))
    if args.head_python:
        environments = replace(environments, head_python=interpreter(args.head_python, "--head-python"))
    return environments


def _progress(line: str) -> None:
    show(printable(line), sys.stderr)


def open_session(args: argparse.Namespace, scratch: Path) -> Session:
    if os.name != "posix":
        raise CannotJudge("the gate needs Linux or macOS; on Windows, run it under WSL")
    repository = _repository(args)
    store = (args.cache or scratch).resolve()
    if store == repository:
        raise CannotJudge("--cache needs a folder of its own, not the repository's root")
    store.mkdir(parents=True, exist_ok=True)
    subject: Subject
    files = None
    if path := _suite_path(args, repository):
        suite, origin = _locate_suite(path, repository, args.head, store)
        subject = UserSuite(suite, tuple(args.problem), args.threaded)
        files = SuiteFiles(origin, suite.owns) if origin else None
    else:
        subject = _catalog(args, repository)
    return Session(repository, store, scratch, subject, files, _environments(args, subject.suite), _progress)
