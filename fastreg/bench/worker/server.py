"""The worker's side of the conversation: load a suite, then open its cases one at a time.

pytest calls its tests itself, and a test hands over what to time from deep inside. So each level is a
callback that answers requests until it is closed: `load` calls back with the suite, and `open` with a call.
"""

import os
import pickle
import signal
import threading
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from fastreg.bench.cases import Absent, Case, Complaint, Listing
from fastreg.bench.functions import WrongSignature
from fastreg.bench.overlay import overlay, without_library
from fastreg.bench.worker.call import Call
from fastreg.bench.worker.imports import enter, imported_files, installed_versions
from fastreg.bench.worker.measuring import OpenCase
from fastreg.bench.worker.seeds import seed_everything
from fastreg.bench.worker.settings import Placement, Settings
from fastreg.bench.worker.threads import Pools, RunQueue


class Suite(Protocol):
    """What an adapter's `load(settings, serve)` passes to `serve`."""

    def listing(self) -> Listing: ...

    def open(self, case: Case, threads: int, scored: bool, serve: Callable[[Call], None]) -> None:
        """Set the case up, pass its call to `serve`, and tear it down. Unless `scored`, it is only timed."""


class Channel:
    """Keeps the real standard streams to itself, since a contender may print or read its input."""

    def __init__(self) -> None:
        self.requests, self.replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def reply(self, status: str, value: Any = None) -> None:
        with without_library():
            self.replies.write(pickle.dumps((status, value), protocol=5))
        self.replies.flush()

    def answer(self, action: Callable[..., Any], *arguments: Any) -> None:
        try:
            self.reply("ok", action(*arguments))
        except Absent as error:
            self.reply("absent", str(error))
        except WrongSignature as error:
            self.reply("unsuitable", str(error))
        except Complaint as error:
            self.reply("failed", str(error))
        except BaseException as error:  # sys.exit() in a contender is a failure like any other
            self.reply("failed", f"raised {type(error).__name__}: {error}")

    def serve(self, handler: object) -> None:
        """Say that `handler` is ready, and call its methods until told to close."""
        self.reply("ok")
        while self.requests.peek(1):
            with without_library():
                request, *arguments = pickle.load(self.requests)
            if request == "close":
                return
            self.answer(getattr(handler, request), *arguments)


class LoadedSuite:
    def __init__(self, channel: Channel, settings: Settings, suite: Any) -> None:
        self.channel, self.settings, self.suite = channel, settings, suite
        self.pools, self.queue = Pools(Path(settings.lent["threadpoolctl"])), RunQueue()
        self.tracing_drag: dict[str, float] = {}

    def listing(self) -> Listing:
        return self.suite.listing()

    def describe(self, case: Case) -> Any:
        return self.suite.describe(case)

    def open(self, case: Case, placement: Placement, scored: bool) -> None:
        def serve(call: Call) -> None:
            self.pools.apply(placement)
            scratch = Path(self.settings.scratch)
            opened = OpenCase(
                case.method, call, placement, self.pools, self.queue, self.tracing_drag, scratch
            )
            self.channel.serve(opened)

        seed_everything(self.settings.seed)
        self.pools.apply(placement)
        self.suite.open(case, placement.threads, scored, serve)

    def machine(self, threads: int, with_limits: bool) -> dict[str, Any]:
        machine = import_module("fastreg.bench.machine")  # it needs fastreg's own dependencies
        self.pools.apply(Placement(threads))
        return machine.describe(threads) | (machine.limits(threads) if with_limits else {})

    def versions(self) -> dict[str, str]:
        return installed_versions()

    def imported(self) -> dict[str, str]:
        return imported_files()


class Entrance:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel

    def load(self, settings: Settings) -> None:
        if settings.revision:
            enter(settings.revision)
        overlay(settings.suite.adapter.removeprefix("fastreg."))
        seed_everything(0)  # what a suite draws on import can name its cases, so it must never change
        import_module(settings.suite.adapter).load(
            settings, lambda suite: self.channel.serve(LoadedSuite(self.channel, settings, suite))
        )
        if settings.revision:  # the gate starts many workers, and unloading libraries is slow
            os._exit(0)


def _die_with_parent() -> None:
    """A command that is killed outright has no chance to stop its workers."""
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(1)
    if hasattr(os, "killpg"):  # this process leads a group, which holds whatever a contender started
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)


def main() -> None:
    channel = Channel()
    threading.Thread(target=_die_with_parent, daemon=True).start()
    warnings.simplefilter("ignore")
    channel.serve(Entrance(channel))
