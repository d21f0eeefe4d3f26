"""Each problem on its default data, by method and size."""

from ._classes import SKIPS, catalog, classes

_keys = [key for key in SKIPS if key.data == catalog.DEFAULT_DATA]
globals().update(classes(__name__, _keys, ("method", "size")))
