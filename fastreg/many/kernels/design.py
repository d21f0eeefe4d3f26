"""What the kernels are told about a problem, and where they put its answers."""

from typing import NamedTuple

import numpy as np

MAX_ERROR = 3e-13  # of the coefficients, times their columns' norms, relative to the largest such term


class Design(NamedTuple):
    """What the columns of X mean. Any intercept is the first."""

    has_intercept: bool
    places: np.ndarray  # of each column in the results
    is_slope: np.ndarray  # false for a constant column, unless it is the only one
    ratios: np.ndarray  # each column's shift over the first column's value, in pairs; empty if unshifted
    tolerance: float  # a column that is this close to the others is dependent
    suspect: float  # and one that is this close is nearly so
    min_rows: int


class Results(NamedTuple):
    """A row for each fit. Kernels leave alone the fits that are already done."""

    coefficients: np.ndarray  # (fits, columns, all targets)
    stderr: np.ndarray  # likewise, or empty if not wanted
    first_target: int  # of those that these rows are for
    counts: np.ndarray
    rank: np.ndarray  # not counting an intercept
    is_done: np.ndarray
    is_suspect: np.ndarray
    has_zeros: np.ndarray  # some column's squares add up to 0, which may be through underflow
