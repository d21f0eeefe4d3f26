"""A call's own peak memory, apart from its inputs and whatever ran before it."""

import ctypes
import re
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

# The kernel counts resident pages in batches, so smaller rises are noise.
RESIDENT_RESOLUTION = 2**21
RESET_PEAK = "5"  # what /proc/self/clear_refs takes for that


@dataclass
class Rise:
    bytes: int = 0  # 0 where the system does not tell, or it is within the noise


def _high_water() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


@contextmanager
def resident_rise() -> Iterator[Rise]:
    """The rise in peak resident memory during the block, which is known once the block ends."""
    rise = Rise()
    before = None
    if sys.platform == "linux":
        with suppress(AttributeError):  # glibc alone has it; without it, a call may reuse freed pages unseen
            ctypes.CDLL(None).malloc_trim(0)
        with suppress(OSError, IndexError):
            Path("/proc/self/clear_refs").write_text(RESET_PEAK)
            before = _high_water()
    yield rise
    if before is not None and (grown := _high_water() - before) >= RESIDENT_RESOLUTION:
        rise.bytes = grown


def peak_bytes(call: Callable[[], object]) -> int:
    """Run `call`, already warm, once more.

    tracemalloc sees every allocation of Python, numpy and numba. Resident memory adds the large ones that
    bypass it, such as the copy that `np.linalg.lstsq` hands to LAPACK.
    """
    with resident_rise() as rise:
        tracemalloc.start()
        try:
            call()
            traced = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    return max(traced, rise.bytes)
