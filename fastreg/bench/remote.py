"""A handle on a worker process that survives the worker's hanging or crashing."""

import importlib.util
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import psutil

from fastreg.bench.cases import Case
from fastreg.bench.worker.settings import Placement, Settings

SET_UP_SECONDS = 300.0
SCRIPT = Path(__file__).parent / "worker" / "__main__.py"
MAX_MESSAGE = 400  # characters


class Failure(Exception):
    """A contender or its suite raised an error, or took its process down."""

    def __init__(self, message: str) -> None:
        super().__init__("".join(filter(str.isprintable, " ".join(message.split())[:MAX_MESSAGE])))


class Hang(Failure):
    pass


class Crash(Failure):
    pass


class Missing(Failure):
    """There is nothing to call, or the case asks to be skipped."""


class Unsuitable(Failure):
    """The function cannot take the arguments that it would be given."""


_FAILURES = {"failed": Failure, "absent": Missing, "unsuitable": Unsuitable}


class Opened(NamedTuple):
    case: Case
    placement: Placement
    scored: bool


def lent_libraries() -> dict[str, str]:
    """Where our copies of the worker's libraries are. They are pure Python, so any interpreter can use them."""
    places = {}
    for name in ("asv_runner", "threadpoolctl"):
        spec = importlib.util.find_spec(name)
        assert spec and spec.origin
        places[name] = next(iter(spec.submodule_search_locations or ()), spec.origin)
    return places


def _relay(stream: IO[bytes], replies: "queue.SimpleQueue[Any]") -> None:
    """Pass each reply on, and then None once the worker has ended."""
    with stream, suppress(EOFError, pickle.UnpicklingError):
        while True:
            try:
                replies.put(pickle.load(stream))
            except (ImportError, AttributeError) as error:
                replies.put(("failed", f"sent an object of a class that only the suite knows: {error}"))
                break
    replies.put(None)


class Worker:
    """Starts its process on demand, and again after a hang or a crash."""

    def __init__(
        self, settings: Settings, environment: Mapping[str, str], python: str = sys.executable
    ) -> None:
        self.settings, self.environment, self.python = settings, environment, python
        self.process: subprocess.Popen[bytes] | None = None
        self.opened: Opened | None = None
        self.load_failure: Failure | None = None

    def start(self, timeout: float = SET_UP_SECONDS) -> None:
        """Start the process and load the suite. A suite that did not load is not tried again."""
        if self.load_failure:
            raise self.load_failure
        if self.process:
            return
        revision = self.settings.revision
        self.process = subprocess.Popen(
            [self.python, SCRIPT],
            cwd=revision.root if revision else None,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=self.environment,
            process_group=0,  # Ctrl-C is for the parent to handle
        )
        self.replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=_relay, args=(self.process.stdout, self.replies), daemon=True).start()
        try:
            self._receive(timeout)
            self.ask("load", self.settings, timeout=timeout)
        except Failure as failure:
            self.load_failure = failure
            self.stop()
            raise

    def ask(self, request: str, *arguments: Any, timeout: float = SET_UP_SECONDS) -> Any:
        """Call the method named `request`: of the open case if there is one, or else of the loaded suite."""
        self.start()
        assert self.process and self.process.stdin
        with suppress(BrokenPipeError):  # the relay reports the death
            pickle.dump((request, *arguments), self.process.stdin, protocol=5)
            self.process.stdin.flush()
        return self._receive(timeout)

    def _receive(self, timeout: float) -> Any:
        process = self.process
        assert process
        try:
            reply = self.replies.get(timeout=timeout)
        except queue.Empty:
            self.stop()
            raise Hang(f"hung: timed out after {timeout:.3g} s") from None
        if reply is None:
            self.stop(patience=1)
            code = process.returncode
            cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            raise Crash(f"crashed the interpreter ({cause})")
        status, value = reply
        if status != "ok":
            raise _FAILURES[status](value)
        return value

    def open(self, case: Case, placement: Placement, scored: bool, timeout: float = SET_UP_SECONDS) -> None:
        """Set a case up for measuring, in place of the last."""
        if self.opened == Opened(case, placement, scored):
            return
        with suppress(Failure):  # it is no fault of the new case
            self.close(timeout)
        self.ask("open", case, placement, scored, timeout=timeout)
        self.opened = Opened(case, placement, scored)

    def close(self, timeout: float = SET_UP_SECONDS) -> None:
        """Tear the open case down. A test's own assertions run now, and can fail."""
        if self.opened:
            self.opened = None
            self.ask("close", timeout=timeout)

    def kill(self) -> None:
        """End the process from another thread, which wakes a thread that waits for it."""
        self.load_failure = Crash("was stopped")
        if process := self.process:
            _kill_family(process)

    def stop(self, patience: float = 0) -> None:
        """End the process and its children, after `patience` seconds for it to leave by itself."""
        process, self.process, self.opened = self.process, None, None
        if not (process and process.stdin):
            return
        try:
            if patience:
                with suppress(OSError, subprocess.TimeoutExpired):
                    process.stdin.close()
                    process.wait(patience)
        finally:
            _kill_family(process)
            process.wait()
            with suppress(OSError):
                process.stdin.close()


def _kill_family(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
    if hasattr(os, "killpg"):  # the group also holds the orphans of a worker that has ended
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
