"""The leave-one-out errors of ridge fits, without refitting.

If R R' is the inverse of a penalised Gram matrix, more penalty only shrinks R's columns, once those are turned to
the eigenvectors of R'R. So one factor and one pass over the rows serve a whole band of alphas. Unlike the
eigenvectors of X'X itself, this keeps its digits when the columns are in very different units.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastreg.inference.kernels import left_out
from fastreg.inference.kernels.left_out import Smoother
from fastreg.inputs import SparseTable, Table
from fastreg.kernels import compressed, pair_products
from fastreg.kernels.gram import MAX_SQUARES, MIN_SQUARES, Shift
from fastreg.kernels.panel import round_up
from fastreg.solver import route
from fastreg.solver.dual import Dual
from fastreg.solver.problem import Problem
from fastreg.solver.result import Fit
from fastreg.solver.ridge import RidgeProblem
from fastreg.solver.sources.penalised import penalties_of
from fastreg.solver.sources.rows import Rows
from fastreg.threads import reduce_parts

_MAX_SHRINKAGE = 1e7  # within a band; the leverages lose at most as many digits as this has
_MIN_REST = 1e-3  # of a row's 1 - h, relative to the least that the rows' mean can be
_SPARSE_BLOCK_CELLS = 1 << 17


def best_alpha(ridge: RidgeProblem, alphas: np.ndarray) -> tuple[float, float]:
    """The first with the least mean squared error, and that error."""
    errors, exponent = mean_squared_errors(ridge, alphas), 0
    if not MIN_SQUARES < errors.min() < MAX_SQUARES:  # the squares may have left the range of float64
        Y = ridge.problem.Y.dense()
        exponent = int(np.frexp(np.abs(Y).max())[1])
        problem = replace(ridge.problem, Y=Table("y", [np.ldexp(Y, -exponent)]))
        errors = mean_squared_errors(RidgeProblem(problem, ridge.intercept, is_path=True), alphas)
    if not all(map(math.isfinite, errors.tolist())):
        raise ValueError("the leave-one-out errors overflow float64; scale X or sample_weight down")
    best = errors.argmin()
    with np.errstate(over="ignore", under="ignore"):
        return float(alphas[best]), float(np.ldexp(errors[best], 2 * exponent))


def mean_squared_errors(ridge: RidgeProblem, alphas: np.ndarray) -> np.ndarray:
    """For each positive alpha, the mean over rows and targets of weight times squared error."""
    problem = ridge.problem
    (rows, columns), weights = problem.X.shape, problem.weights
    count = rows if weights is None else int(np.count_nonzero(weights))
    if count < 2:
        raise ValueError("X has only 1 sample of positive weight, so none can be left out; it needs 2")
    rising, sums = alphas.argsort(), np.empty(len(alphas))
    spare = count - columns - ridge.intercept
    with np.errstate(over="ignore"):
        if spare > 0:
            sums[rising] = _by_columns(ridge, alphas[rising], 1 - _MIN_REST * spare / count)
        else:
            sums[rising] = _by_rows(ridge.dual, alphas[rising])
    return sums / (rows * problem.Y.shape[1])


class _Spectrum(NamedTuple):
    """For alphas[a], the inverse is (root @ turn) @ diag(shrinkage[a]) @ (root @ turn).T."""

    alphas: np.ndarray
    turn: np.ndarray
    shrinkage: np.ndarray

    @classmethod
    def of(cls, root: np.ndarray, penalties: np.ndarray, alphas: np.ndarray) -> "_Spectrum":
        """It takes those of the rising alphas that it can serve.

        `root` is for the first alpha, and `penalties` for an alpha of 1.
        """
        weighted = root * np.sqrt(penalties)[:, None]
        eigenvalues, turn = np.linalg.eigh(weighted.T @ weighted)
        growth = (alphas - alphas[0])[:, None] * np.maximum(eigenvalues, 0.0)
        served = np.count_nonzero(growth[:, -1] <= _MAX_SHRINKAGE)
        return cls(alphas[:served], turn, 1 / (1 + growth[:served]))


# More rows than columns.


class _Band(NamedTuple):
    """Alphas that one factor serves, and the parts of their `Smoother`."""

    alphas: np.ndarray
    shift: np.ndarray  # for X, with its intercept, and Y
    combinations: np.ndarray  # a row for each coordinate, and then for each alpha and target
    shrinkage: np.ndarray


def _by_columns(ridge: RidgeProblem, alphas: np.ndarray, max_leverage: float) -> np.ndarray:
    problem, sums = ridge.problem, []
    for band in _bands(ridge, alphas):
        smoother = Smoother(
            np.concatenate([band.shift, [0.0]]),  # the weights are not shifted
            _padded(band.combinations),
            _padded(band.shrinkage),
            len(band.alphas),
            problem.Y.shape[1],
            max_leverage,
        )
        is_skipped = np.zeros(problem.X.shape[0], bool)
        one_pass = _sparse_pass if isinstance(problem.X, SparseTable) else _dense_pass
        sums.append(one_pass(problem, ridge.intercept, smoother, is_skipped))
        if len(lone := is_skipped.nonzero()[0]):
            sums[-1] += _of_lone_rows(ridge, band.alphas, lone)
    return np.concatenate(sums)


def _bands(ridge: RidgeProblem, alphas: np.ndarray) -> Iterator[_Band]:
    while len(alphas):
        band = _first_band(ridge, alphas)
        yield band
        alphas = alphas[len(band.alphas) :]


def _first_band(ridge: RidgeProblem, alphas: np.ndarray) -> _Band:
    fit = route.fit(ridge.primal.with_alpha(alphas[0]), "stderr")
    assert fit.factor is not None
    B, inverse = fit.coefficients, fit.factor.inverse_root()
    (targets, p), rank = B.shape, inverse.root.shape[1]
    root, unshifted = inverse.root, inverse.unshifted()
    if np.count_nonzero(fit.exponents):
        root, unshifted = np.ldexp([root, unshifted], -fit.exponents[:p, None])
    penalties = penalties_of(1.0, p, ridge.intercept)
    # A factor that has left columns out knows nothing of what more penalty would do to them.
    spectrum = _Spectrum.of(unshifted, penalties, alphas if fit.rank.total == p else alphas[:1])
    count = len(spectrum.alphas)

    # A row of [X Y] has these coordinates, and then these residuals for each alpha and target.
    combinations = np.zeros((rank + count * targets, p + targets))
    coordinates, residuals = combinations[:rank, :p], combinations[rank:]
    coordinates[:] = (root @ spectrum.turn).T
    # More penalty pulls the coefficients towards 0, by a step along each coordinate.
    pulls = (B * penalties) @ unshifted @ spectrum.turn
    steps = (spectrum.alphas - alphas[0])[:, None] * spectrum.shrinkage
    residuals[:, :p] = (steps[:, None] * pulls).reshape(-1, rank) @ coordinates
    shift, slopes = _centred(fit, inverse.shift)
    for k in range(targets):
        residuals[k::targets, :p] -= slopes[k]
        residuals[k::targets, p + k] = 1.0
    return _Band(spectrum.alphas, shift, combinations, spectrum.shrinkage)


def _centred(fit: Fit, shift: Shift) -> tuple[np.ndarray, np.ndarray]:
    """A shift of [X Y] in the user's units, and the coefficients of the shifted columns.

    X is shifted as the factor's columns are. Y is shifted by the prediction there, so the constant column gets 0.
    """
    assert fit.solution is not None
    targets, p = fit.coefficients.shape
    if not shift.has_constant:
        return np.zeros(p + targets), fit.coefficients
    centre, predictions = np.zeros((2, p)), np.empty((2, targets))
    centre[0], centre[0, shift.constant] = shift.values[:p], shift.level
    # Beside a column far from zero, rounding the coefficients would already show, so this works in pairs.
    high, low = fit.solution.coefficients[:targets], fit.solution.low[:targets]
    pair_products.dense(np.ascontiguousarray(high.T), 0, targets, centre, predictions)
    shifts = np.concatenate([shift.values[:p], predictions[0] + low @ centre[0]])
    slopes = fit.coefficients.copy()
    slopes[:, shift.constant] = 0
    return np.ldexp(shifts, fit.exponents - fit.exponents[shift.constant]), slopes


def _padded(matrix: np.ndarray) -> np.ndarray:
    padded = np.zeros((round_up(len(matrix), left_out.HEIGHT), matrix.shape[1]))
    padded[: len(matrix)] = matrix
    return padded


def _dense_pass(problem: Problem, intercept: bool, smoother: Smoother, is_skipped: np.ndarray) -> np.ndarray:
    rows = Rows(problem.X, problem.Y, problem.weights, intercept)
    work = smoother.combinations.size + smoother.shrinkage.size

    def part(first: int, last: int) -> np.ndarray:
        span, _owners = rows.part(first, last)
        return left_out.sum_squares(span, smoother, is_skipped[first - span.first :])

    return reduce_parts(part, rows.count, rows.part_rows(work), np.add)


def _sparse_pass(problem: Problem, intercept: bool, smoother: Smoother, is_skipped: np.ndarray) -> np.ndarray:
    """A row's coordinates are a sum over its few entries. The kernel takes it from there."""
    assert isinstance(problem.X, SparseTable)
    rows, columns = problem.X.shape
    p, weights = columns + intercept, problem.weights
    is_full = problem.X.full_columns()
    X, x_shift = problem.X.shifted(smoother.shift[:columns] * is_full), smoother.shift[:columns] * ~is_full
    M = np.ascontiguousarray(smoother.combinations.T)
    base = M[columns:p].sum(axis=0) - x_shift @ M[:columns]
    combined = smoother._replace(shift=np.zeros(M.shape[1] + 1), combinations=np.empty((0, 0)))

    def part(first: int, last: int) -> np.ndarray:
        values = np.einsum("ik,kj->ij", problem.Y.rows(first, last) - smoother.shift[p:-1], M[p:], order="C")
        values += base
        compressed.multiply(X.entries, first, last, M, values)
        block = Rows(
            Table("X", [values]),
            Table("y", [values[:, :0]]),
            None if weights is None else weights[first:last],
        )
        return left_out.sum_squares(block.part(0, last - first).span, combined, is_skipped[first:])

    return reduce_parts(part, rows, max(96, _SPARSE_BLOCK_CELLS // M.shape[1]), np.add)


def _of_lone_rows(ridge: RidgeProblem, alphas: np.ndarray, lone: np.ndarray) -> np.ndarray:
    """For the few rows that all but decide their own fits, such as the only one of a category.

    Given the fit of all the others, their errors have a covariance C. The error of one of them, given the rest of
    them too, is its entry of C⁻¹ times the errors, over its entry of the diagonal of C⁻¹. Nothing there cancels.
    """
    X, Y, weights = ridge.problem.X, ridge.problem.Y, ridge.problem.weights
    others = np.ones(X.shape[0]) if weights is None else weights.copy()
    own, others[lone] = others[lone], 0
    x_groups = (
        [X.matrix[lone].toarray()] if isinstance(X, SparseTable) else [group[lone] for group in X.groups]
    )
    ones = np.ones((len(lone), int(ridge.intercept)))
    values = np.hstack([*x_groups, ones, *[group[lone] for group in Y.groups]], dtype=float)
    sums = []
    for band in _bands(
        RidgeProblem(replace(ridge.problem, weighting=others), ridge.intercept, is_path=True), alphas
    ):
        Z, residuals = np.hsplit((values - band.shift) @ band.combinations.T, [band.shrinkage.shape[1]])
        for shrinkage, errors in zip(band.shrinkage, np.hsplit(residuals, len(band.alphas)), strict=True):
            # C is R'R. It is never formed, as that would square its condition.
            R = np.linalg.qr(np.vstack([(Z * np.sqrt(shrinkage)).T, np.diag(own**-0.5)]), mode="r")
            sums.append(_sum_by_inverse(np.linalg.inv(R), np.ones((1, len(lone))), errors, own)[0])
    return np.array(sums)


# No more rows than columns, where every leverage is near 1.


def _by_rows(dual: Dual, alphas: np.ndarray) -> np.ndarray:
    sums = []
    while len(alphas):
        factor = dual.factor(alphas[0], "stderr")
        if factor is None:
            raise ValueError(
                f"X is wide, and alpha={alphas[0]:g} is lost in the rounding of its rows' products; "
                "use larger alphas, or bring the columns of X to like scales"
            )
        root = factor.inverse_root().root
        if dual.intercept:  # which takes up any constant in y
            along = root.sum(axis=0)
            root = root - np.outer(root @ along, along / (along @ along))
        spectrum = _Spectrum.of(root, 1 / dual.weights, alphas)
        sums.append(_sum_by_inverse(root @ spectrum.turn, spectrum.shrinkage, dual.Y, dual.weights))
        alphas = alphas[len(spectrum.alphas) :]
    return np.concatenate(sums)


def _sum_by_inverse(
    root: np.ndarray, shrinkage: np.ndarray, Y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each row s of `shrinkage`, where the inverse of the covariance of Y is root @ diag(s) @ root.T."""
    diagonals = shrinkage @ np.square(root).T
    sums = np.zeros(len(shrinkage))
    for y in Y.T:
        sums += np.square((shrinkage * (y @ root)) @ root.T / diagonals) @ weights
    return sums
