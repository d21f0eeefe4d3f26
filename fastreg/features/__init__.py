"""Feature maps: scikit-learn transformers that let a linear model fit curves."""

from fastreg.features.normalizer import MeanNormalizer
from fastreg.features.piecewise import PiecewiseLinear, PiecewiseQuadratic, Step
from fastreg.features.polynomial import Intercept, Quadratic

__all__ = ["Intercept", "MeanNormalizer", "PiecewiseLinear", "PiecewiseQuadratic", "Quadratic", "Step"]
