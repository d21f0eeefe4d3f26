import gzip
import io
import pickle
from pathlib import Path

import numpy as np
import pytest

import fastreg
from fastreg.covariance import AR, Banded, BlockDiagonal, Toeplitz

BUILDERS = {
    "AR": lambda: AR([0.5, -0.25]),
    "Banded": lambda: Banded([[4.0] * 6, [1.0] * 6]),
    "BlockDiagonal": lambda: BlockDiagonal([np.eye(4) + 1, np.eye(2) + 2]),
    "Toeplitz": lambda: Toeplitz(1 / np.arange(1, 7)),
    "large blocks": lambda: BlockDiagonal([np.diag(np.arange(1.0, 82)) + np.pad(np.ones((2, 2)), (0, 79))]),
}


@pytest.fixture
def first_release():
    """A dict that commit 1e3ec29 pickled: the covariances above, and a fitted GLS that holds the Banded one."""
    path = Path(__file__).with_name("first_release_covariances.pickle.gz")
    return pickle.loads(gzip.decompress(path.read_bytes()))


def assert_same(covariance, expected, rng):
    X, y = rng.normal(size=(expected.size or 6, 2)), rng.normal(size=expected.size or 6)
    assert repr(covariance) == repr(expected)
    for method in ("auto", "qr"):
        b = fastreg.gls(X, y, covariance=covariance, method=method)
        assert b == pytest.approx(fastreg.gls(X, y, covariance=expected), rel=1e-12)


@pytest.mark.parametrize("name", BUILDERS)
def test_a_pickle_names_no_class_but_its_own(name, rng):
    classes = []

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            if not module.startswith("numpy"):
                classes.append(name)
            return super().find_class(module, name)

    covariance = BUILDERS[name]()
    assert_same(Recorder(io.BytesIO(pickle.dumps(covariance))).load(), covariance, rng)
    assert classes == [type(covariance).__name__]


@pytest.mark.parametrize("name", BUILDERS)
def test_pickles_of_the_first_release_still_work(name, first_release, rng):
    assert_same(first_release[name], BUILDERS[name](), rng)


def test_a_gls_of_the_first_release_predicts_and_refits(first_release):
    X, y = np.arange(6.0)[:, None] ** 2, np.array([1.0, 3, 2, 7, 5, 9])
    expected = fastreg.GLS(covariance=BUILDERS["Banded"]()).fit(X, y).predict(X)
    assert first_release["GLS"].predict(X) == pytest.approx(expected, rel=1e-12)
    assert first_release["GLS"].fit(X, y).predict(X) == pytest.approx(expected, rel=1e-12)


def test_a_later_format_is_refused():
    with pytest.raises(ValueError, match=r"format 2.*upgrade fastreg"):
        AR(0.5).__setstate__({"format": 2})


def test_a_large_block_is_pickled_as_its_factor_and_nothing_else():
    block = np.eye(90) + 1
    [factor] = BlockDiagonal([block]).__getstate__()["factors"]
    assert factor == pytest.approx(np.linalg.cholesky(block), rel=1e-12, abs=0)
