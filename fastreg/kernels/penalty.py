"""What the rows of a ridge penalty add to a Gram matrix and to a gradient."""

import numpy as np

from fastreg.kernels import precise
from fastreg.kernels.gradient import Gradient, Solution
from fastreg.kernels.gram import Gram, Shift
from fastreg.kernels.jit import helper, kernel


@kernel
def add_to_gram(penalties: np.ndarray, shift: Shift, gram: Gram) -> None:
    """A shift takes multiples of the constant column off the others, and so fills that column's own penalty row."""
    p, constant = len(penalties), shift.constant
    width = p + len(gram.target_squares)
    for j in range(p):
        _add(gram, j, j, penalties[j], 0.0)
    if not shift.has_constant or penalties[constant] == 0:
        return
    row, row_low = np.zeros(width), np.zeros(width)
    for j in range(width):
        row[j], row_low[j] = precise.divide(-shift.values[j], 0.0, shift.level, 0.0)
    row[constant] = 1.0
    for i in range(width):
        high, low = precise.multiply(row[i], row_low[i], penalties[constant], 0.0)
        if i >= p:
            gram.target_squares[i - p] += high * row[i]
        for j in range(i, width if i < p else i):
            if i != constant or j != constant:
                product, product_low = precise.multiply(high, low, row[j], row_low[j])
                _add(gram, i, j, product, product_low)


@helper
def _add(gram: Gram, i: int, j: int, high: float, low: float) -> None:
    total, error = precise.two_sum(gram.products[i, j], high)
    if len(gram.errors):
        total, gram.errors[i, j] = precise.two_sum(total, gram.errors[i, j] + (error + low))
    gram.products[i, j] = total


@kernel
def add_to_gradient(penalties: np.ndarray, solution: Solution, gradient: Gradient) -> None:
    for k in range(len(solution.columns)):
        for j in range(len(penalties)):
            # The residual of penalty row j, over the root of its penalty.
            residual = 1.0 if j == solution.columns[k] else -solution.coefficients[k, j]
            for part in (residual, -solution.low[k, j]):
                product, error = precise.multiply(part, 0.0, penalties[j], 0.0)
                precise.add_to(gradient.triples, k, j, product)
                precise.add_to(gradient.triples, k, j, error)
            gradient.residual_squares[k] += penalties[j] * residual * residual
    precise.put_in_order(gradient.triples)
