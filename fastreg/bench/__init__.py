"""Measure and compare Python code: your own suite with `run_suite`, or least squares with `run`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastreg.bench.benchmark import Benchmark

if TYPE_CHECKING:
    from fastreg.bench.runner import run_suite
    from fastreg.catalog.runner import run

__all__ = ["Benchmark", "run", "run_suite"]

_HOMES = {"run": "fastreg.catalog.runner", "run_suite": "fastreg.bench.runner"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that commands start quickly and a worker needs only the standard library.
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
