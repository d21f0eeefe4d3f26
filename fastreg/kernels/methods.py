"""Methods of named tuples that kernels can call, so that one function serves Python and compiled code."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import overload_method


def compile_method(kind: type, name: str, function: Callable[..., Any]) -> None:
    """In kernels, `value.name(...)` on a `kind` of named tuple becomes `function(value, ...)`."""

    options: dict[str, Any] = {"strict": False, "inline": "always"}

    @overload_method(types.BaseNamedTuple, name, **options)
    def choose(value: Any, *_arguments: Any) -> Any:
        return function if value.instance_class is kind else None
