"""A JSON file of pytest-benchmark."""

import re
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any

from fastreg.bench.results import Result, Run

from . import cases

MAX_SAMPLES = 50
DESCRIBING = ("method", "n", "p", "data")  # what a test may give in extra_info, in place of parameters


def _is_plain(value: Any) -> bool:
    """The repr of an object holds addresses, and so differs from run to run."""
    if isinstance(value, list | dict):
        return False
    return not str(value).startswith("UNSERIALIZABLE[") and " at 0x" not in str(value)


def _parameters(benchmark: dict[str, Any]) -> cases.Parameters:
    params, extra = benchmark.get("params"), benchmark.get("extra_info") or {}
    plain = {name: value for name, value in (params or {}).items() if _is_plain(value)}
    described = {name: extra[name] for name in DESCRIBING if extra.get(name) is not None}
    # A parameter that extra_info restates, such as rows=100 beside n=100, must not split a sweep.
    restated = {str(value) for value in described.values()} | {f"{extra.get('n')}x{extra.get('p')}"}
    own = {name: value for name, value in plain.items() if name != "problem" and str(value) not in restated}
    given = cases.sort_out(own | described)
    if plain == params or {"method", "n"} <= described.keys():
        return given
    # Where the parameters were not saved whole, the test's id stands for them.
    label = benchmark["name"].partition("[")[2].removesuffix("]")
    for known in (given.contender, given.n):
        if known is not None:
            label = f"-{label}-".replace(f"-{known}-", "-", 1)[1:-1]
    return given._replace(others={"case": label} if label else {})


def _result(benchmark: dict[str, Any]) -> Result:
    stats, extra = benchmark["stats"], benchmark.get("extra_info") or {}
    given = _parameters(benchmark)
    file, _, test = benchmark["fullname"].partition("[")[0].partition("::")
    module = PurePosixPath(file).stem
    if given.contender is None:
        problem = benchmark.get("group") or module
    else:
        named = (benchmark.get("params") or {}) | extra
        problem = named.get("problem") or f"{module}::{test}"
    samples = [sample for sample in stats.get("data", []) if sample > 0]
    return cases.result(
        str(problem),
        test or benchmark["name"],
        given,
        stats["median"],
        extra["digits"] if given.contender and "digits" in extra else None,
        spread=cases.quartiles(stats.get("q1"), stats.get("q3")),
        samples=samples[:: len(samples) // MAX_SAMPLES + 1] or None,
        sample_count=stats.get("rounds"),
    )


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def dates(document: dict[str, Any]) -> tuple[datetime, datetime]:
    """When the code was committed, if that is known, and when it was measured."""
    measured = _moment(document["datetime"])
    committed = (document.get("commit_info") or {}).get("time")
    return _moment(committed) if committed else measured, measured


def read(document: dict[str, Any], file_stem: str) -> Run:
    results = [_result(benchmark) for benchmark in document["benchmarks"]]
    cases.keep_apart(results, [benchmark["fullname"] for benchmark in document["benchmarks"]])

    info = document["machine_info"]
    cpu = info.get("cpu") or {}
    brand = cpu.get("brand_raw") or cpu.get("brand") or info.get("machine")
    release = ".".join(info["python_version"].split(".")[:2])
    machine = {
        "source": "pytest-benchmark",
        # Not the host's name, which is new for every job on a CI service.
        "environment": f"{brand}, {info.get('system')}, {info.get('python_implementation')} {release}",
        "date": f"{dates(document)[1]:%Y-%m-%d %H:%M} UTC",
        "cpu": brand,
        "cores": cpu.get("count") if isinstance(cpu.get("count"), int) else None,
        "system": f"{info.get('system')} {info.get('machine')}",
        "versions": {"python": info["python_version"], "pytest-benchmark": document["version"]},
    }
    label = re.sub(r"([0-9a-f]{8})[0-9a-f]{32}.*", r"\1", file_stem)  # an autosaved name has a whole hash
    commit = (document.get("commit_info") or {}).get("id")
    return Run(results, machine, label=label, commit=commit and str(commit))
