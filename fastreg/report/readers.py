"""Runs from the files of fastreg, asv and pytest-benchmark."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from fastreg.bench.complexity import fit_all
from fastreg.bench.folder import RESULTS
from fastreg.bench.results import ContenderInfo, ProblemInfo, Result, Run
from fastreg.catalog import PROBLEMS, WRONG_BELOW, contenders

from . import facts

EXPECTED = "give a results.json of fastreg, an asv results folder or a JSON file of pytest-benchmark"


class Unusable(Exception):
    """A sound file that holds nothing to report."""


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    """Yields the parsed file, and blames it in one line for whatever goes wrong with it."""
    try:
        yield json.loads(path.read_bytes())
    except Unusable as error:
        raise ValueError(f"{path}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged or of an unknown kind ({cause}); {EXPECTED}") from error


def _number(value: Any) -> float | None:
    return None if value is None or not math.isfinite(value) else value


def _result(
    problem: str, method: str, n: int, p: int, seconds: Any, digits: Any = None, **details: Any
) -> Result:
    """asv's convention: NaN was skipped, and None failed."""
    digits = _number(digits)
    status = "failed" if seconds is None else "ok" if _number(seconds) else "skipped"
    status = "wrong" if status == "ok" and digits is not None and digits < WRONG_BELOW else status
    result = Result(problem, method, n, p, status, _number(seconds) or None, digits, **details)
    for entry in contenders(problem) if problem in PROBLEMS else ():
        if entry.name == method:
            result.kind = entry.kind
    return result


def _finished(results: list[Result], machine: dict[str, Any], label: str) -> Run:
    problems = {
        name: ProblemInfo(
            contenders={
                entry.name: ContenderInfo(cost=str(entry.cost), n_power=entry.cost.n, p_power=entry.cost.p)
                for entry in contenders(name)
                if entry.cost
            }
        )
        for name in {result.problem for result in results} & set(PROBLEMS)
    }
    run = Run(results, machine, fit_all(results, problems), label=label)
    facts.machine(run)
    return run


def _from_pytest(document: dict[str, Any], label: str) -> Run:
    results = []
    for benchmark in document["benchmarks"]:
        info, stats = (benchmark["params"] or {}) | benchmark["extra_info"], benchmark["stats"]
        if {"method", "n"} <= info.keys():
            problem = info.get("problem") or benchmark["name"].partition("[")[0].removeprefix("test_")
            case = (
                problem,
                str(info["method"]),
                info["n"],
                info.get("p", 1),
                stats["median"],
                info.get("digits"),
            )
            samples = stats.get("data", [])
            spread = [stats["q1"], stats["q3"]]
            results.append(_result(*case, spread=spread, samples=samples[:: len(samples) // 50 + 1] or None))
    if not results:
        raise Unusable("no benchmark has `method` and `n` in its parameters or extra_info; add them")
    info = document["machine_info"]
    machine = {
        "source": f"pytest-benchmark {document['version']}",
        "date": document["datetime"][:16].replace("T", " "),
        "cpu": info.get("cpu", {}).get("brand_raw"),
        "cores": info.get("cpu", {}).get("count"),
        "system": f"{info['system']} {info['machine']}",
        "versions": {"python": info["python_version"]},
    }
    return _finished(results, machine, label)


def _asv_cases(
    name: str, row: dict[str, Any], names: list[str]
) -> Iterator[tuple[int, tuple[str, str, int, int]]]:
    owner = name.split(".")[-2:][0].lower().replace("_", "")
    problem = next((known for known in PROBLEMS if known.replace("_", "") == owner), name.rpartition(".")[0])
    for index, values in enumerate(product(*row["params"])):
        given = {key.lower(): value.strip("'\"") for key, value in zip(names, values, strict=False)}
        n, _, p = given.get("size", f"{given.get('n')}x{given.get('p', 1)}").partition("x")
        if "method" in given and n.isdecimal() and (p or "1").isdecimal():
            yield index, (given.get("problem", problem), given["method"], int(n), int(p or 1))


def _from_asv(document: dict[str, Any], benchmarks: dict[str, Any]) -> Run:
    found: dict[tuple[str, str, int, int], dict[str, Any]] = defaultdict(dict)
    for name, columns in document["results"].items():
        row = dict(zip(document["result_columns"], columns, strict=False))  # trailing columns are dropped
        measure = name.rpartition(".")[2]
        for index, case in _asv_cases(name, row, benchmarks.get(name, {}).get("param_names", [])):
            value, low, high, samples = (
                row[column][index] if row.get(column) else None
                for column in ("result", "stats_q_25", "stats_q_75", "samples")
            )
            if measure.startswith("time_"):
                spread = [low, high] if _number(low) and _number(high) else None
                found[case] |= {"seconds": value, "spread": spread, "samples": samples}
            elif measure.endswith("digits"):
                found[case]["digits"] = value
            elif measure.startswith("track_") and benchmarks[name].get("unit") == "bytes":
                # Not peakmem_, which is the whole process's and includes the set-up.
                found[case]["peak_bytes"] = _number(value)
    results = [_result(*case, **values) for case, values in found.items() if "seconds" in values]
    params = document["params"]
    machine = {
        "source": f"asv, environment {document['env_name']}",
        "cpu": params.get("cpu"),
        "cores": params.get("num_cpu"),
        "system": params.get("os"),
        "versions": {"python": document["python"]},
    }
    return _finished(results, machine, document["commit_hash"][:8])


def _asv_history(root: Path, files: list[Path]) -> list[Run]:
    if len(machines := {file.parent for file in files}) > 1:
        raise ValueError(
            f"{root} holds results from {len(machines)} machines; give one, such as {min(machines)}"
        )
    with _reading(root / "benchmarks.json") as document:
        benchmarks = dict(document)
    dated = []
    for file in files:
        with _reading(file) as document:
            dated.append((float(document["date"]), file.stat().st_mtime, _from_asv(document, benchmarks)))
    runs = [
        run for *_, run in sorted(dated, key=lambda entry: entry[:2]) if any(r.timed for r in run.results)
    ]
    if not runs:
        raise ValueError(f"{root}: no time_ benchmark with the parameters `method` and `size` has a result")
    return runs


def _from_file(path: Path) -> Run:
    with _reading(path) as document:
        if "result_columns" in document:
            raise Unusable(
                "asv's benchmarks.json is not in the folder above it; give the whole results folder"
            )
        if "machine_info" in document:
            return _from_pytest(document, path.stem[:40])
        run = Run.from_json(document)
        if not run.results:
            raise Unusable("it holds no results; run fastreg bench again")
        run.label = "/".join(path.parts[-2:])
        facts.check(run)
        return run


def read(path: str | Path) -> list[Run]:
    """The runs in a file or folder, oldest first."""
    path = Path(path)
    if not path.exists():
        raise ValueError(f"{path} does not exist; {EXPECTED}")
    if (path / RESULTS).is_file():
        path /= RESULTS
    above = path.resolve().parents
    for root in (path, path / "results", above[1] if path.is_file() and above[1:] else path / ".."):
        if (root / "benchmarks.json").is_file():
            within = (file for file in root.glob("*/*.json") if file.resolve().is_relative_to(path.resolve()))
            if files := sorted(file for file in within if file.name != "machine.json"):
                return _asv_history(root, files)
    if path.is_file():
        return [_from_file(path)]
    # pytest-benchmark's storage numbers its files, in a folder for each interpreter.
    if saved := [*path.glob("[0-9][0-9][0-9][0-9]_*.json"), *path.glob("*/[0-9][0-9][0-9][0-9]_*.json")]:
        return [_from_file(file) for file in sorted(saved)]
    raise ValueError(f"{path} holds no results; {EXPECTED}")
