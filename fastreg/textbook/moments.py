"""The means and covariances of [X Y], from one pass over the data."""

from typing import NamedTuple

import numpy as np

from fastreg import inputs
from fastreg.solver.sources.rows import Rows


class Moments(NamedTuple):
    """Of the columns of [X Y]. Apart from each other, they stay in range where a covariance would not."""

    mean: np.ndarray
    deviation: np.ndarray
    correlation: np.ndarray


def moments_of(X: inputs.Table, Y: inputs.Table, fit_intercept: bool) -> Moments:
    """An intercept is a column of ones after X. The correlations of different targets mean nothing."""
    rows = Rows(X, Y, intercept=True)
    count, p, width = rows.count, rows.p, rows.width
    inputs.require_memory(64 * width**2, f"a descent on {width - 1:,} columns")
    gram, shift = _shifted_products(rows)
    with np.errstate(over="ignore", under="ignore"):
        exponents = rows.exponents_for(gram.diagonal() + count * shift**2)
    if (scaled := rows.scaled(exponents)) is not rows:
        gram, shift = _shifted_products(scaled)
    offset = gram[p - 1] / count
    covariance = gram / count - np.outer(offset, offset)
    deviation = np.sqrt(np.maximum(covariance.diagonal(), 0))
    divisor = np.where(deviation > 0, deviation, 1.0)
    kept = np.arange(width) if fit_intercept else np.delete(np.arange(width), p - 1)
    mean, deviation = np.ldexp([shift + offset, deviation], exponents)[:, kept]
    return Moments(mean, deviation, (covariance / divisor / divisor[:, None])[kept][:, kept])


def _shifted_products(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The Gram matrix in full, and what was taken off each column: nothing, for the ones."""
    (sums, shift), p, width = rows.gram(np.float64), rows.p, rows.width
    gram = np.diag(np.concatenate([np.zeros(p), sums.target_squares]))
    gram[:p] = sums.products[:p, :width]
    return np.where(np.tri(width, dtype=bool), gram.T, gram), shift.values[:width]
