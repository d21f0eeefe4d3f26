"""A handle on a worker process that survives the worker's hanging or crashing."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any

import psutil

from fastreg.catalog import Workload

SET_UP_SECONDS = 300.0
# OpenBLAS's idle threads spin for 2**this cycles. Its default, about 0.1 s, would have to be waited out
# after every sample; a few milliseconds still keep them awake between back-to-back calls.
SPIN_EXPONENT = "23"


class Failure(Exception):
    """A contender raised, or took its process down."""


class Hang(Failure):
    pass


class Crash(Failure):
    pass


def _relay(stream: IO[bytes], replies: queue.Queue[Any]) -> None:
    with stream, suppress(EOFError, pickle.UnpicklingError):
        while True:
            replies.put(pickle.load(stream))
    replies.put(None)


class Worker:
    """Starts its process on demand. With a `source` it runs the user's function, and nothing else."""

    def __init__(self, source: str | bytes | None = None) -> None:
        self.source = source
        self.environment: dict[str, str] = {}
        self.process: subprocess.Popen[bytes] | None = None
        self.posed: tuple[Workload, int] | None = None
        self.condition: float | None = None

    def start(self, timeout: float = SET_UP_SECONDS) -> None:
        if self.process:
            return
        path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "fastreg.bench.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={
                "OPENBLAS_THREAD_TIMEOUT": SPIN_EXPONENT,
                **os.environ,
                "PYTHONPATH": path,
                **self.environment,
            },
            process_group=0,  # Ctrl-C is for the parent to handle
        )
        self.replies: queue.Queue[Any] = queue.Queue()
        threading.Thread(target=_relay, args=(self.process.stdout, self.replies), daemon=True).start()
        if self.source is not None:
            self.ask("adopt", self.source, timeout=timeout)

    def ask(self, *request: Any, timeout: float = SET_UP_SECONDS) -> Any:
        self.start()
        process = self.process
        assert process and process.stdin
        with suppress(BrokenPipeError):  # the relay reports the death
            pickle.dump(request, process.stdin, protocol=5)
            process.stdin.flush()
        try:
            reply = self.replies.get(timeout=timeout)
        except queue.Empty:
            self.stop()
            raise Hang(f"hung: timed out after {timeout:.3g} s") from None
        if reply is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            self.stop()
            code = process.returncode
            raise Crash(
                f"crashed the interpreter ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})"
            )
        succeeded, value = reply
        if not succeeded:
            raise Failure(" ".join(value.split())[:300])
        return value

    def pose(self, workload: Workload, threads: int) -> None:
        if self.posed != (workload, threads):
            self.posed = None
            self.condition = self.ask("pose", workload, threads)
            self.posed = workload, threads

    def stop(self, patience: float = 0) -> None:
        """End the process and its children, after `patience` seconds for it to leave by itself."""
        process, self.process, self.posed = self.process, None, None
        if not (process and process.stdin):
            return
        children = []
        with suppress(psutil.Error):
            children = psutil.Process(process.pid).children(recursive=True)
        if patience:
            with suppress(OSError, subprocess.TimeoutExpired):
                process.stdin.close()
                process.wait(patience)
        process.kill()
        process.wait()
        with suppress(OSError):
            process.stdin.close()
        for child in children:
            with suppress(psutil.Error):
                child.kill()
