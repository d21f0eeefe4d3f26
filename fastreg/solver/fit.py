"""The choice of route: float64 if that is accurate, refined if it nearly is, and otherwise pairs of floats."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from fastreg.inputs import require_memory
from fastreg.solver.basis import Basis
from fastreg.solver.cholesky import MOST_GROWTH
from fastreg.solver.least_norm import least_norm
from fastreg.solver.quick import QuickFit
from fastreg.solver.refine import Gradient, gradient_of, refine
from fastreg.solver.result import Fit
from fastreg.solver.rows import ROUNDING, Rows
from fastreg.solver.summary import Summary, summarise
from fastreg.solver.wide import WideProblem, interpolate

Want = Literal["coefficients", "residuals", "stderr"]  # each includes those before it

_MOST_REFINABLE = 1e11  # the inverse's norm; beyond it a more exact factor is cheaper than more steps
_SUSPECT = 1e-12  # a dependence this close gets a warning; in data that was rounded on the way, it is exact


def fit_rows(rows: Rows, want: Want = "coefficients", rounded: bool = False) -> Fit:
    """`rounded` says that the rows were computed from the user's, and so carry rounding errors."""
    tolerance = _SUSPECT if rounded else _rank_tolerance(rows.p)
    if rows.count < rows.p:
        return _fit_wide(rows, want, tolerance)
    require_memory(16 * rows.p * rows.width, f"a fit of {rows.p:,} columns")
    if want != "stderr" and (fit := _fit_quickly(rows, want)):
        return fit
    require_memory(120 * rows.p * rows.width, f"an ill-conditioned fit of {rows.p:,} columns")
    summary = summarise(rows)
    return fit_summary(summary, rows.intercept, want, gradient_of(rows.scaled(summary.exponents)), tolerance)


def _rank_tolerance(p: int) -> float:
    """A few times what rounding leaves of an exact dependence."""
    return max(1e-14, 4e-15 * p**0.5)


def _suspect(resolution: float) -> float:
    return max(_SUSPECT, 2.5 * resolution)


def _fit_quickly(rows: Rows, want: Want) -> Fit | None:
    quick = QuickFit(rows)
    if quick.inverse_norm > _MOST_REFINABLE or quick.condition * _suspect(rows.resolution) > 0.1:
        return None
    B, squares = quick.coefficients, quick.residual_squares
    if quick.growth > MOST_GROWTH or (want == "residuals" and np.isnan(squares).any()):
        B, squares, converged = refine(B, quick, gradient_of(rows), want == "residuals")
        if not converged:
            return None
    return Fit(B, rows.p, np.sqrt(squares) if want == "residuals" else None)


def _fit_wide(rows: Rows, want: Want, tolerance: float) -> Fit:
    count = rows.count_used()
    if want != "stderr" and (B := interpolate(rows)) is not None:
        return Fit(B, count, np.zeros(len(B)), range(rows.p))
    problem = WideProblem(rows, tolerance)
    measure = gradient_of(rows.scaled(problem.exponents))
    return _finish(
        problem.first_basis(), problem.basis, problem.exponents, measure, rows.intercept, want, count, ROUNDING
    )


def fit_summary(
    summary: Summary, intercept: bool, want: Want, measure: Gradient | None = None, tolerance: float = 0
) -> Fit:
    """`measure` rereads the rows, at the summary's scale, if they are still there."""

    def basis_of(allowed: np.ndarray | None) -> Basis:
        return Basis(summary, tolerance or _rank_tolerance(summary.p), intercept, allowed)

    basis = basis_of(None)
    if summary.noise and want == "coefficients":
        # This summary came from chunks, which cost as much to read again as they did to summarise.
        error = summary.noise * basis.condition + basis.contraction
        if (error <= MOST_GROWTH * ROUNDING * np.abs(basis.solution).max(axis=0)).all():
            measure = None
    return _finish(basis, basis_of, summary.exponents, measure, intercept, want, summary.count, summary.resolution)


def _finish(
    basis: Basis,
    rebase: Callable[[np.ndarray], Basis],
    exponents: np.ndarray,
    measure: Gradient | None,
    intercept: bool,
    want: Want,
    count: int,
    resolution: float,
) -> Fit:
    nearly_dependent = basis.nearly_dependent(_suspect(resolution))
    basis, B = least_norm(basis, rebase, exponents, intercept)
    p, rank, squares, dependent = B.shape[1], len(basis.kept), basis.residual_squares, basis.dependent()
    if measure:
        B, squares, _ = refine(B, basis, measure, want != "coefficients")
    norms, units, stderr = np.sqrt(np.maximum(squares, 0)), exponents[p:, None] - exponents[:p], None
    with np.errstate(over="ignore", under="ignore"):
        if want == "stderr":
            spread = np.full(p, np.nan)
            if count > rank:
                spread[basis.kept] = basis.sensitivities / basis.norms[basis.kept] / (count - rank) ** 0.5
            spread[dependent] = np.nan
            stderr = np.ldexp(np.outer(norms, spread), units)
        B, norms = np.ldexp(B, units), np.ldexp(norms, exponents[p:])
    if not np.isfinite(B).all():
        raise ValueError("the coefficients overflow float64; scale X up or y down")
    return Fit(B, rank, norms, dependent.tolist(), nearly_dependent.tolist(), stderr, count)
