"""Parts of a job on a pool of plain threads, merged in an order that no thread count changes."""

import itertools
import operator
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from typing import Any, TypeVar

Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_pool: ThreadPoolExecutor


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(os.cpu_count() or 1, thread_name_prefix="fastreg")


_new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)  # a child inherits the pool, but none of its threads


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Within this block, calls from the current thread use at most `threads` threads."""
    if not hasattr(threads, "__index__") or threads < 1:
        raise ValueError(f"threads must be a whole number of at least 1, but is {threads!r}")
    token = _limit.set(operator.index(threads))
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    """The CPUs that this process may use, capped by `thread_limit` or else by the environment."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cpus, _limit.get() or _environment_limit() or cpus)


def _environment_limit() -> int:
    if own := os.environ.get("FASTREG_NUM_THREADS", "").strip():
        if not own.isdecimal() or int(own) < 1:
            raise ValueError(f"FASTREG_NUM_THREADS must be a whole number of at least 1, but is {own!r}")
        return int(own)
    # joblib, Dask and batch schedulers set this one to keep their workers from crowding each other.
    shared = os.environ.get("OMP_NUM_THREADS", "")
    return int(shared) if shared.isdecimal() else 0


def reduce_parts(
    task: Callable[[int, int], Result], size: int, step: int, merge: Callable[..., Any]
) -> Result:
    """Merge `task(first, last)` over `range(0, size, step)`, in order, as a balanced tree.

    Threads claim parts as they go, so a thread that the system keeps waiting just does fewer.
    The caller works too, and returns to Python between parts, where Ctrl-C reaches it.
    """
    if size <= step:
        return task(0, size)
    parts = -(-size // step)
    claims, lock = itertools.count(), threading.Lock()
    finished: dict[int, Result] = {}
    subtrees: list[Result] = []  # one for each 1 in the binary form of `merged`
    merged, stopped = 0, False

    def work() -> None:
        nonlocal merged, stopped
        try:
            while not stopped and (part := next(claims)) < parts:
                finished[part] = task(part * step, min(size, (part + 1) * step))
                with lock:
                    while merged in finished:
                        subtrees.append(finished.pop(merged))
                        merged += 1
                        while len(subtrees) > merged.bit_count():
                            subtrees[-2:] = [merge(*subtrees[-2:])]
        finally:
            stopped = True

    helpers: list[Future[None]] = []
    try:
        for _ in range(min(thread_count(), parts) - 1):
            helpers.append(_pool.submit(work))
    except RuntimeError:  # the interpreter is shutting down, and starts no more threads
        pass
    try:
        work()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return reduce(merge, subtrees)


def run_parts(task: Callable[[int, int], None], size: int, step: int) -> None:
    reduce_parts(task, size, step, lambda _left, _right: None)
