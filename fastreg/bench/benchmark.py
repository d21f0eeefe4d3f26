"""A benchmark of the user's own: sizes, inputs, contenders and, if known, the right answer."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any

from fastreg.bench.answers import Score, plain
from fastreg.bench.cases import Absent, Case, Workload
from fastreg.bench.functions import check_signature, describe
from fastreg.bench.lazy import finish
from fastreg.bench.results import ContenderInfo

Function = Callable[..., Any]


@dataclass(frozen=True)
class Posed:
    """A workload's inputs, and the way to score a result for them."""

    inputs: tuple[Any, ...]
    score: Callable[[Any], Score]
    condition: float | None = None


class Benchmark:
    """Contenders that do the same job, to be timed on the same inputs.

    name: the `problem` of its results.
    sizes: the values of each axis; every combination is measured. Axes named n and p get exponents.
    inputs: takes a value for each axis, by name, and returns the contenders' arguments as a tuple.
        It is not timed.
    contenders: the functions to time, by name.
    answer: takes the same arguments and returns the right result, against which digits are scored.
        Without it, `fastreg check` compares the head's result with the base's.
    overwrites: whether contenders change their arguments. Every call then gets a fresh copy, which is
        not timed, and a contender that returns None is scored by its first argument.

    >>> sort = Benchmark(
    ...     "sort",
    ...     sizes={"n": [1_000, 10_000, 100_000]},
    ...     inputs=lambda n: (list(range(n, 0, -1)),),
    ...     contenders={"in place": list.sort, "copy": sorted},
    ...     answer=sorted,
    ...     overwrites=True,
    ... )
    """

    # Whether the inputs are plain arrays that owe nothing to the code under test.
    # Both sides of the gate can then read them from one file.
    portable = False

    def __init__(
        self,
        name: str,
        *,
        sizes: Mapping[str, Iterable[Any]] | None = None,
        inputs: Function = tuple,
        contenders: Mapping[str, Function],
        answer: Function | None = None,
        overwrites: bool = False,
    ) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f"name must be some text, but is {name!r}")
        self.name, self.inputs, self.answer, self.overwrites = str(name), inputs, answer, overwrites
        self.sizes = _checked_sizes({} if sizes is None else sizes)
        if not isinstance(contenders, Mapping) or not contenders:
            raise TypeError(f'contenders of {name} must be a dict of functions, such as {{"mine": my_sort}}')
        self.contenders = {str(label): function for label, function in contenders.items()}
        functions = {f"contender {label!r}": function for label, function in self.contenders.items()}
        functions["inputs"] = inputs
        if answer is not None:
            functions["answer"] = answer
        for role, function in functions.items():
            if not callable(function):
                raise TypeError(f"{role} of {name} must be a function, but is {type(function).__name__}")
        check_signature(inputs, f"inputs of {name}", keywords=list(self.sizes))

    def __repr__(self) -> str:
        return f"<Benchmark {self.name}: {', '.join(self.contenders)}>"

    def _grid(self) -> dict[Workload, dict[str, Any]]:
        """The arguments of `inputs` for each workload."""
        axes = [_labelled(values).items() for values in self.sizes.values()]
        grid = {}
        for choices in itertools.product(*axes):
            point = dict(zip(self.sizes, choices, strict=True))
            workload = Workload.at(self.name, {axis: label for axis, (label, _) in point.items()})
            grid[workload] = {axis: value for axis, (_, value) in point.items()}
        return grid

    def cases(self) -> list[Case]:
        """Every contender on every workload, smallest first."""
        cases = []
        for workload in sorted(self._grid(), key=lambda workload: workload.size):
            labels = {"n": workload.n, "p": workload.p, **dict(workload.parameters)}
            point = ",".join(f"{axis}={labels[axis]}" for axis in self.sizes)
            for method in self.contenders:
                cases.append(Case("/".join(filter(None, (self.name, method, point))), workload, method))
        return cases

    def function(self, case: Case) -> Function:
        if case.method not in self.contenders:
            raise Absent
        return self.contenders[case.method]

    def describe(self, case: Case) -> ContenderInfo:
        return describe(self.function(case))

    def pose(self, workload: Workload) -> Posed:
        grid = self._grid()
        if workload not in grid:
            raise Absent
        made = self.inputs(**grid[workload])
        inputs = made if isinstance(made, tuple) else (made,)

        answer = self.answer
        if answer is None:
            return Posed(inputs, lambda result: Score(result=plain(result)))

        @cache
        def expected() -> Any:
            copies = deepcopy(inputs)  # the answer's function may work in place too
            return plain(self.outcome(finish(answer(*copies)), copies))

        return Posed(inputs, lambda result: Score(result=plain(result), expected=expected()))

    def outcome(self, returned: Any, arguments: tuple[Any, ...]) -> Any:
        """The result of a call: what it returned, or what it changed in place."""
        return arguments[0] if returned is None and self.overwrites and arguments else returned

    def arguments(self, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        """What contenders are called with. It is not timed."""
        return inputs

    def converted(self, case: Case, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """The arguments in one contender's own types. It is not timed."""
        return arguments

    def thread_limit(self, threads: int) -> AbstractContextManager[Any]:
        """Limits the threads of contenders that threadpoolctl cannot reach."""
        return nullcontext()


def _checked_sizes(sizes: Mapping[str, Iterable[Any]]) -> dict[str, list[Any]]:
    example = 'as in {"n": [1_000, 10_000]}'
    if not isinstance(sizes, Mapping) or not all(isinstance(axis, str) for axis in sizes):
        raise TypeError(f"sizes must be a dict of lists by name, {example}")
    checked = {}
    for axis, values in sizes.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"sizes[{axis!r}] must be a list, {example}")
        checked[axis] = list(values)
        if not checked[axis]:
            raise ValueError(f"sizes[{axis!r}] is empty; give at least one value")
    return checked


def label_of(value: Any) -> Any:
    """A value of an axis as JSON can hold it, the same in every process, and of no class of the suite's own."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    return getattr(value, "__name__", None) or re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))


def _labelled(values: list[Any]) -> dict[Any, Any]:
    """Values by label. Those that would share one, as lambdas do, are told apart by their position."""
    found: dict[Any, Any] = {}
    for position, value in enumerate(values, 1):
        label = label_of(value)
        found[f"{label} ({position})" if label in found else label] = value
    return found
