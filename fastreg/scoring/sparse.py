"""A sparse X times the coefficients."""

from typing import Any

import numpy as np

from fastreg.inputs import SparseTable
from fastreg.kernels import compressed
from fastreg.threads import run_parts


def predict_sparse(coefficients: np.ndarray, intercept: Any, X: SparseTable) -> np.ndarray:
    """Shaped as `X @ coefficients.T + intercept`. NaN or infinity in X is an error."""
    B = np.array(np.atleast_2d(coefficients).T, order="C")
    out = np.zeros((X.shape[0], B.shape[1]))
    run_parts(
        lambda first, last: compressed.multiply(X.entries, first, last, B, out[first:last]),
        len(out),
        X.part_rows(B.shape[1]),
    )
    if not np.isfinite(out).all():
        X.require_finite()
    out += intercept
    return out[:, 0] if coefficients.ndim == 1 else out
