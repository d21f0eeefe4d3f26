"""Which library a value comes from, found without importing that library."""

import sys

import numpy as np


def library_of(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def is_dask(value: object) -> bool:
    return type(value) is not np.ndarray and type(value).__module__.startswith("dask")


def is_dask_frame(value: object) -> bool:
    """A Dask data frame, series or index."""
    return type(value).__module__.startswith("dask.dataframe")


def any_dask(*values: object) -> bool:
    return "dask" in sys.modules and any(map(is_dask, values))


def is_sparse(value: object) -> bool:
    if type(value) is np.ndarray:
        return False
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(value)


def is_instance(value: object, library: str, kind: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(value, getattr(module, kind))
