"""Full-batch gradient descent on J = sum(error²) / (2N).

J and its gradient depend on the data only through the means and covariances of [X Y], so after one pass
over the data an epoch costs O(P²) for each target.
"""

import warnings
from functools import partial
from typing import NamedTuple

import numpy as np

from fastreg import inputs
from fastreg.kernels.jit import helper, kernel
from fastreg.textbook.moments import Moments, moments_of
from fastreg.textbook.registry import Cost, register

EPOCHS = 100_000
TOL = 1e-10

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8  # Adam's usual constants
_ADAM_RATE = 0.1  # for columns and targets of unit scale
_FIXED, _CHOSEN, _ADAM = range(3)
_RUNNING, _CONVERGED, _DIVERGED = range(3)
_NEGLIGIBLE = 1e-12  # a relative spread or curvature that may be rounding alone
_WORK_PER_CALL = 1 << 24  # returning to Python this often lets Ctrl-C in


class Descent(NamedTuple):
    weights: np.ndarray  # (P, K), with the intercept as one more row if it was asked for
    costs: np.ndarray
    converged: bool


class _Objective(NamedTuple):
    """The moments in the coordinates of the descent."""

    xx: np.ndarray
    yx: np.ndarray
    yy: np.ndarray
    x_mean: np.ndarray
    y_mean: np.ndarray


@register("ols", Cost("simd", 1))
def gradient_descent(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return _solve(X, Y, "gd")


@register("ols", Cost("simd", 1))
def adam(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return _solve(X, Y, "adam")


def _solve(X: np.ndarray, Y: np.ndarray, optimizer: str) -> np.ndarray:
    descent = descend(*inputs.regression(X, Y), optimizer)
    if not descent.converged:
        message = (
            f"the descent has not converged in {EPOCHS:,} epochs: X is ill-conditioned; use method='auto'"
        )
        warnings.warn(message, stacklevel=7)
    return descent.weights


def descend(
    X: inputs.Table,
    Y: inputs.Table,
    optimizer: str,
    learning_rate: float | None = None,
    epochs: int = EPOCHS,
    tol: float = TOL,
    fit_intercept: bool = False,
) -> Descent:
    """The textbook update at `learning_rate`; or, without one, chosen steps on standardised columns."""
    mean, deviation, correlation = moments_of(X, Y, fit_intercept)
    size = X.shape[1] + fit_intercept
    unit, centre, constant = np.ones_like(mean), np.zeros_like(mean), None
    if learning_rate is None:
        deviation = np.where(deviation > _NEGLIGIBLE * np.abs(mean), deviation, 0.0)
        # Centring is possible whenever some constant column can take up the means.
        if (constants := np.flatnonzero((deviation[:size] == 0) & (mean[:size] != 0))).size:
            centre, constant = mean, constants[-1]
        unit = np.hypot(deviation, mean - centre)
        unit[unit == 0] = 1.0
    objective = _objective(Moments((mean - centre) / unit, deviation / unit, correlation), size)
    steps, costs, status = _iterate(objective, unit[size:], optimizer, learning_rate, epochs, tol)
    if status == _DIVERGED:
        raise ValueError(_divergence(objective, optimizer, learning_rate, len(costs)))
    with np.errstate(over="ignore"):
        weights = steps.T * unit[size:] / unit[:size, None]
    if not np.isfinite(weights).all():
        raise ValueError("the coefficients overflow float64; scale X up or y down")
    if constant is not None:
        weights[constant] = (centre[size:] - centre[:size] @ weights) / centre[constant]
    return Descent(weights, costs, status == _CONVERGED)


def _objective(moments: Moments, size: int) -> _Objective:
    mean, deviation, correlation = moments
    with np.errstate(over="ignore", invalid="ignore"):  # an overflow is reported as a divergence
        covariance = correlation * deviation * deviation[:, None]
    xx, yx, yy = covariance[:size, :size], covariance[size:, :size], covariance.diagonal()[size:]
    return _Objective(xx.copy(), yx.copy(), yy.copy(), mean[:size], mean[size:])


def _hessian(objective: _Objective) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        return objective.xx + np.outer(objective.x_mean, objective.x_mean)


def _divergence(objective: _Objective, optimizer: str, learning_rate: float | None, epoch: int) -> str:
    hessian, lower = _hessian(objective), "lower learning_rate"
    if not (np.isfinite(hessian).all() and np.isfinite(objective.yy).all()):
        return "the squares of X or y overflow float64; scale them, or use learning_rate='auto'"
    if optimizer == "gd":
        lower += f" to below {2 / np.linalg.eigvalsh(hessian)[-1]:.3g}"
    return (
        f"the descent diverged at epoch {epoch} with learning_rate={learning_rate:g}: {lower}, "
        "scale the columns of X (see MeanNormalizer), or use learning_rate='auto'"
    )


def _iterate(
    objective: _Objective, y_unit: np.ndarray, optimizer: str, rate: float | None, epochs: int, tol: float
) -> tuple[np.ndarray, np.ndarray, int]:
    rule, epsilon = _ADAM if optimizer == "adam" else _CHOSEN if rate is None else _FIXED, _EPSILON
    if rate is None:
        rate = _ADAM_RATE
        # As gradients shrink, Adam's steps grow towards rate / epsilon, and it would never settle. It is
        # stable while that ratio times the largest curvature stays under 2 (1 + beta1) / (1 - beta1) = 38.
        hessian = _hessian(objective)
        curvature_bound = min(np.linalg.norm(hessian, 1), np.linalg.norm(hessian))
        epsilon += rate * curvature_bound / 30
    state = np.zeros((3, *objective.yx.shape))
    batch = int(np.clip(_WORK_PER_CALL // (objective.xx.size * len(objective.yy)), 16, 1 << 14))
    history, status = [], _RUNNING
    for done in range(0, epochs, batch):
        costs = np.empty((min(batch, epochs - done), len(y_unit)))
        count, status = _run(objective, rule, rate, epsilon, tol, done, state, costs)
        with np.errstate(over="ignore"):  # the fit is sound even where its cost is beyond float64
            history.append((costs[:count] * y_unit) @ y_unit)
        if status != _RUNNING:
            break
    return state[0], np.concatenate(history), status


@kernel
def _run(
    objective: _Objective,
    rule: int,
    rate: float,
    epsilon: float,
    tol: float,
    done: int,
    state: np.ndarray,
    costs: np.ndarray,
) -> tuple[int, int]:
    """Continue from epoch `done` for at most len(costs) more. `state` is the weights and Adam's averages."""
    weights, targets = state[0], len(objective.yy)
    gradients, scratch = np.empty(weights.shape), np.zeros(weights.shape[1])
    initial_norms, initial_cost, previous_cost = np.empty(targets), 0.0, 0.0
    for k in range(targets):
        initial_cost += _evaluate(objective, k, scratch, gradients[k])
        initial_norms[k] = _norm(gradients[k])
        previous_cost += _evaluate(objective, k, weights[k], gradients[k])
    for epoch in range(len(costs)):
        cost, converged = 0.0, tol > 0
        for k in range(targets):
            gradient = gradients[k]
            if rule == _ADAM:
                _adam_step(weights[k], gradient, state[1, k], state[2, k], done + epoch + 1, rate, epsilon)
            else:
                step = rate if rule == _FIXED else _chosen_rate(objective, gradient, scratch)
                for j in range(len(gradient)):
                    weights[k, j] -= step * gradient[j]
            costs[epoch, k] = _evaluate(objective, k, weights[k], gradient)
            cost += costs[epoch, k]
            converged &= _norm(gradient) <= tol * initial_norms[k]
        # At a fixed rate the cost is convex in time: once it rises by more than rounding, it rises for ever.
        if not np.isfinite(cost) or (rule == _FIXED and cost > previous_cost + 1e-9 * initial_cost):
            return epoch + 1, _DIVERGED
        if converged:
            return epoch + 1, _CONVERGED
        previous_cost = cost
    return len(costs), _RUNNING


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
def _evaluate(objective: _Objective, k: int, weights: np.ndarray, gradient: np.ndarray) -> float:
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
def _chosen_rate(objective: _Objective, gradient: np.ndarray, product: np.ndarray) -> float:
    """A step shorter than the exact line search's: the cost still falls, and the path does not zigzag."""
    along_mean = _dot(objective.x_mean, gradient)
    for j in range(len(gradient)):
        product[j] = _dot(objective.xx[j], gradient) + along_mean * objective.x_mean[j]
    squared_norm, curvature = _dot(gradient, gradient), _dot(gradient, product)
    if curvature <= _NEGLIGIBLE * squared_norm:
        return 0.0
    least_cost, least_gradient = squared_norm / curvature, curvature / _dot(product, product)
    return least_gradient if 2 * least_gradient > least_cost else least_cost - least_gradient / 2


@helper
def _adam_step(
    weights: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    epoch: int,
    rate: float,
    epsilon: float,
) -> None:
    mean_bias, square_bias = 1 - _BETA1 ** float(epoch), 1 - _BETA2 ** float(epoch)
    for j in range(len(weights)):
        mean[j] = _BETA1 * mean[j] + (1 - _BETA1) * gradient[j]
        square[j] = _BETA2 * square[j] + (1 - _BETA2) * gradient[j] ** 2
        weights[j] -= rate * (mean[j] / mean_bias) / (np.sqrt(square[j] / square_bias) + epsilon)
