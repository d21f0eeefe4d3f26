"""Full-batch gradient descent on J = sum(error²) / (2N).

J and its gradient depend on the data only through the means and covariances of [X Y], so after one pass
over the data an epoch costs O(P²) for each target.
"""

import warnings
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from fastreg import inputs
from fastreg.textbook.descent_goal import Goal
from fastreg.textbook.descent_steps import Objective, Optimizer, Rule, State, Status, run_epochs
from fastreg.textbook.moments import Moments, moments_of
from fastreg.textbook.registry import Cost, register

EPOCHS = 100_000
TOL = 1e-10

_ADAM_EPSILON = 1e-8
_ADAM_RATE = 0.1  # for columns and targets of unit scale
_MIN_SPREAD = 4 * np.finfo(float).eps  # of a column's mean; a smaller spread may be rounding alone
_WORK_PER_CALL = 1 << 24  # returning to Python this often lets Ctrl-C in
_MIN_BATCH, _MAX_BATCH = 16, 1 << 14  # epochs in one such call


class Descent(NamedTuple):
    weights: np.ndarray  # (P, K), with the intercept as one more row if it was asked for
    costs: np.ndarray
    converged: bool


class _Coordinates(NamedTuple):
    """The descent sees each column of [X Y] as (column - centre) / unit."""

    centre: np.ndarray
    unit: np.ndarray
    constant: int | None = None  # the column that takes up the centres

    @classmethod
    def standardising(cls, moments: Moments, size: int) -> "_Coordinates":
        """Centring is possible whenever one of the first `size` columns is a constant other than 0."""
        constants = np.flatnonzero((moments.deviation[:size] == 0) & (moments.mean[:size] != 0))
        centre = moments.mean if constants.size else np.zeros_like(moments.mean)
        unit = np.hypot(moments.deviation, moments.mean - centre)
        return cls(centre, np.where(unit > 0, unit, 1.0), constants[-1] if constants.size else None)

    def applied_to(self, moments: Moments) -> Moments:
        return moments._replace(
            mean=(moments.mean - self.centre) / self.unit, deviation=moments.deviation / self.unit
        )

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
    moments = moments_of(X, Y, fit_intercept)
    size = X.shape[1] + fit_intercept
    if learning_rate is None:
        varies = moments.deviation > _MIN_SPREAD * np.abs(moments.mean)
        moments = moments._replace(deviation=np.where(varies, moments.deviation, 0.0))
        coordinates = _Coordinates.standardising(moments, size)
    else:
        coordinates = _Coordinates(np.zeros_like(moments.mean), np.ones_like(moments.mean))
    objective = _objective(coordinates.applied_to(moments), size)
    goal = cache(lambda: Goal(X, Y, moments, coordinates.centre))  # needed only once the gradient is small

    def has_arrived(weights: np.ndarray, costs: np.ndarray) -> bool:
        return goal().is_reached(weights, costs, coordinates.unit, tol)

    rule = _optimizer(optimizer, learning_rate, objective)
    weights, costs, converged = _iterate(objective, rule, epochs, tol, has_arrived)
    y_unit = coordinates.unit[size:]
    with np.errstate(over="ignore"):  # the fit is sound even where its cost is beyond float64
        return Descent(coordinates.coefficients(weights), (costs * y_unit) @ y_unit, converged)


def _optimizer(name: str, rate: float | None, objective: Objective) -> Optimizer:
    if rate is not None:
        return Optimizer(Rule.ADAM if name == "adam" else Rule.FIXED_RATE, rate, _ADAM_EPSILON)
    # As gradients shrink, Adam's steps grow towards rate / epsilon, and it would never settle. It is
    # stable while that ratio times the largest curvature stays under 2 (1 + beta1) / (1 - beta1) = 38.
    hessian = _hessian(objective)
    curvature_bound = min(np.linalg.norm(hessian, 1), np.linalg.norm(hessian))
    epsilon = _ADAM_EPSILON + _ADAM_RATE * float(curvature_bound) / 30
    return Optimizer(Rule.ADAM if name == "adam" else Rule.CHOSEN_RATE, _ADAM_RATE, epsilon)


def _iterate(
    objective: Objective,
    optimizer: Optimizer,
    epochs: int,
    tol: float,
    has_arrived: Callable[[np.ndarray, np.ndarray], bool],
) -> tuple[np.ndarray, np.ndarray, bool]:
    """A row of weights and a column of costs for each target, and whether the descent has converged."""
    targets = len(objective.yy)
    state = State(*np.zeros((3, *objective.yx.shape)))
    batch = int(np.clip(_WORK_PER_CALL // (objective.xx.size * targets), _MIN_BATCH, _MAX_BATCH))
    history, done, converged = [], 0, False
    while done < epochs and not converged:
        costs = np.empty((min(batch, epochs - done), targets))
        count, status = run_epochs(objective, optimizer, tol, done, state, costs)
        history.append(costs[:count])
        done += count
        if status == Status.DIVERGED:
            raise ValueError(_divergence(objective, optimizer, done))
        if status == Status.SMALL_GRADIENT:
            converged = has_arrived(state.weights, costs[count - 1])
            tol /= 4  # if it has not, look again when the gradient is smaller still
    return state.weights, np.concatenate(history), converged


def _objective(moments: Moments, size: int) -> Objective:
    mean, deviation, correlation = moments
    with np.errstate(over="ignore", invalid="ignore"):  # an overflow is reported as a divergence
        covariance = correlation * deviation * deviation[:, None]
    xx, yx, yy = covariance[:size, :size], covariance[size:, :size], covariance.diagonal()[size:]
    return Objective(xx.copy(), yx.copy(), yy.copy(), mean[:size], mean[size:])


def _hessian(objective: Objective) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        return objective.xx + np.outer(objective.x_mean, objective.x_mean)


def _divergence(objective: Objective, optimizer: Optimizer, epoch: int) -> str:
    hessian, lower = _hessian(objective), "lower learning_rate"
    if not (np.isfinite(hessian).all() and np.isfinite(objective.yy).all()):
        return "the squares of X or y overflow float64; scale them, or use learning_rate='auto'"
    if optimizer.rule == Rule.FIXED_RATE:
        lower += f" to below {2 / np.linalg.eigvalsh(hessian)[-1]:.3g}"
    return (
        f"the descent diverged at epoch {epoch} with learning_rate={optimizer.rate:g}: {lower}, "
        "scale the columns of X (see MeanNormalizer), or use learning_rate='auto'"
    )
