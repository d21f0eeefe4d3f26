"""A call is not over until its answer is there, so a lazy answer is computed within the timing."""

import inspect
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from operator import methodcaller
from typing import Any

# The method that marks a lazy type of Dask, Polars or JAX, and the one that computes it.
FINISHING_METHODS = {
    "__dask_graph__": "compute",
    "collect_async": "collect",
    "block_until_ready": "block_until_ready",
}
EAGER_LIBRARIES = ("numpy", "pandas", "polars", "pyarrow", "scipy", "torch")


def _await(coroutine: Any) -> Any:
    import asyncio  # slow to import, and seldom needed

    return asyncio.run(coroutine)


def _finisher(value: Any) -> Callable[[Any], Any] | None:
    """What computes this value, or None if it is there already."""
    kind = type(value)
    if inspect.iscoroutine(value):
        return _await
    if isinstance(value, Future) or (kind.__name__ == "Future" and hasattr(kind, "result")):
        return methodcaller("result")
    if isinstance(value, Iterator):
        return list
    for mark, method in FINISHING_METHODS.items():
        if hasattr(kind, mark):
            return methodcaller(method)
    library = kind.__module__.partition(".")[0]
    if hasattr(kind, "__array__") and library not in EAGER_LIBRARIES:
        return methodcaller("__array__")
    return None


def _items(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return list(value) if isinstance(value, list | tuple) else []


def is_lazy(value: Any) -> bool:
    """Whether the value, or an item of this list, tuple or dict, is still to be computed."""
    one_of_each_type = {type(item): item for item in _items(value)}
    return any(map(_finisher, [value, *one_of_each_type.values()]))


def finish(value: Any) -> Any:
    """The value, computed."""
    if finisher := _finisher(value):
        return finisher(value)
    if not is_lazy(value):
        return value
    if isinstance(value, dict):
        return {key: finish(item) for key, item in value.items()}
    return [finish(item) for item in value]
