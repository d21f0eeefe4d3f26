"""LANES problems side by side. A small factorisation waits on each of its steps, so a whole vector costs no more."""

from typing import NamedTuple

import numpy as np

from fastreg.kernels import simd
from fastreg.kernels.jit import allocating_helper
from fastreg.kernels.simd import LANES


class Batch(NamedTuple):
    """Each entry is a vector, for `lanes.get` and `lanes.put`. A name in `_low` completes a pair of floats.

    The matrices are lower triangular, with a row for each column of [X Y]. A target's row has only its first p
    entries and its diagonal.
    """

    p: int
    width: int
    gram: np.ndarray  # L D L', where L has ones on its diagonal
    gram_low: np.ndarray
    L: np.ndarray
    L_low: np.ndarray
    LD: np.ndarray
    LD_low: np.ndarray
    # Row j of L's inverse combines the columns into the residual of column j on those before it. So a target's
    # row is minus its coefficients, and a dependent column's row is a null vector.
    inverse: np.ndarray
    inverse_low: np.ndarray
    pivots: np.ndarray  # D: each of those residuals' sum of squares
    reciprocals: np.ndarray  # of the pivots, but 0 for a dependent column
    terms: np.ndarray  # the sum of squares of the terms that cancel to leave each residual
    squares: np.ndarray  # about each column's sum of squares before any shift
    variances: np.ndarray  # the diagonal of the Gram matrix's inverse
    null_lengths: np.ndarray  # each null vector's sum of squares, before it is made orthogonal to the others
    scratch: np.ndarray  # a value for each column, such as a gradient


@allocating_helper
def zeros(rows: int, columns: int) -> np.ndarray:
    """Its rows start on a vector's boundary, if `columns` is a multiple of LANES."""
    return simd.aligned(np.zeros((rows + 1, max(columns, 8))))


@allocating_helper
def new_batch(p: int, width: int) -> Batch:
    return Batch(
        p=p,
        width=width,
        gram=zeros(width, width * LANES),
        gram_low=zeros(width, width * LANES),
        L=zeros(width, p * LANES),
        L_low=zeros(width, p * LANES),
        LD=zeros(width, p * LANES),
        LD_low=zeros(width, p * LANES),
        inverse=zeros(width, p * LANES),
        inverse_low=zeros(width, p * LANES),
        pivots=zeros(width, LANES),
        reciprocals=zeros(width, LANES),
        terms=zeros(width, LANES),
        squares=zeros(width, LANES),
        variances=zeros(width, LANES),
        null_lengths=zeros(width, LANES),
        scratch=zeros(width, LANES),
    )
