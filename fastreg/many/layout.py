"""A problem in the form that the kernels take, with or without shifted columns."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from fastreg.kernels.panel import COLUMN_KINDS, describe
from fastreg.many.kernels.design import Design
from fastreg.many.kernels.rows import CHUNK, Rows, find_slopes, survey
from fastreg.many.kernels.sums import sum_chunks
from fastreg.many.problem import Problem, columns_of
from fastreg.many.ranges import Ranges
from fastreg.solver import rank
from fastreg.solver.sources.rows import ones, resolution_of
from fastreg.threads import reduce_parts, run_parts

_NO_FLOATS, _NO_INTEGERS, _NO_RATIOS = np.empty(0), np.empty(0, np.int64), np.empty((0, 2))
_NO_CHUNKS = np.empty((0, 0, 0, 0))
_PART_CELLS = 1 << 20


class Extremes(NamedTuple):
    """Of each column of [X Y], with any intercept first."""

    least: np.ndarray
    greatest: np.ndarray
    tiniest: np.ndarray  # the least magnitude above 0


class Layout(NamedTuple):
    rows: Rows
    design: Design
    columns: list[np.ndarray]  # keeps alive the memory that `rows` points to


def lay_out(problem: Problem, ranges: Ranges, weights: np.ndarray | None) -> Layout:
    """The weights are by position."""
    count, p = problem.X.shape[0], problem.p
    intercept = ones(count).groups if problem.has_intercept else []
    columns = [_readable(group) for group in (*intercept, *problem.X.groups, *problem.Y.groups)]
    layout, is_slope = describe(columns), np.empty(p, bool)
    find_slopes(layout, count, is_slope)
    rows = Rows(
        layout=layout,
        p=p,
        width=p + problem.Y.shape[1],
        shifts=_NO_FLOATS,
        order=ranges.order,
        weights=_NO_FLOATS if weights is None else np.require(weights, requirements=["C", "W", "A"]),
        doublings=_NO_INTEGERS if ranges.decay is None else ranges.decay.doublings,
        chunks=_NO_CHUNKS,
        hides_nan=problem.drops_missing and weights is not None,
    )
    design = Design(
        has_intercept=problem.has_intercept,
        places=np.arange(p),
        is_slope=is_slope,
        ratios=_NO_RATIOS,
        tolerance=rank.tolerance(p, rounded=False),
        suspect=rank.suspect(resolution_of(problem.X)),
        min_rows=problem.min_rows,
    )
    return Layout(rows, design, columns)


def _readable(group: np.ndarray) -> np.ndarray:
    if group.dtype in COLUMN_KINDS:
        return group
    return group.astype(np.float32 if group.itemsize <= 2 else np.float64)


def with_chunks(layout: Layout, count: int) -> Layout:
    """Sum every row once, so that a long window can be summed afresh without reading most of its rows."""
    rows = layout.rows._replace(chunks=_NO_CHUNKS)
    chunks = np.empty((count // CHUNK, rows.width, rows.width, 2))
    step = max(1, _PART_CELLS // (CHUNK * rows.width))
    run_parts(lambda first, last: sum_chunks(rows, first, last, chunks), len(chunks), step)
    return layout._replace(rows=rows._replace(chunks=chunks))


def find_extremes(rows: Rows, count: int) -> Extremes:
    def of_part(first: int, last: int) -> Extremes:
        least, greatest, tiniest = survey(rows._replace(hides_nan=False), first, last)
        return Extremes(least.min(axis=1), greatest.max(axis=1), tiniest.min(axis=1))

    def merge(a: Extremes, b: Extremes) -> Extremes:
        least, greatest = np.minimum(a.least, b.least), np.maximum(a.greatest, b.greatest)
        return Extremes(least, greatest, np.minimum(a.tiniest, b.tiniest))

    return reduce_parts(of_part, count, max(1, _PART_CELLS // rows.width), merge)


def shift(layout: Layout, extremes: Extremes) -> Layout | None:
    """Centre the columns that lie far from 0, such as timestamps. It takes a constant column, which goes first."""
    rows, design, columns = layout
    least, greatest = extremes.least[: rows.p], extremes.greatest[: rows.p]
    constants = np.flatnonzero((least == greatest) & (least != 0))
    # Two floats within a factor of 2 of each other have an exact difference.
    is_far = ((least > 0) & (greatest / 2 <= least)) | ((greatest < 0) & (least / 2 >= greatest))
    is_far &= least < greatest
    if not (len(constants) and is_far.any()):
        return None
    constant = int(constants[0])
    places = np.array([constant, *range(constant), *range(constant + 1, rows.p)])
    shifts = np.zeros(rows.width)
    shifts[np.flatnonzero(is_far[places])] = [least[j] / 2 + greatest[j] / 2 for j in places if is_far[j]]
    if np.abs(shifts).max() / 1e100 > abs(least[constant]):  # too large a ratio for the kernels
        return None
    exact = [Fraction(value) / Fraction(least[constant]) for value in shifts[: rows.p]]
    ratios = np.array([(float(ratio), float(ratio - Fraction(float(ratio)))) for ratio in exact])
    spans = (constant, constant + 1), (0, constant), (constant + 1, rows.width)
    columns = [view for first, last in spans for view in columns_of(columns, first, last)]
    return Layout(
        rows._replace(layout=describe(columns), shifts=shifts),
        design._replace(places=places, is_slope=design.is_slope[places], ratios=ratios),
        columns,
    )
