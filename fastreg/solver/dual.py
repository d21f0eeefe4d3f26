"""More columns than rows, through the Gram matrix of the rows: b = X'a, where (XX' + alpha / weights) a = y.

That matrix is the one of a ridge problem on X', so the router factors it. Memory grows with N², and never with P².
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastreg.inputs import FLOAT64, SparseTable, Table, require_memory
from fastreg.kernels import pair_products
from fastreg.kernels.precise import ROUNDING, two_sum
from fastreg.solver import route
from fastreg.solver.factors.base import Factor
from fastreg.solver.result import Fit, Rank, Step
from fastreg.solver.route import Want
from fastreg.solver.sources.base import Source
from fastreg.solver.sources.penalised import Penalties
from fastreg.solver.sources.rows import Rows, ones
from fastreg.solver.sources.sparse import require_room, summary_of
from fastreg.solver.sources.summarised import summarised
from fastreg.threads import run_parts

Product = Callable[[np.ndarray], np.ndarray]  # of a matrix with a vector, both vectors in pairs of floats

_TOLERANCE = 1e-14
_MAX_CONDITION = 1e14
_PART_CELLS = 1 << 19


def is_wide(X: Table, intercept: bool) -> bool:
    """With few columns, their own Gram matrix costs little, and lets more rows be added."""
    rows, p = X.shape[0], X.shape[1] + intercept
    return rows < p and p > route.MAX_WIDE_SUMMARY


class Dual:
    """The rows of positive weight. Its methods give None where XX' cannot tell the answer."""

    def __init__(self, X: Table, Y: Table, weights: np.ndarray | None, intercept: bool) -> None:
        X.require_finite()
        Y.require_finite()
        used = np.arange(X.shape[0]) if weights is None else np.flatnonzero(weights)
        self.weights = np.ones(len(used)) if weights is None else weights[used]
        self.used, self.intercept = used, intercept
        self.Y = Y.dense()[used]
        self._y_shift = self.Y.mean(axis=0) if intercept else np.zeros(Y.shape[1])
        self.Y -= self._y_shift
        self._x_shift = np.zeros(X.shape[1])
        transposed = self._read_sparse(X, used) if isinstance(X, SparseTable) else self._read_dense(X, used)
        self._penalties = Penalties(transposed, is_path=True)

    def _read_dense(self, X: Table, used: np.ndarray) -> Source:
        require_memory(24 * len(used) * X.shape[1], f"a fit of {len(used):,} rows and {X.shape[1]:,} columns")
        values = np.array(X.dense()[used], FLOAT64, order="C", copy=None)
        if self.intercept:
            self._x_shift = _near_means(values)
            values -= self._x_shift
        transposed = np.ascontiguousarray(values.T)
        self._times, self._transpose_times = _dense_product(transposed), _dense_product(values)
        rows = Rows(Table("X", [values.T]), ones(X.shape[1]))
        rows.may_shift = False
        return rows

    def _read_sparse(self, X: SparseTable, used: np.ndarray) -> Source:
        require_room(len(used), "rows")
        X = SparseTable("X", X.matrix[used])
        if self.intercept and (is_full := X.full_columns()).any():
            self._x_shift[is_full] = _near_means(X.matrix[:, is_full].toarray())
            X = X.shifted(self._x_shift)
        transposed = SparseTable("X", X.matrix.T)
        self._times, self._transpose_times = _sparse_product(X), _sparse_product(transposed)
        return summarised(summary_of(transposed, ones(X.shape[1]), None, False), False)

    def factor(self, alpha: float, want: Want = "coefficients") -> Factor | None:
        """None if rows are dependent and alpha is too small to show, or if their squares are out of range."""
        with np.errstate(over="ignore"):
            penalties = alpha / self.weights
        if not np.isfinite(penalties).all():
            return None
        found = route.fit(self._penalties.with_penalties(penalties), want)
        assert found.factor is not None
        if found.rank.total < len(penalties) or found.exponents.any():
            return None
        return found.factor if found.factor.conditioning.condition < _MAX_CONDITION else None

    def independent_rows(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Their places among the rows, and every row as a combination of them."""
        count = len(self.used)
        found = route.fit(self._penalties.with_penalties(np.zeros(count)))
        if found.factor is None or found.dependence is None or found.exponents.any() or not found.rank.total:
            return None
        kept, rest, norms = found.dependence.kept, found.dependence.rest, found.factor.conditioning.norms
        combinations = np.zeros((count, len(kept)))
        combinations[kept, range(len(kept))] = 1
        combinations[rest] = found.dependence.recipes * norms[rest, None] / norms[kept]
        return kept, combinations

    def fit(self, alpha: float) -> Fit | None:
        """The residual norms are those of alpha = 0, where the fit is exact."""
        factor = self.factor(alpha)
        if factor is None:
            return None
        count, targets = self.Y.shape
        solved = [self._solve(factor, alpha, y) for y in self.Y.T]
        B = np.array([b for b, _ in solved])
        if self.intercept:
            # The best intercept c leaves residuals that sum to 0. Those of y - c are linear in c.
            b_of_ones, total_of_ones = self._solve(factor, alpha, np.ones(count))
            intercepts = np.array([total for _, total in solved]) / total_of_ones
            B -= np.outer(intercepts, b_of_ones)
            B = np.column_stack([B, intercepts + self._y_shift - np.einsum("kj,j", B, self._x_shift)])
        if not np.isfinite(B).all():
            return None
        p = B.shape[1]
        rank = Rank(p, p - self.intercept) if alpha else Rank(count, count - self.intercept, range(p))
        return Fit(B, rank, [Step.ROW_GRAM], np.zeros(targets), count, None, np.zeros(p + targets, int))

    def _solve(self, factor: Factor, alpha: float, y: np.ndarray) -> tuple[np.ndarray, float]:
        """b, and the sum of a. The terms of X'a may cancel, so a is refined in pairs of floats."""
        condition = factor.conditioning.condition
        contraction = factor.conditioning.contraction + ROUNDING * condition
        a, residual = np.zeros((2, len(y))), np.zeros((3, 1, len(y)))
        residual[0, 0], error = y, condition
        while True:
            high, low = two_sum(a[0], factor.correction(residual)[0])
            a[:] = two_sum(high, low + a[1])
            b = self._transpose_times(a)
            error *= contraction
            if error <= _TOLERANCE:
                return b[0], math.fsum(a.ravel().tolist())
            fitted = self._times(b)
            residual[0, 0] = (y - fitted[0]) - alpha / self.weights * a[0] - fitted[1]


def _near_means(values: np.ndarray) -> np.ndarray:
    """A shift that keeps the digits of columns far from zero. The means themselves would make the rows dependent."""
    means = values.mean(axis=0)
    return means + np.abs(values - means).mean(axis=0)


def _in_parts(multiply: Callable[..., None], matrix: Any, length: int, step: int) -> Product:
    def product(v: np.ndarray) -> np.ndarray:
        out = np.empty((2, length))
        run_parts(lambda first, last: multiply(matrix, first, last, v, out), length, step)
        return out

    return product


def _dense_product(transposed: np.ndarray) -> Product:
    depth, length = transposed.shape
    return _in_parts(pair_products.dense, transposed, length, min(max(_PART_CELLS // depth, 128), 2048))


def _sparse_product(X: SparseTable) -> Product:
    return _in_parts(pair_products.sparse, X.entries, X.shape[0], X.part_rows())
