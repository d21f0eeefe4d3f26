"""Watch numba compile, and keep two workers from compiling one kernel at once."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any


@dataclass
class Compilation:
    """The seconds that one call spent in numba."""

    waits: list[float] = field(default_factory=list)  # for compiling, or for loading from the cache
    compiles: list[float] = field(default_factory=list)
    cut_short: bool = False  # the call needed a kernel that another worker was compiling


class _Taken(BaseException):
    """No Exception, which numba would turn into a typing error and remember."""


@contextmanager
def watching() -> Iterator[Compilation]:
    compilation = Compilation()
    with ExitStack() as timers:
        if "numba" in sys.modules:
            event = import_module("numba.core.event")
            timers.enter_context(event.install_timer("numba:compiler_lock", compilation.waits.append))
            timers.enter_context(event.install_timer("numba:compile", compilation.compiles.append))
        yield compilation


@contextmanager
def sharing_work(folder: Path) -> Iterator[Compilation]:
    """Lock a file in `folder` for each kernel that the block compiles. A lock held elsewhere ends the block."""
    import fcntl

    from numba.core import caching, event

    # numba saves a kernel only after it announces the end of compiling, so the locks last for the whole block.
    locks = ExitStack()
    held: set[str] = set()

    class Locker(event.Listener):
        def on_start(self, started: Any) -> None:
            dispatcher = started.data["dispatcher"]
            if type(dispatcher._cache) is caching.NullCache:  # every process has to compile its own
                return
            kernel = repr((dispatcher.py_func.__module__, dispatcher.__qualname__, started.data["args"]))
            if kernel in held:
                return
            file = locks.enter_context((folder / hashlib.sha256(kernel.encode()).hexdigest()).open("w"))
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise _Taken from None
            held.add(kernel)

        def on_end(self, ended: Any) -> None:
            pass

    with locks, watching() as compilation, event.install_listener("numba:compile", Locker()):
        try:
            yield compilation
        except _Taken:
            compilation.cut_short = True
