"""Time grouped and rolling fits beside polars-ds and unchecked code, for the table in docs/many-fits.md."""

import argparse
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import fastreg
from fastreg.catalog import Workload, bind
from fastreg.catalog.columns import CORRELATED, INDEPENDENT
from fastreg.catalog.peers.base import polars_frame

GROUPED = [(100_000, 50, 5), (1_000, 2_000, 20)]  # groups, rows in each, columns
ROLLING = [(1_000_000, 5, 250), (100_000, 20, 1_000)]  # rows, columns, window
BY_HAND = {"ols_by": "stacked_numpy", "rolling_ols": "numba_lines"}
HEADER = (
    "| Milliseconds | fastreg | Correlated | From polars | polars-ds | By hand |\n|---|--:|--:|--:|--:|--:|"
)


def milliseconds(call: Callable[[], object], repeat: int) -> float:
    return 1e3 * min(timeit.repeat(call, number=1, repeat=repeat))


def print_row(job: str, problem: str, rows: int, p: int, shuffled: bool = False, **parameters: int) -> None:
    def inputs(kind: str) -> tuple[Any, ...]:
        data = f"{kind} shuffled" if shuffled else kind
        return Workload(problem, rows, p, data, parameters=tuple(parameters.items())).instance().inputs

    easy, hard = inputs(INDEPENDENT), inputs(CORRELATED)
    X, y, division = easy
    frame, names = polars_frame(X, y)
    if problem == "ols_by":
        division = frame.with_columns(key=division)["key"]
    fit = getattr(fastreg, problem)
    ours = [partial(fit, *easy), partial(fit, *hard), lambda: fit(frame.select(names), frame["y"], division)]

    own = [milliseconds(call, repeat=7) for call in ours]
    others = [milliseconds(bind(problem, peer, easy), repeat=3) for peer in ("polars_ds", BY_HAND[problem])]
    cells = [f"{time:,.0f}" for time in own] + [f"{time:,.0f} ({time / own[0]:.1f})" for time in others]
    print(f"| {job} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(HEADER)
    for groups, size, p in GROUPED:
        for order in ("sorted", "shuffled"):
            job = f"{groups:,} groups of {size:,} x {p}, {order}"
            print_row(job, "ols_by", groups * size, p, shuffled=order == "shuffled", group_rows=size)
    for rows, p, window in ROLLING:
        print_row(f"Rolling, {rows:,} x {p}, window {window:,}", "rolling_ols", rows, p, window=window)


if __name__ == "__main__":
    main()
