"""An asv results folder: a run for each commit, machine and environment. Formats 1 and 2 are read."""

import re
from itertools import product
from pathlib import Path
from typing import Any

from fastreg.bench.ranking import grouped
from fastreg.bench.results import ContenderInfo, ProblemInfo, Result, Run

from .. import facts
from . import cases
from .files import Unusable, blaming, load, number
from .order import in_commit_order

INDEX = "benchmarks.json"
TIMED_NAME = re.compile(r"time(raw)?_|Time(raw)?[A-Z_]")
OWN_TIMER = "time_call"  # a class that has this benchmark is named for its problem

Row = dict[str, Any]


def find_root(path: Path) -> Path | None:
    """The folder with asv's index, given that folder, a project above it, or a machine or file within."""
    above = list(path.resolve().parents)
    within = above[1:2] if path.is_file() else above[:1]
    candidates = [path, path / "results", path / ".asv" / "results", *within]
    return next((root for root in candidates if _is_root(root)), None)


def files_within(root: Path, path: Path) -> list[Path]:
    """The root's result files that are at or under `path`."""
    files = (file for file in root.glob("*/*.json") if file.name != "machine.json")
    return sorted(file for file in files if file.resolve().is_relative_to(path.resolve()))


def is_result(document: Any) -> bool:
    return isinstance(document, dict) and "commit_hash" in document


def _is_root(folder: Path) -> bool:
    return (folder / INDEX).is_file() and any(folder.glob("*/*.json"))


def _row_of_format_1(entry: Any, version: str | None) -> Row:
    def listed(value: Any) -> list[Any]:
        return value if isinstance(value, list) else [value]

    entry = entry if isinstance(entry, dict) else {"result": entry}
    results = None if entry["result"] is None else listed(entry["result"])
    row = {"result": results, "params": entry.get("params"), "version": version}
    if entry.get("stats"):
        for name in ("q_25", "q_75", "repeat"):
            row[f"stats_{name}"] = [(stats or {}).get(name) for stats in listed(entry["stats"])]
    return row


def _rows(document: dict[str, Any]) -> dict[str, Row]:
    """Each benchmark's columns by name, as format 2 has them."""
    results = document["results"].items()
    if document["version"] == 1:
        versions = document.get("benchmark_version") or {}
        return {name: _row_of_format_1(entry, versions.get(name)) for name, entry in results}
    if document["version"] != 2:
        raise Unusable(
            f"it has asv's format {document['version']!r}, and fastreg reads 1 and 2; "
            "run `asv update` on an older one, or upgrade fastreg for a newer one"
        )
    # asv drops trailing columns that are empty.
    return {name: dict(zip(document["result_columns"], columns, strict=False)) for name, columns in results}


def _readable(value: str) -> str:
    """asv saves each value's repr."""
    return re.sub(r"^'(.*)'$|^<class '(?:\w+\.)*(\w+)'>$", r"\1\2", value)


def _cell(row: Row, column: str, index: int) -> Any:
    return row[column][index] if row.get(column) else None


def _is_timed(name: str, index: dict[str, Any]) -> bool:
    if name in index:
        return index[name]["type"] == "time"
    return bool(TIMED_NAME.match(name.rpartition(".")[2]))


def _companions(siblings: list[str], index: dict[str, Any]) -> dict[str, str]:
    """The benchmarks that track the digits and the memory of a class's only timed one."""
    if sum(_is_timed(name, index) for name in siblings) > 1:
        return {}
    found = {}
    # Not peakmem_, which is the whole process's and includes the set-up.
    for name in (name for name in siblings if name.rpartition(".")[2].startswith("track_")):
        if name.endswith("digits"):
            found["digits"] = name
        elif index.get(name, {}).get("unit") == "bytes":
            found["peak_bytes"] = name
    return found


def _results(name: str, row: Row, tracked: dict[str, Row], names: list[str]) -> list[Result]:
    owner, _, function = name.rpartition(".")
    axes = row.get("params") or []
    if len(names) != len(axes):  # the index describes the newest version alone
        names = [f"param{place + 1}" for place in range(len(axes))]
    results = []
    for place, values in enumerate(product(*axes)):
        given = cases.sort_out(dict(zip(names, map(_readable, values), strict=True)))
        if given.contender is None:
            problem = owner or name
        else:
            problem = owner.rpartition(".")[2] if function == OWN_TIMER else name
        results.append(
            cases.result(
                problem,
                function,
                given,
                _cell(row, "result", place),
                spread=cases.quartiles(_cell(row, "stats_q_25", place), _cell(row, "stats_q_75", place)),
                samples=[sample for sample in _cell(row, "samples", place) or () if number(sample)] or None,
                sample_count=_cell(row, "stats_repeat", place) or None,
                version=row.get("version"),
                **{field: number(_cell(other, "result", place)) for field, other in tracked.items()},
            )
        )
    return results


def _run(document: dict[str, Any], index: dict[str, Any]) -> Run:
    rows = _rows(document)
    commit = document["commit_hash"]
    run = Run([], label=facts.short_commit(commit), commit=commit)
    by_owner = grouped(rows, lambda name: name.rpartition(".")[0])
    full_names: list[str] = []
    used: set[str] = set()
    for name in (name for name in rows if _is_timed(name, index)):
        used.add(name)
        tracked = {}
        for field, companion in _companions(by_owner[name.rpartition(".")[0]], index).items():
            if rows[companion].get("params") == rows[name].get("params"):
                tracked[field] = rows[companion]
                used.add(companion)
        entry = index.get(name, {})
        for place, result in enumerate(_results(name, rows[name], tracked, entry.get("param_names", []))):
            run.results.append(result)
            full_names.append(f"{name}[{place}]")
            contenders = run.problems.setdefault(result.problem, ProblemInfo()).contenders
            contenders[result.method] = ContenderInfo(source=entry.get("code") or "")
    cases.keep_apart(run.results, full_names)

    params = document["params"]
    requirements = {name: pin for name, pin in (document.get("requirements") or {}).items() if pin}
    environment = document.get("env_name") or f"Python {document['python']}"
    run.machine = {
        "source": "asv",
        "environment": f"{params['machine']}, {environment}",
        "cpu": params.get("cpu"),
        "cores": int(cores) if (cores := str(params.get("num_cpu"))).isdecimal() else None,
        "system": params.get("os"),
        "versions": {"python": document["python"]} | requirements,
        "left_out": sorted(set(rows) - used),
    }
    facts.check(run)
    return run


def read(files: list[Path], root: Path | None) -> list[Run]:
    """The runs in these files. Without the `root` that holds the index, parameters have no names."""
    index: dict[str, Any] = {}
    if root:
        document = load(root / INDEX)
        with blaming(root / INDEX):
            index = {name: dict(entry) for name, entry in document.items() if name != "version"}
    dated = []
    for file in files:
        document = load(file)
        with blaming(file):
            dated.append((float(document["date"] or 0), _run(document, index)))
    runs = [run for _, run in sorted(dated, key=lambda entry: entry[0]) if run.results]
    if not any(result.timed for run in runs for result in run.results):
        raise ValueError(f"{files[0].parent}: none of asv's timed benchmarks has a result there")
    return in_commit_order(runs, files[0].parent, "their authors' dates, which a rebase can upset")
