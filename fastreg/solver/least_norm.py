"""Of all the best fits with dependent columns, the one of least norm in the user's units."""

from collections.abc import Callable

import numpy as np

from fastreg.solver.basis import Basis

_MOST_WEIGHT = 4.0  # log2 of the largest entry that a recipe may have in the user's units
_MOST_ROUNDS = 4


def least_norm(
    basis: Basis, rebase: Callable[[np.ndarray], Basis], exponents: np.ndarray, intercept: bool
) -> tuple[Basis, np.ndarray]:
    """The coefficients, a row for each target, and the basis that they came from.

    The projection is well-conditioned only if the basis holds the larger of any dependent columns, so a
    better one may be asked of `rebase`. An intercept, the last column, counts as infinitely large.
    """
    p = len(basis.kept) + len(basis.rest)
    z = np.zeros((p, basis.solution.shape[1]))
    z[basis.kept] = basis.solution
    if basis.recipes.any():
        sizes = np.log2(basis.norms[:p]) + exponents[:p]
        if intercept:
            sizes[-1] = np.inf
        for _ in range(_MOST_ROUNDS):
            kept = _larger_columns(basis, sizes)
            if kept is None or len((better := rebase(kept)).kept) < len(kept):
                break
            basis = better
        z = _project(basis, sizes)
    return basis, (z * basis.norms[p:] / basis.norms[:p, None]).T


def _larger_columns(basis: Basis, sizes: np.ndarray) -> np.ndarray | None:
    """One sweep of exchanges, as in the simplex method. None if it finds nothing to exchange."""
    T, kept, rest = basis.recipes.copy(), basis.kept.copy(), basis.rest.copy()
    for i in np.argsort(sizes[kept]):
        with np.errstate(divide="ignore"):
            weights = np.log2(np.abs(T[i])) + sizes[rest] - sizes[kept[i]]
        if weights[j := weights.argmax()] > _MOST_WEIGHT:
            column, row = T[:, j].copy(), T[i] / T[i, j]
            row[j], T[:, j] = 1 / T[i, j], 0
            change = np.outer(column, row)
            T -= change
            T[np.abs(T) <= 1e-8 * np.abs(change)] = 0
            T[i], kept[i], rest[j] = row, rest[j], kept[i]
    return None if np.array_equal(kept, basis.kept) else kept


def _project(basis: Basis, sizes: np.ndarray) -> np.ndarray:
    """At the least norm, the other columns' coefficients are `shares` times those of the kept ones."""
    involved = basis.recipes.any(axis=1)
    T, own = basis.recipes[involved], basis.solution[involved]
    ratios = np.minimum(sizes[basis.rest, None] - sizes[basis.kept[involved]], 200)
    shares = T.T * np.exp2(2 * ratios)
    z = np.zeros((len(sizes), own.shape[1]))
    z[basis.kept] = basis.solution
    z[basis.kept[involved]] = own = np.linalg.solve(np.eye(len(T)) + T @ shares, own)
    z[basis.rest] = shares @ own
    return z
