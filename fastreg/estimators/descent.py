"""Least squares by gradient descent, as a scikit-learn estimator."""

import math
import warnings
from numbers import Integral, Real
from typing import Any, Self

from sklearn.exceptions import ConvergenceWarning

from fastreg import inputs
from fastreg.estimators.base import LinearModel, split
from fastreg.inputs import column_names
from fastreg.inputs.options import true_or_false
from fastreg.textbook.descent import EPOCHS, TOL, descend


class GradientDescent(LinearModel):
    """Minimise J = sum(error²) / (2N) by full-batch steps from zero weights.

    Parameters
    ----------
    optimizer : "gd" or "adam"
    learning_rate : float or "auto"
        A number gives the textbook update on X as it is. "auto" centres and scales the columns, and
        chooses the steps.
    epochs : int
        The most steps to take. Running out of them raises a ConvergenceWarning.
    tol : float
        Stop once the gradient's norm is at most `tol` times its first, and J is within a share `tol` of its
        least value. 0 takes exactly `epochs` steps, with no warning.
    fit_intercept : bool

    Attributes
    ----------
    coef_ : ndarray of shape (P,), or (K, P) for K targets
    intercept_ : float, or ndarray of shape (K,)
    costs_ : ndarray of shape (n_iter_,)
        J after each epoch, in the units of y squared, summed over the targets.
    n_iter_ : int

    Examples
    --------
    >>> GradientDescent().fit([[0], [1], [2]], [1, 3, 5]).coef_.round(6)
    array([2.])
    """

    def __init__(
        self,
        *,
        optimizer: str = "gd",
        learning_rate: float | str = "auto",
        epochs: int = EPOCHS,
        tol: float = TOL,
        fit_intercept: bool = True,
    ) -> None:
        self.optimizer, self.learning_rate, self.epochs, self.tol = optimizer, learning_rate, epochs, tol
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any) -> Self:
        """Descend from zero weights.

        Parameters
        ----------
        X : array or frame of shape (N, P)
        y : array or frame of shape (N,) or (N, K)

        Examples
        --------
        >>> GradientDescent(learning_rate=0.5, epochs=2, tol=0, fit_intercept=False).fit([[1]], [4]).costs_
        array([2. , 0.5])
        """
        self._check_parameters()
        features, targets = inputs.regression(X, y)
        rate = None if self.learning_rate == "auto" else float(self.learning_rate)
        weights, costs, converged = descend(
            features,
            targets,
            self.optimizer,
            rate,
            int(self.epochs),
            float(self.tol),
            true_or_false("fit_intercept", self.fit_intercept),
        )
        if self.tol and not converged:
            advice = "use OLS" if rate is None else "use learning_rate='auto'"
            message = (
                f"the descent has not converged in {self.epochs:,} epochs; raise epochs or tol, or {advice}"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        column_names.remember(self, features, targets)
        self.coef_, self.intercept_ = split(weights.T, self.fit_intercept, targets.is_vector)
        self.costs_, self.n_iter_ = costs, len(costs)
        return self

    def _check_parameters(self) -> None:
        rate, epochs, tol = self.learning_rate, self.epochs, self.tol
        is_auto = isinstance(rate, str) and rate == "auto"
        rules = {
            "optimizer": (self.optimizer in ("gd", "adam"), "'gd' or 'adam'"),
            "learning_rate": (
                is_auto or (_is_number(rate) and float(rate) > 0),
                "'auto' or a positive number",
            ),
            "epochs": (
                isinstance(epochs, Integral) and _is_number(epochs) and epochs >= 1,
                "a whole number of at least 1",
            ),
            "tol": (_is_number(tol) and tol >= 0, "a number of at least 0"),
        }
        for name, (valid, wanted) in rules.items():
            if not valid:
                raise ValueError(f"{name} must be {wanted}, but is {getattr(self, name)!r}")


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
