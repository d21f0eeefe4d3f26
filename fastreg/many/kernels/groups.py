"""Fits that are each summed from their own rows."""

import numpy as np

from fastreg.kernels import simd
from fastreg.kernels.jit import inline, kernel
from fastreg.kernels.simd import LANES
from fastreg.many.kernels import refine
from fastreg.many.kernels.batch import Batch, new_batch
from fastreg.many.kernels.design import Design, Results
from fastreg.many.kernels.factor import factor_in_floats
from fastreg.many.kernels.rows import Rows
from fastreg.many.kernels.solve import (
    conditioning_of,
    float_error,
    floats_suffice,
    needs_pairs,
    refined_error,
    solve_in_pairs,
    store,
)
from fastreg.many.kernels.sums import PAIR_NOISE, new_panel, put_total, sum_range


@kernel
def fit_groups(
    rows: Rows, design: Design, results: Results, fits: np.ndarray, firsts: np.ndarray, lasts: np.ndarray
) -> None:
    """Row `fits[i]` of the results is for the positions from `firsts[i]` up to `lasts[i]`."""
    batch, panel = new_batch(rows.p, rows.width), new_panel(rows)
    lane_fits = np.zeros(LANES, np.intp)
    always_pairs = in_pairs = needs_pairs(design, results)
    may_refine, noise = refine.is_worthwhile(rows), simd.splat(PAIR_NOISE)
    start = 0
    while start < len(fits):
        for lane in range(LANES):
            i = start + lane
            if i < len(fits):
                lane_fits[lane] = fits[i]
                sum_range(rows, firsts[i], lasts[i], in_pairs, panel)
                put_total(panel, batch, lane)
            else:
                lane_fits[lane] = lane_fits[0]
                _copy_first_lane(batch, lane)
        # Neighbouring groups tend to be alike, so each batch starts with the precision that the last one needed.
        if in_pairs:
            is_easy = solve_in_pairs(batch, noise, may_refine, design, lane_fits, results)
            in_pairs = always_pairs or not is_easy
        else:
            factor_in_floats(batch)
            conditioning = conditioning_of(batch)
            if not floats_suffice(batch, design, conditioning, float_error(conditioning), lane_fits, results):
                error = refined_error(batch, conditioning, noise)
                if not (
                    may_refine and floats_suffice(batch, design, conditioning, error, lane_fits, results)
                ):
                    in_pairs = True
                    continue
                refine.on_rows(
                    rows, firsts[start : start + LANES], lasts[start : start + LANES], panel, batch
                )
            store(batch, design, conditioning, conditioning.is_in_range, lane_fits, results)
        start += LANES


@inline
def _copy_first_lane(batch: Batch, lane: int) -> None:
    """A spare lane repeats the first, so that it needs no care of its own."""
    for i in range(batch.width):
        for j in range(0, (i + 1) * LANES, LANES):
            batch.gram[i, j + lane], batch.gram_low[i, j + lane] = batch.gram[i, j], batch.gram_low[i, j]
