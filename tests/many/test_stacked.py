"""`ols` on a stack of problems."""

import numpy as np
import pytest
from many_oracles import correlated
from oracles import digits, least_norm

import fastreg
from fastreg.many import stacked


def test_each_problem_is_exact(rng):
    X = np.array([correlated(rng, 30, 4) for _ in range(11)])
    y = rng.standard_normal((11, 30))
    B = fastreg.ols(X, y)
    assert B.shape == (11, 4)
    assert min(map(digits, B, X, y)) >= 12


@pytest.mark.parametrize("method", ["auto", "qr"])
@pytest.mark.parametrize(
    "arrange", [np.asfortranarray, np.ndarray.tolist, list, lambda X: np.tile(X, (1, 2, 1))[:, :8]]
)
def test_several_targets_in_any_layout(arrange, method, rng, monkeypatch):
    monkeypatch.setattr(stacked, "_MAX_COPIED_CELLS", 100)
    X, B = rng.standard_normal((5, 8, 3)), rng.standard_normal((5, 3, 2))
    assert fastreg.ols(arrange(X), arrange(X @ B), method=method) == pytest.approx(B)


def test_wide_problems_get_the_least_norm(rng):
    X, y = rng.standard_normal((3, 2, 5)), rng.standard_normal((3, 2))
    with pytest.warns(fastreg.RankWarning, match="3 of 3 problems") as caught:
        B = fastreg.ols(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    assert pytest.approx(np.array(list(map(least_norm, X, y))), rel=1e-12) == B


def test_an_empty_stack_has_no_answers():
    assert fastreg.ols(np.empty((0, 5, 2)), np.empty((0, 5))).shape == (0, 2)


@pytest.mark.parametrize("method", ["auto", "qr"])
def test_bad_stacks_are_named(method, rng):
    X, y = rng.standard_normal((3, 6, 2)), rng.standard_normal((3, 6))
    with pytest.raises(ValueError, match=r"y must have shape \(3, 6\)"):
        fastreg.ols(X, y[0], method=method)
    with pytest.raises(ValueError, match="the stacked problems are empty"):
        fastreg.ols(X[:, :0], y[:, :0], method=method)
    X[2, 4, 1] = np.nan
    with pytest.raises(ValueError, match=r"X contains NaN .* at problem 2, row 4, column 1"):
        fastreg.ols(X, y, method=method)
