"""The means and covariances of [X Y], from one pass over the data."""

import math
from typing import NamedTuple

import numpy as np

from fastreg import inputs
from fastreg.kernels.jit import lean_kernel
from fastreg.solver.sources.rows import Rows


class Moments(NamedTuple):
    """For the columns of [X Y]. Deviations and correlations stay in range where covariances would overflow."""

    mean: np.ndarray
    deviation: np.ndarray
    correlation: np.ndarray


def moments_of(X: inputs.Table, Y: inputs.Table, fit_intercept: bool) -> Moments:
    """An intercept is a column of ones after X. The correlations of different targets are left at 0."""
    rows = Rows(X, Y, intercept=True)
    inputs.require_memory(64 * rows.width**2, f"a descent on {rows.width - 1:,} columns")
    kept = np.array([j for j in range(rows.width) if fit_intercept or j != rows.p - 1])
    moments, squares = _measure(rows, kept)
    exponents = rows.exponents_for(squares)
    if (scaled := rows.scaled(exponents)) is rows:
        return moments
    mean, deviation, correlation = _measure(scaled, kept)[0]
    return Moments(np.ldexp(mean, exponents[kept]), np.ldexp(deviation, exponents[kept]), correlation)


def _measure(rows: Rows, kept: np.ndarray) -> tuple[Moments, np.ndarray]:
    """The moments of the kept columns, and roughly the sums of squares of all."""
    gram, shift = rows.gram(np.float64)
    moments = Moments(np.empty(len(kept)), np.empty(len(kept)), np.zeros((len(kept), len(kept))))
    squares = np.empty(rows.width)
    _from_products(gram.products, gram.target_squares, shift.values, rows.count, kept, *moments, squares)
    return moments, squares


@lean_kernel
def _from_products(
    products: np.ndarray,
    target_squares: np.ndarray,
    shift: np.ndarray,
    count: int,
    kept: np.ndarray,
    mean: np.ndarray,
    deviation: np.ndarray,
    correlation: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Fill in the last four. The products are of the columns less `shift`, and the ones are the last feature."""
    p = len(squares) - len(target_squares)

    def mean_product(i: int, j: int) -> float:
        first, last = min(i, j), max(i, j)
        return (products[first, last] if first < p else target_squares[first - p]) / count

    def covariance(i: int, j: int) -> float:
        return mean_product(i, j) - mean_product(i, p - 1) * mean_product(j, p - 1)

    for j in range(len(squares)):
        squares[j] = count * (mean_product(j, j) + shift[j] ** 2)
    for a, i in enumerate(kept):
        mean[a] = shift[i] + mean_product(i, p - 1)
        deviation[a] = math.sqrt(max(covariance(i, i), 0.0))
        for b, j in enumerate(kept[: a + 1]):
            if deviation[a] > 0 and deviation[b] > 0 and (j < p or j == i):
                correlation[a, b] = correlation[b, a] = covariance(i, j) / deviation[a] / deviation[b]
