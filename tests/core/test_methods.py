"""One contract, across every registered method."""

import numpy as np
import pandas as pd
import pytest
from oracles import digits, easy, rational, with_ones

import fastreg
from fastreg.catalog import exact


def every(problem):
    return pytest.mark.parametrize("method", fastreg.methods(problem))


def enough(method):
    return 8 if method in ("gradient_descent", "adam") else 12


@every("ols")
@pytest.mark.parametrize("shape", [(), (1,), (3,)])
def test_ols_is_exact_on_an_easy_problem(method, shape, rng):
    X, _ = easy(rng)
    y = X @ rng.normal(size=(4, *shape)) + rng.normal(size=(200, *shape))
    b = fastreg.ols(X, y, method=method)
    assert b.shape == (4, *shape) and b.dtype == np.float64
    assert digits(b, X, y) >= enough(method)


@every("gls")
@pytest.mark.parametrize("form", ["none", "vector", "zeros", "dense", "singular"])
def test_gls_is_exact_on_an_easy_problem(method, form, rng):
    X, y = easy(rng, 40)
    A = rng.integers(-3, 4, (40, 12 if form == "singular" else 80)).astype(float)
    W = {"none": None, "vector": rng.uniform(1, 3, 40), "zeros": np.arange(40) % 3.0}.get(form, A @ A.T)
    assert digits(fastreg.gls(X, y, W, method=method), X, y, W) >= 12


@every("mse")
def test_mse_is_exact(method, rng):
    y, y_hat = rng.normal(size=(2, 333))
    error = fastreg.mse(y, y_hat[:, None], method=method)
    assert type(error) is float
    assert error == pytest.approx(float(np.mean((rational(y) - rational(y_hat)) ** 2)), rel=1e-14)


@every("training_mse")
@pytest.mark.parametrize("shape", [(), (2,)])
def test_training_mse_is_exact(method, shape, rng):
    X, y = rng.normal(size=(90, 3)), rng.normal(size=(90, *shape))
    assert fastreg.training_mse(X, y, method=method) == pytest.approx(exact.solve(X, y).mse, rel=1e-13)


@every("ols")
def test_house_prices(method, kaggle_folder):
    houses = pd.read_csv(kaggle_folder / "train.csv")
    X, y = with_ones(houses[["FullBath", "LotArea", "YearBuilt"]]), houses["SalePrice"]
    b = fastreg.ols(X, y, method=method)
    assert b == pytest.approx([53655.1953, 1.68759181, 909.143374, -1712966.04], rel=1e-8)
    assert fastreg.mse(y, X @ b) ** 0.5 == pytest.approx(59147.359, abs=1e-3)


@pytest.mark.parametrize(
    ("problem", "method"),
    [(name, method) for name in ("ols", "gls", "mse", "training_mse") for method in fastreg.methods(name)],
)
def test_inputs_are_checked_and_never_written(problem, method, rng):
    X, y = easy(rng, 30)
    arguments = {"mse": [y, y + 1], "gls": [X, y, np.full(30, 2.0)]}.get(problem, [X, y])
    before = [each.copy() for each in arguments]
    getattr(fastreg, problem)(*arguments, method=method)
    assert all(map(np.array_equal, arguments, before))
    y[7] = np.nan
    with pytest.raises(ValueError, match=r"y contains NaN .* at row 7"):
        getattr(fastreg, problem)(*arguments, method=method)


@pytest.mark.parametrize("method", ["naive", "numpy", "cholesky", "qr", "numba", "via_gls"])
@pytest.mark.parametrize("X", [np.eye(3, 2) * [1, 0], np.eye(3, 5)])
def test_a_textbook_failure_points_to_auto(method, X):
    with pytest.raises(np.linalg.LinAlgError, match="method='auto'"):
        fastreg.ols(X, np.ones(3), method=method)


def test_an_unknown_name_lists_the_right_ones(rng):
    with pytest.raises(ValueError, match=r"method 'lu' is unknown for ols; .*cholesky"):
        fastreg.ols(*easy(rng), method="lu")
    with pytest.raises(ValueError, match=r"problem 'lasso' is unknown; .*gls"):
        fastreg.methods("lasso")
