"""The measurements that a command can ask for while a case is open."""

import cProfile
import os
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from fastreg.bench.answers import Score
from fastreg.bench.memory import peak_bytes, resident_rise
from fastreg.bench.worker import compiling
from fastreg.bench.worker.call import Call, Timing
from fastreg.bench.worker.settings import Placement
from fastreg.bench.worker.threads import Pools, RunQueue, place_threads, settle

LONG_CALL = 0.05  # seconds; such a call is not repeated for a memory figure that the first one gave
TRACING_DRAG = 10  # what tracing memory is taken to add to a call, in calls, until it is measured
BRIEF_CALL = 0.01  # seconds; one such call is too little for an estimate
COLD_SAMPLES = 4  # a call shorter than this many samples would feel cold caches
BUSY_SHARE = 0.97
_OWN_FOLDER = os.path.dirname(os.path.dirname(__file__))


@dataclass(frozen=True)
class FirstCall:
    score: Score
    seconds: float | None  # None if the call also imported or compiled something
    peak_bytes: int | None
    compilation: compiling.Compilation
    condition: float | None
    input_bytes: int | None


@dataclass
class OpenCase:
    method: str
    call: Call
    placement: Placement
    pools: Pools
    queue: RunQueue
    tracing_drag: dict[str, float]  # by method; it outlives the case
    scratch: Path

    def score(self) -> Score:
        """Of the last call's result."""
        return self.call.score(self.call.result) if self.call.score else Score()

    def _last_score(self) -> Score:
        """The score, without a result that has nothing to be compared with."""
        score = self.score()
        if self.call.score:  # free it for the next contender
            self.call.result = None
        settle()
        return replace(score, result=None) if score.expected is None else score

    def compile(self) -> compiling.Compilation:
        """A call for the sake of its kernels alone, beside other workers that do the same."""
        with compiling.sharing_work(self.scratch) as compilation:
            self.call.time(1)
        return compilation

    def _is_cheap_to_trace(self, seconds: float) -> bool:
        """Tracing memory slows a Python loop tenfold or more."""
        return seconds * min(self.tracing_drag.get(self.method, TRACING_DRAG), TRACING_DRAG) < LONG_CALL

    def warm(self, interpreted: bool) -> FirstCall:
        """The first call on these inputs: it may compile, and it gives the peak memory."""
        modules = len(sys.modules)
        with compiling.watching() as compilation, resident_rise() as rise:
            seconds = self.call.time(1).seconds
        typical = not compilation.waits and len(sys.modules) == modules
        score = self._last_score()
        self.pools.apply(self.placement)
        peak = None
        # With `rebind`, the memory of the call's setup is part of the rise.
        if rise.bytes and typical and seconds > LONG_CALL and not self.call.rebind:
            peak = rise.bytes
        elif not interpreted or compilation.waits or self._is_cheap_to_trace(seconds):
            start = time.perf_counter()
            peak = self.peak_bytes()
            if typical:
                self.tracing_drag[self.method] = (time.perf_counter() - start) / seconds - 1
            settle()
        return FirstCall(
            score, seconds if typical else None, peak, compilation, self.call.condition, self.call.input_bytes
        )

    def sample(self, seconds: float, last: float) -> tuple[float, Score]:
        """Time calls for about `seconds`, given that the last one took `last`, and score the final answer."""
        if last < COLD_SAMPLES * seconds:  # refill the caches and wake the threads, as a user's loop would
            last = self.call.time(1).effort
        return self.call.time(max(1, int(seconds / last))).seconds, self._last_score()

    def place(self, placement: Placement) -> None:
        self.placement = placement
        self.pools.apply(placement)

    def input_bytes(self) -> int | None:
        """None where the suite's tool does not tell inputs from the rest."""
        return self.call.input_bytes

    def time(self, calls: int) -> Timing:
        if len(self.placement.cores) > 1:
            place_threads(self.placement.cores)
            return self.call.time(calls)
        return self.call.time(calls, self.queue)

    def estimate(self, seconds: float) -> Timing:
        """A rough timing, from batches that last about `seconds`."""
        self.pools.apply(self.placement)  # the first call may have loaded a library
        best = self.time(1)
        if best.effort < BRIEF_CALL:
            for _ in range(2):
                best = min(best, self.time(max(1, round(seconds / best.effort))))
        return best

    def peak_bytes(self) -> int:
        return self.call.run(peak_bytes)

    def only_computes(self, calls: int) -> bool:
        """Whether the call keeps its thread busy, and does not sleep or wait for others."""
        waited, computed = self.queue.waited(), time.thread_time()
        elapsed = self.call.time(calls).effort * calls - (self.queue.waited() - waited)
        return time.thread_time() - computed > BUSY_SHARE * elapsed

    def profile(self, calls: int, processor_time: bool) -> dict[tuple[str, str], float]:
        """A call's seconds in each function, by file and name. Compiled code counts toward its caller."""
        timer = time.thread_time_ns if processor_time else time.perf_counter_ns
        profiler = cProfile.Profile(timer, 1e-9, builtins=False)
        for _ in range(calls):
            self.call.run(profiler.runcall)
        spent: dict[tuple[str, str], float] = defaultdict(float)
        for entry in profiler.getstats():
            code = entry.code
            if not isinstance(code, str) and not code.co_filename.startswith(_OWN_FOLDER):
                name = getattr(code, "co_qualname", code.co_name)
                spent[code.co_filename, name] += entry.inlinetime / calls
        return dict(spent)
