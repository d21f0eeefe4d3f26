"""Least squares as scikit-learn estimators."""

from fastreg.estimators.descent import GradientDescent
from fastreg.estimators.least_squares import GLS, OLS
from fastreg.estimators.ridge import Ridge, RidgeCV

__all__ = ["GLS", "OLS", "GradientDescent", "Ridge", "RidgeCV"]
