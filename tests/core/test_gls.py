import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.signal
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from oracles import coefficients, conditioned, digits, easy, least_norm, with_ones

import fastreg
from fastreg.bench.memory import peak_bytes
from fastreg.catalog import Workload
from fastreg.covariance import AR, Banded, BlockDiagonal, Toeplitz

FORMS = ["variances", "dense", "AR", "Banded", "BlockDiagonal", "Toeplitz"]


def definite(rng, size):
    A = rng.integers(-3, 4, (size, 2 * size + 1)) * 1.0
    return A @ A.T + np.eye(size)


def covariance_of(form, n, rng):
    """As fastreg takes it, and as a dense matrix."""
    if form == "variances":
        variances = rng.uniform(1, 9, n)
        return variances, np.diag(variances)
    if form == "dense":
        return (definite(rng, n),) * 2
    if form == "Banded":
        bands = np.vstack([np.full(n, 8.0), rng.integers(-1, 2, (min(n - 1, 3), n))])
        lower = sum(np.diag(band[: n - k], -k) for k, band in enumerate(bands))
        return Banded(bands), lower + np.tril(lower, -1).T
    if form == "BlockDiagonal":
        edges = np.unique([0, n, *rng.integers(0, n, n // 3)])
        blocks = [definite(rng, size) for size in np.diff(edges)]
        return BlockDiagonal(blocks), scipy.linalg.block_diag(*blocks)
    if form == "Toeplitz":
        column = 1 / np.arange(1, n + 1)
        return Toeplitz(column), scipy.linalg.toeplitz(column)
    phi = [0.5, -0.3, 0.2]
    response = scipy.signal.lfilter([1], [1, *np.negative(phi)], np.eye(1, 400 + n)[0])
    return AR(phi), scipy.linalg.toeplitz([response[k:] @ response[: len(response) - k] for k in range(n)])


@pytest.mark.parametrize("method", fastreg.methods("gls"))
@pytest.mark.parametrize("form", FORMS)
def test_every_form_and_method_against_rational_arithmetic(form, method, rng):
    X, y = easy(rng, 14, 3)
    covariance, dense = covariance_of(form, 14, rng)
    model = fastreg.GLS(covariance=covariance, method=method).fit(X, y)
    assert coefficients(model) == pytest.approx(least_norm(X, y, covariance=dense, intercept=True), rel=1e-11)


@given(st.sampled_from(FORMS), st.integers(1, 20), st.integers(0, 300), st.integers(1, 3), st.booleans())
def test_every_form_at_any_shape(form, p, spare, targets, as_frame):
    rng, n = np.random.default_rng(spare), 2 * p - 1 + spare
    X, Y = rng.normal(size=(n, p)), rng.normal(size=(n, targets))
    covariance, dense = covariance_of(form, n, rng)
    given, W = pd.DataFrame(X) if as_frame else X, np.linalg.inv(dense)
    assert digits(fastreg.gls(given, Y, covariance=covariance), X, Y, W) >= 11
    model = fastreg.GLS(covariance=covariance, fit_intercept=False, stderr=True).fit(given, Y)
    assert digits(model.coef_.T, X, Y, W) >= 11


@given(
    st.integers(1, 40),
    st.integers(0, 300),
    st.sampled_from(["C", "F", "f4", "frame", "sparse"]),
    st.booleans(),
)
def test_a_weight_matrix_at_any_shape(p, spare, form, uncentred):
    rng, n = np.random.default_rng(spare), 2 * p - 1 + spare
    X, y = easy(rng, n, p)
    if uncentred:
        X[:, 0], X[:, 1:] = 1, X[:, 1:] + 10
    W = definite(rng, n)
    forms = {
        "C": W,
        "F": W.T,
        "f4": W.astype("f4"),
        "frame": pd.DataFrame(W),
        "sparse": scipy.sparse.coo_matrix(W),
    }
    assert digits(fastreg.gls(X, y, forms[form]), X, y, W) >= 11


def test_a_weight_matrix_does_not_square_the_condition_number(rng):
    X, y = conditioned(rng, 200, 6, 1e7, 0)
    W = definite(rng, 200)
    assert digits(fastreg.gls(X, y, W), X, y, W) >= 7.5


@pytest.mark.parametrize("form", [*FORMS, "W"])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_never_matter(form, unit, rng):
    X, y = easy(rng, 50, 3)
    given = {"weights": definite(rng, 50)} if form == "W" else {"covariance": covariance_of(form, 50, rng)[0]}
    units = np.array([unit, 1, 1 / unit])
    assert fastreg.gls(X * units, y, **given) * units == pytest.approx(fastreg.gls(X, y, **given), rel=1e-11)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("n", [3, 12])
def test_dependent_columns_under_every_form(form, n, rng):
    X, y = rng.integers(-9, 9, (n, 4)) * 1.0, rng.normal(size=n)
    X[:, 3] = X[:, 0] + 4 * X[:, 1] + 7
    covariance, dense = covariance_of(form, n, rng)
    with pytest.warns(fastreg.RankWarning):
        model = fastreg.GLS(covariance=covariance).fit(X, y)
    assert coefficients(model) == pytest.approx(least_norm(X, y, covariance=dense, intercept=True), rel=1e-9)


@pytest.mark.parametrize("wrap", [np.array, scipy.sparse.csr_array])
def test_a_singular_weight_matrix(wrap, rng):
    X, y = easy(rng, 12, 2)
    within = np.kron(np.eye(3), np.eye(4) - 1 / 4)
    X = np.column_stack([X, np.repeat([3, 1, 4], 4)])
    with pytest.warns(fastreg.RankWarning, match="in column 2;"):
        assert fastreg.gls(X, y, wrap(within)) == pytest.approx(least_norm(X, y, within), rel=1e-11)
    dummies = np.kron(np.eye(3), np.ones((4, 1)))
    fixed_effects = fastreg.OLS(fit_intercept=False, stderr=True).fit(np.hstack([X[:, :2], dummies]), y)
    model = fastreg.GLS(wrap(within), fit_intercept=False, stderr=True).fit(X[:, :2], y)
    assert model.stderr_ == pytest.approx(fixed_effects.stderr_[:2], rel=1e-10)


def test_a_zero_weight_deletes_the_row(rng):
    X, y = easy(rng, 500)
    weights = np.arange(500) % 2 * 1.0
    X[::2], y[::2] = 1e300, -1e300
    model, kept = fastreg.GLS(weights, stderr=True).fit(X, y), fastreg.OLS(stderr=True).fit(X[1::2], y[1::2])
    assert coefficients(model) == pytest.approx(coefficients(kept), rel=1e-13)
    assert model.stderr_ == pytest.approx(kept.stderr_, rel=1e-13)
    assert fastreg.gls(X, y, weights) == pytest.approx(fastreg.ols(X[1::2], y[1::2]), rel=1e-13)


@pytest.mark.parametrize("method", ["auto", "numpy", "via_ols"])
@pytest.mark.parametrize("name", ["weights", "covariance"])
def test_slight_asymmetry_is_averaged_and_more_is_refused(name, method, rng):
    X, y = easy(rng, 300)
    matrix, noise = definite(rng, 300), rng.integers(-2, 3, (300, 300)) / 2**11
    expected = fastreg.gls(X, y, **{name: matrix})
    assert fastreg.gls(X, y, **{name: matrix + noise - noise.T}, method=method) == pytest.approx(
        expected, rel=1e-11
    )
    matrix[17, 250] += 2e-5 * matrix.max()
    with pytest.raises(ValueError, match=f"{name} is not symmetric"):
        fastreg.gls(X, y, **{name: matrix}, method=method)


def test_blocks_large_enough_for_lapack(rng):
    blocks = [definite(rng, 150), 2.0, definite(rng, 99).tolist()]
    X, y = easy(rng, 250)
    W = np.linalg.inv(scipy.linalg.block_diag(*blocks))
    assert digits(fastreg.gls(X, y, covariance=BlockDiagonal(blocks)), X, y, W) >= 12


@pytest.mark.parametrize(
    ("problem", "form"), [("gls_ar", AR), ("gls_banded", Banded), ("gls_blocks", BlockDiagonal)]
)
def test_long_problems_in_linear_memory(problem, form):
    instance = Workload(problem, 300_000, 9).instance()
    X, y, structure = instance.inputs

    def fit():
        return fastreg.gls(X, y, covariance=form(structure))

    assert instance.digits(fit()) >= 12
    assert peak_bytes(fit) < 3 * X.nbytes


def test_a_long_toeplitz_equals_its_ar_model(rng):
    X, y = easy(rng, 20_000)
    expected = fastreg.gls(X, y, covariance=AR(0.9))
    assert fastreg.gls(X, y, covariance=Toeplitz(0.9 ** np.arange(20_000))) == pytest.approx(
        expected, rel=1e-11
    )


def test_a_covariance_is_not_changed_by_later_edits_to_its_arguments(rng):
    X, y = easy(rng, 5, 2)
    arrays = [np.array([0.5]), np.array([[2.0] * 5, [0.5] * 5]), definite(rng, 5)[None], 0.5 ** np.arange(5)]
    for form, array in zip([AR, Banded, BlockDiagonal, Toeplitz], arrays, strict=True):
        original, covariance = array.copy(), form(array)
        assert np.array_equal(array, original)
        array[:] = np.nan
        assert np.array_equal(
            fastreg.gls(X, y, covariance=covariance), fastreg.gls(X, y, covariance=form(original))
        )


@pytest.mark.filterwarnings("ignore:yule_walker:FutureWarning")
def test_ar_estimate_and_statsmodels(rng):
    sm = pytest.importorskip("statsmodels.api")
    errors = scipy.signal.lfilter([1], [1, -0.6, 0.2], rng.normal(size=20_000))
    estimate = AR.estimate(errors * 1e200, 2).coefficients
    assert estimate == pytest.approx([0.6, -0.2], abs=0.02)
    assert estimate == pytest.approx(sm.regression.yule_walker(errors, 2, "mle")[0], rel=1e-10)


@pytest.mark.parametrize("form", FORMS)
def test_standard_errors_match_statsmodels(form, rng):
    sm = pytest.importorskip("statsmodels.api")
    X, y = easy(rng, 80)
    covariance, dense = covariance_of(form, 80, rng)
    ours, theirs = (
        fastreg.GLS(covariance=covariance, stderr=True).fit(X, y),
        sm.GLS(y, with_ones(X), dense).fit(),
    )
    assert coefficients(ours) == pytest.approx(theirs.params, rel=1e-10)
    assert [*ours.stderr_, ours.intercept_stderr_] == pytest.approx(theirs.bse, rel=1e-10)


INDEFINITE = np.eye(4) * 2 - 1.5


def off_diagonal(value):
    matrix = np.eye(4)
    matrix[1, 3] = value
    return matrix


@pytest.mark.parametrize("method", ["auto", "numpy"])
@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("weights", lambda: np.ones(3), "weights is for 3 rows, but X has 4"),
        ("weights", lambda: np.ones((4, 3)), "weights must be a square matrix"),
        ("weights", lambda: np.array([1, -2.0, 1, 1]), "negative weight, -2, at row 1"),
        ("weights", lambda: np.array([1, np.inf, 1, 1]), "weights contains infinity at row 1"),
        ("weights", lambda: np.zeros(4), "every weight in weights is zero"),
        ("weights", lambda: -np.eye(4), "diagonal of weights has a negative weight"),
        ("weights", lambda: INDEFINITE, "not positive semi-definite"),
        ("weights", lambda: scipy.sparse.csr_array(INDEFINITE), "not positive semi-definite"),
        ("weights", lambda: scipy.sparse.csr_array(off_diagonal(0.1)), "weights is not symmetric"),
        ("weights", lambda: scipy.sparse.eye(5), "weights has shape"),
        ("weights", lambda: scipy.sparse.csr_array(off_diagonal(np.nan)), "NaN .* at row 1, column 3"),
        ("weights", lambda: off_diagonal(np.nan), "weights contains NaN .* at row 1, column 3"),
        ("weights", lambda: AR(0.5), "pass it as covariance="),
        ("covariance", lambda: off_diagonal(np.inf), "covariance contains infinity at row 1, column 3"),
        ("covariance", lambda: [1, 0, 1, 1], "singular: the variance at row 1 is 0"),
        ("covariance", lambda: INDEFINITE, "covariance is not positive definite"),
        ("covariance", lambda: np.eye(4) - 1 / 4, "singular"),
        ("covariance", lambda: np.broadcast_to(1.0, (4, 10**6)), "must be a square matrix"),
        ("covariance", lambda: AR([1.0]), "non-stationary"),
        ("covariance", lambda: AR([0.7, 0.3]), "non-stationary"),
        ("covariance", lambda: AR([np.nan]), "coefficients contains NaN"),
        ("covariance", lambda: AR.estimate([1, 2, 4], 3), "order must be"),
        ("covariance", lambda: Banded([[1] * 4, [0.9] * 4]), "not positive definite.* at row 2"),
        ("covariance", lambda: Banded([[1, 1, np.nan, 1]]), "bands contains NaN .* column 2"),
        ("covariance", lambda: Banded(np.ones((4, 2))), "pass its transpose"),
        ("covariance", lambda: Banded(np.ones((1, 5))), "covariance is for 5 rows"),
        ("covariance", lambda: BlockDiagonal([np.eye(2), np.ones((2, 2))]), r"blocks\[1\] is not positive"),
        ("covariance", lambda: BlockDiagonal([1, off_diagonal(0.1)]), r"blocks\[1\] is not symmetric"),
        ("covariance", lambda: BlockDiagonal([off_diagonal(np.nan)]), r"blocks\[0\] contains NaN"),
        ("covariance", lambda: BlockDiagonal([np.ones((2, 3))]), r"blocks\[0\] must be a square"),
        ("covariance", lambda: BlockDiagonal([]), "blocks is empty"),
        ("covariance", lambda: Toeplitz([1, 0.9, 0, 0]), "not positive definite.* at row 2"),
        ("covariance", lambda: Toeplitz([1, 0.5]), "covariance is for 2 rows"),
    ],
)
def test_errors_name_the_cause(name, make, message, method):
    with pytest.raises((ValueError, TypeError), match=message):
        fastreg.gls(np.vander(np.arange(4.0), 2), np.array([1.0, 3, 2, 7]), **{name: make()}, method=method)


@pytest.mark.parametrize("form", FORMS)
def test_a_nan_is_named_at_its_place_before_whitening(form, rng):
    X, y = easy(rng, 30)
    X[11, 2] = np.nan
    with pytest.raises(ValueError, match=r"X contains NaN .* at row 11, column 2"):
        fastreg.gls(X, y, covariance=covariance_of(form, 30, rng)[0])


def test_both_arguments_are_an_error():
    with pytest.raises(ValueError, match="weights and covariance are both given"):
        fastreg.gls([[1]], [1], [1], covariance=[1])


def test_what_cannot_fit_in_memory_is_refused_at_once():
    X, y = np.ones((10**6, 1)), np.ones(10**6)
    with pytest.raises(MemoryError, match=r"factoring covariance.* GB"):
        fastreg.gls(X, y, covariance=np.broadcast_to(1.0, (10**6, 10**6)))
    with pytest.raises(MemoryError, match="unlike 'auto'"):
        fastreg.gls(X, y, covariance=AR(0.5), method="qr")
