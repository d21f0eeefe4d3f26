"""Runs from the files and folders of fastreg, asv and pytest-benchmark."""

from collections import Counter
from pathlib import Path
from typing import Any

from fastreg.bench import units
from fastreg.bench.complexity import fit_all
from fastreg.bench.folder import PREVIOUS, RESULTS
from fastreg.bench.results import Run

from .. import facts
from . import asv, pytest_benchmark
from .files import EXPECTED, Unusable, blaming, load
from .order import in_commit_order


def _from_document(document: Any, path: Path) -> Run:
    if "machine_info" in document:
        run = pytest_benchmark.read(document, path.stem)
    else:
        run = Run.from_json(document)
        run.label = "/".join(path.parts[-2:])
    facts.check(run)
    return run


def _from_file(path: Path) -> Run:
    document = load(path)
    if asv.is_result(document):
        return asv.read([path], root=None)[0]
    with blaming(path):
        run = _from_document(document, path)
        if not run.results:
            raise Unusable("it holds no results; run the benchmarks again")
        return run


def _name_by_commit(runs: list[Run]) -> None:
    """Labels fastreg's own runs by their commits, and tells their machines apart."""
    seen: Counter[str] = Counter()
    for run in runs:
        threads = run.machine.get("threads")
        parts = (run.machine.get("cpu"), threads and f"threads: {threads}", run.suite)
        run.machine["environment"] = units.joined(*(str(part or "") for part in parts))
        if run.commit:
            name = facts.short_commit(run.commit)
            seen[name] += 1
            run.label = name if seen[name] == 1 else f"{name} ({seen[name]})"


def _from_folder(folder: Path) -> list[Run]:
    """Every run in the folder and in those directly inside it. Other JSON files are passed over."""
    own, saved, asv_files = [], [], []
    for path in sorted([*folder.glob("*.json"), *folder.glob("*/*.json")]):
        document = load(path)
        keys = document.keys() if isinstance(document, dict) and path.name != PREVIOUS else set()
        with blaming(path):
            if asv.is_result(document):
                asv_files.append(path)
            elif "machine_info" in keys:
                saved.append((pytest_benchmark.dates(document), _from_document(document, path)))
            elif "results" in keys:
                own.append(_from_document(document, path))
    if asv_files:
        return asv.read(asv_files, root=None)
    own.sort(key=lambda run: str(run.machine.get("date", "")))
    _name_by_commit(own)
    runs = [run for _, run in sorted(saved, key=lambda entry: entry[0])] + own
    if not (runs := [run for run in runs if run.results]):
        raise ValueError(f"{folder} holds no results; {EXPECTED}")
    return in_commit_order(runs, folder, "their dates")


def _runs(path: Path) -> list[Run]:
    if not path.exists():
        raise ValueError(f"{path} does not exist; {EXPECTED}")
    if (path / RESULTS).is_file():
        return [_from_file(path / RESULTS)]
    root = asv.find_root(path)
    if root and (files := asv.files_within(root, path)):
        return asv.read(files, root)
    return [_from_file(path)] if path.is_file() else _from_folder(path)


def read(path: Path) -> list[Run]:
    runs = _runs(path)
    # Other tools save no exponents. Fitting takes time, and a report shows only the newest run's.
    if "source" in runs[-1].machine:
        runs[-1].complexity = fit_all(runs[-1].results)
    return runs
