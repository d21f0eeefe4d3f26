"""Least squares as scikit-learn estimators."""

from fastreg.estimators.descent import GradientDescent
from fastreg.estimators.least_squares import GLS, OLS

__all__ = ["GLS", "OLS", "GradientDescent"]
