"""The gate's handle on a worker process, and the files through which both sides get their inputs."""

import os
import pickle
import subprocess
import sys
import time
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from fastreg.bench.gate.checkout import Side

# Idle pools must sleep rather than spin through the other side's sample. glibc's thresholds are fixed
# where they would settle, or else what one case allocates would change the speed of the next.
SETTINGS = {
    "OPENBLAS_THREAD_TIMEOUT": "4",
    "OMP_WAIT_POLICY": "passive",
    "KMP_BLOCKTIME": "0",
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}


class OutOfTime(Exception):
    """The time allowed for the whole run is spent."""


class Failure(Exception):
    """A call raised, crashed or hung; or, if `absent`, the revision has nothing to call."""

    def __init__(self, message: str, absent: bool = False) -> None:
        super().__init__("".join(filter(str.isprintable, " ".join(message.split())[:300])))
        self.absent = absent


class Clock:
    """`seconds` for everything, of which one request may take `patience`."""

    def __init__(self, seconds: float, patience: float) -> None:
        self.reset(seconds, patience)

    def reset(self, seconds: float, patience: float) -> None:
        self.end, self.patience = time.monotonic() + seconds, patience

    @property
    def left(self) -> float:
        return self.end - time.monotonic()


class Worker:
    def __init__(self, side: Side, clock: Clock) -> None:
        self.side, self.clock = side, clock
        self.start()

    def start(self) -> None:
        self.connection, theirs = Pipe()
        script = Path(__file__).with_name("serve.py")
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", script, str(theirs.fileno()), self.side.repository],
                cwd=self.side.root,
                env=os.environ | SETTINGS | {"NUMBA_CACHE_DIR": str(self.side.root / ".numba")},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.connection.close()

    def ask(self, request: str, *arguments: Any) -> Any:
        """Call the method of `serve.Server` that is named `request`."""
        if self.clock.left <= 0:
            raise OutOfTime
        if self.connection.closed:
            self.start()
        try:
            self.connection.send((request, arguments))
            if not self.connection.poll(min(self.clock.patience, self.clock.left)):
                self.stop()
                if self.clock.left <= 0:
                    raise OutOfTime
                raise Failure(f"no answer within {self.clock.patience:g} s")
            status, value = self.connection.recv()
        except (EOFError, ConnectionError):
            self.stop()
            raise Failure(f"the process died with exit status {self.process.returncode}") from None
        if status != "ok":
            raise Failure(value or "absent", absent=status == "absent")
        return value


def share(inputs: tuple[Any, ...], path: Path) -> tuple[str, Any]:
    """Write the arrays within `inputs` to `path`, and return what a worker needs to map them."""
    buffers: list[pickle.PickleBuffer] = []
    layout, spans = pickle.dumps(inputs, protocol=5, buffer_callback=buffers.append), []
    with path.open("wb") as file:
        for buffer in buffers:
            start = file.tell()
            spans.append((start, start + file.write(buffer.raw())))
            file.write(bytes(64 - file.tell() % 64))
    return str(path), (layout, spans)
