"""Grouped and rolling fits, as the textbook does them.

Fit f is on the rows from `firsts[f]` up to `lasts[f]`, and each method returns (F, P, K).
"""

import numpy as np

from fastreg.kernels.jit import kernel
from fastreg.textbook import loops
from fastreg.textbook.registry import Cost, register


@register("ols_by", Cost("lapack", 4))
@register("rolling_ols", Cost("python", 8))  # at a few columns, the call for each window is most of the time
def loop(X: np.ndarray, Y: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    """A call of LAPACK for each fit."""
    return np.array([np.linalg.lstsq(X[a:b], Y[a:b])[0] for a, b in zip(firsts, lasts, strict=True)])


@register("ols_by", Cost("numpy", 2, copies=1), name="numpy")
def stacked_numpy(X: np.ndarray, Y: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    """The normal equations, on a stack of all the groups of each size."""
    B, sizes = np.empty((len(firsts), X.shape[1], Y.shape[1])), lasts - firsts
    by_size = np.argsort(sizes, kind="stable")
    for groups in np.split(by_size, np.flatnonzero(np.diff(sizes[by_size])) + 1):
        rows = firsts[groups, None] + np.arange(sizes[groups[0]])
        stack = X.take(rows, axis=0)
        B[groups] = np.linalg.solve(stack.mT @ stack, stack.mT @ Y.take(rows, axis=0))
    return B


@register("rolling_ols", Cost("numpy", 4, copies=4), name="numpy")
def cumulative_numpy(X: np.ndarray, Y: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    """The normal equations, as differences of cumulative sums. The subtraction loses digits."""

    def window_sums(A: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(X) + 1, X.shape[1], A.shape[1]))
        np.cumsum(X[:, :, None] * A[:, None, :], axis=0, out=sums[1:])
        return sums[lasts] - sums[firsts]

    return np.linalg.solve(window_sums(X), window_sums(Y))


@register("ols_by", Cost("loops", 2), name="numba")
def grouped_numba(X: np.ndarray, Y: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    """The normal equations of each group, in compiled loops."""
    return _fit_each(X, Y, firsts, lasts)


@register("rolling_ols", Cost("loops", 2 / 3, p=3), name="numba")
def sliding_numba(X: np.ndarray, Y: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    """Compiled loops that add rows to the normal equations and subtract them. The subtraction loses digits."""
    return _add_and_drop(X, Y, firsts, lasts)


@kernel
def _fit_each(X: np.ndarray, Y: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    B = np.empty((len(firsts), X.shape[1], Y.shape[1]))
    for fit in range(len(firsts)):
        B[fit] = loops.ols(X[firsts[fit] : lasts[fit]], Y[firsts[fit] : lasts[fit]])
    return B


@kernel
def _add_and_drop(X: np.ndarray, Y: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    p, targets = X.shape[1], Y.shape[1]
    B, XX, XY = np.empty((len(firsts), p, targets)), np.zeros((p, p)), np.zeros((p, targets))

    def add(row: int, sign: float) -> None:
        for i in range(p):
            for j in range(p):
                XX[i, j] += sign * X[row, i] * X[row, j]
            for k in range(targets):
                XY[i, k] += sign * X[row, i] * Y[row, k]

    first = last = 0
    for fit in range(len(firsts)):
        for row in range(last, lasts[fit]):
            add(row, 1.0)
        for row in range(first, firsts[fit]):
            add(row, -1.0)
        first, last = firsts[fit], lasts[fit]
        B[fit] = loops.eliminate(XX.copy(), XY.copy())
    return B
