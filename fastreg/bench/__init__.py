"""The benchmark suite. `run` does from Python what `fastreg bench` does."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .runner import run

__all__ = ["run"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that commands start quickly.
    if name == "run":
        from .runner import run

        return run
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
