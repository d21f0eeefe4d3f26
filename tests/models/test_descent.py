import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import estimator_checks

import fastreg
from fastreg import GradientDescent

pytestmark = pytest.mark.filterwarnings("error")
both = pytest.mark.parametrize("optimizer", ["gd", "adam"])
SLOPES = np.array([1.5, -2, 0.5])


def noisy(rows=200):
    rng = np.random.default_rng(0)
    X = rng.normal(1, [1, 2, 0.5], (rows, 3))
    return X, 3 + X @ SLOPES + rng.normal(size=rows)


def with_known_fit(rng, rows, columns):
    """X, and a y whose residual about 3 + X @ slopes is orthogonal to X and to a constant."""
    X, slopes, noise = rng.normal(2, 1, (rows, columns)), rng.normal(size=columns), rng.normal(size=rows)
    Q = np.linalg.qr(np.column_stack([X, np.ones(rows)]))[0]
    return X, 3 + X @ slopes + noise - Q @ (Q.T @ noise), slopes


def textbook(A, y, optimizer, rate, epochs):
    weights, mean, square, costs = np.zeros((A.shape[1], *y.shape[1:])), 0, 0, []
    for t in range(1, epochs + 1):
        step = gradient = A.T @ (A @ weights - y) / len(A)
        if optimizer == "adam":
            mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
            step = mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
        weights -= rate * step
        costs.append(np.sum((A @ weights - y) ** 2) / (2 * len(A)))
    return weights, costs


@both
def test_passes_check_estimator(optimizer):
    model = GradientDescent(optimizer=optimizer)
    estimator_checks.check_estimator(model, on_skip=None)
    estimator_checks.check_dataframe_column_names_consistency("GradientDescent", model)


@both
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("targets", [1, 2])
@pytest.mark.parametrize(
    ("rate", "epochs"), [(0.05, 1), (0.05, 300), pytest.param(1e-4, 17_000, marks=pytest.mark.slow)]
)
def test_follows_the_textbook_step_for_step(optimizer, fit_intercept, targets, rate, epochs):
    X, y = noisy(30)
    y = y if targets == 1 else np.column_stack([y, y[::-1]])
    weights, costs = textbook(np.c_[X, np.ones(30)] if fit_intercept else X, y, optimizer, rate, epochs)
    model = GradientDescent(
        optimizer=optimizer, learning_rate=rate, epochs=epochs, tol=0, fit_intercept=fit_intercept
    ).fit(X, y)
    assert_allclose(model.coef_, weights[:3].T, rtol=1e-9)
    assert_allclose(model.intercept_, weights[3] if fit_intercept else 0, rtol=1e-9)
    assert_allclose(model.costs_, costs, rtol=1e-9)
    assert model.n_iter_ == epochs


def test_adam_matches_pytorch_step_for_step():
    torch = pytest.importorskip("torch")
    X, y = noisy()
    layer = torch.nn.Linear(3, 1, dtype=torch.float64)
    for parameter in layer.parameters():
        torch.nn.init.zeros_(parameter)
    adam = torch.optim.Adam(layer.parameters(), lr=0.05)
    for epoch in range(1, 501):
        adam.zero_grad()
        (torch.nn.MSELoss()(layer(torch.from_numpy(X))[:, 0], torch.from_numpy(y)) / 2).backward()
        adam.step()
        model = GradientDescent(optimizer="adam", learning_rate=0.05, epochs=epoch, tol=0).fit(X, y)
        assert_allclose(model.coef_, layer.weight.detach().numpy()[0], rtol=0, atol=1e-12)
        assert_allclose(model.intercept_, layer.bias.item(), rtol=0, atol=1e-12)


@both
@settings(max_examples=30, derandomize=True, deadline=None)
@given(exponents=st.lists(st.integers(-200, 200), min_size=1, max_size=8), y_exponent=st.integers(-90, 90))
def test_defaults_reach_the_least_squares_fit_in_any_units(optimizer, exponents, y_exponent):
    X, y, slopes = with_known_fit(np.random.default_rng(len(exponents)), 50, len(exponents))
    x_unit, y_unit = 10.0 ** np.array(exponents), 10.0**y_exponent
    model = GradientDescent(optimizer=optimizer).fit(X * x_unit, y * y_unit)
    assert_allclose(model.coef_ * x_unit / y_unit, slopes, atol=1e-8)
    assert_allclose(model.intercept_ / y_unit, 3, atol=1e-7)
    assert_allclose(model.costs_[-1] / y_unit**2, np.mean((3 + X @ slopes - y) ** 2) / 2, rtol=1e-9)


@both
def test_defaults_reach_ols_on_the_unscaled_house_prices(optimizer, kaggle_folder):
    columns = ["FullBath", "LotArea", "YearBuilt"]
    train, test = (pd.read_csv(kaggle_folder / f"{name}.csv") for name in ("train", "test"))
    X, y, every_house = train[columns], train["SalePrice"], pd.concat([train[columns], test[columns]])
    expected = fastreg.OLS().fit(X, y).predict(every_house)
    assert np.abs(GradientDescent(optimizer=optimizer).fit(X, y).predict(every_house) - expected).max() < 0.01
    b = fastreg.ols(X.assign(one=1), y, method="adam" if optimizer == "adam" else "gradient_descent")
    assert np.abs(every_house.assign(one=1) @ b - expected).max() < 0.01


@both
def test_a_timestamp_and_targets_of_unlike_size(optimizer):
    t = 1.7e9 + np.arange(1000.0)[:, None]
    model = GradientDescent(optimizer=optimizer).fit(t, (t - 1.7e9) * [1e9, 1e-9, 0])
    assert_allclose(model.coef_[:, 0], [1e9, 1e-9, 0], rtol=1e-8)


@both
@pytest.mark.parametrize("tol", [0, 1e-10])
def test_dependent_and_constant_columns_still_give_the_fit(optimizer, tol):
    X, y, slopes = with_known_fit(np.random.default_rng(1), 60, 3)
    rounding_noise = np.resize([0.1 + 0.2, 0.3], 60)
    wider = np.column_stack([X, X[:, 0] + X[:, 1], np.zeros(60), np.full(60, 0.1), rounding_noise])
    model = GradientDescent(optimizer=optimizer, tol=tol).fit(wider, y)
    assert_allclose(model.predict(wider), 3 + X @ slopes, atol=1e-8)
    assert_array_equal(model.coef_[-3:], 0)
    assert np.abs(model.coef_).max() < 10


@both
def test_a_constant_target_and_a_single_row(optimizer):
    X, _ = noisy()
    assert_array_equal(GradientDescent(optimizer=optimizer).fit(X, np.full(200, 0.1)).predict(X), 0.1)
    assert_allclose(GradientDescent(optimizer=optimizer).fit(X[:1], [7]).predict(X[:1]), 7)


@both
@pytest.mark.parametrize("rate", ["auto", 0.05])
def test_costs_of_a_perfect_fit_are_never_negative(optimizer, rate):
    X, _ = noisy()
    model = GradientDescent(optimizer=optimizer, learning_rate=rate, epochs=20_000, tol=0).fit(X, X @ SLOPES)
    assert 0 <= model.costs_.min() < 1e-13


def test_chosen_steps_only_lower_the_cost():
    X, y = noisy()
    costs = GradientDescent().fit(X.cumsum(axis=1), y).costs_
    assert len(costs) > 10
    assert np.diff(costs).max() < 1e-13 * costs[0]


def test_stops_at_the_first_epoch_within_tol():
    X, y = noisy()

    def relative_gradient(model):
        return np.linalg.norm(X.T @ (model.predict(X) - y)) / np.linalg.norm(X.T @ y)

    model = GradientDescent(learning_rate=0.05, tol=1e-4, epochs=10**15, fit_intercept=False).fit(X, y)
    assert relative_gradient(model) <= 1e-4
    with pytest.warns(ConvergenceWarning, match="raise epochs"):
        model.set_params(epochs=model.n_iter_ - 1).fit(X, y)
    assert relative_gradient(model) > 1e-4


@both
def test_auto_iterates_and_warns_when_epochs_run_out(optimizer):
    X, y, slopes = with_known_fit(np.random.default_rng(2), 20, 6)
    with pytest.warns(ConvergenceWarning, match="in 2 epochs"):
        model = GradientDescent(optimizer=optimizer, epochs=2).fit(X, y)
    assert np.abs(model.coef_ - slopes).max() > 0.01
    assert_allclose(model.costs_[-1], np.mean((model.predict(X) - y) ** 2) / 2)


def start_and_end(span, rows=2000):
    rng = np.random.default_rng(0)
    start, length = 1.7e9 + rng.uniform(0, span, rows), rng.uniform(10, 100, rows)
    return np.c_[start, start + length], start + 4 * length + rng.normal(size=rows)


@both
@pytest.mark.parametrize("span", [3e7, 3e9, 3e12])
def test_a_flat_cost_above_its_least_is_not_convergence(optimizer, span):
    X, y = start_and_end(span)
    with warnings.catch_warnings(record=True, action="always") as seen:
        error = fastreg.mse(y, GradientDescent(optimizer=optimizer).fit(X, y).predict(X))
    has_warned = any(each.category is ConvergenceWarning for each in seen)
    assert has_warned or error <= 1.001 * fastreg.training_mse(np.c_[X, np.ones(len(X))], y)


def test_nor_is_it_at_a_given_rate():
    t = 1.7e9 + np.arange(1000.0)[:, None]
    with pytest.warns(ConvergenceWarning, match="learning_rate='auto'"):
        GradientDescent(learning_rate=1 / 1.7e9**2).fit(t, 1e7 + t[:, 0] - 1.7e9)


@both
@settings(max_examples=25)
@given(st.integers(0, 12), st.integers(0, 7), st.booleans(), st.integers(0, 99))
def test_convergence_means_the_least_error(optimizer, closeness, quietness, dependent, seed):
    rng = np.random.default_rng(seed)
    Z, noise = rng.normal(size=(40, 3)), 10.0**-quietness * rng.normal(size=40)
    X = np.c_[Z[:, 0], Z[:, 0] + 10.0**-closeness * Z[:, 1], Z[:, 2]]
    y = X @ SLOPES + noise
    least = fastreg.training_mse(np.c_[X, np.ones(40)], y)
    X = np.c_[X, 2 * X[:, 2]] if dependent else X
    with warnings.catch_warnings(record=True, action="always", category=ConvergenceWarning) as warned:
        error = fastreg.mse(y, GradientDescent(optimizer=optimizer, epochs=20_000).fit(X, y).predict(X))
    assert not (warned and closeness <= 1)
    assert warned or error <= least * 1.001


@both
def test_a_column_that_varies_in_its_last_digits_is_not_constant(optimizer):
    steps = np.arange(100.0)
    model = GradientDescent(optimizer=optimizer).fit(2.0**48 + steps[:, None], 3 * steps)
    assert_allclose(model.coef_, [3], rtol=1e-8)


@both
def test_a_perfect_fit_on_dependent_timestamps_converges(optimizer):
    X, _ = start_and_end(100)
    X = np.c_[X, X[:, 1] - X[:, 0]]
    assert_allclose(GradientDescent(optimizer=optimizer).fit(X, X[:, 2]).predict(X), X[:, 2], atol=1e-5)


def test_divergence_names_the_largest_stable_rate_and_keeps_the_earlier_fit():
    X, y = np.array([[2.0], [-2.0]]), np.array([2.0, -2.0])
    model = GradientDescent(learning_rate=0.499).fit(X, y)
    with pytest.raises(ValueError, match=r"diverged .* lower learning_rate to below 0\.5,"):
        model.set_params(learning_rate=0.501, epochs=5, tol=0).fit(np.c_[X, [0, 0]], y)
    assert_allclose(model.predict(X), y)


def test_overflow_is_an_error():
    X, y = noisy()
    with pytest.raises(ValueError, match=r"diverged .* lower learning_rate"):
        GradientDescent(optimizer="adam", learning_rate=1e200).fit(X, y)
    with pytest.raises(ValueError, match="overflow float64"):
        GradientDescent(learning_rate=0.1).fit(X * 1e200, y)
    with pytest.raises(ValueError, match="coefficients overflow"):
        GradientDescent().fit(X * 1e-200, y * 1e200)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("optimizer", ["sgd", None]),
        ("learning_rate", [0, -1, np.nan, np.inf, "fast", None, True]),
        ("epochs", [0, 2.5, "10", None]),
        ("tol", [-1, np.nan, None]),
        ("fit_intercept", ["no"]),
    ],
)
def test_bad_parameters_are_named(name, values):
    for value in values:
        with pytest.raises((ValueError, TypeError), match=name):
            GradientDescent(**{name: value}).fit(*noisy())


def test_pickles_without_the_data():
    X, y = noisy(50_000)
    model = GradientDescent().fit(X, y)
    saved = pickle.dumps(model)
    assert len(saved) < 5000
    assert_array_equal(pickle.loads(saved).predict(X), model.predict(X))


@pytest.mark.parametrize("method", ["gradient_descent", "adam"])
def test_the_ols_methods_warn_when_they_cannot_converge(method):
    x = np.linspace(1, 2, 50)
    with pytest.warns(UserWarning, match="use method='auto'") as caught:
        fastreg.ols(np.vander(x, 10), np.sin(30 * x), method=method)
    assert caught[0].filename == __file__


@pytest.mark.slow
def test_the_ols_methods_do_not_load_scikit_learn():
    code = "import sys, fastreg; fastreg.ols([[1]], [2], method='adam'); print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
