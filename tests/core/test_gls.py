import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.signal
import scipy.sparse
from gls_cases import FORMS, MATRIX_FORMS, covariance_of, definite, weighting_of
from hypothesis import given
from hypothesis import strategies as st
from oracles import coefficients, conditioned, digits, easy, least_norm, with_ones

import fastreg
from fastreg.bench.memory import peak_bytes
from fastreg.catalog import Workload
from fastreg.covariance import AR, Banded, BlockDiagonal, Toeplitz
from fastreg.covariance.dense import Dense
from fastreg.covariance.weighting import one_of
from fastreg.solver.sources.generalised.blocks import add_sums
from fastreg.threads import reduce_in_turn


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


def test_blocks_large_enough_for_lapack(rng):
    blocks = [definite(rng, 150), 2.0, definite(rng, 99).tolist()]
    X, y = easy(rng, 250)
    W = np.linalg.inv(scipy.linalg.block_diag(*blocks))
    assert digits(fastreg.gls(X, y, covariance=BlockDiagonal(blocks)), X, y, W) >= 12


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.filterwarnings("ignore::fastreg.RankWarning")
@pytest.mark.parametrize("form", MATRIX_FORMS)
@pytest.mark.parametrize(("p", "targets"), [(3000, 1), (2, 3000)])
def test_many_columns_need_no_square_of_them(p, targets, form, rng):
    X, Y = rng.normal(size=(30, p)), rng.normal(size=(30, targets))
    ours, dense = weighting_of(form, 30, rng)
    W = dense["weights"] if "weights" in dense else np.linalg.inv(dense["covariance"])
    root = np.linalg.cholesky(W).T
    assert fastreg.gls(X, Y, **ours) == pytest.approx(np.linalg.lstsq(root @ X, root @ Y)[0], abs=1e-12)
    assert peak_bytes(lambda: fastreg.gls(X, Y, **ours)) < 20 * (X.nbytes + Y.nbytes)


@pytest.mark.parametrize("form", MATRIX_FORMS)
def test_whitening_is_by_the_lower_cholesky_factor(form, rng):
    ours, dense = weighting_of(form, 70, rng)
    covariance = dense["covariance"] if "covariance" in dense else np.linalg.inv(dense["weights"])
    values = rng.normal(size=(70, 11))
    expected = np.linalg.solve(np.linalg.cholesky(covariance), values)
    assert one_of(**ours).checked(70).whiten(values) == pytest.approx(expected, abs=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, 2, 7, 150])
def test_ar_of_any_order_across_runs_and_parts(order, rng):
    X, y = easy(rng, 70_000, 2)
    phi = rng.uniform(-0.9, 0.9, order) / order
    response = scipy.signal.lfilter([1], [1, *-phi], np.eye(1, 20_000)[0])
    corner = scipy.linalg.toeplitz([response[k:] @ response[: len(response) - k] for k in range(order)])
    Z = np.column_stack([X, y])
    white = scipy.signal.lfilter([1, *-phi], [1], Z, axis=0)
    white[:order] = np.linalg.solve(np.linalg.cholesky(corner), Z[:order])
    expected = fastreg.ols(white[:, :2], white[:, 2])
    assert fastreg.gls(X, y, covariance=AR(phi)) == pytest.approx(expected, rel=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "n", "p"), [("W", 900, 3), ("W", 900, 12), ("sparse W", 50_000, 9), ("AR", 50_000, 9)]
)
def test_the_same_bits_on_any_number_of_threads(form, n, p, rng):
    X, y = easy(rng, n, p)
    W = scipy.sparse.diags_array([-1.0, 3.0, -1.0], offsets=[-1, 0, 1], shape=(n, n))
    given = {"covariance": AR(0.5)} if form == "AR" else {"weights": W.toarray() if form == "W" else W}
    b = fastreg.gls(X + 5, y, **given)
    with fastreg.thread_limit(1):
        assert np.array_equal(fastreg.gls(X + 5, y, **given), b)
    if form != "AR":
        WX = W @ (X + 5)
        assert b == pytest.approx(np.linalg.solve(WX.T @ (X + 5), WX.T @ y), rel=1e-10)


def test_an_untidy_sparse_w_is_left_as_it_was(rng):
    X, y = easy(rng, 3, 1)
    W = scipy.sparse.csr_array(([1.0, 2, 2, 0, 3, 1, 5], [1, 0, 0, 2, 1, 0, 2], [0, 4, 6, 7]))
    indices, expected = W.indices.copy(), least_norm(X, y, W.toarray())
    assert fastreg.gls(X, y, W) == pytest.approx(expected, rel=1e-13)
    assert np.array_equal(W.indices, indices)


@pytest.mark.parametrize("reach", [1, 64, 65, 30_000])
@pytest.mark.parametrize("index_type", ["i4", "i8"])
def test_a_sparse_w_of_any_reach(reach, index_type, rng):
    X, y = easy(rng, 40_001, 3)
    ties = scipy.sparse.diags_array(rng.uniform(-1, 1, len(X) - reach), offsets=reach)
    W = (ties + ties.T + 3 * scipy.sparse.eye_array(len(X))).tocsr()
    W.indptr, W.indices = W.indptr.astype(index_type), W.indices.astype(index_type)
    WX = W @ (X + 3)
    assert fastreg.gls(X + 3, y, W) == pytest.approx(np.linalg.solve(WX.T @ (X + 3), WX.T @ y), rel=1e-11)


@pytest.mark.parametrize("form", ["Banded", "BlockDiagonal"])
def test_whitening_goes_on_from_one_chunk_to_the_next(form, rng):
    X, y = easy(rng, 60_000, 5)
    if form == "Banded":
        covariance = Banded(np.vstack([np.full(len(X), 8.0), rng.uniform(-1, 1, (3, len(X)))]))
    else:
        covariance = BlockDiagonal([definite(rng, size) for size in (1, 17, 7, 35)] * 1000)
    white = covariance.whiten(np.column_stack([X + 5, y]))
    expected = fastreg.ols(white[:, :-1], white[:, -1])
    assert fastreg.gls(X + 5, y, covariance=covariance) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("n", [1, 2, 4, 5, 7, 50, 320, 321])
@pytest.mark.parametrize("width", [1, 4, 13, 110])
def test_a_dense_covariance_whitens_alike_at_any_size(n, width, rng):
    covariance, values = definite(rng, n), rng.normal(size=(n, width))
    expected = np.linalg.solve(np.linalg.cholesky(covariance), values)
    assert Dense.of("covariance", covariance).whiten(values) == pytest.approx(expected, abs=1e-13)


def test_blocks_may_have_any_order_and_dtype(rng):
    X, y = easy(rng, 12, 2)
    blocks = [definite(rng, 3) for _ in range(4)]
    given = [blocks[0].T, blocks[1].astype(int), blocks[2].astype(">f8"), np.repeat(blocks[3], 2, 1)[:, ::2]]
    expected = least_norm(X, y, covariance=scipy.linalg.block_diag(*blocks))
    assert fastreg.gls(X, y, covariance=BlockDiagonal(given)) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("form", MATRIX_FORMS)
def test_the_short_cut_gives_the_bits_of_the_general_route(form, rng):
    X, y = easy(rng, 90, 4)
    ours, _ = weighting_of(form, 90, rng)
    assert np.array_equal(fastreg.gls(X + 5, y, **ours), fastreg.gls(X + 5, y[:, None], **ours)[:, 0])


def test_the_rounding_of_many_chunks_does_not_pile_up():
    """A running total would be wrong in its twelfth digit."""
    chunks = [(np.array([0.1]),) for _ in range(2**17)]
    assert reduce_in_turn(chunks, add_sums)[0] == pytest.approx(0.1 * 2**17, rel=1e-15)
