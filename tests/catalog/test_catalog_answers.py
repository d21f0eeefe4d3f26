import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st

from fastreg import catalog
from fastreg.bench import overlay
from fastreg.bench.memory import peak_bytes
from fastreg.catalog import PROBLEMS, Budget, Workload, bind, contenders, exact, skip_reason

rational = np.frompyfunc(Fraction, 1, 1)


def solve_exactly(A, B):
    M = np.column_stack([A, B])
    for k in range(len(A)):
        M[k] = M[k] / M[k, k]
        for i in set(range(len(A))) - {k}:
            M[i] = M[i] - M[i, k] * M[k]
    return M[:, len(A) :]


def fraction_solution(X, y, weights=None, covariance=None):
    X, y = rational(X), rational(y)
    WX = X if weights is None else rational(weights) @ X
    WX = WX if covariance is None else solve_exactly(rational(covariance), X)
    return solve_exactly(WX.T @ X, WX.T @ y)[:, 0]


def ar_weights(n, rho):
    off_diagonal = np.eye(n, k=1) + np.eye(n, k=-1)
    return np.diag([1, *[1 + rho**2] * (n - 2), 1]) - rho * off_diagonal


def banded_matrix(bands):
    lower = sum(np.diag(band[: len(band) - k], -k) for k, band in enumerate(bands))
    return lower + np.tril(lower, -1).T


DENSE_FORMS = {
    "ols": dict,
    "gls": lambda weights: {"weights": np.diag(weights)},
    "gls_dense": lambda W: {"weights": W},
    "gls_covariance": lambda matrix: {"covariance": matrix},
    "gls_ar": lambda rho: {"weights": ar_weights(25, rho[0])},
    "gls_banded": lambda bands: {"covariance": banded_matrix(bands)},
    "gls_blocks": lambda blocks: {"covariance": scipy.linalg.block_diag(*blocks)},
    "gls_toeplitz": lambda column: {"covariance": scipy.linalg.toeplitz(column)},
}


@pytest.mark.parametrize("problem", DENSE_FORMS)
def test_constructed_answer_is_the_exact_solution(problem):
    instance = Workload(problem, 25, 3).instance()
    X, y, *structure = instance.inputs
    solution = fraction_solution(X, y, **DENSE_FORMS[problem](*structure))
    assert all((value * 32).denominator == 1 for value in solution)
    assert instance.digits(solution.astype(float)) == 15


@pytest.mark.parametrize("problem", list(DENSE_FORMS)[1:])
def test_ignoring_the_weights_is_wrong(problem):
    instance = Workload(problem, 2000, 4).instance()
    assert instance.digits(np.linalg.lstsq(*instance.inputs[:2])[0]) < 4


def test_construction_stays_exact_when_wide():
    instance = Workload("ols", 600, 128).instance()
    assert instance.digits(exact.solve(*instance.inputs).coefficients) == 15


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(0, 10), st.integers(-150, 150), st.sampled_from([0, 1, 2]))
def test_reference_equals_fractions(seed, condition, magnitude, weight_dimensions):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((12, 3)) @ (np.geomspace(1, 0.1**condition, 3)[:, None] * rng.random((3, 3)))
    X, y = X * [1, 10.0**magnitude, 3], rng.standard_normal(12)
    if exact.Basis.of(X).dependent.size:
        X = X + np.eye(12, 3) * X.max(axis=0)
    root = rng.standard_normal((12, 12))
    weights = [None, rng.random(12) + 0.1, root @ root.T + np.eye(12)][weight_dimensions]
    dense = np.diag(weights) if weight_dimensions == 1 else weights
    expected = fraction_solution(X, y, dense).astype(float)
    np.testing.assert_allclose(exact.solve(X, y, weights).coefficients, expected, rtol=3e-16)


def test_exact_product_across_blocks():
    A = np.random.default_rng(0).standard_normal((exact.BLOCK_ROWS + 50, 2)) / 8
    assert (exact.product(A, A) == rational(A.T) @ rational(A) * 4**exact.BITS).all()


def test_error_references_equal_fractions():
    instance = Workload("mse", 301, 1).instance()
    y, y_hat = map(rational, instance.inputs)
    assert instance.expected == float(((y - y_hat) ** 2).sum() / 301)
    assert PROBLEMS["mse"].supplied(*instance.inputs).expected == instance.expected

    instance = Workload("training_mse", 41, 3).instance()
    X, y = instance.inputs
    residuals = rational(y) - rational(X) @ fraction_solution(X, y)
    assert instance.expected == float((residuals**2).sum() / 41) == exact.solve(X, y).mse


@pytest.mark.parametrize("problem", ["ols", "gls"])
def test_nearly_square_sizes_get_a_computed_answer(problem):
    instance = Workload(problem, 7, 5).instance()
    X, y, *structure = instance.inputs
    assert instance.digits(fraction_solution(X, y, **DENSE_FORMS[problem](*structure)).astype(float)) == 15


def test_dependent_columns_are_scored_by_fitted_values():
    instance = Workload("ols", 60, 4, "rank-deficient").instance()
    b = np.linalg.lstsq(*instance.inputs)[0]
    assert instance.digits(b + np.array([5, 0, 0, -5])) > 13
    assert instance.digits(b + np.array([0, 0.01, 0, 0])) < 4
    assert exact.Basis.of(instance.inputs[0]).dependent.tolist() == [0, 3]


@pytest.mark.parametrize("answer", [None, "text", [1.0], np.full(3, np.nan), np.zeros(3), [[1], [2, 3]], 1j])
def test_nonsense_has_no_digits(answer):
    assert Workload("ols", 40, 3).instance().digits(answer) == 0


def test_digits_count_the_scaled_error():
    instance = Workload("ols", 40, 3).instance()
    b = np.linalg.lstsq(*instance.inputs)[0]
    assert instance.digits(b[:, None] * (1 + 1e-7)) == pytest.approx(7, abs=0.01)


@pytest.mark.parametrize(
    "problem", ["normalize", "quadratic", "step", "piecewise_linear", "piecewise_quadratic"]
)
def test_a_spoilt_feature_map_is_wrong(problem):
    instance = Workload(problem, 500, 3).instance()
    output = bind(problem, "numpy_lines", instance.inputs)()
    output[:, 1] += 0.01 * np.sin(np.arange(500))
    assert instance.digits(output) < 4


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("problem", "contender"),
    [
        pytest.param(name, c, id=f"{name}-{c.name}")
        for name in PROBLEMS
        for c in contenders(name)
        if name != "dask"
    ],
)
def test_every_contender_passes_its_instance(problem, contender):
    workload = Workload(problem, 201, PROBLEMS[problem].columns)
    if reason := skip_reason(workload, contender, Budget(10)):
        pytest.skip(reason)
    instance = workload.instance()
    digits = instance.digits(bind(problem, contender.name, instance.inputs)())
    # statsmodels drops the first row of an AR model, and so solves another problem.
    assert digits < 6 if (problem, contender.name) == ("gls_ar", "statsmodels") else digits >= 6


def test_skips_name_their_cause():
    entries = {entry.name: entry for entry in contenders("ols")}
    assert skip_reason(Workload("ols", 100, 5), entries["naive"], Budget()) is None
    assert "over the budget of 0.25 s" in skip_reason(Workload("ols", 10**6, 8), entries["naive"], Budget())
    assert "GB" in skip_reason(Workload("ols", 10**9, 8), entries["auto"], Budget())
    assert "2,000" in skip_reason(Workload("ols", 5000, 4000), entries["auto"], Budget(100))
    missing = catalog.Contender("other", "peer", entries["auto"].cost, "no_such_package")
    assert skip_reason(Workload("ols", 100, 5), missing, Budget()).startswith("absent")


def test_peak_memory_leaves_out_the_inputs():
    X = np.ones((200_000, 8))
    assert peak_bytes(X.copy) == pytest.approx(X.nbytes, rel=0.2)
    assert peak_bytes(X.sum) < 100_000


def test_the_catalog_loads_by_path_without_fastreg():
    code = (
        "import runpy, sys; sys.modules['fastreg'] = type(sys)('empty');"
        "runpy.run_path(sys.argv[1])['overlay']('bench', 'catalog'); catalog = sys.modules['fastreg.catalog'];"
        "instance = catalog.Workload('ols', 50, 3).instance();"
        "assert instance.digits(catalog.bind('ols', 'numpy_lstsq', instance.inputs)()) > 13"
    )
    subprocess.run([sys.executable, "-c", code, overlay.__file__], check=True)
