"""Private copies of a revision or of the working tree. The user's repository is only read."""

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fastreg.bench.git import git, path_within, resolve, succeeds

SUBMODULE_MODE = "160000"


class CannotJudge(ValueError):
    """The gate has nothing to compare. The message says what to do next."""


@dataclass(frozen=True)
class Side:
    """One of the two versions: `root` is its copy of `repository`."""

    label: str
    commit: str | None
    root: Path
    repository: Path
    files: dict[str, str] = field(default_factory=dict)  # a hash of each of the revision's own files
    unfetched: dict[str, str] = field(default_factory=dict)  # the commit of each submodule left out
    python: str = sys.executable
    installed: bool = False  # whether that interpreter has this revision built and installed

    def changes_from(self, other: "Side") -> list[str]:
        return sorted({name for name, _ in self.files.items() ^ other.files.items()})


@dataclass(frozen=True)
class SuiteFiles:
    """The files of `origin` that make up the suite. Every side gets them in place of its own."""

    origin: Side
    owns: Callable[[str], bool]


def _submodules(listing: str) -> Iterator[tuple[str, str]]:
    """The path and commit of each submodule in the output of `git ls-files --stage -z`."""
    for entry in listing.split("\0")[:-1]:
        details, _, name = entry.partition("\t")
        mode, pinned, _ = details.split()
        if mode == SUBMODULE_MODE:
            yield name, pinned


def _git_folders(repository: Path) -> list[Path]:
    """Wherever a submodule's commits may be. One that was moved or removed keeps its folder in .git."""
    folders = []
    for kind in ("--git-dir", "--git-common-dir"):
        modules = repository / git(repository, "rev-parse", kind) / "modules"
        folders += [head.parent for head in modules.rglob("HEAD") if (head.parent / "objects").is_dir()]
    for name, _ in _submodules(git(repository, "ls-files", "--stage", "-z")):
        if (repository / name / ".git").exists():
            folders += [repository / name / ".git", *_git_folders(repository / name)]
    return folders


def _copy_commit(repository: Path, git_folder: Path, commit: str, target: Path) -> dict[Path, str]:
    """Returns the submodules whose commits are nowhere to be found."""
    target.mkdir(parents=True, exist_ok=True)
    options = [f"--git-dir={git_folder}", f"--work-tree={target}"]
    for feature in ("splitIndex", "sparseCheckout", "fsmonitor"):
        options += ["-c", f"core.{feature}=false"]
    # An index of our own keeps the user's untouched, and unlike `git archive` ignores export-ignore.
    with tempfile.TemporaryDirectory() as scratch:
        index = os.path.join(scratch, "index")
        git(target, *options, "read-tree", commit, GIT_INDEX_FILE=index)
        git(target, *options, "checkout-index", "--all", GIT_INDEX_FILE=index)
        listing = git(target, *options, "ls-files", "--stage", "-z", GIT_INDEX_FILE=index)
    unfetched: dict[Path, str] = {}
    for name, pinned in _submodules(listing):
        holders = (
            folder
            for folder in _git_folders(repository)
            if succeeds(target, f"--git-dir={folder}", f"--work-tree={target}", "cat-file", "-e", pinned)
        )
        if holder := next(holders, None):
            unfetched |= _copy_commit(repository, holder, pinned, target / name)
        else:
            unfetched[target / name] = pinned
    return unfetched


def _copy_file(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target, follow_symlinks=False)


def _copy_working_tree(repository: Path, target: Path, store: Path) -> dict[Path, str]:
    """Returns the submodules that are not checked out."""
    pinned = dict(_submodules(git(repository, "ls-files", "--stage", "-z")))
    listing = git(repository, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    unfetched: dict[Path, str] = {}
    for name in sorted(set(listing.split("\0")[:-1])):
        source = repository / name
        if "__pycache__" in source.parts or (store in source.parents and repository in store.parents):
            continue
        # git still lists the files of a folder that a link has replaced.
        if any((repository / folder).is_symlink() for folder in Path(name).parents):
            continue
        if source.is_file() or source.is_symlink():
            _copy_file(source, target / name)
        elif (source / ".git").exists():
            unfetched |= _copy_working_tree(source, target / name, store)
        elif name in pinned:
            unfetched[target / name] = pinned[name]
    return unfetched


def _mend_links(repository: Path, copy: Path) -> None:
    """Make a link into the repository lead into the copy, and keep any other leading where it did."""
    for link in [path for path in copy.rglob("*") if path.is_symlink()]:
        destination = Path(os.path.normpath(repository / link.parent.relative_to(copy) / link.readlink()))
        inner = path_within(repository, destination)
        link.unlink()
        # An ignored file, such as data, is in no revision.
        if inner is None or succeeds(repository, "check-ignore", "--quiet", "--", str(inner)):
            link.symlink_to(destination)
        else:
            link.symlink_to(os.path.relpath(copy / inner, link.parent))


def _hash_files(root: Path) -> dict[str, str]:
    hashes = {}
    for path in root.rglob("*"):
        if path.is_symlink() or path.is_file():
            content = bytes(path.readlink()) if path.is_symlink() else path.read_bytes()
            hashes[str(path.relative_to(root))] = hashlib.sha256(content).hexdigest()
    return hashes


def _replace_suite(copy: Path, files: dict[str, str], suite: SuiteFiles) -> dict[str, str]:
    """Returns the hashes of the copy's files afterwards."""
    for name in filter(suite.owns, files):
        (copy / name).unlink()
    theirs = {name: digest for name, digest in suite.origin.files.items() if suite.owns(name)}
    for name in theirs:
        _copy_file(suite.origin.root / name, copy / name)
    return {name: digest for name, digest in files.items() if not suite.owns(name)} | theirs


def check_out(
    repository: Path, revision: str | None, role: str, store: Path, suite: SuiteFiles | None = None
) -> Side:
    """Copy `revision`, or the working tree if it is None, into `store`.

    A copy is named after its content, so one that an earlier run left there is used again with
    its compiled kernels, and no kernel outlives a change to any file.
    """
    commit = None if revision is None else resolve(repository, revision)
    with tempfile.TemporaryDirectory(dir=store) as scratch:
        copy = Path(scratch, "copy")
        copy.mkdir()
        if commit:
            git_folder = Path(git(repository, "rev-parse", "--absolute-git-dir"))
            left_out = _copy_commit(repository, git_folder, commit, copy)
        else:
            left_out = _copy_working_tree(repository, copy, store)
        _mend_links(repository, copy)
        files = _hash_files(copy)
        content = _replace_suite(copy, files, suite) if suite else files
        root = store / f"{role}-{hashlib.sha256(ascii(sorted(content.items())).encode()).hexdigest()[:16]}"
        if not root.exists():
            copy.rename(root)
    unfetched = {str(path.relative_to(copy)): pinned for path, pinned in left_out.items()}
    return Side("working tree" if revision is None else revision, commit, root, repository, files, unfetched)


def refuse_unfetched(base: Side, head: Side) -> None:
    """A submodule that both sides lack alike cannot set them apart. Any other gap can."""
    for side, other in ((base, head), (head, base)):
        for name, pinned in side.unfetched.items():
            if other.unfetched.get(name) != pinned:
                raise CannotJudge(
                    f"{side.label} needs commit {pinned:.8} of the submodule {name}, which is not here; "
                    "run `git submodule update --init --recursive`, and `git fetch` in the submodule"
                )
