"""The same random numbers on both sides of a comparison, even where a suite gives no seed."""

import importlib.util
import random
import sys
from importlib import import_module
from typing import Any


def import_numpy_if_present() -> None:
    """So that it can be seeded before a suite's own import draws from it."""
    if importlib.util.find_spec("numpy"):
        import_module("numpy")


def seed_everything(seed: int) -> None:
    random.seed(seed)
    if "numpy" in sys.modules:
        import_module("numpy.random").seed(seed)
        # default_rng() without a seed takes its entropy from this function.
        generators: Any = import_module("numpy.random.bit_generator")
        generators.randbits = random.Random(seed).getrandbits
