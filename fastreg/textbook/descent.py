"""Full-batch gradient descent on J = sum(error²) / (2N).

J and its gradient depend on the data only through the means and covariances of [X Y], so after one pass
over the data an epoch costs O(P²) for each target.
"""

import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastreg import inputs
from fastreg.kernels.jit import lean_kernel
from fastreg.kernels.panel import round_up
from fastreg.kernels.simd import LANES
from fastreg.textbook.descent_goal import Goal
from fastreg.textbook.descent_steps import Objective, Optimizer, State, Status, run_epochs
from fastreg.textbook.moments import Moments, moments_of
from fastreg.textbook.registry import Cost, register

EPOCHS = 100_000
TOL = 1e-10

_ADAM_EPSILON = 1e-8
_ADAM_RATE = 0.1  # for columns and targets of unit scale
_MIN_SPREAD = 4 * np.finfo(float).eps  # of a column's mean; a smaller spread may be rounding alone
_WORK_PER_CALL = 1 << 24  # returning to Python this often lets Ctrl-C in
_MIN_BATCH, _MAX_BATCH = 16, 1 << 12  # epochs in one such call
_CALLS_FROM_USER = 7  # from the line that calls `fastreg.ols` down to `_solve`


class Descent(NamedTuple):
    weights: np.ndarray  # (P, K), with the intercept as one more row if it was asked for
    costs: np.ndarray
    converged: bool


class _Coordinates(NamedTuple):
    """The descent sees each column of [X Y] as (column - centre) / unit."""

    centre: np.ndarray
    unit: np.ndarray
    constant: int | None  # the column that takes up the centres

    @classmethod
    def of(cls, moments: Moments, size: int, standardise: bool) -> "_Coordinates":
        centre, unit = np.zeros(len(moments.mean)), np.ones(len(moments.mean))
        constant = _standardise(moments.mean, moments.deviation, size, centre, unit) if standardise else None
        return cls(centre, unit, constant)

    def coefficients(self, weights: np.ndarray) -> np.ndarray:
        """A column for each target, in the user's units, from the descent's row for each."""
        size = weights.shape[1]
        with np.errstate(over="ignore"):
            B = weights.T * self.unit[size:] / self.unit[:size, None]
        if not np.isfinite(B).all():
            raise ValueError("the coefficients overflow float64; scale X up or y down")
        if self.constant is not None:
            B[self.constant] = (self.centre[size:] - self.centre[:size] @ B) / self.centre[self.constant]
        return B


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
        warnings.warn(message, stacklevel=_CALLS_FROM_USER)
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
    moments = moments_of(X, Y, fit_intercept)
    size = X.shape[1] + fit_intercept
    coordinates = _Coordinates.of(moments, size, standardise=learning_rate is None)
    objective = _objective(moments, coordinates, size)
    goal: Goal | None = None  # not needed until the gradient is small

    def has_arrived(weights: np.ndarray, costs: np.ndarray) -> bool:
        nonlocal goal
        goal = goal or Goal(X, Y, moments, coordinates.centre)
        return goal.is_reached(weights, costs, coordinates.unit, tol)

    steps = _optimizer(optimizer == "adam", learning_rate, objective)
    weights, costs, converged = _iterate(objective, steps, epochs, tol, has_arrived, coordinates.unit[size:])
    return Descent(coordinates.coefficients(weights[:, :size]), costs, converged)


def _optimizer(is_adam: bool, rate: float | None, objective: Objective) -> Optimizer:
    if rate is not None:
        return Optimizer(is_adam, False, rate, _ADAM_EPSILON)
    if not is_adam:
        return Optimizer(False, True, 0.0, _ADAM_EPSILON)
    # As gradients shrink, Adam's steps grow towards rate / epsilon, and it would never settle. It is
    # stable while that ratio times the largest curvature stays under 2 (1 + beta1) / (1 - beta1) = 38.
    hessian = _hessian(objective)
    curvature_bound = min(np.abs(hessian).sum(axis=0).max(), np.vdot(hessian, hessian) ** 0.5)
    epsilon = _ADAM_EPSILON + _ADAM_RATE * float(curvature_bound) / 30
    return Optimizer(True, False, _ADAM_RATE, epsilon)


def _iterate(
    objective: Objective,
    optimizer: Optimizer,
    epochs: int,
    tol: float,
    has_arrived: Callable[[np.ndarray, np.ndarray], bool],
    y_unit: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, bool]:
    """A padded row of weights for each target, each epoch's cost in the units of Y, and whether it converged."""
    targets, length = objective.yx.shape
    state = State(*np.zeros((4, targets, length)))
    batch = min(max(_WORK_PER_CALL // (length * length * targets), _MIN_BATCH), _MAX_BATCH)
    history, done, converged = [], 0, False
    while done < epochs and not converged:
        costs = np.empty((min(batch, epochs - done), targets))
        count, status = run_epochs(objective, optimizer, tol, done, state, costs)
        with np.errstate(
            over="ignore", invalid="ignore"
        ):  # a fit is sound even if its cost is beyond float64
            history.append((costs[:count] * y_unit).dot(y_unit))
        done += count
        if status == Status.DIVERGED:
            raise ValueError(_divergence(objective, optimizer, done))
        if status == Status.SMALL_GRADIENT:
            converged = has_arrived(state.weights, costs[count - 1])
            tol /= 4  # if it has not, look again when the gradient is smaller still
    return state.weights, np.concatenate(history), converged


@lean_kernel
def _standardise(
    mean: np.ndarray, deviation: np.ndarray, size: int, centre: np.ndarray, unit: np.ndarray
) -> int | None:
    """Set the centres and units, and clear each deviation that may be rounding alone.

    Centring needs one of the first `size` columns to be a constant other than 0. Returns the last such column.
    """
    has_constant, constant = False, 0
    for j in range(len(mean)):
        if not deviation[j] > _MIN_SPREAD * abs(mean[j]):
            deviation[j] = 0.0
            if j < size and mean[j] != 0:
                has_constant, constant = True, j
    for j in range(len(mean)):
        centre[j] = mean[j] if has_constant else 0.0
        spread = math.hypot(deviation[j], mean[j] - centre[j])
        unit[j] = spread if spread > 0 else 1.0
    return constant if has_constant else None


def _objective(moments: Moments, coordinates: _Coordinates, size: int) -> Objective:
    length, targets = round_up(size, LANES), len(moments.mean) - size
    xx, yx, x_mean = np.zeros((length, length)), np.zeros((targets, length)), np.zeros((1, length))
    objective = Objective(xx, yx, np.empty(targets), x_mean, np.empty(targets))
    _fill_objective(moments, coordinates.centre, coordinates.unit, objective)
    return objective


@lean_kernel
def _fill_objective(moments: Moments, centre: np.ndarray, unit: np.ndarray, objective: Objective) -> None:
    """An overflow here is later reported as a divergence."""
    size = len(unit) - len(objective.yy)
    for i in range(len(unit)):
        mean, deviation = (moments.mean[i] - centre[i]) / unit[i], moments.deviation[i] / unit[i]
        if i < size:
            objective.x_mean[0, i], covariances = mean, objective.xx[i]
        else:
            objective.y_mean[i - size], covariances = mean, objective.yx[i - size]
            objective.yy[i - size] = deviation * deviation
        for j in range(size):
            covariances[j] = moments.correlation[i, j] * (moments.deviation[j] / unit[j]) * deviation


def _hessian(objective: Objective) -> np.ndarray:
    return objective.xx + objective.x_mean * objective.x_mean.T


def _divergence(objective: Objective, optimizer: Optimizer, epoch: int) -> str:
    with np.errstate(over="ignore", invalid="ignore"):
        hessian, lower = _hessian(objective), "lower learning_rate"
    if not (np.isfinite(hessian).all() and np.isfinite(objective.yy).all()):
        return "the squares of X or y overflow float64; scale them, or use learning_rate='auto'"
    if not optimizer.is_adam:
        lower += f" to below {2 / np.linalg.eigvalsh(hessian)[-1]:.3g}"
    return (
        f"the descent diverged at epoch {epoch} with learning_rate={optimizer.rate:g}: {lower}, "
        "scale the columns of X (see MeanNormalizer), or use learning_rate='auto'"
    )
