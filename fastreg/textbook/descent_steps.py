"""The epochs of a gradient descent, compiled."""

from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from fastreg.kernels.jit import helper, kernel

_BETA1, _BETA2 = 0.9, 0.999  # Adam's usual constants
_MIN_CURVATURE = 1e-12  # a smaller one may be rounding alone
_MAX_RISE = 1e-9  # of the cost at the start; a larger rise is not rounding


class Rule(IntEnum):
    FIXED_RATE = 0
    CHOSEN_RATE = 1
    ADAM = 2


class Status(IntEnum):
    RUNNING = 0
    SMALL_GRADIENT = 1
    DIVERGED = 2


class Objective(NamedTuple):
    """Covariances and means, in the coordinates of the descent."""

    xx: np.ndarray
    yx: np.ndarray
    yy: np.ndarray  # each target's variance
    x_mean: np.ndarray
    y_mean: np.ndarray


class Optimizer(NamedTuple):
    rule: Rule
    rate: float
    epsilon: float  # Adam's


class State(NamedTuple):
    """Each has a row for each target. The running means are Adam's."""

    weights: np.ndarray
    mean_gradient: np.ndarray
    mean_square: np.ndarray


@kernel
def run_epochs(
    objective: Objective, optimizer: Optimizer, tol: float, done: int, state: State, costs: np.ndarray
) -> tuple[int, Status]:
    """Continue from epoch `done`, writing a row of `costs` for each. Returns how many ran, and why they ended."""
    targets, size = state.weights.shape
    gradients, scratch = np.empty((targets, size)), np.zeros(size)
    initial_norms, initial_cost, previous_cost = np.empty(targets), 0.0, 0.0
    for k in range(targets):
        initial_cost += _evaluate(objective, k, scratch, gradients[k])
        initial_norms[k] = _norm(gradients[k])
        previous_cost += _evaluate(objective, k, state.weights[k], gradients[k])
    for epoch in range(len(costs)):
        cost, is_small = 0.0, tol > 0
        for k in range(targets):
            weights, gradient = state.weights[k], gradients[k]
            if optimizer.rule == Rule.ADAM:
                _adam_step(optimizer, state, k, gradient, done + epoch + 1)
            elif optimizer.rule == Rule.FIXED_RATE:
                _plain_step(weights, gradient, optimizer.rate)
            else:
                _plain_step(weights, gradient, _chosen_rate(objective, gradient, scratch))
            costs[epoch, k] = _evaluate(objective, k, weights, gradient)
            cost += costs[epoch, k]
            is_small &= _norm(gradient) <= tol * initial_norms[k]
        # At a fixed rate the cost is convex in time: once it rises by more than rounding, it rises for ever.
        rises = optimizer.rule == Rule.FIXED_RATE and cost > previous_cost + _MAX_RISE * initial_cost
        if rises or not np.isfinite(cost):
            return epoch + 1, Status.DIVERGED
        if is_small:
            return epoch + 1, Status.SMALL_GRADIENT
        previous_cost = cost
    return len(costs), Status.RUNNING


@partial(helper, fastmath={"reassoc", "contract"})
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@helper
def _norm(a: np.ndarray) -> float:
    return np.sqrt(_dot(a, a))


@helper
def _evaluate(objective: Objective, k: int, weights: np.ndarray, gradient: np.ndarray) -> float:
    """Target k's cost; its gradient is written to `gradient`."""
    mean_error = _dot(objective.x_mean, weights) - objective.y_mean[k]
    variance = objective.yy[k]
    for j in range(len(weights)):
        centred = _dot(objective.xx[j], weights) - objective.yx[k, j]
        variance += weights[j] * (centred - objective.yx[k, j])
        gradient[j] = centred + mean_error * objective.x_mean[j]
    if variance < 0:  # rounding, at a nearly perfect fit
        variance = 0.0
    return (variance + mean_error**2) / 2


@helper
def _chosen_rate(objective: Objective, gradient: np.ndarray, product: np.ndarray) -> float:
    """A step shorter than the exact line search's: the cost still falls, and the path does not zigzag."""
    along_mean = _dot(objective.x_mean, gradient)
    for j in range(len(gradient)):
        product[j] = _dot(objective.xx[j], gradient) + along_mean * objective.x_mean[j]
    squared_norm, curvature = _dot(gradient, gradient), _dot(gradient, product)
    if curvature <= _MIN_CURVATURE * squared_norm:
        return 0.0
    for_least_cost = squared_norm / curvature
    for_least_gradient = curvature / _dot(product, product)
    if 2 * for_least_gradient > for_least_cost:
        return for_least_gradient
    return for_least_cost - for_least_gradient / 2


@helper
def _plain_step(weights: np.ndarray, gradient: np.ndarray, rate: float) -> None:
    for j in range(len(weights)):
        weights[j] -= rate * gradient[j]


@helper
def _adam_step(optimizer: Optimizer, state: State, k: int, gradient: np.ndarray, epoch: int) -> None:
    weights, mean, square = state.weights[k], state.mean_gradient[k], state.mean_square[k]
    mean_bias, square_bias = 1 - _BETA1 ** float(epoch), 1 - _BETA2 ** float(epoch)
    for j in range(len(weights)):
        mean[j] = _BETA1 * mean[j] + (1 - _BETA1) * gradient[j]
        square[j] = _BETA2 * square[j] + (1 - _BETA2) * gradient[j] ** 2
        weights[j] -= (
            optimizer.rate * (mean[j] / mean_bias) / (np.sqrt(square[j] / square_bias) + optimizer.epsilon)
        )
