"""Running sums of exact products, in triples of floats. The helpers take floats or vectors."""

from typing import Any

import numpy as np

from fastreg.kernels import simd
from fastreg.kernels.jit import inline
from fastreg.kernels.precise import Triple, two_sum


@inline
def add(total: Triple, term: Triple) -> Triple:
    high, first = two_sum(total[0], term[0])
    small, second = two_sum(first, term[1])
    middle, third = two_sum(total[1], small)
    return high, middle, total[2] + (term[2] + (second + third))


@inline
def pair_times(a: Any, a_low: Any, b: Any) -> Triple:
    """The exact product of a pair and a float."""
    high, small = a * b, a_low * b
    middle, error = two_sum(simd.fms(a, b, high), small)
    return high, middle, error + simd.fms(a_low, b, small)


@inline
def times(a: Triple, b: Any, b_low: Any) -> Triple:
    """The product of a triple and a pair, to the digits of a triple."""
    high, middle, low = pair_times(a[0], a[1], b)
    small = a[0] * b_low
    middle, error = two_sum(middle, small)
    return high, middle, (low + error) + (simd.fms(a[0], b_low, small) + (a[1] * b_low + a[2] * b))


@inline
def get(array: np.ndarray, i: Any, j: Any) -> Triple:
    return array[0, i, j], array[1, i, j], array[2, i, j]


@inline
def add_at(array: np.ndarray, i: Any, j: Any, term: Triple) -> None:
    array[0, i, j], array[1, i, j], array[2, i, j] = add(get(array, i, j), term)


@inline
def in_order(total: Triple) -> Triple:
    """The same number, with each term as small as rounding the one before allows."""
    high, middle, low = total
    for _ in range(2):
        middle, low = two_sum(middle, low)
        high, middle = two_sum(high, middle)
    return high, middle, low
