"""What every run does: check its options, start and stop its workers, and fit the exponents."""

import os
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from numbers import Integral
from typing import Any

from fastreg.bench import machine
from fastreg.bench.complexity import fit_all
from fastreg.bench.progress import Progress
from fastreg.bench.remote import Worker, lent_libraries
from fastreg.bench.results import Run
from fastreg.bench.timing import EFFORTS, Effort, Timer
from fastreg.bench.worker.settings import Settings, SuiteSource

CHOSEN_TIMEOUT = 60  # seconds for a call, at sizes that the user chose
MAX_TIMEOUT = 1e6
CLOSING_SECONDS = 5  # for a worker to tear down its fixtures or its cluster
# The user's own settings of these win.
WORKER_DEFAULTS = {
    # OpenBLAS's idle threads spin for 2**this cycles. Its default, about 0.1 s, would have to be waited out
    # after every sample; a few milliseconds still keep them awake between back-to-back calls.
    "OPENBLAS_THREAD_TIMEOUT": "23",
    # polars hands its memory back half a second after a call, and would fetch it anew in every turn.
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:10000",
}
# For the pools that threadpoolctl cannot reach, or that start too late for it.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS")


def listed(value: Any) -> list[Any]:
    """None, one item or several, as a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def checked_threads(level: str, threads: int | None, timeout: float | None) -> int:
    """Refuse a bad value of the options that every run has, and return the number of threads."""
    if level not in EFFORTS:
        raise ValueError(f"level {level!r} is unknown; choose one of: {', '.join(EFFORTS)}")
    cores = machine.usable_cores()
    if threads is not None and not (isinstance(threads, Integral) and 1 <= threads <= cores):
        raise ValueError(
            f"threads is {threads!r}; choose from 1 to {cores}, the usable cores of this machine"
        )
    if timeout is not None and not 0 < timeout < MAX_TIMEOUT:
        raise ValueError(f"timeout is {timeout!r}; give a positive number of seconds")
    return int(threads or cores)


def thread_variables(threads: int | None) -> dict[str, str]:
    """The environment that holds workers to the user's limit, if there is one."""
    return dict.fromkeys(THREAD_VARIABLES, str(threads)) if threads else {}


@contextmanager
def measuring(
    run: Run,
    suite: SuiteSource,
    effort: Effort,
    timeout: float,
    environment: Mapping[str, str],
    progress: Progress,
) -> Iterator[Timer]:
    """Yields the timer that fills `run`, and completes `run` afterwards. Ctrl-C only ends the block."""
    # The workers see our modules, since a pickled function may come from any of them.
    path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
    variables = {**WORKER_DEFAULTS, **os.environ, "PYTHONPATH": path, **environment}
    start, others = time.monotonic(), machine.others_cpu_seconds()
    with tempfile.TemporaryDirectory(prefix="fastreg-", ignore_cleanup_errors=True) as scratch:
        settings = Settings(suite, scratch, lent_libraries())
        timer = Timer(effort, timeout, lambda: Worker(settings, variables | {"TMPDIR": scratch}), run.results)
        try:
            yield timer
            timer.stop_workers(CLOSING_SECONDS)
        except KeyboardInterrupt:
            run.interrupted = True
        finally:
            timer.stop_workers()
    # A second Ctrl-C must not lose the results.
    with suppress(KeyboardInterrupt):
        elapsed = time.monotonic() - start
        run.machine |= {
            "run_seconds": round(elapsed),
            "other_load": round(max(0, machine.others_cpu_seconds() - others) / elapsed, 2),
            "noise": machine.noise(run.results),
        }
        run.compilation = list(timer.compilation.values())
        run.complexity = fit_all(run.results, run.problems)
        progress.clear()
