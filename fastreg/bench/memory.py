"""A call's own peak memory, apart from its inputs and whatever ran before it."""

import ctypes
import re
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# The kernel counts resident pages in batches, so smaller rises are noise.
RESIDENT_RESOLUTION = 2**21


def _high_water() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


@contextmanager
def resident_rise() -> Iterator[list[int]]:
    """Yields a list that afterwards holds the rise in peak resident memory, where Linux reports it."""
    rise: list[int] = []
    before = None
    if sys.platform == "linux":
        with suppress(AttributeError):  # glibc alone has it; without it, a call may reuse freed pages unseen
            ctypes.CDLL(None).malloc_trim(0)
        with suppress(OSError, IndexError):
            Path("/proc/self/clear_refs").write_text("5")
            before = _high_water()
    yield rise
    if before is not None and (grown := _high_water() - before) >= RESIDENT_RESOLUTION:
        rise.append(grown)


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
    return max([traced, *rise])
