"""Runs in the order of their commits. Dates do not give it: a rebase keeps each author's date."""

import re
from pathlib import Path

from fastreg.bench.git import GitError, git
from fastreg.bench.results import Run


def _hash(run: Run) -> str | None:
    match = re.match(r"[0-9a-f]{40,64}", run.commit or "")
    return match.group() if match else None


def _ancestry(hashes: set[str], folder: Path) -> dict[str, int]:
    """The place, oldest first, of each of these commits that the repository around `folder` has."""
    try:
        commits = git(folder, "rev-list", "--date-order", "--reverse", "--ignore-missing", *hashes, "--")
    except GitError:
        return {}
    return {commit: place for place, commit in enumerate(commits.split()) if commit in hashes}


def in_commit_order(runs: list[Run], folder: Path, fallback: str) -> list[Run]:
    """Reorders the runs whose commits git knows, around `folder` or the working directory.

    The others keep their places. `fallback` says how `runs` are ordered now, for the reader of the report.
    """
    hashes = {commit for run in runs if (commit := _hash(run))}
    if len(hashes) < 2:
        return runs
    places = _ancestry(hashes, folder)
    if len(places) < len(hashes):
        places = max(places, _ancestry(hashes, Path.cwd()), key=len)

    known = [run for run in runs if _hash(run) in places]
    in_order = iter(sorted(known, key=lambda run: places[_hash(run) or ""]))
    ordered = [next(in_order) if _hash(run) in places else run for run in runs]
    for run in ordered:
        if _hash(run) not in places:
            run.machine["ordered_by"] = fallback
    return ordered
