"""`fastreg compile`."""

import argparse
import time
import warnings
from typing import Any

SUMMARY = "compile every kernel into the cache, so that no later call waits"
DESCRIPTION = (
    "Compile every kernel into the cache, so that no later call waits. Run it when you build a container image. "
    "The code is for this machine's CPU; set NUMBA_CPU_NAME and NUMBA_CPU_FEATURES, now and later, for another."
)


def add_commands(commands: Any) -> None:
    commands.add_parser("compile", help=SUMMARY, description=DESCRIPTION).set_defaults(run=_compile)


def _compile(_args: argparse.Namespace) -> int:
    from fastreg import RankWarning, rehearsal
    from fastreg.kernels.cache import writable_folder

    folder = writable_folder()
    for number, (name, step) in enumerate(rehearsal.STEPS.items(), 1):
        print(f"[{number}/{len(rehearsal.STEPS)}] {name}", end=" ", flush=True)
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore", category=RankWarning):
            step()
        print(f"{time.perf_counter() - start:.1f} s", flush=True)
    print(f"The cache is in {folder}")
    return 0
