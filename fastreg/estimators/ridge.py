"""Ridge regression, as scikit-learn estimators."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.model_selection import check_cv

from fastreg.covariance.weighting import one_of
from fastreg.estimators.base import LinearModel, split
from fastreg.estimators.streaming import StreamingModel
from fastreg.inference.leave_one_out import best_alpha
from fastreg.inputs import column_names, true_or_false
from fastreg.inputs.alphas import checked_alphas
from fastreg.scoring.prediction import predict
from fastreg.scoring.r_squared import Sums
from fastreg.solver.problem import Problem
from fastreg.solver.result import Fit
from fastreg.solver.ridge import RidgeProblem, fit_stream
from fastreg.solver.stream import Stream


class Ridge(StreamingModel):
    """Least squares plus alpha times the sum of the squared coefficients. The intercept is not penalised.

    Parameters
    ----------
    alpha : float
        At least 0, which gives `OLS`. The columns are not scaled, so the penalty depends on their units.
    fit_intercept : bool

    Attributes
    ----------
    coef_ : ndarray of shape (P,), or (K, P) for K targets
    intercept_ : float, or ndarray of shape (K,)

    Examples
    --------
    >>> model = Ridge(alpha=2).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.coef_, model.intercept_
    (array([1.]), 2.0)
    """

    _results = ("coef_", "intercept_")
    _alpha: float  # as it was when rows last came
    _alpha_in_stream = 0.0  # `fit` leaves a summary that holds its penalty

    def __init__(self, alpha: float = 1.0, *, fit_intercept: bool = True) -> None:
        self.alpha, self.fit_intercept = alpha, fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit these rows alone.

        Parameters
        ----------
        X : array, frame, sparse matrix or Dask collection of shape (N, P)
        y : array, frame or Dask collection of shape (N,) or (N, K)
        sample_weight : the same, of shape (N,), optional
            They multiply the squared errors and not the penalty, so their scale matters.
        """
        alpha, intercept = self._checked_alpha(), true_or_false("fit_intercept", self.fit_intercept)
        problem = Problem.of(X, y, one_of(sample_weight=sample_weight))
        fit, stream, alpha_in_stream = RidgeProblem(problem, intercept).fit_and_stream(alpha)
        if not alpha:
            fit.rank.warn(problem.X.labels, problem.X.shape[1], stacklevel=2)
        with self._locked():
            self._remember(problem, intercept)
            self._adopt(fit)
            self._stream, self._alpha, self._alpha_in_stream = stream, alpha, alpha_in_stream
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows to those already fitted, in O(P²) memory. The penalty counts once, whatever the chunks.

        The parameters are those of `fit`. The solve waits until a result is read.

        Examples
        --------
        >>> Ridge(alpha=2).partial_fit([[0], [1]], [1, 3]).partial_fit([[2]], [5]).coef_
        array([1.])
        """
        alpha, intercept = self._checked_alpha(), true_or_false("fit_intercept", self.fit_intercept)
        if alpha < self._alpha_in_stream:
            raise ValueError(
                f"alpha has fallen from {self._alpha_in_stream:g} to {alpha:g} since fit, whose penalty cannot "
                "be taken back; use partial_fit for the first rows too"
            )
        problem = Problem.of(X, y, one_of(sample_weight=sample_weight), allow_no_rows=True)
        self._add_rows(problem, X, intercept, "coefficients")
        self._alpha = alpha
        return self

    def _checked_alpha(self) -> float:
        alpha = checked_alphas("alpha", self.alpha)
        if alpha.size != 1:
            raise ValueError(
                f"alpha must be one number, but is {self.alpha!r:.200}; RidgeCV chooses among several, "
                "and ridge fits them all"
            )
        return alpha.item()

    def _solve_stream(self, stream: Stream) -> None:
        fit = fit_stream(stream, self._alpha - self._alpha_in_stream)
        if not self._alpha:
            fit.rank.warn(self._labels, self.n_features_in_, stacklevel=3)
        self._adopt(fit)

    def _adopt(self, fit: Fit) -> None:
        self.coef_, self.intercept_ = split(fit.coefficients, self._has_intercept, self._one_target)


class RidgeCV(LinearModel):
    """`Ridge`, with the alpha whose fits best predict each row when that row is left out.

    Parameters
    ----------
    alphas : list of floats
        Each above 0. Of equally good ones, the first is chosen.
    fit_intercept : bool
    cv : int, scikit-learn splitter or list of (train, test) rows, optional
        Leave out these folds instead, as where neighbouring rows are alike. Each fold costs a fit.

    Attributes
    ----------
    alpha_ : float
        One for all targets.
    best_score_ : float
        As in scikit-learn: minus the mean of its squared leave-one-out errors, each times its row's weight.
        With `cv`, the mean of the folds' R².
    coef_, intercept_
        Those of `Ridge(alpha_)` on all rows.

    Examples
    --------
    >>> RidgeCV([0.1, 100]).fit([[0], [1], [2], [3]], [1, 3, 5, 8]).alpha_
    0.1
    """

    def __init__(self, alphas: Any = (0.1, 1.0, 10.0), *, fit_intercept: bool = True, cv: Any = None) -> None:
        self.alphas, self.fit_intercept, self.cv = alphas, fit_intercept, cv

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose alpha, and fit all the rows with it.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (N, P)
        y : array or frame of shape (N,) or (N, K)
        sample_weight : the same, of shape (N,), optional
            A row is left out with all of its weight.
        """
        alphas = checked_alphas("alphas", self.alphas).ravel()
        intercept = true_or_false("fit_intercept", self.fit_intercept)
        if np.count_nonzero(alphas) < len(alphas):
            raise ValueError(
                f"alphas must all be above 0, but are {self.alphas!r:.200}; with no penalty, "
                "the other rows may not determine the one left out"
            )
        problem = Problem.in_memory(X, y, one_of(sample_weight=sample_weight))
        ridge = RidgeProblem(problem, intercept, is_path=True)
        if self.cv is None:
            alpha, error = best_alpha(ridge, alphas)
            score = -error
        else:
            folds = check_cv(self.cv).split(X, y)
            scores = np.mean([_fold_scores(ridge, alphas, *fold) for fold in folds], axis=0)
            alpha, score = float(alphas[scores.argmax()]), float(scores.max())
        fit = ridge.fit(alpha)
        column_names.remember(self, problem.X, problem.Y)
        self.alpha_, self.best_score_ = alpha, score
        self.coef_, self.intercept_ = split(fit.coefficients, intercept, problem.Y.is_vector)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _fold_scores(ridge: RidgeProblem, alphas: np.ndarray, train: Any, test: Any) -> list[float]:
    """The R² of each alpha on the test rows. Weights of 0 leave those out of the fit, with no copy of X."""
    problem, rows = ridge.problem, np.arange(ridge.problem.X.shape[0])
    weights = np.ones(len(rows)) if problem.weights is None else problem.weights
    training_weights = weights * np.bincount(rows[train], minlength=len(rows))
    if not training_weights.any() or len(rows[test]) < 2:
        raise ValueError(
            "cv has a fold with no training row of positive weight, or with too few test rows for R², which "
            "needs 2; to leave out one row at a time, pass cv=None"
        )
    training = RidgeProblem(replace(problem, weighting=training_weights), ridge.intercept, is_path=True)
    truth, scores = problem.Y.dense()[test], []
    for fit in training.fits(alphas.tolist()):
        predictions = predict(*split(fit.coefficients, ridge.intercept, one_target=False), problem.X)
        scores.append(Sums.of(truth, predictions[test], weights[test]).r_squared())
    return scores
