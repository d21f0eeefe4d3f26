"""Inputs as Dask arrays, persisted on a local cluster of two worker processes."""

import atexit
from functools import cache
from typing import Any

import numpy as np

WORKERS = 2
CHUNKS = 10


@cache
def _client() -> Any:
    from dask.distributed import Client

    client = Client(
        n_workers=WORKERS, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit=0
    )
    atexit.register(client.shutdown)
    return client


def persist(*arrays: np.ndarray) -> tuple[Any, ...]:
    """Matching chunks of X and y go to the same worker."""
    import dask.array as da
    from dask.distributed import wait

    client = _client()
    workers = sorted(client.nthreads())

    def spread(array: np.ndarray) -> Any:
        chunks = []
        for index, chunk in enumerate(np.array_split(array, CHUNKS)):
            home = [workers[index % len(workers)]]
            sent = client.scatter(chunk, workers=home, hash=False, direct=True)
            # An array that arrives by socket may be unaligned, which keeps numpy from using BLAS.
            aligned = client.submit(np.copy, sent, workers=home)
            chunks.append(da.from_delayed(aligned, chunk.shape, dtype=chunk.dtype))
        return da.concatenate(chunks).persist()

    persisted = tuple(map(spread, arrays))
    wait(persisted)
    return persisted
