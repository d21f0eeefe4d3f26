"""The main problems on independent and one-hot columns, and on a real table."""

from ._classes import SKIPS, catalog, classes

_keys = [key for key in SKIPS if key.data != catalog.DEFAULT_DATA]
globals().update(classes(__name__, _keys, ("method", "size", "data")))
