import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastreg
from fastreg import inputs
from fastreg.scoring.prediction import predict

FORMS = {
    "C": lambda A: A.astype(float),
    "Fortran": lambda A: np.asfortranarray(A, float),
    "float32": lambda A: A.astype(np.float32),
    "Fortran float32": lambda A: np.asfortranarray(A, np.float32),
    "int64": lambda A: A,
    "int8": lambda A: A.astype(np.int8),
    "strided": lambda A: np.repeat(A * 1.0, 2, axis=1)[:, ::2],
    "reversed": lambda A: np.flip(np.flip(A * 1.0).copy()),
    "columns": lambda A: inputs.Table("X", [column.astype(np.float32)[:, None] for column in A.T]),
}
forms, rows, columns = st.sampled_from(list(FORMS)), st.integers(1, 2500), st.integers(1, 19)


def whole_numbers(*shape, seed=0):
    """Small enough that every sum of products is exact."""
    return np.random.default_rng(seed).integers(-99, 99, shape)


@given(forms, forms, rows, columns)
def test_mse_is_exact_in_any_two_forms(form, other, rows, columns):
    A, B = whole_numbers(2, rows, columns)
    assert fastreg.mse(FORMS[form](A), FORMS[other](B)) == ((A - B) ** 2).sum() / A.size


@given(forms, rows, columns, st.sampled_from([(), (1,), (3,), (5,)]))
def test_predictions_are_exact_in_any_form(form, rows, columns, targets):
    X, B = whole_numbers(rows, columns), whole_numbers(*targets, columns, seed=1)
    intercept = whole_numbers(*targets) if targets else 7.0
    assert np.array_equal(predict(B, intercept, inputs.table("X", FORMS[form](X))), X @ B.T + intercept)


@pytest.mark.parametrize("form", ["C", "Fortran float32", "columns"])
def test_long_inputs_are_exact_on_threads(form):
    (A, B), b = whole_numbers(2, 130_001, 9), whole_numbers(9)
    assert fastreg.mse(FORMS[form](A), FORMS[form](B)) == ((A - B) ** 2).sum() / A.size
    assert np.array_equal(predict(b, 1.0, inputs.table("X", FORMS[form](A))), A @ b + 1)


def test_float32_is_subtracted_and_summed_in_float64():
    y, y_hat = np.full(100, 2.0**100, np.float32), np.full(100, 2.0**70, np.float32)
    assert fastreg.mse(y, y_hat) == pytest.approx((2.0**100 - 2.0**70) ** 2, rel=1e-14)


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, np.float32, pd.DataFrame])
@pytest.mark.parametrize("targets", [(), (2,), (5,)])
def test_infinity_is_named_even_under_a_zero_coefficient(form, targets):
    X = np.ones((1500, 9))
    X[1234, 3] = np.inf
    with pytest.raises(ValueError, match="X contains infinity at row 1234, column 3"):
        predict(np.zeros((*targets, 9)), 0.0, inputs.table("X", form(X)))
    with pytest.raises(ValueError, match="y_hat contains infinity at row 1234, column 3"):
        fastreg.mse(form(np.ones_like(X)), form(X))
