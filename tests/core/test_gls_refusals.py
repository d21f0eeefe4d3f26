"""Weight matrices and covariances that are refused, and why."""

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.signal
import scipy.sparse
from gls_cases import FORMS, covariance_of, definite, weighting_of
from oracles import easy, least_norm

import fastreg
from fastreg.covariance import AR, Banded, BlockDiagonal, Toeplitz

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


@pytest.mark.parametrize("method", ["auto", "numpy", "via_ols"])
@pytest.mark.parametrize("name", ["weights", "covariance"])
def test_slight_asymmetry_is_averaged_and_more_is_refused(name, method, rng):
    X, y = easy(rng, 300)
    matrix, noise = definite(rng, 300), rng.integers(-2, 3, (300, 300)) / 2**11
    expected = fastreg.gls(X, y, **{name: matrix})
    assert fastreg.gls(X, y, **{name: matrix + noise - noise.T}, method=method) == pytest.approx(
        expected, rel=1e-11
    )
    matrix[17, 250] += 2e-5 * (matrix[17, 17] * matrix[250, 250]) ** 0.5
    with pytest.raises(ValueError, match=f"{name} is not symmetric"):
        fastreg.gls(X, y, **{name: matrix}, method=method)


def one_rank_short(seed, size):
    """Rounding often leaves such a matrix a last pivot that looks fair."""
    rng = np.random.default_rng(seed)
    E = np.cumsum(rng.normal(size=(size - 1, size)), axis=1) * rng.lognormal(size=(size - 1, 1))
    return E.T @ E / size


def as_bands(matrix):
    return [np.append(matrix.diagonal(k), np.zeros(k)) for k in range(len(matrix))]


@pytest.mark.parametrize(
    "build",
    [
        lambda S: BlockDiagonal([np.eye(3), S, np.eye(2)]),
        lambda S: Banded(as_bands(S)),
        lambda S: fastreg.gls(np.ones((9, 1)), np.ones(9), covariance=S),
    ],
)
def test_a_singular_covariance_is_refused_whatever_its_pivots(build):
    for seed in range(300):
        with pytest.raises(ValueError, match=r"(covariance|bands|blocks\[1\]) is not positive definite"):
            build(one_rank_short(seed, 9))


def test_a_singular_toeplitz_is_refused():
    for seed in range(300):
        frequencies = np.random.default_rng(seed).uniform(0, np.pi, 4)
        with pytest.raises(ValueError, match="not positive definite"):
            Toeplitz(np.cos(np.outer(np.arange(9), frequencies)).sum(axis=1))


def test_a_nearly_singular_covariance_is_taken(rng):
    X, y = easy(rng, 8, 2)
    block = np.ones((4, 4)) + 2.0**-24 * np.eye(4)
    expected = least_norm(X, y, covariance=scipy.linalg.block_diag(block, block))
    assert fastreg.gls(X, y, covariance=BlockDiagonal([block] * 2)) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("large", [1e6, 1e12])
@pytest.mark.parametrize("p", [2, 12])
@pytest.mark.parametrize(
    "pose",
    [
        lambda S: {"covariance": S},
        lambda S: {"covariance": BlockDiagonal([S])},
        lambda S: {"weights": S},
        lambda S: {"weights": scipy.sparse.csr_array(S)},
    ],
)
def test_one_large_variance_does_not_excuse_a_half_filled_matrix(pose, p, large, rng):
    X, y = easy(rng, 60, p)
    S = scipy.linalg.toeplitz(0.45 ** np.arange(60))
    S[0, 0] = large
    with pytest.raises(ValueError, match=r"is not symmetric: it holds 0(.45)? at row ., column ., but 0"):
        fastreg.gls(X, y, **pose(np.tril(S)))


@pytest.mark.parametrize("wrap", [np.array, scipy.sparse.csr_array])
@pytest.mark.parametrize("column", [[1, 0.9], [1, 0.501], [1, 1]])
def test_standard_errors_need_a_semi_definite_w(column, wrap, rng):
    W = scipy.linalg.toeplitz(np.r_[column, np.zeros(198)])
    with pytest.raises(ValueError, match="weights is not positive semi-definite"):
        fastreg.GLS(wrap(W), stderr=True).fit(*easy(rng, 200, 2))


@pytest.mark.parametrize("wrap", [np.array, scipy.sparse.csr_array])
def test_a_row_of_no_weight_cannot_be_tied_to_another(wrap, rng):
    W = np.eye(50)
    W[0, 0], W[0, 1], W[1, 0] = 0, 0.5, 0.5
    with pytest.raises(ValueError, match="weights is not positive semi-definite"):
        fastreg.GLS(wrap(W), stderr=True).fit(*easy(rng, 50, 2))


@pytest.mark.parametrize("p", [2, 12])
@pytest.mark.parametrize("place", [(0, 0), (3, 40), (40, 3), (98, 97), (98, 98)])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_entry_is_found_anywhere_in_w(value, place, p, rng):
    W = definite(rng, 99)
    W[place] = value
    with pytest.raises(ValueError, match="weights contains .* at row {}, column {}".format(*place)):
        fastreg.gls(*easy(rng, 99, p), W)


@pytest.mark.parametrize("name", ["weights", "covariance"])
def test_a_labelled_matrix_must_be_in_the_order_of_x(name, rng):
    X, y = easy(rng, 6, 2)
    matrix, frame = pd.DataFrame(definite(rng, 6)), pd.DataFrame(X)
    expected = fastreg.gls(X, y, **{name: matrix.to_numpy()})
    assert fastreg.gls(frame, y, **{name: matrix}) == pytest.approx(expected)
    with pytest.raises(ValueError, match=f"{name} has the same row labels as X, but in another order"):
        fastreg.gls(frame, y, **{name: matrix.iloc[::-1, ::-1]})
    with pytest.raises(ValueError, match=f"{name} has the same column labels as its index"):
        fastreg.gls(frame, y, **{name: matrix.iloc[:, ::-1]})


@pytest.mark.parametrize("form", ["AR", "Toeplitz", "W", "sparse W"])
def test_a_wide_x_that_cannot_fit_in_memory_is_refused_at_once(form, rng):
    X = np.broadcast_to(1.0, (1000, 10**7))
    with pytest.raises(MemoryError, match=r"copy of X.* GB"):
        fastreg.gls(X, np.ones(1000), **weighting_of(form, 1000, rng)[0])


@pytest.mark.parametrize("kind", [scipy.sparse.csr_array, scipy.sparse.csc_array])
@pytest.mark.parametrize("index", [-(2**30), -1, 9, 2**30])
def test_a_sparse_w_with_an_index_outside_its_shape(index, kind, rng):
    W = kind(definite(rng, 9))
    W.indices[W.indptr[5]] = index
    with pytest.raises(ValueError, match="weights is a damaged sparse matrix"):
        fastreg.gls(*easy(rng, 9, 2), W)


@pytest.mark.parametrize("n", [30, 400])
def test_an_indefinite_covariance_is_refused_at_its_row(n, rng):
    covariance = definite(rng, n)
    covariance[21, 21] = -1
    with pytest.raises(ValueError, match=r"not positive definite.* at row 21$"):
        fastreg.gls(*easy(rng, n, 2), covariance=covariance)
