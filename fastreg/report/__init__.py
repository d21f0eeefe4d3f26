"""Turn runs into a page, plots and a Markdown summary."""

from pathlib import Path

from fastreg.bench.folder import PAGE, PREVIOUS, RESULTS, Folder, check_folder
from fastreg.bench.results import Run

__all__ = ["check_folder", "comparison_text", "draw", "read", "save", "write"]


def read(path: str | Path) -> list[Run]:
    """The runs in a file or folder, oldest first."""
    from . import readers

    return readers.read(path)


def comparison_text(runs: list[Run]) -> str:
    from . import compare

    return compare.comparison_text(runs)


def save(run: Run, out: str | Path) -> Path:
    """Write results.json. The one that it replaces stays as results.previous.json."""
    folder, files = Folder(Path(out)), {RESULTS: run.to_json().encode()}
    if (folder.path / RESULTS).is_file():
        files = {PREVIOUS: (folder.path / RESULTS).read_bytes()} | files
    folder.write(files)
    return folder.path / RESULTS


def draw(runs: list[Run], out: str | Path) -> Path:
    """Write the page, plots and summary of the last run, compared with those before it."""
    from .page import render  # loads matplotlib

    Folder(Path(out)).write(render(runs), replacing="plots/")
    return Path(out) / PAGE


def write(run: Run, out: str | Path) -> Path:
    """Write all that `fastreg bench` writes, and return the page's path."""
    check_folder(Path(out))
    save(run, out)
    return draw([run], out)
