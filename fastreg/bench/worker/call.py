"""One case, ready to be timed."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

from fastreg.bench.answers import Score
from fastreg.bench.cases import Absent
from fastreg.bench.lazy import finish, is_lazy
from fastreg.bench.worker.threads import RunQueue

Bound = Callable[[], Any]
RESOLUTION = 1e-9  # seconds; no call is reported as taking less


class Timing(NamedTuple):
    """Both are for one call."""

    seconds: float
    effort: float  # on the clock, with its setup and any wait for a core


@dataclass
class Call:
    """`bind` does whatever must come before a call, which is not timed, and returns what is."""

    bind: Callable[[], Bound]
    rebind: bool = False  # whether every call needs that, or only the first
    teardown: Callable[[], None] | None = None  # after every call, if `rebind`
    score: Callable[[Any], Score] | None = None  # None where the result means nothing, as in asv
    timer: Callable[[], float] = time.perf_counter
    condition: float | None = None
    input_bytes: int | None = None
    skips: tuple[type[BaseException], ...] = ()  # what a call raises to be skipped
    lazy: bool = False
    made: bool = False  # whether `result` is that of a call
    failed: bool = False
    result: Any = None  # of the last call
    _bound: Bound | None = None

    def ready(self) -> Bound:
        """The next call, with its setup done."""
        if self.rebind or self._bound is None:
            self._bound = self.bind()
        bound = self._bound
        return (lambda: finish(bound())) if self.lazy else bound

    def run(self, watch: Callable[[Bound], Any]) -> Any:
        """Hand the next call to `watch`, which makes it, and return what `watch` does."""
        try:
            seen = watch(self.ready())
        except self.skips as reason:
            raise Absent(f"the suite skips it: {reason}") from None
        except BaseException:
            self.failed = True
            raise
        if self.teardown:
            self.teardown()
        return seen

    def _time_batch(self, bound: Bound, calls: int, queue: RunQueue | None) -> float:
        timer, result = self.timer, None
        self.result, self.made = None, False
        waited, computed = queue.waited() if queue else 0.0, time.process_time()
        start = timer()
        for _ in repeat(None, calls):
            result = None  # so that two large answers are never alive together
            result = bound()
        seconds = timer() - start
        self.result, self.made = result, True
        if queue:
            # Time lost to other programs is not the call's. Time lost to its own other threads is.
            computed, waited = time.process_time() - computed, queue.waited() - waited
            seconds = min(seconds, max(seconds - waited, computed))
        return seconds

    def time(self, calls: int, queue: RunQueue | None = None) -> Timing:
        """The mean of `calls` calls. With `queue`, the time spent waiting for a core is left out."""
        batches, size = (calls, 1) if self.rebind else (1, calls)
        collecting, start = gc.isenabled(), time.perf_counter()
        gc.disable()  # as timeit does, since when it strikes depends on all that went before
        try:
            time_batch = partial(self._time_batch, calls=size, queue=queue)
            seconds = sum(self.run(time_batch) for _ in range(batches))
        finally:
            if collecting:
                gc.enable()
        effort = time.perf_counter() - start
        if self.score and not self.lazy and is_lazy(self.result):
            self.lazy = True
            finish(self.result)  # or work that it began would fall into the next timing
            return self.time(calls, queue)
        return Timing(max(seconds / calls, RESOLUTION), max(effort / calls, RESOLUTION))
