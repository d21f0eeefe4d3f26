"""The interpreter of each side: ours, one that the user names, or one that is built for the revision."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from fastreg.bench.gate.checkout import CannotJudge, Side
from fastreg.bench.git import clean_environment, git
from fastreg.bench.text import first_few

OLDEST_PYTHON = (3, 10)
PROJECT_FILES = ("pyproject.toml", "setup.py")
_DEPENDENCY_FILE = re.compile(
    r"(.*/)?(pyproject\.toml|setup\.(py|cfg)|Pipfile|environment.*\.ya?ml|pylock.*\.toml|[^/]*\.lock)"
    r"|.*(requirements|constraints).*\.(txt|in)"
)
_COMPILED_FILE = re.compile(r".*\.(c|cc|cpp|cxx|h|hpp|cu|pyx|pxd|pxi|rs|f|f90)")


def interpreter(text: str, option: str) -> str:
    """The absolute path of an interpreter that a worker can run in."""
    found = shutil.which(os.path.expanduser(text))
    if not found:
        raise CannotJudge(f"{option} {text} is not a program; give an interpreter, such as .venv/bin/python")
    probe = f"import sys; print(sys.version_info >= {OLDEST_PYTHON})"
    done = subprocess.run([found, "-c", probe], stdin=subprocess.DEVNULL, capture_output=True)
    if done.stdout.strip() != b"True":
        raise CannotJudge(f"{option} {text} is not Python {'.'.join(map(str, OLDEST_PYTHON))} or later")
    return os.path.abspath(found)  # not resolved, since the link is what selects a virtual environment


def _lend_history(side: Side) -> None:
    """Build tools such as setuptools-scm read the version from git. The clone only borrows the objects."""
    if (side.root / ".git").exists():
        return
    commit = side.commit or git(side.repository, "rev-parse", "HEAD")
    with tempfile.TemporaryDirectory(dir=side.root.parent) as clone:
        git(side.repository, "clone", "--quiet", "--shared", "--no-checkout", ".", clone)
        git(Path(clone), "update-ref", "--no-deref", "HEAD", commit)
        git(Path(clone), "read-tree", "HEAD")
        Path(clone, ".git").rename(side.root / ".git")


def _run(side: Side, *command: str | Path) -> None:
    environment = clean_environment()
    environment.pop("PYTHONPATH", None)  # or pip would take our packages for the new environment's
    # An interrupted pip leaves its own temporary folders behind.
    with tempfile.TemporaryDirectory(prefix="fastreg-", ignore_cleanup_errors=True) as scratch:
        environment["TMPDIR"] = scratch
        done = subprocess.run(
            command, cwd=side.root, env=environment, stdin=subprocess.DEVNULL, capture_output=True
        )
    if done.returncode:
        last_lines = (done.stdout + done.stderr).decode(errors="replace").strip().splitlines()[-12:]
        raise CannotJudge(f"cannot build {side.label}: {' '.join(' '.join(last_lines).split())}")


def build(side: Side, requirements: tuple[str, ...]) -> Side:
    """Install the revision, its own dependencies and `requirements` into a new virtual environment."""
    wanted = ["."] if any((side.root / name).exists() for name in PROJECT_FILES) else []
    if (side.root / "requirements.txt").exists():
        wanted += ["--requirement", "requirements.txt"]
    if not wanted:
        raise CannotJudge(f"--build needs a pyproject.toml, setup.py or requirements.txt in {side.label}")
    digest = hashlib.sha256(repr((sys.version, requirements)).encode()).hexdigest()[:8]
    folder = side.root.with_name(f"{side.root.name}-env-{digest}")
    python, finished = folder / "bin" / "python", folder / "finished"
    if not finished.exists():
        _lend_history(side)
        _run(side, sys.executable, "-m", "venv", "--clear", folder)
        _run(side, python, "-I", "-m", "pip", "install", "--quiet", "--no-input", *wanted, *requirements)
        finished.touch()
    return replace(side, python=str(python), installed=True)


@dataclass(frozen=True)
class Environments:
    base_python: str = sys.executable
    head_python: str = sys.executable
    build: bool = False
    requirements: tuple[str, ...] = ()  # for a build, beside the revision's own

    def equip(self, side: Side, role: str) -> Side:
        if self.build:
            return build(side, self.requirements)
        return replace(side, python=self.base_python if role == "base" else self.head_python)


def unjudged_changes(base: Side, head: Side) -> list[str]:
    """Notes on changes that have no effect, since nothing is installed or compiled for each side."""
    if base.python != head.python:
        return []
    changed, notes = head.changes_from(base), []
    if names := list(filter(_DEPENDENCY_FILE.fullmatch, changed)):
        notes.append(
            f"{first_few(names)} changed, but both sides ran on the same packages. "
            "To judge a change of dependencies, use --build, or --base-python and --head-python."
        )
    if names := list(filter(_COMPILED_FILE.fullmatch, changed)):
        notes.append(f"{first_few(names)} changed, but nothing was compiled. To judge that, use --build.")
    return notes


def version_changes(base: dict[str, str], head: dict[str, str]) -> list[str]:
    """A note on the packages of both sides whose versions differ."""
    changed = [
        f"{name} {base[name]} -> {head[name]}"
        for name in sorted(base)
        if head.get(name, base[name]) != base[name]
    ]
    return [f"Versions differ: {', '.join(changed)}."] if changed else []
