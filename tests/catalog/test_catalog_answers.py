import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st

from fastreg.bench import overlay
from fastreg.bench.memory import peak_bytes
from fastreg.catalog import PROBLEMS, Workload, bind, exact, synthetic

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
    "gls_sparse": lambda W: {"weights": W.toarray()},
    "gls_covariance": lambda matrix: {"covariance": matrix},
    "gls_ar": lambda rho: {"weights": ar_weights(25, rho[0])},
    "gls_banded": lambda bands: {"covariance": banded_matrix(bands)},
    "gls_blocks": lambda blocks: {"covariance": scipy.linalg.block_diag(*blocks)},
    "gls_toeplitz": lambda column: {"covariance": scipy.linalg.toeplitz(column)},
}


@pytest.mark.parametrize("data", ["correlated", "independent"])
@pytest.mark.parametrize("problem", DENSE_FORMS)
def test_constructed_answer_is_the_exact_solution(problem, data):
    instance = Workload(problem, 25, 3, data).instance()
    X, y, *structure = instance.inputs
    solution = fraction_solution(X, y, **DENSE_FORMS[problem](*structure))
    assert all((value * 32).denominator == 1 for value in solution)
    assert instance.digits(solution.astype(float)) == 15


@pytest.mark.parametrize("problem", list(DENSE_FORMS)[1:])
def test_ignoring_the_weights_is_wrong(problem):
    instance = Workload(problem, 2000, 4).instance()
    assert instance.digits(np.linalg.lstsq(*instance.inputs[:2])[0]) < 4


@pytest.mark.parametrize(
    ("problem", "n", "p", "data"),
    [
        ("ols", 600, 128, "correlated"),
        ("ols", 301, 20, "one-hot"),
        ("gls", 301, 20, "one-hot"),
        ("ols", 301, 1, "correlated"),
        *(("ols", 301, 6, data) for data in ("int64", "8 targets", "strided view", "float32")),
        pytest.param("ols", 1_000_001, 3, "correlated", marks=pytest.mark.slow),
        pytest.param("gls", 300_000, 3, "correlated", marks=pytest.mark.slow),
    ],
)
def test_construction_stays_exact(problem, n, p, data):
    instance = Workload(problem, n, p, data).instance()
    arrays = (np.asarray(array, float) for array in instance.inputs)
    assert instance.digits(exact.solve(*arrays).coefficients) == 15


def test_the_default_data_is_correlated_uncentred_and_noisy():
    X, y = Workload("ols", 5000, 20).instance().inputs
    ones, others = X[:, 0], X[:, 1:]
    assert (ones == 1).all()
    assert 10 < np.linalg.cond(np.corrcoef(others.T)) ** 0.5 < 100
    assert np.median(np.abs(others.mean(axis=0)) / others.std(axis=0)) > 2
    assert 0.3 < np.linalg.lstsq(X, y)[1][0] / len(y) / y.var() < 0.7


def test_one_hot_data_has_a_full_set_of_indicators():
    X, _ = Workload("ols", 500, 20, "one-hot").instance().inputs
    assert (X[:, 1:11].sum(axis=1) == X[:, 0]).all()
    assert X[:, 1:11].any(axis=0).all()
    assert np.linalg.matrix_rank(X) == 19


def with_ones(X):
    return np.column_stack([X, np.ones(len(X))])


def fraction_ridge(X, y, penalties):
    X = rational(X)
    return solve_exactly(X.T @ X + np.diag(rational(penalties)), X.T @ rational(y))[:, 0]


@pytest.mark.parametrize("n", [13, 300])
@pytest.mark.parametrize(("problem", "intercept"), [("ridge", False), ("ridge_fit", True)])
def test_ridge_answer_is_the_exact_solution(problem, intercept, n):
    instance = Workload(problem, n, 3).instance()
    X, y, alpha = instance.inputs
    X = with_ones(X) if intercept else X
    solution = fraction_ridge(X, y, [alpha] * 3 + [0] * intercept)
    assert all((value * 32).denominator == 1 for value in solution)
    assert instance.digits(solution.astype(float)) == 15
    assert instance.digits(np.linalg.lstsq(X, y)[0]) < 4


def test_leave_one_out_answer_equals_refitting_in_fractions():
    instance = Workload("ridge_cv", 12, 2).instance()
    X, y, alphas = instance.inputs
    X = with_ones(X)

    def error_without(row, alpha):
        b = fraction_ridge(np.delete(X, row, axis=0), np.delete(y, row), [alpha, alpha, 0])
        return Fraction(y[row]) - rational(X[row]) @ b

    score, alpha = max((-sum(error_without(row, a) ** 2 for row in range(12)) / 12, a) for a in alphas)
    answer = np.append(fraction_ridge(X, y, [alpha, alpha, 0]), score).astype(float)
    assert instance.digits(answer) > 14
    answer[-1] *= 1.001
    assert instance.digits(answer) < 4


def fraction_variances(problem, X, y, clusters=None):
    """Each form gives every pair of rows a weight, which multiplies the product of their residuals."""
    n, k = X.shape
    residuals = rational(y) - rational(X) @ fraction_solution(X, y)
    X = rational(X)
    influence = solve_exactly(X.T @ X, X.T)
    if problem == "stderr":
        return (influence**2).sum(axis=1) * (residuals @ residuals) / (n - k)
    if problem == "stderr_hc1":
        weights = np.diag([Fraction(n, n - k)] * n)
    elif problem == "stderr_hc3":
        weights = np.diag(1 / (1 - (X * influence.T).sum(axis=1)) ** 2)
    elif problem == "stderr_cluster":
        count = len(set(clusters))
        weights = (clusters[:, None] == clusters) * Fraction(count * (n - 1), (count - 1) * (n - k))
    else:
        width = synthetic.inference.LAGS + 1
        weights = scipy.linalg.toeplitz([Fraction(max(width - lag, 0), width) for lag in range(n)])
    scores = influence * residuals
    return (scores @ weights * scores).sum(axis=1)


@pytest.mark.parametrize("problem", [name for name in PROBLEMS if name.startswith("stderr")])
def test_standard_errors_equal_fractions(problem):
    instance = Workload(problem, 41, 4).instance()
    X, y, *clusters = instance.inputs
    errors = np.sqrt(fraction_variances(problem, with_ones(X), y, *clusters).astype(float))[:-1]
    assert instance.digits(errors) > 14
    errors[errors.argmin()] *= 1.001
    assert instance.digits(errors) < 4


def test_indicators_have_no_standard_errors_to_score():
    instance = Workload("stderr", 41, 6, "one-hot").instance()
    X, y = instance.inputs
    variances = fraction_variances("stderr", with_ones(X[:, 1:]), y)[2:5]
    assert instance.digits(np.append([np.nan] * 3, np.sqrt(variances.astype(float)))) > 14


@pytest.mark.parametrize("data", ["correlated", "one-hot"])
def test_sparse_answer_is_the_exact_solution(data):
    instance = Workload("ols_sparse", 401, 30, data).instance()
    X, y = instance.inputs
    assert (X.sum(axis=1) == synthetic.fits.CATEGORIES).all()
    assert instance.digits(exact.solve(X.toarray(), y).coefficients) > 14.5


@pytest.mark.parametrize("data", ["correlated shuffled", "timestamps"])
def test_the_worst_group_counts(data):
    instance = Workload("ols_by", 95, 3, data).instance()
    X, y, groups = instance.inputs
    answer = np.array([fraction_solution(X[groups == key], y[groups == key]) for key in range(3)], float)
    assert instance.digits(answer) == 15
    answer[1] *= 1.001
    assert instance.digits(answer) == pytest.approx(3)


@pytest.mark.parametrize("data", ["correlated", "outlier", "timestamps"])
def test_full_windows_are_scored_against_their_own_rows(data):
    instance = Workload("rolling_ols", 30, 3, data, parameters=(("window", 12),)).instance()
    X, y, window = instance.inputs
    answer = np.full((30, 3), np.nan)
    for end in range(window, 31):
        answer[end - 1] = fraction_solution(X[end - window : end], y[end - window : end])
    assert instance.digits(answer) == 15
    assert instance.digits(np.vstack([answer[:window], answer[window - 1 : -1]])) < 4


def test_the_descent_is_scored_at_its_last_epoch():
    instance = Workload("descent", 40, 3).instance()
    X, y = map(rational, instance.inputs)
    rate, b = Fraction(synthetic.fits.LEARNING_RATE) / 40, rational(np.zeros(3))
    gram, moments = X.T @ X * rate, X.T @ y * rate
    for _ in range(synthetic.fits.EPOCHS):
        b = np.array([Fraction(round(value * 2**100), 2**100) for value in b - gram @ b + moments])
    assert instance.digits(b.astype(float)) > 13.5
    assert instance.digits(np.linalg.lstsq(*instance.inputs)[0]) < 4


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
    output[:, 1] += 0.01 * np.abs(output).max() * np.sin(np.arange(500))
    assert instance.digits(output) < 4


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
