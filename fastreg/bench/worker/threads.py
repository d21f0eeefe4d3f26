"""Where a call's threads run, how many there are, and how long the system kept them waiting."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastreg.bench.overlay import import_from
from fastreg.bench.worker.settings import Placement

NAP_SECONDS, MAX_NAPS = 0.0005, 100


def place_threads(cores: tuple[int, ...]) -> None:
    """Start this thread on the first core, and keep the others off it if there are more.

    Left to the scheduler, one side's threads can share a core with a busy neighbour for life, and the other's not.
    """
    if cores and hasattr(os, "sched_setaffinity"):
        for thread in os.listdir("/proc/self/task"):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cores[1:] or cores)
        os.sched_setaffinity(0, cores[:1])
        os.sched_setaffinity(0, cores)  # a library counts the cores that its caller may use


def settle() -> None:
    """Wait for threads to stop spinning, so that they take no core from the next contender."""
    for _ in range(MAX_NAPS):
        before = time.process_time()
        time.sleep(NAP_SECONDS)
        if time.process_time() - before < NAP_SECONDS / 2:
            return


class Pools:
    """The thread pools of BLAS and OpenMP libraries."""

    def __init__(self, threadpoolctl: Path) -> None:
        # Under another name, so that the code under test keeps its own version.
        self.library = import_from("fastreg_threadpoolctl", threadpoolctl)
        self.controller: Any = None
        self.modules_seen = 0

    def apply(self, placement: Placement) -> None:
        # A library that was loaded since the last look may have brought a pool of its own.
        if len(sys.modules) != self.modules_seen:
            self.controller = self.library.ThreadpoolController()
            self.modules_seen = len(sys.modules)
        self.controller.limit(limits=placement.threads)
        place_threads(placement.cores)


class RunQueue:
    """How long this thread has been ready to run while other programs had its core. Only Linux tells."""

    def __init__(self) -> None:
        self.file: int | None = None
        with suppress(OSError):
            self.file = os.open("/proc/thread-self/schedstat", os.O_RDONLY)

    def waited(self) -> float:
        if self.file is None:
            return 0.0
        _running, waiting, *_ = os.pread(self.file, 100, 0).split()
        return int(waiting) * 1e-9
