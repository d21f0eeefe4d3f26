"""Time grouped and rolling fits beside polars-ds and unchecked code, for the table in docs/many-fits.md."""

import argparse
import timeit
from collections.abc import Callable

import numba
import numpy as np
import polars as pl
import polars_ds

import fastreg
from fastreg.catalog.peers.many import _add_and_drop

GROUPED = [(100_000, 50, 5), (1_000, 2_000, 20)]  # groups, rows in each, columns
ROLLING = [(1_000_000, 5, 250), (100_000, 20, 1_000)]  # rows, columns, window
rng = np.random.default_rng(0)
add_and_drop = numba.njit(_add_and_drop, error_model="numpy", fastmath=True)


def problems(rows: int, p: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Independent columns, and then correlated, uncentred ones beside a column of ones."""
    X = rng.standard_normal((rows, p))
    mixed = 0.3 * X + rng.standard_normal((rows, 3)) @ rng.standard_normal((3, p))
    mixed = mixed * rng.lognormal(size=p) + 10 * rng.standard_normal(p)
    mixed[:, 0] = 1
    signals = [A @ rng.standard_normal(p) for A in (X, mixed)]
    return [(A, s + s.std() * rng.standard_normal(rows)) for A, s in zip((X, mixed), signals, strict=True)]


def frame_of(X: np.ndarray, y: np.ndarray) -> tuple[pl.DataFrame, list[str]]:
    frame = pl.DataFrame(np.asfortranarray(X), orient="row")
    return frame.with_columns(y=y), frame.columns


def stacked_numpy(X: np.ndarray, y: np.ndarray, keys: np.ndarray | None, size: int) -> np.ndarray:
    """It relies on groups of one size, and needs no keys if they are sorted."""
    if keys is not None:
        order = np.argsort(keys)
        X, y = X.take(order, axis=0), y.take(order)
    stack = X.reshape(-1, size, X.shape[1])
    return np.linalg.solve(stack.mT @ stack, stack.mT @ y.reshape(-1, size, 1))


def report(job: str, ours: list[Callable[[], object]], peers: list[Callable[[], object]]) -> None:
    own = [1e3 * min(timeit.repeat(call, number=1, repeat=7)) for call in ours]
    others = [1e3 * min(timeit.repeat(call, number=1, repeat=2)) for call in peers]
    cells = [f"{time:,.0f}" for time in own] + [f"{time:,.0f} ({time / own[0]:.1f})" for time in others]
    print(f"| {job} | {' | '.join(cells)} |", flush=True)


def time_groups(groups: int, size: int, p: int, is_sorted: bool) -> None:
    (X, y), hard = problems(groups * size, p)
    keys = np.arange(len(X)) // size if is_sorted else rng.permutation(len(X)) // size
    frame, names = frame_of(X, y)
    frame = frame.with_columns(key=pl.Series(keys).set_sorted() if is_sorted else keys)
    fit = polars_ds.lin_reg(*names, target="y", solver="choleskey", null_policy="ignore")
    ours = [
        lambda: fastreg.ols_by(X, y, keys),
        lambda: fastreg.ols_by(*hard, keys),
        lambda: fastreg.ols_by(frame.select(names), frame["y"], frame["key"]),
    ]
    peers = [
        lambda: frame.group_by("key").agg(fit),
        lambda: stacked_numpy(X, y, None if is_sorted else keys, size),
    ]
    report(f"{groups:,} groups of {size:,} x {p}, {'sorted' if is_sorted else 'shuffled'}", ours, peers)


def time_windows(rows: int, p: int, window: int) -> None:
    (X, y), hard = problems(rows, p)
    frame, names = frame_of(X, y)
    fit = polars_ds.rolling_lin_reg(*names, target="y", window_size=window)
    ours = [
        lambda: fastreg.rolling_ols(X, y, window),
        lambda: fastreg.rolling_ols(*hard, window),
        lambda: fastreg.rolling_ols(frame.select(names), frame["y"], window),
    ]
    peers = [lambda: frame.select(fit), lambda: add_and_drop(X, y, window)]
    report(f"Rolling, {rows:,} x {p}, window {window:,}", ours, peers)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(
        "| Milliseconds | fastreg | Correlated | From polars | polars-ds | By hand |\n|---|--:|--:|--:|--:|--:|"
    )
    for shape in GROUPED:
        time_groups(*shape, is_sorted=True)
        time_groups(*shape, is_sorted=False)
    for shape in ROLLING:
        time_windows(*shape)
