"""From another tool's benchmark and its parameters to a result's problem, method, sizes and parameters."""

import re
from collections import Counter
from typing import Any, NamedTuple

from fastreg.bench.results import CASE, UNNAMED_DATA, WRONG_BELOW, Result

from .files import number

# A parameter with one of these names chooses between ways to do one job.
CONTENDER_NAMES = ("method", "impl", "implementation", "algorithm", "solver", "backend", "engine", "library")


class Parameters(NamedTuple):
    contender: str | None
    n: int | None
    p: int | None
    data: str
    others: dict[str, str]


def _take_size(given: dict[str, str], name: str, pattern: str = r"([1-9]\d{0,17})") -> list[int]:
    """Removes the parameter of this name, in either case, if it holds sizes."""
    for key in (name, name.upper()):
        if match := re.fullmatch(pattern, given.get(key, "")):
            del given[key]
            return [int(size) for size in match.groups() if size]
    return []


def sort_out(parameters: dict[str, Any]) -> Parameters:
    given = {name: str(value) for name, value in parameters.items()}
    contender = next((key for name in CONTENDER_NAMES for key in given if key.lower() == name), None)
    method = given.pop(contender) if contender else None
    sizes = _take_size(given, "n") or _take_size(given, "size", r"([1-9]\d{0,17})(?:x([1-9]\d{0,17}))?")
    columns = sizes[1:] or (_take_size(given, "p") if sizes else [])
    data = given.pop("data", UNNAMED_DATA)
    return Parameters(method, sizes[0] if sizes else None, columns[0] if columns else None, data, given)


def result(
    problem: str, function: str, given: Parameters, seconds: Any, digits: Any = None, **details: Any
) -> Result:
    """`seconds` follows asv: NaN was skipped, and None failed.

    Without a contender among its parameters, a benchmark is a case that is listed, but never recommended.
    """
    digits = number(digits)
    if seconds is None:
        status = "failed"
    elif not number(seconds):
        status = "skipped"
    else:
        status = "wrong" if digits is not None and digits < WRONG_BELOW else "ok"

    if given.contender is not None:
        method = given.contender
        details["parameters"] = given.others or None
    else:
        arguments = ", ".join(f"{name}={value}" for name, value in given.others.items())
        method = f"{function}({arguments})" if arguments else function
        details["kind"] = CASE
    seconds = number(seconds) or None
    return Result(problem, method, given.n, given.p, status, seconds, digits, data=given.data, **details)


def quartiles(low: Any, high: Any) -> list[float] | None:
    return [low, high] if number(low) and number(high) else None


def keep_apart(results: list[Result], full_names: list[str]) -> None:
    """Adds its full name to the parameters of each result that would otherwise be mistaken for another."""
    identities = [(result.workload, result.method) for result in results]
    counts = Counter(identities)
    for result, identity, name in zip(results, identities, full_names, strict=True):
        if counts[identity] > 1:
            result.parameters = (result.parameters or {}) | {"id": name}
