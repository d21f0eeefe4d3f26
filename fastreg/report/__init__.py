"""Turn runs into a page, plots and a Markdown summary. Heavy imports wait, so that the command starts quickly."""

from pathlib import Path

from fastreg.bench.folder import PAGE, PREVIOUS, RESULTS, Folder, check_folder
from fastreg.bench.results import Run

__all__ = ["check_folder", "comparison_text", "draw", "read", "save", "write"]


def read(path: str | Path) -> list[Run]:
    """The runs in a file or folder of fastreg, asv or pytest-benchmark, oldest first.

    >>> newest = read("reports/latest")[-1]  # doctest: +SKIP
    """
    from . import readers

    return readers.read(Path(path))


def comparison_text(runs: list[Run]) -> str:
    """What changed between the last two of `runs`, for each machine and environment among them.

    >>> print(comparison_text(read(".asv/results")))  # doctest: +SKIP
    """
    from . import compare

    return compare.comparison_text(runs)


def save(run: Run, out: str | Path) -> Path:
    """Write results.json into the folder `out`. The one that it replaces stays as results.previous.json."""
    folder, files = Folder(Path(out)), {RESULTS: run.to_json().encode()}
    if (folder.path / RESULTS).is_file():
        files = {PREVIOUS: (folder.path / RESULTS).read_bytes()} | files
    folder.write(files)
    return folder.path / RESULTS


def draw(runs: list[Run], out: str | Path) -> Path:
    """Write the page, plots and summary of `runs`, oldest first, into `out`, and return the page's path.

    >>> draw(read(".asv/results"), "history")  # doctest: +SKIP
    """
    from .page import render

    Folder(Path(out)).write(render(runs), replacing="plots/")
    return Path(out) / PAGE


def write(run: Run, out: str | Path) -> Path:
    """Write all that `fastreg bench` writes into the folder `out`, and return the page's path.

    >>> write(fastreg.bench.run("ols", level="quick"), "my-report")  # doctest: +SKIP
    """
    check_folder(Path(out))
    save(run, out)
    return draw([run], out)
