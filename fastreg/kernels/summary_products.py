"""What a pass over the rows would give, computed from their Gram matrix in triples instead."""

import numpy as np

from fastreg.kernels import simd, triples
from fastreg.kernels.gradient import Gradient, Solution
from fastreg.kernels.jit import helper, inline, kernel, lean_kernel
from fastreg.kernels.panel import round_down
from fastreg.kernels.precise import Triple
from fastreg.kernels.simd import LANES

_ROUNDING = 1e-38  # of a residual sum of squares, relative to the square of the largest term


@kernel
def fill_gradient(gram: np.ndarray, solution: Solution, k: int, gradient: Gradient) -> None:
    """For regression k. It is the Gram matrix times v: the coefficients negated, and 1 for the explained column."""
    p, column = gram.shape[1] - 1, solution.columns[k]
    v, sums = np.zeros((2, p)), np.zeros((3, 1, p))
    for j in range(p):
        v[0, j], v[1, j] = -solution.coefficients[k, j], -solution.low[k, j]
    _add_symmetric_product(gram, v, sums, np.empty(p // LANES, np.intp))

    # v'Gv is the explained column's entry of Gv, plus the share of the others.
    squares = triples.get(gram, min(column, p), column)
    largest = squares[0]
    for j in range(p):
        shared = triples.get(gram, min(j, column), max(j, column))
        entry = triples.in_order(triples.add(triples.get(sums, 0, j), shared))
        gradient.triples[0, k, j], gradient.triples[1, k, j], gradient.triples[2, k, j] = entry
        squares = triples.add(squares, triples.times(shared, v[0, j], v[1, j]))
        squares = triples.add(squares, triples.times(entry, v[0, j], v[1, j]))
        largest = max(largest, v[0, j] * v[0, j] * gram[0, j, j])
    total = triples.in_order(squares)[0]
    gradient.residual_squares[k] = 0.0 if total <= _ROUNDING * largest else total


@inline
def _load(array: np.ndarray, i: int, j: int) -> Triple:
    return simd.load(array[0], i, j), simd.load(array[1], i, j), simd.load(array[2], i, j)


@helper
def _add_symmetric_product(gram: np.ndarray, v: np.ndarray, sums: np.ndarray, used: np.ndarray) -> None:
    """Each row of the upper triangle also serves as a column. The zeros of v, which recipes abound in, are skipped."""
    p = v.shape[1]
    whole, count, zero = round_down(p, LANES), 0, simd.splat(0.0)
    for j in range(0, whole, LANES):
        if simd.total(simd.magnitude(simd.load(v, 0, j))) != 0:
            used[count] = j
            count += 1
    passed = 0  # of the used vectors, those left of the diagonal
    for i in range(p):
        # Vectors cover the columns from `left` to `whole`, and single floats the few on either side.
        left = min(round_down(i + LANES, LANES), whole)
        own = triples.times(triples.get(gram, i, i), v[0, i], v[1, i])
        for begin, end in ((i + 1, left), (max(i + 1, whole), p)):
            for j in range(begin, end):
                own = triples.add(own, triples.times(triples.get(gram, i, j), v[0, j], v[1, j]))
                triples.add_at(sums, 0, j, triples.times(triples.get(gram, i, j), v[0, i], v[1, i]))

        lanes = (zero, zero, zero)
        while passed < count and used[passed] < left:
            passed += 1
        for place in range(passed, count):
            j = used[place]
            lanes = triples.add(
                lanes, triples.times(_load(gram, i, j), simd.load(v, 0, j), simd.load(v, 1, j))
            )
        for lane in range(LANES):
            own = triples.add(
                own, (simd.lane(lanes[0], lane), simd.lane(lanes[1], lane), simd.lane(lanes[2], lane))
            )
        triples.add_at(sums, 0, i, own)

        if v[0, i] != 0:
            factor, factor_low = simd.splat(v[0, i]), simd.splat(v[1, i])
            for j in range(left, whole, LANES):
                total = triples.add(_load(sums, 0, j), triples.times(_load(gram, i, j), factor, factor_low))
                for term in range(3):
                    simd.store(sums[term], 0, j, total[term])


@lean_kernel
def fill_shifted(
    gram: np.ndarray, shifts: np.ndarray, products: np.ndarray, errors: np.ndarray, target_squares: np.ndarray
) -> None:
    """The parts of a `Gram`, for columns less their shifts. Only an intercept, X's last column, allows any."""
    p, width = gram.shape[1] - 1, gram.shape[2]
    for i in range(p):
        for j in range(i, width):
            products[i, j] = gram[0, i, j]
        for j in range(i, width):
            if gram[1, i, j] != 0:  # pages of zeros stay untouched
                errors[i, j] = gram[1, i, j]
    for moved in range(width):
        if shifts[moved] != 0:
            for other in range(width if moved < p else p):
                i, j = min(moved, other), max(moved, other)
                products[i, j], errors[i, j], _ = _shifted(gram, shifts, i, j)
        if moved >= p:
            target_squares[moved - p] = _shifted(gram, shifts, moved, moved)[0]


@helper
def _shifted(gram: np.ndarray, shifts: np.ndarray, i: int, j: int) -> Triple:
    """The sum of (x - s)(z - t) is that of xz, less t times that of x, less s times that of z - t."""
    p = gram.shape[1] - 1
    ones = p - 1
    x_sum, z_sum = (
        triples.get(gram, min(i, ones), max(i, ones)),
        triples.get(gram, min(j, ones), max(j, ones)),
    )
    z_sum = triples.in_order(
        triples.add(z_sum, triples.times(triples.get(gram, ones, ones), -shifts[j], 0.0))
    )
    total = triples.add(triples.get(gram, min(i, p), j), triples.times(x_sum, -shifts[j], 0.0))
    return triples.in_order(triples.add(total, triples.times(z_sum, -shifts[i], 0.0)))
