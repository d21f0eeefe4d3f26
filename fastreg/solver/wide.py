"""More columns than rows, in memory that grows with N x P and never with P²."""

import numpy as np
import scipy

from fastreg.inputs import FLOAT64, Table, require_memory
from fastreg.kernels.gram import MIN_SQUARES
from fastreg.solver import estimate
from fastreg.solver.factors.cholesky import Cholesky
from fastreg.solver.factors.pivoted import Basis, find_basis
from fastreg.solver.sources.rows import Rows

_EXACT_AT_ONCE, _REFINABLE = 1e2, 1e6  # norms of the inverse of the rows' Gram matrix
_STEPS = 3


def interpolate(rows: Rows) -> np.ndarray | None:
    """X'(XX')⁻¹Y, if the rows are clearly independent. The fit is then exact, whatever the weights."""
    X, Y = rows.X.dense(), rows.Y.dense()
    if rows.weights is not None and not rows.weights.all():
        rows.require_finite()
        X, Y = X[rows.weights > 0], Y[rows.weights > 0]
    with np.errstate(all="ignore"):
        transposed = X.T
        if rows.intercept:
            # Centred rows sum to zero. One more column, orthogonal to all, takes up the lost rank.
            x_mean, y_mean = X.mean(axis=0), Y.mean(axis=0)
            X, Y = X - x_mean, Y - y_mean
            transposed = np.vstack([X.T, np.full(len(X), np.sqrt(np.einsum("ij,ij", X, X)) / len(X))])
        columns = Rows(Table("X", [transposed]), Table("y", [transposed[:, :0]]))
        columns.may_shift = False
        found = estimate.estimate_from(*columns.gram(np.float64), len(X), columns.count, estimate.FLOAT64)
        if found.left_out or not found.inverse_norm <= _REFINABLE:
            return None
        B = _solve(found.factor, Y.T) @ X
        for _ in range(0 if found.inverse_norm <= _EXACT_AT_ONCE else _STEPS - 1):
            B += _solve(found.factor, Y.T - B @ X.T) @ X
        if rows.intercept:
            B = np.column_stack([B, y_mean - B @ x_mean])
        in_range = np.square(Y).sum(axis=0) > MIN_SQUARES
    return B if np.isfinite(B).all() and (in_range | ~Y.any(axis=0)).all() else None


def _solve(factor: Cholesky, vectors: np.ndarray) -> np.ndarray:
    triples = np.zeros((3, *vectors.shape))
    triples[0] = vectors
    return factor.correction(triples)


def basis_by_qr(rows: Rows, tolerance: float) -> tuple[Basis, np.ndarray]:
    """A pivoted QR proposes the columns to keep, so that only their products with the others are needed.

    Also returns the powers of two that the columns were divided by.
    """
    require_memory(80 * rows.count * rows.width, f"a fit of {rows.count:,} rows and {rows.p:,} columns")
    exponents = rows.exponents_for(np.full(rows.width, np.nan))
    scaled = rows.scaled(exponents)
    values = np.hstack(scaled.values(0, rows.count), dtype=FLOAT64)
    X = values[:, : rows.p] * (1 if scaled.weights is None else np.sqrt(scaled.weights)[:, None])
    norms = np.linalg.norm(X, axis=0)
    X /= np.where(norms > 0, norms, 1)
    X[:, -1] *= 1 + rows.intercept  # which makes it the first pivot
    order = scipy.linalg.qr(X, mode="raw", pivoting=True, overwrite_a=True, check_finite=False)[2]
    kept = np.sort(order[: rows.count]).astype(np.intp)
    others = np.setdiff1d(np.arange(rows.width), kept)
    summary = Rows(Table("X", [values[:, kept]]), Table("y", [values[:, others]]), scaled.weights).summary()
    has_intercept = rows.intercept and bool(kept[-1] == rows.p - 1)
    return find_basis(summary, tolerance, has_intercept, rows.p, np.concatenate([kept, others])), exponents
