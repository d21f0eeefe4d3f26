"""Results of any type: waiting for them, and comparing them."""

import asyncio
import dataclasses
from concurrent.futures import Future

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from fastreg.bench.answers import Score, plain
from fastreg.bench.lazy import finish, is_lazy
from fastreg.bench.scoring import compare
from fastreg.bench.worker.call import Call

X = np.linspace(1, 2, 6).reshape(2, 3)


@dataclasses.dataclass
class Fit:
    slope: float

    def compute(self, x):
        return self.slope * x


def differs(result, expected):
    return compare(plain(result), plain(expected)).beyond_rounding


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (X * (1 + 1e-13), X),
        ((X * (1 + 1e-6)).astype(np.float32), X.astype(np.float32)),
        (X.tolist(), X),
        (pd.DataFrame(X), X),
        ([1, 2], np.array([1.0, 2.0])),
        (np.float64(0.1 + 0.2), 0.3),
        (list(np.array([1, 1e-17])), list(np.array([1.0, 0]))),
        ([np.nan, np.inf, 1 + 1e-15], [np.nan, np.inf, 1.0]),
        ({"b": 1, "a": {2, 3}}, {"a": {3, 2}, "b": 1}),
        (scipy.sparse.csr_array(X), scipy.sparse.csc_array(X)),
    ],
)
def test_the_same_within_rounding(result, expected):
    assert not differs(result, expected)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (X * (1 + 1e-9), X),
        (X.astype(np.float32), X),
        (X.T, X),
        (10**18 + 1, 10**18),
        (10**30 + 1, 10**30),
        ([np.nan, 1.0], [0.0, 1.0]),
        ([0.0, 1.0], [np.nan, 1.0]),
        ((X * 1e12, 1.001), (X * 1e12, 1.0)),
        (["a", "b"], ["a", "c"]),
        (Fit(1.1), Fit(1.0)),
        (None, X),
        (object(), X),
        (scipy.sparse.csr_array(2 * X), scipy.sparse.csr_array(X)),
    ],
)
def test_another_answer(result, expected):
    assert differs(result, expected)


LEAVES = st.none() | st.integers() | st.floats() | st.complex_numbers() | st.text() | st.binary()
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)


@given(VALUES, VALUES)
def test_a_value_agrees_with_itself_and_can_be_compared_with_any(value, other):
    assert not differs(value, value)
    assert 0 <= compare(plain(value), plain(other)).digits <= 15


def test_an_object_that_cannot_be_read_is_named():
    assert compare(plain([1, object()]), plain([1, object()])).unread == "object"


class Deferred:
    def __array__(self, dtype=None, copy=None):
        return np.array([1, 2])


def resolved():
    future = Future()
    future.set_result([1, 2])
    return future


@pytest.mark.parametrize(
    "make",
    [
        Deferred,
        resolved,
        lambda: iter([1, 2]),
        lambda: asyncio.sleep(0, [1, 2]),
        lambda: pl.LazyFrame({"a": [1, 2]}),
        lambda: pytest.importorskip("dask.array").arange(1, 3),
        lambda: (Deferred(),),
    ],
)
def test_a_lazy_answer_is_computed(make):
    answer = make()
    assert is_lazy(answer)
    done = finish(answer)
    assert not is_lazy(done) and np.ravel(done).tolist() == [1, 2]


@pytest.mark.parametrize(
    "answer", [X, 1.0, [X], Fit(1.0), pd.DataFrame({"compute": [1]}), pl.Series([1]), None]
)
def test_an_answer_that_is_there_is_left_alone(answer):
    assert finish(answer) is answer


def test_computing_a_lazy_answer_falls_within_the_timing():
    ticks = []

    def lazy():
        ticks.append(1)
        yield

    call = Call(lambda: lazy, score=lambda _: Score(), timer=lambda: len(ticks))
    assert call.time(3).seconds == 1
