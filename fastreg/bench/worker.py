"""The process that calls contenders, so that none of them can harm the run. `remote.py` drives it."""

import os
import pickle
import sys
import threading
import time
import timeit
import warnings
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import numpy as np
import psutil
from numba.core import event
from threadpoolctl import threadpool_limits

import fastreg
from fastreg.bench.memory import peak_bytes
from fastreg.catalog import PROBLEMS, Instance, Workload, load_function
from fastreg.catalog.cases import function_of

from . import machine
from .memory import resident_rise

LONG_CALL = 0.05  # seconds; such a call is not repeated for a memory figure that the first one gave


class Misbehaviour(Exception):
    """Its message is reported as it stands."""


def _checksum(value: Any) -> Any:
    if isinstance(value, list):
        return [_checksum(item) for item in value]
    array = np.asarray(value)
    return array.shape, array.dtype, zlib.crc32(array.ravel(order="K").data)


def _settle() -> None:
    """Wait for threads to stop spinning, so that they take no core from the next contender."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.0005)
        if time.process_time() - before < 0.00025:
            return


class Station:
    """Holds one workload's inputs at a time, and the calls bound to them."""

    def __init__(self) -> None:
        self.own: Callable[..., Any] | None = None
        self.instance: Instance
        self.arguments: tuple[Any, ...] = ()
        self.calls: dict[str, Callable[[], Any]] = {}
        self.tracing_drag: dict[str, float] = {}
        self.limits_in_force = ExitStack()
        self.threads, self.modules = 1, 0

    def adopt(self, source: str | bytes) -> None:
        """Take the user's function, which is then this process's only contender."""
        self.own = load_function(source) if isinstance(source, str) else pickle.loads(source)

    def _limit(self, threads: int) -> None:
        # A library loaded since the last limit has a thread pool that the limit missed.
        if (threads, len(sys.modules)) != (self.threads, self.modules):
            self.limits_in_force.close()
            self.limits_in_force.enter_context(threadpool_limits(threads))
            self.limits_in_force.enter_context(fastreg.thread_limit(threads))
            self.threads, self.modules = threads, len(sys.modules)

    def survey(self, threads: int) -> dict[str, Any]:
        self._limit(threads)
        return machine.describe(threads) | machine.limits(threads)

    def pose(self, workload: Workload, threads: int) -> float | None:
        """Make the inputs, and return their condition number where it is known."""
        self.calls, self.arguments = {}, ()
        vars(self).pop("instance", None)  # free the last inputs before making the next
        self._limit(threads)
        self.workload, self.instance = workload, workload.instance()
        self.arguments = PROBLEMS[workload.problem].prepare(*self.instance.inputs)
        self.checksums = _checksum(list(self.instance.inputs)) if self.own else None
        return self.instance.condition

    def _call(self, name: str) -> Callable[[], Any]:
        if name not in self.calls:
            function = self.own or function_of(self.workload.problem, name, self.workload.data)
            self.calls[name] = partial(function, *self.arguments)
        self._limit(self.threads)
        return self.calls[name]

    def _score(self, answer: Any) -> dict[str, Any]:
        if self.own and _checksum(list(self.instance.inputs)) != self.checksums:
            raise Misbehaviour("overwrites its inputs; copy them first")
        score = {"digits": self.instance.digits(answer), "note": self.instance.objection(answer)}
        _settle()
        return score

    def warm(self, name: str, interpreted: bool) -> dict[str, Any]:
        """The first call on these inputs: it may compile, and it gives the peak memory."""
        call, modules = self._call(name), len(sys.modules)
        waited: list[float] = []
        compiled: list[float] = []
        with (
            event.install_timer("numba:compiler_lock", waited.append),
            event.install_timer("numba:compile", compiled.append),
            resident_rise() as rise,
        ):
            start = time.perf_counter()
            answer = call()
            seconds = time.perf_counter() - start
        score = self._score(answer)
        del answer
        settled = not waited and len(sys.modules) == modules
        peak = rise[0] if rise and settled and seconds > LONG_CALL else None
        # Tracing slows a Python loop tenfold or more, so one is traced only while that costs little.
        delay = seconds * self.tracing_drag.get(name, 10) * interpreted
        if peak is None and (delay < LONG_CALL or seconds < LONG_CALL / 10 or waited):
            start = time.perf_counter()
            peak = peak_bytes(call)
            self.tracing_drag[name] = (time.perf_counter() - start) / seconds - 1 if settled else 10
            _settle()
        return score | {
            "seconds": seconds if settled else None,
            "peak_bytes": peak,
            "compile_seconds": sum(waited),
            "compiled": bool(compiled),
        }

    def sample(self, name: str, seconds: float, last: float) -> dict[str, Any]:
        """Time calls for about `seconds`, given that the last one took `last`, and score the final answer."""
        call, answer = self._call(name), None
        if last < 4 * seconds:  # refill the caches and wake the threads, as a user's loop would
            last = timeit.timeit(call, number=1)
        number = max(1, int(seconds / last))
        start = time.perf_counter()
        for _ in range(number):
            answer = None  # so that two large answers are never alive together
            answer = call()
        return {"seconds": (time.perf_counter() - start) / number} | self._score(answer)


def _die_with(parent: psutil.Process) -> None:
    with suppress(psutil.Error):
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(1)


def serve() -> None:
    # The protocol keeps the real streams to itself: a contender may print, or read its input.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_die_with, args=(psutil.Process(os.getppid()),), daemon=True).start()
    warnings.simplefilter("ignore")
    station = Station()
    while requests.peek(1):
        action, *arguments = pickle.load(requests)
        try:
            reply = True, getattr(station, action)(*arguments)
        except Misbehaviour as error:
            reply = False, str(error)
        except BaseException as error:  # sys.exit() in a contender is a failure like any other
            reply = False, f"raised {type(error).__name__}: {error}"
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    serve()
