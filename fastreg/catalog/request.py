"""Check what the user asked for, and turn it into workloads and contenders."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import cloudpickle
import numpy as np

from fastreg.bench.functions import parse
from fastreg.bench.running import listed
from fastreg.catalog.cases import Contender, contenders
from fastreg.catalog.problems import PROBLEMS
from fastreg.catalog.sizes import shapes
from fastreg.catalog.workloads import QUICK_PROBLEMS, Workload

Function = str | Callable[..., Any]
Functions = Function | Iterable[Function] | Mapping[str, Function]
Size = str | int | tuple[int, int]


def choose_problems(asked: list[str], methods: list[str], *, own: bool, brief: bool) -> list[str]:
    """`own` says that the user brought functions or data, and `brief` that the main problems will do."""
    for name in asked:
        if name not in PROBLEMS:
            raise ValueError(f"problem {name!r} is unknown; choose one of: {', '.join(PROBLEMS)}")
    problems = list(dict.fromkeys(asked or (["ols"] if own else QUICK_PROBLEMS if brief else PROBLEMS)))
    if own and len({PROBLEMS[name].arguments for name in problems}) > 1:
        raise ValueError(f"{' and '.join(problems)} take different arguments; choose one problem at a time")
    known = dict.fromkeys(entry.name for name in problems for entry in contenders(name))
    for method in methods:
        if method not in known:
            where = f" for {', '.join(problems)}" if len(problems) < len(PROBLEMS) else ""
            raise ValueError(f"method {method!r} is unknown{where}; choose one of: {', '.join(known)}")
    return problems


def _unused_name(stem: str, taken: set[str]) -> str:
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem} ({number})"
    return name


def own_contenders(functions: Functions | None, problems: list[str]) -> list[Contender]:
    """Each of the user's functions under a name of its own, in a form that a worker can load."""
    taken = {entry.name for problem in problems for entry in contenders(problem)}
    pairs = functions.items() if isinstance(functions, Mapping) else ((None, f) for f in listed(functions))
    found = []
    source: str | bytes
    for label, function in pairs:
        if isinstance(function, str):
            stem, source = parse(function).call, function
        elif callable(function):
            stem = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
            try:
                source = cloudpickle.dumps(function)
            except Exception as error:
                raise ValueError(f"functions: {stem} cannot be sent to a worker process: {error}") from error
        else:
            raise TypeError(f"functions holds {type(function).__name__}; give callables or 'file.py:name'")
        name = _unused_name(str(label or stem), taken)
        taken.add(name)
        found.append(Contender(name, "user", function=source))
    return found


def sized(problem: str, sizes: Any) -> list[Workload]:
    one_pair = isinstance(sizes, tuple) and len(sizes) == 2 and isinstance(sizes[0], Integral)
    asked = [sizes] if one_pair else listed(sizes)
    found = {shape for size in asked for shape in shapes(size, one_column=problem == "mse")}
    return [Workload(problem, n, p) for n, p in sorted(found, key=lambda shape: (shape[0] * shape[1], shape))]


def _checked_array(name: str, value: Any, problem: str) -> np.ndarray:
    array = np.asarray(value)
    try:
        array = array.astype(float) if array.dtype.kind in "Ob" else array
    except (TypeError, ValueError) as error:
        raise ValueError(f"data: {name} must hold real numbers ({error})") from error
    dimensions = (2,) if name == "X" else (1, 2)
    if array.dtype.kind not in "fiu" or not array.size or array.ndim not in dimensions:
        raise ValueError(
            f"data: {name} has shape {array.shape} and type {array.dtype}, which {problem} cannot take"
        )
    if np.ma.is_masked(value) or not np.isfinite(array).all():
        raise ValueError(f"data: {name} holds NaN, infinity or masked values; drop or fill those rows")
    return array


def supplied(problem: str, data: Sequence[Any], label: str) -> Workload:
    """The user's arrays, in their own type and order, once they are known to pose the problem."""
    definition = PROBLEMS[problem]
    if not definition.supplied:
        able = ", ".join(name for name, entry in PROBLEMS.items() if entry.supplied)
        raise ValueError(f"{problem} cannot run on your own data; choose one of: {able}")
    names = definition.arguments.split(", ")
    if not isinstance(data, tuple | list) or len(data) != len(names):
        raise ValueError(f"data for {problem} must be the tuple ({definition.arguments})")
    arrays = [_checked_array(name, value, problem) for name, value in zip(names, data, strict=True)]
    first, n = arrays[0], len(arrays[0])
    if any(len(array) != n for array in arrays) or (problem == "mse" and first.size != arrays[1].size):
        raise ValueError(
            f"data: the shapes of {definition.arguments} do not match: {[a.shape for a in arrays]}"
        )
    if problem == "mse":
        return Workload(problem, first.size, 1, label, arrays=(first, arrays[1].reshape(first.shape)))
    if names[-1] == "weights":
        weights = arrays[-1]
        diagonal = weights.diagonal() if weights.ndim == 2 else weights
        if weights.shape not in ((n,), (n, n)) or diagonal.min() < 0:
            raise ValueError(f"data: weights must be {n} values or a {n} x {n} matrix, and not negative")
        problem = "gls_dense" if weights.ndim == 2 else "gls"
    return Workload(problem, n, first.shape[1], label, arrays=tuple(arrays))
