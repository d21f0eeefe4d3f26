"""Reading a git repository, and never writing to it."""

import os
import shutil
import subprocess
from pathlib import Path

# git sets these for its hooks. They would tie every command to the hook's repository, index and folder.
HOOK_VARIABLES = {
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE"),
    *("GIT_PREFIX", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH"),
}


class GitError(ValueError):
    pass


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in HOOK_VARIABLES}


def git(folder: Path, *arguments: str, **environment: str) -> str:
    if not shutil.which("git"):
        raise GitError("git is not on PATH; install it")
    done = subprocess.run(
        ["git", "--no-optional-locks", "-C", folder, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=clean_environment() | environment,
    )
    if done.returncode:
        raise GitError(" ".join(os.fsdecode(done.stderr).split()))
    return os.fsdecode(done.stdout).removesuffix("\n")


def succeeds(folder: Path, *arguments: str) -> bool:
    try:
        git(folder, *arguments)
    except GitError:
        return False
    return True


def find_repository(path: Path) -> Path:
    folder = next(folder for folder in (path, *path.parents) if folder.is_dir())
    try:
        return Path(git(folder, "rev-parse", "--show-toplevel")).resolve()
    except GitError as error:
        raise GitError(f"run this inside a git repository; in {folder}: {error}") from None


def resolve(repository: Path, revision: str) -> str:
    try:
        return git(repository, "rev-parse", "--verify", "--end-of-options", revision + "^{commit}")
    except GitError:
        raise GitError(
            f"{revision!r} is not a commit of {repository}; check the name with `git log`, "
            "or in a shallow clone run `git fetch --unshallow`"
        ) from None


def current_commit(folder: Path) -> str | None:
    """The hash of HEAD, with "-dirty" if a tracked file differs from it. None outside a repository."""
    try:
        commit = git(folder, "rev-parse", "--verify", "HEAD")
        return f"{commit}-dirty" if git(folder, "status", "--porcelain", "--untracked-files=no") else commit
    except GitError:
        return None


def path_within(repository: Path, path: Path) -> Path | None:
    """The absolute `path` as seen from the repository's root, or None if it is outside.

    Links within the repository are not followed, since another revision may point them elsewhere.
    """
    path = Path(os.path.normpath(path))
    for folder in reversed((path, *path.parents)):
        if (place := folder.resolve()).is_relative_to(repository):
            return place.relative_to(repository) / path.relative_to(folder)
    return None
