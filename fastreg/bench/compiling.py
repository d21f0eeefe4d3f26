"""Compile on several cores before anything is timed. The workers share their kernels through numba's cache."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, cycle

from fastreg.bench import machine
from fastreg.bench.cases import Case
from fastreg.bench.remote import Failure, Worker
from fastreg.bench.timing import Timer
from fastreg.bench.worker.compiling import Compilation
from fastreg.bench.worker.settings import Placement

MAX_WORKERS = 4  # kernels call one another, so more would only wait
RETRY_SECONDS = 0.01


def _until_empty(take: Callable[[], Case]) -> Iterator[Case]:
    with suppress(IndexError):  # another thread may take the last one at any moment
        while True:
            yield take()


def _compile(case: Case, worker: Worker) -> Compilation:
    worker.open(case, Placement(threads=1), scored=False)
    try:
        return worker.ask("compile")
    finally:
        worker.close()


def _work(worker: Worker, take: Callable[[], Case], put_off: deque[Case]) -> list[tuple[Case, Compilation]]:
    """A case is put off while another worker compiles a kernel that it needs."""
    done = []
    for case in chain(_until_empty(take), _until_empty(put_off.popleft)):
        with suppress(Failure):  # timing the case will report it
            compilation = _compile(case, worker)
            done.append((case, compilation))
            if compilation.cut_short:
                put_off.append(case)
                time.sleep(RETRY_SECONDS)
    return done


def compile_ahead(timer: Timer, cases: list[Case]) -> None:
    """Call each case once, in the timer's own worker or in a spare one."""
    count = min(machine.usable_cores(), len(cases), MAX_WORKERS)
    if count < 2 or os.name != "posix":
        return
    spares = [timer.make_worker() for _ in range(count - 1)]
    workers = [timer.worker(), *spares]
    waiting = deque(cases)
    put_off: deque[Case] = deque()
    # Neighbouring cases share helpers that each process has to compile for itself, so workers start far apart.
    ends = cycle([waiting.popleft, waiting.pop])
    pool = ThreadPoolExecutor(count)
    try:
        jobs = [pool.submit(_work, worker, next(ends), put_off) for worker in workers]
        for job in jobs:
            for case, compilation in job.result():
                timer.note_compilation(case, compilation)
    except BaseException:
        for worker in workers:
            worker.kill()
        raise
    finally:
        pool.shutdown()
        for spare in spares:
            spare.stop()
