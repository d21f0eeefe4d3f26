"""Arithmetic on numbers held as sums of floats: pairs carry 32 digits, and triples more.

An array of them has the terms along its first axis, largest first. The helpers take floats or vectors.
"""

from typing import Any

import numpy as np

from fastreg.kernels import simd
from fastreg.kernels.jit import allocating_helper, inline, kernel

Pair = tuple[Any, Any]
Triple = tuple[Any, Any, Any]

ROUNDING = float(np.finfo(float).eps)
OFFSET = 4.0


@inline
def two_sum(a: Any, b: Any) -> Pair:
    """The rounded sum and its exact error."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


@inline
def multiply(a: Any, a_low: Any, b: Any, b_low: Any) -> Pair:
    product = a * b
    return product, simd.fma(a, b_low, simd.fma(a_low, b, simd.fms(a, b, product)))


@inline
def subtract(a: Any, a_low: Any, b: Any, b_low: Any) -> Pair:
    difference = a - b
    share = a - difference
    return two_sum(difference, ((a - (difference + share)) + (share - b)) + (a_low - b_low))


@inline
def divide(a: float, a_low: float, b: float, b_low: float) -> Pair:
    quotient = a / b
    product, product_low = multiply(quotient, 0.0, b, b_low)
    return two_sum(quotient, ((a - product) + (a_low - product_low)) / b)


@inline
def square_root(a: float, a_low: float) -> Pair:
    root = simd.sqrt(a)
    return two_sum(root, (a_low - simd.fms(root, root, a)) / (2 * root))


@inline
def extend(high: Any, middle: Any, low: Any, value: Any) -> Triple:
    high, error = two_sum(high, value)
    middle, error = two_sum(middle, error)
    return high, middle, low + error


@inline
def add_product(high: Any, low: Any, a: Any, a_low: Any, b: Any, b_low: Any) -> Pair:
    """A running pair, plus the product of two pairs. Its low part is left to grow."""
    product, product_low = multiply(a, a_low, b, b_low)
    high, error = two_sum(high, product)
    return high, low + (error + product_low)


@inline
def offset_step(total: Any, a: Any, b: Any) -> Pair:
    """total + a * b, and what rounding took from it, for a total that started at OFFSET times its bound.

    Such a total keeps its size, so its change is exact. That takes three operations, where `two_sum`, which
    must allow for any sizes, would take nine.
    """
    after = simd.fma(a, b, total)
    return after, simd.fms(a, b, after - total)


@inline
def add_offset_product(total: Pair, a: Any, b: Any, b_low: Any) -> Pair:
    """Such a total and its gathered errors, plus a times a pair."""
    high, error = offset_step(total[0], a, b)
    return high, total[1] + simd.fma(a, b_low, error)


@inline
def add_to_pairs(sums: np.ndarray, errors: np.ndarray, i: int, j: int, high: Any, low: Any) -> None:
    """Add a pair of vectors to the pairs that two panels hold."""
    total, error = two_sum(simd.load(sums, i, j), high)
    total, error = two_sum(total, simd.load(errors, i, j) + (error + low))
    simd.store(sums, i, j, total)
    simd.store(errors, i, j, error)


@inline
def add_to(total: np.ndarray, i: int, j: int, value: float) -> None:
    total[0, i, j], total[1, i, j], total[2, i, j] = extend(
        total[0, i, j], total[1, i, j], total[2, i, j], value
    )


@kernel
def add(total: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Add any number of matrices to a matrix of triples, and return it with its terms in order again."""
    for i in range(total.shape[1]):
        for j in range(total.shape[2]):
            high, middle, low = total[0, i, j], total[1, i, j], total[2, i, j]
            for term in range(len(terms)):
                high, middle, low = extend(high, middle, low, terms[term, i, j])
            for _ in range(2):
                middle, low = two_sum(middle, low)
                high, middle = two_sum(high, middle)
            total[0, i, j], total[1, i, j], total[2, i, j] = high, middle, low
    return total


@allocating_helper
def put_in_order(total: np.ndarray) -> np.ndarray:
    return add(total, total[:0])
