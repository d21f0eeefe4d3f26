"""The partitions of several Dask frames, from one plan in which whatever they share is computed once.

Optimised apart, `frame[["x"]]` and `frame["y"]` each get a shuffle of their own, and so another order of rows.
Even together, the optimiser is free to copy a shared step. So each such step is wrapped in a marker, which lets a
choice of columns through to the reader, and the markers are counted afterwards.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from dask.dataframe.dask_expr._expr import Blockwise, Expr, optimize_blockwise_fusion
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph


class _Together(Expr):
    """The root of the plan. Its operands are the frames."""

    _meta: Any = None

    def _divisions(self) -> tuple[None, None]:
        return None, None

    def _layer(self) -> dict[Any, Any]:
        return {}


class _Shared(Blockwise):
    """A step that several frames use. The optimiser cannot move anything past it."""

    _parameters = ["frame", "number"]  # noqa: RUF012

    @staticmethod
    def operation(partition: Any, _number: int) -> Any:
        return partition


class _SharedColumns(_Shared):
    """The same, except that columns which no frame uses are dropped before it."""

    _projection_passthrough = True


def partitions_of(frames: Sequence[Any]) -> list[list[Delayed]]:
    """For each frame or series, its partitions."""
    plan = _Together(*(frame.expr for frame in frames))
    shared = _shared_steps(plan)
    optimised = _marked(plan, shared, _SharedColumns).optimize(fuse=False)
    numbers = [step.operand("number") for step in optimised.walk() if isinstance(step, _Shared)]
    if len(set(numbers)) < len(numbers):  # a shared step was copied after all
        optimised = _marked(plan, shared, _Shared).optimize(fuse=False)
    optimised = optimize_blockwise_fusion(optimised)
    layer = optimised._name
    graph = HighLevelGraph.from_collections(layer, optimised.__dask_graph__())
    return [[Delayed(key, graph, layer=layer) for key in each.__dask_keys__()] for each in optimised.operands]


def row_source(frame: Any) -> str:
    """The name of the last step that may have moved rows between the frame's partitions."""
    step = frame.expr
    while isinstance(step, Blockwise) and (sources := _frames_under(step)):
        step = sources[0]
    return step._name


def _shared_steps(plan: Any) -> list[Any]:
    """The steps after which some of the frames part ways, the latest first."""
    users: dict[str, set[int]] = defaultdict(set)
    for position, frame in enumerate(plan.operands):
        for step in frame.walk():
            users[step._name].add(position)
    shared = {
        source._name: source
        for step in plan.walk()
        for source in _frames_under(step)
        if len(users[source._name]) > max(1, len(users[step._name]))
    }
    return sorted(shared.values(), key=lambda step: len(list(step.walk())), reverse=True)


def _marked(plan: Any, steps: list[Any], marker: type[_Shared]) -> Any:
    for number, step in enumerate(steps):
        plan = plan.substitute(step, marker(step, number))
    return plan


def _frames_under(step: Any) -> list[Any]:
    """Its inputs that have rows, unlike a mean or a delayed argument."""
    return [source for source in step.dependencies() if source.ndim > 0]
