"""What users stored opens whole. The data file holds estimators that release 0.1.0 fitted on the first 40 rows."""

import copy
import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles import coefficients, digits, easy, with_ones
from sklearn.base import clone

import fastreg
from fastreg.covariance import BlockDiagonal

RELEASED = pickle.loads((Path(__file__).parents[1] / "data" / "estimators-0.1.0.pickle").read_bytes())
STREAMS = ["fit", "no intercept", "weighted", "frame", "targets", "stderr", "stream", "stream with stderr"]


def data_of(name):
    X, y = RELEASED["X"], RELEASED["Y" if name == "targets" else "y"]
    return pd.DataFrame(X, columns=[*"abc"]) if name in ("frame", "stderr") else X, y


@pytest.mark.parametrize("name", sorted(RELEASED["models"].keys() - {"unfitted"}))
def test_a_released_estimator_predicts_as_a_new_one_does(name):
    old, (X, y) = pickle.loads(RELEASED["models"][name]), data_of(name)
    new = clone(old).fit(X[:40], y[:40], *[np.arange(1.0, 41)] * (name == "weighted"))
    for each in (old, pickle.loads(pickle.dumps(old))):
        assert each.predict(X) == pytest.approx(new.predict(X), rel=1e-8)
        assert each.score(X, y) == pytest.approx(new.score(X, y))
    if getattr(old, "stderr", False):
        assert old.stderr_ == pytest.approx(new.stderr_)
        assert old.summary().splitlines()[-1] == new.summary().splitlines()[-1]


def test_a_released_estimator_that_was_never_fitted():
    assert pickle.loads(RELEASED["models"]["unfitted"]).get_params() == fastreg.OLS().get_params()


@pytest.mark.parametrize("name", STREAMS)
def test_a_released_stream_resumes(name):
    X, y = data_of(name)
    model = pickle.loads(RELEASED["models"][name]).partial_fit(X[40:], y[40:])
    weights = np.r_[np.arange(1.0, 41), np.ones(20)] if name == "weighted" else None
    if name == "no intercept":
        assert digits(model.coef_, X, y) >= 12
    else:
        b = np.vstack([np.atleast_2d(model.coef_).T, model.intercept_]).reshape(4, *y.shape[1:])
        assert digits(b, with_ones(X), y, weights) >= 12


def test_a_released_pickle_opens_in_a_process_that_has_imported_nothing():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).n_features_in_)"
    assert (
        subprocess.check_output([sys.executable, "-c", code], input=RELEASED["models"]["fit"]).strip() == b"3"
    )


@pytest.mark.parametrize(
    "model",
    [
        fastreg.OLS(),
        fastreg.OLS(stderr=True),
        fastreg.OLS(stderr="HC1"),
        fastreg.GLS(covariance=BlockDiagonal([np.eye(100) + 0.1] * 2), stderr=True),
        fastreg.Ridge(),
        fastreg.RidgeCV(),
        fastreg.GradientDescent(),
    ],
    ids=repr,
)
def test_a_pickle_names_no_internal_class(model, rng):
    saved = pickle.dumps(model.fit(*easy(rng)), protocol=2)
    named = [argument.split() for code, argument, _ in pickletools.genops(saved) if code.name == "GLOBAL"]
    assert {name for module, name in named if module.startswith("fastreg")} <= {
        type(model).__name__,
        "BlockDiagonal",
    }


def test_a_later_format_is_refused():
    with pytest.raises(ValueError, match=r"format 99 .* upgrade fastreg"):
        fastreg.OLS().__setstate__({"_format": 99})


def test_a_copy_is_a_stream_of_its_own(rng):
    X, y = easy(rng)
    model = fastreg.OLS().fit(X[:100], y[:100])
    before = coefficients(model)
    copy.copy(model).partial_fit(X[100:], y[100:])
    assert coefficients(model.partial_fit(X[:0], y[:0])) == pytest.approx(before, rel=1e-12)
