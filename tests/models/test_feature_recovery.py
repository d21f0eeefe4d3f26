"""Each map, with OLS, recovers a noiseless function of its own kind. A rank warning is an error."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from fastreg import OLS
from fastreg.features import Intercept, MeanNormalizer, PiecewiseLinear, PiecewiseQuadratic, Quadratic, Step

pytestmark = pytest.mark.filterwarnings("error")
X = np.random.default_rng(0).normal(2, 3, (60, 3))


def test_normalizer():
    y = 4 + X @ [1, -2, 3]
    assert_allclose(make_pipeline(MeanNormalizer(), OLS()).fit(X[:30], y[:30]).predict(X), y, atol=1e-12)


def test_intercept():
    model = make_pipeline(Intercept(), OLS(fit_intercept=False)).fit(X, 4 + X @ [1, -2, 3])
    assert_allclose(model[-1].coef_, [4, 1, -2, 3], rtol=1e-12)


def test_quadratic():
    B = np.array([[1, 2, -3], [2, 5, 0.5], [-3, 0.5, -4]])
    model = make_pipeline(Quadratic(), OLS(fit_intercept=False)).fit(X, np.einsum("ni,ij,nj->n", X, B, X))
    assert_allclose(model[0].to_matrix(model[-1].coef_), B, rtol=1e-11)


@pytest.mark.parametrize(("degree", "continuous"), [(0, False), (1, False), (1, True), (2, False), (2, True)])
@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    cutoffs=st.lists(st.integers(1, 19), min_size=1, max_size=8, unique=True).map(sorted),
    offset=st.sampled_from([0, -10, 1970, 1_700_000_000]),
    feature=st.integers(0, 2),
)
def test_pieces(degree, continuous, cutoffs, offset, feature):
    rng = np.random.default_rng(len(cutoffs))
    polynomials = rng.normal(size=(len(cutoffs) + 1, degree + 1))
    for k, cutoff in enumerate(cutoffs if continuous else []):
        polynomials[k + 1, -1] += np.polyval(polynomials[k] - polynomials[k + 1], cutoff)

    def sample(t):
        others = rng.normal(size=(len(t), 2))
        curve = [np.polyval(polynomials[np.searchsorted(cutoffs, each, side="right")], each) for each in t]
        return np.insert(others, feature, t + offset, axis=1), curve + others @ [2, -3]

    options = {"continuous": continuous} if degree else {}
    pieces = (Step, PiecewiseLinear, PiecewiseQuadratic)[degree](
        np.add(cutoffs, offset), feature=feature, **options
    )
    model = make_pipeline(pieces, OLS()).fit(*sample(np.arange(0, 20, 1 / 4)))
    X_new, y_new = sample(np.arange(-1, 21, 1 / 8))
    assert_allclose(model.predict(X_new), y_new, atol=1e-9)


def test_piecewise_linear_coefficients_are_the_slopes():
    x = np.arange(10.0)
    y = np.interp(x, [0, 3, 6, 9], [0, 3, -3, 12])
    assert_allclose(make_pipeline(PiecewiseLinear([3, 6]), OLS()).fit(x[:, None], y)[-1].coef_, [1, -2, 5])
