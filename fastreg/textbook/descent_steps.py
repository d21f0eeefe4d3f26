"""The epochs of a gradient descent, compiled.

Vectors of weights are the rows of matrices. Zeros pad them to whole SIMD vectors, and stay zeros.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from fastreg.kernels import simd
from fastreg.kernels.jit import inline, kernel
from fastreg.kernels.simd import LANES, load, splat

_BETA1, _BETA2 = 0.9, 0.999  # Adam's usual constants
_MIN_CURVATURE = 1e-12  # a smaller one may be rounding alone
_MAX_RISE = 1e-9  # of the cost at the start; a larger rise is not rounding


class Status(IntEnum):
    RUNNING = 0
    SMALL_GRADIENT = 1
    DIVERGED = 2


class Objective(NamedTuple):
    """Covariances and means, in the coordinates of the descent."""

    xx: np.ndarray
    yx: np.ndarray
    yy: np.ndarray  # each target's variance
    x_mean: np.ndarray  # a matrix of one row
    y_mean: np.ndarray


class Optimizer(NamedTuple):
    is_adam: bool
    chooses_rate: bool  # anew for each step, in place of `rate`
    rate: float
    epsilon: float  # Adam's


class State(NamedTuple):
    """Each has a row for each target. The running means are Adam's."""

    weights: np.ndarray
    gradients: np.ndarray
    mean_gradient: np.ndarray
    mean_square: np.ndarray


@kernel
def run_epochs(
    objective: Objective, optimizer: Optimizer, tol: float, done: int, state: State, costs: np.ndarray
) -> tuple[int, Status]:
    """Continue from epoch `done`, writing a row of `costs` for each. Returns how many ran, and why they ended."""
    weights, gradients = state.weights, state.gradients
    targets, length = weights.shape
    zeros, product = np.zeros(weights.shape), np.empty((1, length + LANES))
    initial_norms, initial_cost, previous_cost = np.empty(targets), 0.0, 0.0
    for k in range(targets):
        initial_cost += _evaluate(objective, zeros, k, gradients, product)
        initial_norms[k] = _norm(gradients, k)
        previous_cost += _evaluate(objective, weights, k, gradients, product)
    has_fixed_steps = not (optimizer.is_adam or optimizer.chooses_rate)
    for epoch in range(len(costs)):
        cost, is_small = 0.0, tol > 0
        for k in range(targets):
            if optimizer.is_adam:
                _adam_step(optimizer, state, k, done + epoch + 1)
            elif optimizer.chooses_rate:
                _plain_step(state, k, _chosen_rate(objective, gradients, k, product))
            else:
                _plain_step(state, k, optimizer.rate)
            costs[epoch, k] = _evaluate(objective, weights, k, gradients, product)
            cost += costs[epoch, k]
            is_small = is_small and _norm(gradients, k) <= tol * initial_norms[k]
        # At a fixed rate the cost is convex in time: once it rises by more than rounding, it rises for ever.
        rises = has_fixed_steps and cost > previous_cost + _MAX_RISE * initial_cost
        if rises or not np.isfinite(cost):
            return epoch + 1, Status.DIVERGED
        if is_small:
            return epoch + 1, Status.SMALL_GRADIENT
        previous_cost = cost
    return len(costs), Status.RUNNING


@inline
def _dot(A: np.ndarray, i: int, B: np.ndarray, k: int, length: int) -> float:
    total = splat(0.0)
    for j in range(0, length, LANES):
        total = simd.multiply_add(load(A, i, j), load(B, k, j), total)
    return simd.total(total)


@inline
def _norm(A: np.ndarray, k: int) -> float:
    return math.sqrt(_dot(A, k, A, k, A.shape[1]))


@inline
def _multiply(xx: np.ndarray, vectors: np.ndarray, k: int, product: np.ndarray) -> None:
    """product[0] = xx @ vectors[k], four rows at a time."""
    for i in range(0, len(xx), 4):
        first = second = third = fourth = splat(0.0)
        for j in range(0, len(xx), LANES):
            values = load(vectors, k, j)
            first = simd.multiply_add(load(xx, i, j), values, first)
            second = simd.multiply_add(load(xx, i + 1, j), values, second)
            third = simd.multiply_add(load(xx, i + 2, j), values, third)
            fourth = simd.multiply_add(load(xx, i + 3, j), values, fourth)
        simd.store(product, 0, i, simd.four_totals(first, second, third, fourth))


@inline
def _evaluate(
    objective: Objective, weights: np.ndarray, k: int, gradients: np.ndarray, product: np.ndarray
) -> float:
    """Return target k's cost, and write its gradient."""
    length = weights.shape[1]
    mean_error = _dot(objective.x_mean, 0, weights, k, length) - objective.y_mean[k]
    _multiply(objective.xx, weights, k, product)
    change = splat(0.0)
    for j in range(0, length, LANES):
        yx = load(objective.yx, k, j)
        centred = load(product, 0, j) - yx
        change = change + load(weights, k, j) * (centred - yx)
        simd.store(gradients, k, j, centred + splat(mean_error) * load(objective.x_mean, 0, j))
    variance = objective.yy[k] + simd.total(change)
    if variance < 0:  # rounding, at a nearly perfect fit
        variance = 0.0
    return (variance + mean_error**2) / 2


@inline
def _chosen_rate(objective: Objective, gradients: np.ndarray, k: int, product: np.ndarray) -> float:
    """A step shorter than the exact line search's: the cost still falls, and the path does not zigzag."""
    length = gradients.shape[1]
    along_mean = splat(_dot(objective.x_mean, 0, gradients, k, length))
    _multiply(objective.xx, gradients, k, product)
    for j in range(0, length, LANES):
        simd.store(product, 0, j, load(product, 0, j) + along_mean * load(objective.x_mean, 0, j))
    squared_norm = _dot(gradients, k, gradients, k, length)
    curvature = _dot(gradients, k, product, 0, length)
    if curvature <= _MIN_CURVATURE * squared_norm:
        return 0.0
    for_least_cost = squared_norm / curvature
    for_least_gradient = curvature / _dot(product, 0, product, 0, length)
    if 2 * for_least_gradient > for_least_cost:
        return for_least_gradient
    return for_least_cost - for_least_gradient / 2


@inline
def _plain_step(state: State, k: int, rate: float) -> None:
    for j in range(0, state.weights.shape[1], LANES):
        step = splat(rate) * load(state.gradients, k, j)
        simd.store(state.weights, k, j, load(state.weights, k, j) - step)


@inline
def _adam_step(optimizer: Optimizer, state: State, k: int, epoch: int) -> None:
    mean_bias, square_bias = splat(1 - _BETA1 ** float(epoch)), splat(1 - _BETA2 ** float(epoch))
    for j in range(0, state.weights.shape[1], LANES):
        gradient = load(state.gradients, k, j)
        mean = _update_mean(state.mean_gradient, k, j, _BETA1, gradient) / mean_bias
        square = _update_mean(state.mean_square, k, j, _BETA2, gradient * gradient) / square_bias
        step = splat(optimizer.rate) * mean / (simd.sqrt(square) + splat(optimizer.epsilon))
        simd.store(state.weights, k, j, load(state.weights, k, j) - step)


@inline
def _update_mean(means: np.ndarray, k: int, j: int, beta: float, values: simd.Vector) -> simd.Vector:
    mean = splat(beta) * load(means, k, j) + splat(1 - beta) * values
    simd.store(means, k, j, mean)
    return mean
