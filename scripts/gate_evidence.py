"""Measure how often the gate raises a false alarm, and how often it catches a planted regression.

It works in a clone of HEAD under WORK, saves each run as it ends, and resumes where it stopped.
The full set takes about 70 minutes. Delete WORK to start again.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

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
FINDINGS = {"digits": "lost digits", "copy": "more memory", "quadratic": "higher exponent in N"}
TEXTBOOK, THREADED = "ols/qr/", "ols/auto/1000000x20/threaded"

# The gate's own OLS cases as an asv benchmark, timed with asv's defaults.
ASV_CASES = """
from .problems import _prepare, catalog
CASES = {}

class Gate:
    params, param_names, timeout = [list(CASES)], ["case"], 180

    def setup(self, case):
        method, n, p, data = CASES[case]
        self.call, _ = _prepare(catalog.Workload("ols", n, p, data), method)

    def time_call(self, case):
        self.call()
"""

# Name: the tool, the plant, and how many runs.
SERIES = {
    "identical": ("gate", "base", 15),
    "identical-busy": ("gate", "base", 5),
    "slowdown": ("gate", "slowdown", 10),
    **{plant: ("gate", plant, 1) for plant in FINDINGS},
    "asv-identical": ("asv", "twin", 2),
    "asv-slowdown": ("asv", "slowdown", 2),
}


def prepare(clone):
    def git(*arguments):
        identity = ["-c", "user.name=evidence", "-c", "user.email=evidence@example.invalid"]
        subprocess.run(["git", "-C", draft, *identity, *arguments], check=True)

    draft = clone.with_name(f"draft-{os.getpid()}")
    subprocess.run(["git", "clone", "-q", Path(__file__).parents[1], draft], check=True)
    door = draft / "fastreg" / "__init__.py"
    original = door.read_text()
    for name, plant in (PLANTS | {"twin": PLANTS["base"]}).items():
        door.write_text(original + WRAPPER.format(plant))
        git("commit", "-qam", f"Plant: {name}")
        git("tag", "--force", name)
    draft.rename(clone)


@contextmanager
def busy_process(wanted):
    process = subprocess.Popen([sys.executable, "-c", "while True: pass" if wanted else ""])
    try:
        yield
    finally:
        process.kill()
        process.wait()


def run_gate(work, plant):
    main = "import sys, fastreg.cli; sys.exit(fastreg.cli.main())"  # the clone's, as it is the current folder
    command = [sys.executable, "-c", main, "check", "base", plant, "--cache", "../built", "--out", "../out"]
    command += ["--problem", "ols"] * (plant in FINDINGS)
    done = subprocess.run(command, cwd=work / "clone", capture_output=True, text=True)
    if "Wrote " not in done.stdout:
        sys.exit(done.stderr)
    result = json.loads((work / "out" / "check.json").read_text())
    flagged = [case["name"] for case in result["cases"] if case["fails"]]
    return result | {"exit": done.returncode, "flagged": flagged, "seconds": result["measure_seconds"]}


def run_asv(work, plant):
    cases = json.loads((work / "identical-0.json").read_text())["cases"]
    table = {
        c["name"]: [c[key] for key in ("method", "n", "p", "data")] for c in cases if c["problem"] == "ols"
    }
    (work / "clone" / "benchmarks" / "gate_cases.py").write_text(ASV_CASES.format(table))
    options = {"cwd": work / "clone", "capture_output": True, "text": True}
    asv = [sys.executable, "-m", "asv"]
    if not (Path.home() / ".asv-machine.json").exists():
        subprocess.run([*asv, "machine", "--yes"], check=True, **options)
    start = time.monotonic()
    done = subprocess.run(
        [*asv, "continuous", "--factor=1.05", "--bench=gate_cases", "base", plant], **options
    )
    if not re.search("SIGNIFICANTLY|PERFORMANCE", done.stdout):
        sys.exit(done.stdout + done.stderr)
    flagged = re.findall(r"^\| [+!] .*time_call\('(.*)'\)", done.stdout, re.MULTILINE)
    fields = {"exit": done.returncode, "flagged": flagged, "seconds": time.monotonic() - start}
    return fields | {"cases": [{"name": name} for name in table], "output": done.stdout}


def others_cpu_seconds():
    everyone = psutil.cpu_times()
    return everyone.user + getattr(everyone, "nice", 0) + everyone.system - sum(os.times()[:4])


def record(work, name, path):
    tool, plant, _ = SERIES[name]
    with busy_process(name.endswith("busy")):
        start, before = time.monotonic(), others_cpu_seconds()
        result = (run_gate if tool == "gate" else run_asv)(work, plant)
        result["other_cores"] = (others_cpu_seconds() - before) / (time.monotonic() - start)
    path.with_suffix(".part").write_text(json.dumps(result))
    path.with_suffix(".part").replace(path)
    print(
        f"{path.stem}: exit {result['exit']} in {result['seconds']:.0f} s, flagged {result['flagged']}",
        flush=True,
    )


def caught(plant, runs):
    if plant in FINDINGS:
        cases = [case for run in runs for case in run["cases"]]
        named = {case["name"]: case["worse"] for case in cases if FINDINGS[plant] in case["worse"]}
        other = sorted({name for case in cases for name in case["worse"]} - {FINDINGS[plant]})
        return (
            f"{FINDINGS[plant]} in {sorted({name.split('/')[1] for name in named})}; other findings: {other}"
        )
    flagged = [name for run in runs for name in run["flagged"]]
    if plant != "slowdown":
        return f"{len(flagged)} cases flagged"
    planted = sum(case["name"].startswith(TEXTBOOK) for run in runs for case in run["cases"])
    hits = sum(name.startswith(TEXTBOOK) for name in flagged)
    in_runs = sum(any(name.startswith(TEXTBOOK) for name in run["flagged"]) for run in runs)
    threaded = flagged.count(THREADED)
    return (
        f"qr in {in_runs} runs ({hits} of its {planted} cases), threaded auto in {threaded} runs, "
        f"{len(flagged) - hits - threaded} innocent cases flagged"
    )


def summarise(work):
    print("| series | runs | exits 0/1/2 | cases | median s | most s | other load, cores | result |")
    print("|---" * 8 + "|")
    for name, (_, plant, _) in SERIES.items():
        if runs := [json.loads(path.read_text()) for path in work.glob(f"{name}-[0-9]*.json")]:
            exits = "/".join(str(sum(run["exit"] == status for run in runs)) for status in range(3))
            seconds, load = ([run[key] for run in runs] for key in ("seconds", "other_cores"))
            print(
                f"| {name} | {len(runs)} | {exits} | {len(runs[0]['cases'])} "
                f"| {statistics.median(seconds):.0f} | {max(seconds):.0f} "
                f"| {min(load):.1f} to {max(load):.1f} | {caught(plant, runs)} |"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, metavar="WORK", help="a folder for the clone and the saved runs")
    parser.add_argument("--summary", action="store_true", help="only sum up the runs saved so far")
    args = parser.parse_args()
    work = args.work.resolve()
    if not args.summary:
        work.mkdir(parents=True, exist_ok=True)
        if not (work / "clone").exists():
            prepare(work / "clone")
        # The series are interleaved, so that each meets the machine in all its moods.
        runs = [
            (number / count, name, number) for name, (*_, count) in SERIES.items() for number in range(count)
        ]
        for _, name, number in sorted(runs, key=lambda run: run[0]):
            if not (path := work / f"{name}-{number}.json").exists():
                record(work, name, path)
    summarise(work)


if __name__ == "__main__":
    main()
