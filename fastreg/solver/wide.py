"""More columns than rows, in memory that grows with N x P and never with P²."""

import numpy as np
import scipy

from fastreg.inputs import FLOAT64, Table, require_memory
from fastreg.kernels import cholesky
from fastreg.solver.basis import Basis
from fastreg.solver.quick import QuickFit
from fastreg.solver.rows import Rows
from fastreg.solver.summary import summarise

_EXACT_AT_ONCE, _REFINABLE = 1e2, 1e6  # norms of the inverse of the rows' Gram matrix


def interpolate(rows: Rows) -> np.ndarray | None:
    """X'(XX')⁻¹Y, if the rows are clearly independent. The fit is then exact, whatever the weights."""
    if rows.rounded:
        return None
    X, Y = rows.X.dense(), rows.Y.dense()
    if rows.weights is not None and not rows.weights.all():
        rows.require_finite()
        X, Y = X[rows.weights > 0], Y[rows.weights > 0]
    with np.errstate(all="ignore"):
        groups = [X.T]
        if rows.intercept:
            # Centred rows sum to zero. One more column, orthogonal to all, takes up the lost rank.
            x_mean, y_mean = X.mean(axis=0), Y.mean(axis=0)
            X, Y = X - x_mean, Y - y_mean
            groups = [np.vstack([X.T, np.full(len(X), np.sqrt(np.einsum("ij,ij", X, X)) / len(X))])]
        quick = QuickFit(Rows(Table("X", groups), Table("y", [groups[0][:, :0]])), may_shift=False)
        if not quick.inverse_norm <= _REFINABLE:
            return None
        B, residuals = np.zeros((Y.shape[1], X.shape[1])), Y.T
        for steps_left in reversed(range(1 if quick.inverse_norm <= _EXACT_AT_ONCE else 3)):
            B += quick.solve(residuals) @ X
            if steps_left:
                residuals = Y.T - B @ X.T
        if rows.intercept:
            B = np.column_stack([B, y_mean - B @ x_mean])
        in_range = np.square(Y).sum(axis=0) > cholesky.LEAST_SQUARES
    return B if np.isfinite(B).all() and (in_range | ~Y.any(axis=0)).all() else None


class WideProblem:
    """A pivoted QR proposes a basis, so that only its products with the other columns are needed."""

    def __init__(self, rows: Rows, tolerance: float) -> None:
        require_memory(80 * rows.count * rows.width, f"a fit of {rows.count:,} rows and {rows.p:,} columns")
        self.exponents = rows.exponents_for(np.zeros(rows.width) * np.nan)
        self._rows, self._tolerance = rows.scaled(self.exponents), tolerance
        self._values = np.hstack(self._rows.values(0, rows.count), dtype=FLOAT64)

    def first_basis(self) -> Basis:
        rows = self._rows
        X = self._values[:, : rows.p] * (1 if rows.weights is None else np.sqrt(rows.weights)[:, None])
        norms = np.linalg.norm(X, axis=0)
        X /= np.where(norms > 0, norms, 1)
        X[:, -1] *= 1 + rows.intercept
        order = scipy.linalg.qr(X, mode="raw", pivoting=True, overwrite_a=True, check_finite=False)[2]
        return self.basis(order[: rows.count])

    def basis(self, kept: np.ndarray) -> Basis:
        rows, kept = self._rows, np.sort(kept).astype(np.intp)
        others = np.setdiff1d(np.arange(rows.width), kept)
        X, Y = (Table(name, [self._values[:, columns]]) for name, columns in (("X", kept), ("y", others)))
        summary = summarise(Rows(X, Y, rows.weights))
        return Basis(summary, self._tolerance, rows.intercept, None, rows.p, np.concatenate([kept, others]))
