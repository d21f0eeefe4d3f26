"""Matrices of pairs of floats, with a problem in each lane."""

from typing import Any

import numpy as np

from fastreg.kernels import lanes, precise, simd
from fastreg.kernels.jit import inline
from fastreg.kernels.precise import Pair


@inline
def get(high: np.ndarray, low: np.ndarray, i: int, j: int) -> Pair:
    return lanes.get(high, i, j), lanes.get(low, i, j)


@inline
def put(high: np.ndarray, low: np.ndarray, i: int, j: int, value: Pair) -> None:
    lanes.put(high, i, j, value[0])
    lanes.put(low, i, j, value[1])


@inline
def zero() -> Pair:
    return simd.splat(0.0), simd.splat(0.0)


@inline
def negative(a: Pair) -> Pair:
    return simd.splat(0.0) - a[0], simd.splat(0.0) - a[1]


@inline
def where(condition: Any, a: Pair) -> Pair:
    """The pair in the lanes that meet the condition, and 0 in the others."""
    return lanes.where(condition, a[0], simd.splat(0.0)), lanes.where(condition, a[1], simd.splat(0.0))


@inline
def times(a: Pair, b: Pair) -> Pair:
    return precise.multiply(a[0], a[1], b[0], b[1])


@inline
def minus_product(total: Pair, a: Pair, b: Pair) -> Pair:
    """total - a * b. After cancellation the low part may be large, so a sum of these ends with `tidy`."""
    product, product_low = times(a, b)
    difference = total[0] - product
    share = total[0] - difference
    error = (total[0] - (difference + share)) + (share - product)
    return difference, total[1] + (error - product_low)


@inline
def plus_exact_product(total: Pair, a: Any, b: Any) -> Pair:
    """total + a * b, where a and b are plain vectors."""
    product = a * b
    high, error = precise.two_sum(total[0], product)
    return high, total[1] + (error + simd.fms(a, b, product))


@inline
def tidy(a: Pair) -> Pair:
    return precise.two_sum(a[0], a[1])


@inline
def reciprocal(a: Pair) -> Pair:
    one = simd.splat(1.0)
    high = one / a[0]
    excess = simd.fma(high, a[1], simd.fms(high, a[0], one))
    return high, simd.splat(0.0) - high * excess
