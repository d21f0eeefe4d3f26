"""Seeded inputs of any size for each problem, with their answers."""

from . import features, fits, inference, many

__all__ = ["features", "fits", "inference", "many"]
