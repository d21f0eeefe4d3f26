"""The choice of route: float64 if that is accurate, refined if it nearly is, and otherwise pairs of floats."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from fastreg.inputs import require_memory
from fastreg.kernels.cholesky import MOST_GROWTH
from fastreg.solver.basis import Basis
from fastreg.solver.least_norm import least_norm
from fastreg.solver.quick import MOST_REFINABLE, QuickFit
from fastreg.solver.refine import Gradient, gradient_of, refine
from fastreg.solver.result import Fit
from fastreg.solver.rows import ROUNDING, Rows
from fastreg.solver.summary import QuickSummary, Summary, summarise
from fastreg.solver.wide import WideProblem, interpolate

Want = Literal["coefficients", "residuals", "stderr"]  # each includes those before it

MOST_WIDE_SUMMARY = 256  # columns; a wider one would dwarf the data that it came from
_SUSPECT = 1e-12  # a dependence this close gets a warning; in data that was rounded on the way, it is exact


def fit_rows(rows: Rows, want: Want = "coefficients", keep_summary: bool = False) -> Fit:
    tolerance = _SUSPECT if rows.rounded else _rank_tolerance(rows.p)
    if rows.count < rows.p:
        fit = _fit_wide(rows, want, tolerance)
        return fit._replace(summary=summarise(rows)) if keep_summary and rows.p <= MOST_WIDE_SUMMARY else fit
    require_memory(16 * rows.p * rows.width, f"a fit of {rows.p:,} columns")
    if want != "stderr" and (quick := _fit_quickly(rows, want, keep_summary)):
        return quick
    require_memory(120 * rows.p * rows.width, f"an ill-conditioned fit of {rows.p:,} columns")
    summary = summarise(rows)
    return fit_summary(summary, rows.intercept, want, gradient_of(rows.scaled(summary.exponents)), tolerance)


def _rank_tolerance(p: int) -> float:
    """A few times what rounding leaves of an exact dependence."""
    return max(1e-14, 4e-15 * p**0.5)


def _suspect(resolution: float) -> float:
    return max(_SUSPECT, 2.5 * resolution)


def most_condition(resolution: float) -> float:
    """At which the float64 route can still be sure that no warning is due."""
    return 0.1 / _suspect(resolution)


def _fit_quickly(rows: Rows, want: Want, keep_summary: bool) -> Fit | None:
    quick = QuickFit(rows)
    if not (quick.inverse_norm <= MOST_REFINABLE and quick.condition <= most_condition(rows.resolution)):
        return None
    B, squares = quick.coefficients, quick.residual_squares
    if not quick.growth <= MOST_GROWTH or (want == "residuals" and np.isnan(squares).any()):
        if (
            keep_summary
        ):  # refining would mend the coefficients, but not the sums that later rows are added to
            return None
        B, squares, converged = refine(B, quick, gradient_of(rows), want == "residuals")
        if not converged:
            return None
    if want == "residuals":
        return Fit(B, rows.p, np.sqrt(np.maximum(squares, 0)), observations=rows.count_used())
    return Fit(B, rows.p, summary=QuickSummary.of(rows, quick) if keep_summary else None)


def _fit_wide(rows: Rows, want: Want, tolerance: float) -> Fit:
    count = rows.count_used()
    if want != "stderr" and (B := interpolate(rows)) is not None:
        return Fit(B, count, np.zeros(len(B)), range(rows.p), observations=count)
    problem = WideProblem(rows, tolerance)
    measure = gradient_of(rows.scaled(problem.exponents))
    return _finish(
        problem.first_basis(),
        problem.basis,
        problem.exponents,
        measure,
        rows.intercept,
        want,
        count,
        ROUNDING,
    )


def fit_summary(
    summary: Summary, intercept: bool, want: Want, measure: Gradient | None = None, tolerance: float = 0
) -> Fit:
    """`measure` rereads the rows, at the summary's scale, if they are still there."""

    def basis_of(allowed: np.ndarray | None) -> Basis:
        return Basis(summary, tolerance or _rank_tolerance(summary.p), intercept, allowed)

    basis = basis_of(None)
    if want == "coefficients":
        error = summary.noise * basis.condition + basis.contraction
        size = np.abs(basis.solution).max(axis=0, initial=0)
        if (error * (1 + size) <= MOST_GROWTH * ROUNDING * size).all():
            measure = None
    fit = _finish(
        basis, basis_of, summary.exponents, measure, intercept, want, summary.count, summary.resolution
    )
    return fit._replace(summary=summary)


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
