"""Private copies of a revision or of the working tree. The user's repository is only read."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path


class CannotJudge(ValueError):
    """The gate has nothing to compare. The message says what to do next."""


@dataclass(frozen=True)
class Side:
    """One of the two versions: `root` is its copy of `repository`."""

    label: str
    commit: str | None
    root: Path
    repository: Path


def git(folder: Path, *arguments: str, **environment: str) -> str:
    if not shutil.which("git"):
        raise CannotJudge("git is not on PATH; install it, since the gate compares git revisions")
    done = subprocess.run(
        ["git", "-C", folder, *arguments], capture_output=True, env=os.environ | environment
    )
    if done.returncode:
        raise CannotJudge(" ".join(os.fsdecode(done.stderr).split()))
    return os.fsdecode(done.stdout).removesuffix("\n")


def find_repository(path: Path) -> Path:
    folder = next(folder for folder in (path, *path.parents) if folder.is_dir())
    try:
        return Path(git(folder, "rev-parse", "--show-toplevel")).resolve()
    except CannotJudge as error:
        raise CannotJudge(f"run the gate inside a git repository; in {folder}: {error}") from None


def resolve(repository: Path, revision: str) -> str:
    try:
        return git(repository, "rev-parse", "--verify", "--end-of-options", revision + "^{commit}")
    except CannotJudge:
        raise CannotJudge(
            f"{revision!r} is not a commit of {repository}; check the name with `git log`, "
            "or in a shallow clone run `git fetch --unshallow`"
        ) from None


def copy_commit(repository: Path, commit: str, target: Path) -> None:
    # An index of our own keeps the user's untouched, and unlike `git archive` ignores export-ignore.
    with tempfile.TemporaryDirectory() as scratch:
        index = os.path.join(scratch, "index")
        git(repository, "-c", "core.splitIndex=false", "read-tree", commit, GIT_INDEX_FILE=index)
        git(repository, "checkout-index", "--all", f"--prefix={target}/", GIT_INDEX_FILE=index)
    for entry in git(repository, "ls-tree", "-rz", commit).split("\0")[:-1]:
        _, kind, pinned, name = entry.split(maxsplit=3)
        if kind == "commit" and (repository / name / ".git").exists():
            copy_commit(repository / name, pinned, target / name)


def copy_working_tree(repository: Path, target: Path, store: Path) -> None:
    listing = git(repository, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in set(listing.split("\0")[:-1]):
        source = repository / name
        if "__pycache__" in source.parts or (store in source.parents and repository in store.parents):
            continue
        if source.is_file() or source.is_symlink():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target / name, follow_symlinks=False)
        elif (source / ".git").exists():
            copy_working_tree(source, target / name, store)


def fingerprint(root: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(root.rglob("*")):
        if path.is_symlink() or path.is_file():
            content = bytes(path.readlink()) if path.is_symlink() else path.read_bytes()
            digest.update(bytes(path.relative_to(root)) + hashlib.sha256(content).digest())
    return digest.hexdigest()[:16]


def check_out(repository: Path, revision: str | None, role: str, store: Path) -> Side:
    """Copy `revision`, or the working tree if it is None, into `store`.

    A copy is named after its content, so one that an earlier run left there is used again with
    its compiled kernels, and no kernel outlives a change to any file.
    """
    commit = None if revision is None else resolve(repository, revision)
    with tempfile.TemporaryDirectory(dir=store) as scratch:
        copy = Path(scratch, "copy")
        copy.mkdir()
        if commit:
            copy_commit(repository, commit, copy)
        else:
            copy_working_tree(repository, copy, store)
        root = store / f"{role}-{fingerprint(copy)}"
        if not root.exists():
            copy.rename(root)
    return Side("working tree" if revision is None else revision, commit, root, repository)
