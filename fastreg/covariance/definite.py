"""The test that a factored covariance is positive definite.

A row's pivot is the share of its variance that the rows before it leave unexplained.
"""

from collections.abc import Callable
from typing import NoReturn

import numpy as np

MIN_PIVOT = 1e-12
SUSPECT_PIVOT = 1e-4  # rounding can leave a singular matrix a pivot far above MIN_PIVOT
MIN_EIGENVALUE = 1e-14  # of the correlation matrix


def null_vector(solve: Callable[[np.ndarray], np.ndarray], variances: np.ndarray) -> np.ndarray | None:
    """A direction in which the covariance is singular, if there is one. `solve` multiplies by its inverse.

    One step of inverse iteration is enough, since it stretches such a direction far more than any other.
    """
    deviations = np.sqrt(variances)
    start = np.random.default_rng(0).standard_normal(len(variances))
    with np.errstate(all="ignore"):
        image = deviations * solve(deviations * start)
        is_definite = image @ start > MIN_EIGENVALUE * (image @ image)
    return None if is_definite else image


def refuse_indefinite(name: str, row: int | None = None) -> NoReturn:
    where = "" if row is None else f" at row {row}"
    raise ValueError(f"{name} is not positive definite: it is singular or indefinite{where}")
