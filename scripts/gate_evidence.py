"""Measure how often the gate raises a false alarm, and how often it catches a planted regression.

    gate_evidence.py WORK catalog                       # fastreg's own catalog, in a clone of HEAD
    gate_evidence.py WORK repeat NAME 10 -- BASE HEAD   # `fastreg check BASE HEAD` in the current repository
    gate_evidence.py WORK summary

Each run is saved under WORK as it ends, and a second start resumes. Delete WORK to begin again.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

# Appended to fastreg/__init__.py, so that no plant depends on the solver's source. The base gets the same
# wrapper with nothing planted.
WRAPPER = """
from time import perf_counter as _now
_ols = ols

def ols(X, y, *, method="auto"):
    start = _now()
    b = _ols(X, y, method=method)
    {}
    return b
"""
PLANTS = {
    "base": "pass",
    "slowdown": """
    if method == "qr" or method == "auto" and X.shape == (1_000_000, 20):
        end = start + 1.1 * (_now() - start)
        while _now() < end: pass""",
    "digits": 'if method in ("auto", "qr"): b = b * (1 + 1e-10)',
    "copy": 'if method in ("auto", "qr"): X.copy()',
    "quadratic": 'if method in ("auto", "qr"): [(y * y).sum() for _ in range(len(y) // 10_000 * 4)]',
}
# Name: the number of runs, and the arguments of `fastreg check base`.
CATALOG_SERIES = {
    "identical": (15, ["base"]),
    "identical-busy": (5, ["base"]),
    "slowdown": (10, ["slowdown"]),
    **{plant: (1, [plant, "--problem", "ols"]) for plant in ("digits", "copy", "quadratic")},
}


def plant_in_clone(clone: Path) -> None:
    draft = clone.with_name(f"draft-{os.getpid()}")
    subprocess.run(["git", "clone", "-q", Path(__file__).parents[1], draft], check=True)
    git = ["git", "-C", draft, "-c", "user.name=evidence", "-c", "user.email=evidence@example.invalid"]
    source = draft / "fastreg" / "__init__.py"
    original = source.read_text()
    for name, plant in PLANTS.items():
        source.write_text(original + WRAPPER.format(plant))
        subprocess.run([*git, "commit", "-qam", f"Plant: {name}"], check=True)
        subprocess.run([*git, "tag", "--force", name], check=True)
    draft.rename(clone)


@contextmanager
def busy_process() -> Iterator[None]:
    process = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        yield
    finally:
        process.kill()
        process.wait()


def record(work: Path, name: str, number: int, arguments: list[str], repository: Path) -> None:
    """One run, unless it is saved already. A series whose name ends in -busy runs beside a spin loop."""
    saved = work / "runs" / f"{name}.{number}.json"
    if saved.exists():
        return
    out = work / "out"
    command = [sys.executable, "-m", "fastreg", "check", *arguments, "--cache", work / "built", "--out", out]
    with busy_process() if name.endswith("-busy") else nullcontext():
        done = subprocess.run(command, cwd=repository, capture_output=True, text=True)
    if "Wrote " not in done.stdout:
        sys.exit(done.stderr)
    run = json.loads((out / "check.json").read_text()) | {"load": os.getloadavg()[0]}
    saved.parent.mkdir(exist_ok=True)
    saved.write_text(json.dumps(run))
    print(f"{saved.stem}: exit {run['exit']} in {run['measure_seconds']:.0f} s", *findings(run), flush=True)


def run_catalog(work: Path) -> None:
    if not (work / "clone").exists():
        plant_in_clone(work / "clone")
    # The series are interleaved, so that a noisy spell falls on all alike.
    runs = [
        (number / count, name, number)
        for name, (count, _) in CATALOG_SERIES.items()
        for number in range(count)
    ]
    for _, name, number in sorted(runs):
        record(work, name, number, ["base", *CATALOG_SERIES[name][1]], work / "clone")


def findings(run: dict[str, Any]) -> Iterator[str]:
    """Each failing case, with the function that its profile names first."""
    for case in run["cases"]:
        if case["fails"]:
            faults = ", ".join([case["verdict"], *case["worse"]])
            named = f" in {case['profile'][0]['function']}" if case["profile"] else ""
            yield f"{case['name']}: {faults}{named}"


def summarise(work: Path) -> None:
    series: dict[str, list[dict[str, Any]]] = {}
    for path in sorted(work.glob("runs/*.json")):
        series.setdefault(path.stem.rpartition(".")[0], []).append(json.loads(path.read_text()))
    for name, runs in series.items():
        exits = " / ".join(str(sum(run["exit"] == status for run in runs)) for status in range(3))
        seconds, loads = ([run[key] for run in runs] for key in ("measure_seconds", "load"))
        print(
            f"{name}: {len(runs)} runs of {len(runs[0]['cases'])} cases, exits {exits}, "
            f"median {statistics.median(seconds):.0f} s, load average {min(loads):.1f} to {max(loads):.1f}"
        )
        for finding, count in Counter(each for run in runs for each in findings(run)).items():
            print(f"    {count} x {finding}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path, metavar="WORK", help="a folder for the builds and the saved runs")
    jobs = parser.add_subparsers(dest="job", required=True)
    jobs.add_parser("catalog", help="about an hour")
    jobs.add_parser("summary", help="of the runs saved so far")
    repeat = jobs.add_parser("repeat", help="a NAME that ends in -busy runs beside a spin loop")
    repeat.add_argument("name", metavar="NAME")
    repeat.add_argument("runs", type=int, metavar="RUNS")
    repeat.add_argument("arguments", nargs="+", metavar="ARGUMENT", help="for `fastreg check`, after --")
    args = parser.parse_args()
    work = args.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    if args.job == "catalog":
        run_catalog(work)
    elif args.job == "repeat":
        for number in range(args.runs):
            record(work, args.name, number, args.arguments, Path.cwd())
    summarise(work)


if __name__ == "__main__":
    main()
