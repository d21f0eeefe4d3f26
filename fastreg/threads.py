"""Parts of a job on a pool of plain threads, merged in an order that no thread count changes."""

import math
import operator
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, reduce
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from fastreg import container

Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Limit the threads that fastreg uses within a `with` block, for calls from the current thread.

    Parameters
    ----------
    threads : int
        At least 1. It overrides FASTREG_NUM_THREADS and OMP_NUM_THREADS.

    Examples
    --------
    >>> import fastreg
    >>> with fastreg.thread_limit(1):
    ...     fastreg.mse([1, 2], [1, 4])
    2.0
    """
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
    cpus = math.ceil(min(cpus, container.cpu_quota()))
    return min(cpus, _limit.get() or _environment_limit() or cpus)


def _environment_limit() -> int | None:
    if own := os.environ.get("FASTREG_NUM_THREADS", "").strip():
        if not own.isdecimal() or int(own) < 1:
            raise ValueError(f"FASTREG_NUM_THREADS must be a whole number of at least 1, but is {own!r}")
        return int(own)
    # joblib, Dask and batch schedulers set this one to keep their workers from crowding each other.
    shared = os.environ.get("OMP_NUM_THREADS", "")
    if shared == "1" and _dask_set_variables():
        shared = _OMP_BEFORE_DASK or _omp_at_start(os.getpid())
    return int(shared) if shared.isdecimal() else None


def _dask_set_variables() -> bool:
    """To pass OMP_NUM_THREADS=1 to its workers, a local cluster sets it for good in the process that starts them.

    It sets the variable below at the same time, which tells its doing from the user's.
    """
    return "distributed" in sys.modules and "MALLOC_TRIM_THRESHOLD_" in os.environ


@cache
def _omp_at_start(process_id: int) -> str:
    import psutil

    return psutil.Process(process_id).environ().get("OMP_NUM_THREADS", "")


_OMP_BEFORE_DASK = "" if _dask_set_variables() else os.environ.get("OMP_NUM_THREADS", "")


class _Pool:
    """Threads that start when first needed, and then wait for work."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._waiting: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._size = 0
        self._growing = threading.Lock()

    def offer(self, work: Callable[[], None], helpers: int) -> None:
        """Have that many threads call `work`, as soon as they are free."""
        if self._size < helpers:
            self._grow(helpers)
        for _ in range(min(helpers, self._size)):
            self._waiting.put(work)

    def _grow(self, size: int) -> None:
        with self._growing:
            while self._size < size:
                try:
                    threading.Thread(target=self._serve, name=f"fastreg_{self._size}", daemon=True).start()
                except RuntimeError:  # at exit, or at the system's limit: callers do the work themselves
                    return
                self._size += 1

    def _serve(self) -> None:
        while True:
            self._waiting.get()()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)  # a child inherits the pool, but none of its threads


class _Tree(Generic[Result]):
    """Merges results in their order, as a balanced tree."""

    def __init__(self, merge: Callable[..., Any]) -> None:
        self.count, self._merge = 0, merge
        self._subtrees: list[Result] = []

    def add(self, result: Result) -> None:
        self._subtrees.append(result)
        self.count += 1
        # Subtrees of equal size join, which leaves one for each 1 in the binary form of the count.
        while len(self._subtrees) > self.count.bit_count():
            self._subtrees[-2:] = [self._merge(*self._subtrees[-2:])]

    def total(self) -> Result:
        return reduce(self._merge, self._subtrees)


class _Job(Generic[Result]):
    """One call of `reduce_parts`. It waits on plain locks, which wake a thread sooner than futures do."""

    def __init__(
        self, task: Callable[[int, int], Result], size: int, step: int, merge: Callable[..., Any]
    ) -> None:
        self._task, self._size, self._step = task, size, step
        self._unclaimed = iter(range(0, size, step))
        self._finished: dict[int, Result] = {}  # by first index, until the parts before are merged
        self._tree: _Tree[Result] = _Tree(merge)
        self._merging = threading.Lock()
        self._seats: list[threading.Lock] = []  # a helper holds one while it works
        self._error: BaseException | None = None
        self._stopped = False

    def run(self, helpers: int) -> Result:
        self._seats = [threading.Lock() for _ in range(helpers)]
        try:
            _pool.offer(self._help, helpers)
            self._work()
        finally:
            self._stopped = True
            for seat in self._seats:  # waits for those at work, and shuts out those that have not begun
                seat.acquire()
        if self._error is not None:
            raise self._error
        return self._tree.total()

    def _help(self) -> None:
        for seat in self._seats:
            if seat.acquire(blocking=False):
                try:
                    self._work()
                except BaseException as error:
                    self._error, self._stopped = error, True
                finally:
                    seat.release()
                return

    def _work(self) -> None:
        while not self._stopped and (first := next(self._unclaimed, None)) is not None:
            self._finished[first] = self._task(first, min(self._size, first + self._step))
            with self._merging:
                self._merge_finished()

    def _merge_finished(self) -> None:
        while (first := self._tree.count * self._step) in self._finished:
            self._tree.add(self._finished.pop(first))


def reduce_parts(
    task: Callable[[int, int], Result], size: int, step: int, merge: Callable[..., Any]
) -> Result:
    """Merge `task(first, last)` over `range(0, size, step)`, in order, as a balanced tree.

    Threads claim parts as they go, so a thread that the system keeps waiting just does fewer.
    The caller works too, and returns to Python between parts, where Ctrl-C reaches it.
    """
    if size <= step:
        return task(0, size)
    helpers = min(thread_count(), math.ceil(size / step)) - 1
    return _Job(task, size, step, merge).run(helpers)


def reduce_in_turn(results: Iterable[Result], merge: Callable[..., Any]) -> Result:
    """The same tree, for parts that each need the one before."""
    tree: _Tree[Result] = _Tree(merge)
    for result in results:
        tree.add(result)
    return tree.total()


def run_parts(task: Callable[[int, int], None], size: int, step: int) -> None:
    reduce_parts(task, size, step, lambda _left, _right: None)
