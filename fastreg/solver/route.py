"""The one place that chooses how a problem is solved.

Each stage is dearer and more exact than the last, and is left as soon as a bound says that it will not do:

1. a float32 Gram matrix, where there are so many columns that halving its cost pays for more passes;
2. a float64 Gram matrix, whose first solution is often right already;
3. a Gram matrix of 30 digits, which is right for any X.

At each, refinement rereads the rows to mend what rounding did, and dependent columns get the least norm.
docs/numerics.md has the table of routes.
"""

import math
from enum import Enum, IntEnum
from typing import Literal, NamedTuple

import numpy as np

from fastreg.inputs import require_memory
from fastreg.kernels.gradient import Solution
from fastreg.kernels.gram import Gram
from fastreg.kernels.jit import helper
from fastreg.kernels.panel import BLOCK_ROWS, round_up
from fastreg.kernels.precise import ROUNDING
from fastreg.solver import rank, wide
from fastreg.solver.estimate import FLOAT64, Estimate, estimate_from, float32_precision
from fastreg.solver.factors.base import Factor
from fastreg.solver.factors.pivoted import Basis, find_basis
from fastreg.solver.least_norm import Dependence, least_norm
from fastreg.solver.refine import Goal, refine
from fastreg.solver.result import Fit, Rank, Step
from fastreg.solver.sources.base import LocalSource, Source
from fastreg.solver.sources.rows import Rows, gram_work
from fastreg.solver.summaries import AnchoredSummary, Summary, measure_rounding

Want = Literal["coefficients", "residuals", "stderr"]

MAX_ERROR = 1000 * ROUNDING  # the bound on an answer that is accepted: 12 digits, with a margin
MAX_WIDE_SUMMARY = 256  # columns; with fewer rows, a wider summary would dwarf the data that it came from

_LAST_DIGITS = 3e-15  # once the rows are read again, the last digits seldom cost a further pass
_MAX_CONTRACTION = 0.1
_MAX_INVERSE_NORM = 1e11  # beyond it a more exact factor is cheaper than more steps
_MAX_STDERR_INVERSE_NORM = 1e6  # standard errors lose as many digits as this has
_MAX_SUMMARY_ERROR = 4e-12  # later rows also add to the Gram matrix, so at most a quarter of it can show
_MIN_FLOAT32_COLUMNS = 128
_MIN_ROUNDED_CHUNK_WORK = 1e6  # with less, exact products cost little beside the call itself
_MIN_CHUNK_BLOCKS = 64  # whose rounding errors average out


class Needs(NamedTuple):
    """What a caller asks of a solution from a float64 or float32 Gram matrix."""

    max_condition: float  # up to which no warning of a near dependence can be due
    max_inverse_norm: float
    residual_tolerance: float  # relative, for the residual sums of squares


def needs_of(want: Want, resolution: float) -> Needs:
    max_condition = 0.1 / rank.suspect(resolution)
    if want == "stderr":
        return Needs(max_condition, _MAX_STDERR_INVERSE_NORM, 1e-10)
    return Needs(max_condition, _MAX_INVERSE_NORM, MAX_ERROR if want == "residuals" else math.inf)


class Verdict(IntEnum):
    ACCEPT = 0
    REFINE = 1
    ESCALATE = 2


@helper
def judge(estimate: Estimate, targets: int, needs: Needs) -> Verdict:
    """The rule for a first solution. Python and the single compiled call for small input both use it."""
    conditioning, solution = estimate.factor.conditioning, estimate.solution
    if not (
        estimate.inverse_norm <= needs.max_inverse_norm
        and conditioning.condition <= needs.max_condition
        and conditioning.contraction <= _MAX_CONTRACTION
    ):
        return Verdict.ESCALATE
    if len(solution.columns) > targets:
        # Only the rows can confirm a dependence. Columns that fade out gradually are seldom dependent, and each
        # ingredient costs five times what a product of 30 digits does.
        p = solution.coefficients.shape[1]
        is_clear = estimate.inverse_norm <= _MAX_INVERSE_NORM / 1000
        return Verdict.REFINE if is_clear and estimate.ingredients <= p * (p / 5 + 2) else Verdict.ESCALATE
    accurate = estimate.error <= MAX_ERROR
    if needs.residual_tolerance < math.inf:
        for k in range(targets):
            accurate &= solution.doubt[k] <= needs.residual_tolerance * solution.residual_squares[k]
    return Verdict.ACCEPT if accurate else Verdict.REFINE


@helper
def goal_of(needs: Needs) -> Goal:
    return Goal(_LAST_DIGITS, needs.residual_tolerance)


class Escalation(Enum):
    """Why a stage gave no answer."""

    TOO_ILL_CONDITIONED = "the factor is too rough, or a column is out of range"
    NOT_CONVERGED = "refinement did not settle"
    NOT_DEPENDENT = "a column that the factor left out is only nearly dependent"
    SPOILT_BY_ROUNDING = "the least norm needs terms whose rounding would show in the fit"
    SUMMARY_TOO_ROUGH = "later rows could not be added to 12 digits"


class Job(NamedTuple):
    """A fit on its way."""

    want: Want
    keep_summary: bool
    route: list[Step]


def fit(
    source: Source, want: Want = "coefficients", keep_summary: bool = False, first: Estimate | None = None
) -> Fit:
    """`first` is the float64 estimate, where the call for small input has made it already."""
    job = Job(want, keep_summary, [])
    if isinstance(source, Rows) and source.count < source.p:
        return _fit_wide(source, job)
    if isinstance(source, LocalSource):
        require_memory(32 * source.p * source.width, f"a fit of {source.p:,} columns")
        if (
            first is None
            and _float32_pays(source, job)
            and isinstance(found := _fit_float32(source, job), Fit)
        ):
            return found
        if _float64_may_do(source, job) and isinstance(found := _fit_float64(source, job, first), Fit):
            return found
    return _fit_summary(precise_summary(source), source.intercept, source, job)


def fit_summary(summary: Summary, intercept: bool, want: Want) -> Fit:
    """For rows that are gone."""
    return _fit_summary(summary, intercept, None, Job(want, True, []))


def summarise(rows: LocalSource, want: Want) -> Summary:
    """For rows that may never be read again, and that are too few to tell how well-conditioned the whole is."""
    if not rows.count:
        return Summary.of_no_rows(rows.p, rows.width)
    _require_memory_for_30_digits(rows.p, rows.width)
    work = rows.count * gram_work(rows.p, rows.width - rows.p)
    if want == "coefficients" and work > _MIN_ROUNDED_CHUNK_WORK and rows.count > 2 * rows.p:
        found = _fit_float64(rows, Job(want, True, []), None)
        if isinstance(found, Fit) and found.summary is not None:
            return found.summary.widened()
    return rows.summary(min(BLOCK_ROWS, round_up(rows.count // _MIN_CHUNK_BLOCKS + 1, 8)))


def precise_summary(source: Source) -> Summary:
    _require_memory_for_30_digits(source.p, source.width)
    return source.summary()


def _require_memory_for_30_digits(p: int, width: int) -> None:
    require_memory(120 * p * width, f"a 30-digit Gram matrix of {p:,} columns")


# Stages 1 and 2.


def _float32_pays(source: LocalSource, job: Job) -> bool:
    """Its factor serves neither standard errors nor later rows, and each target adds to the cost of a pass."""
    targets = source.width - source.p
    is_wide_enough = source.p >= _MIN_FLOAT32_COLUMNS * targets and source.count >= 8 * source.p
    return is_wide_enough and job.want != "stderr" and not job.keep_summary


def _float64_may_do(source: LocalSource, job: Job) -> bool:
    """With one block of rows, standard errors get all their digits at little cost."""
    return job.want != "stderr" or source.count > BLOCK_ROWS


def _fit_float32(source: LocalSource, job: Job) -> Fit | Escalation:
    job.route.append(Step.FLOAT32)
    estimate = estimate_from(*source.gram(np.float32), source.p, source.count, float32_precision(source.p))
    needs = needs_of(job.want, source.resolution)
    return _settle(source, estimate, needs, goal_of(needs)._replace(coefficients=MAX_ERROR), job)


def _fit_float64(source: LocalSource, job: Job, estimate: Estimate | None) -> Fit | Escalation:
    job.route.append(Step.FLOAT64)
    needs = needs_of(job.want, source.resolution)
    if estimate is not None:
        return _settle(source, estimate, needs, goal_of(needs), job)
    gram, shift = source.gram(np.float64)
    estimate = estimate_from(gram, shift, source.p, source.count, FLOAT64)
    found = _settle(source, estimate, needs, goal_of(needs), job)
    if isinstance(found, Escalation) or not job.keep_summary:
        return found
    if estimate.error > MAX_ERROR and not _summary_error(gram, estimate, source.count) <= _MAX_SUMMARY_ERROR:
        return Escalation.SUMMARY_TOO_ROUGH
    noise = ROUNDING * estimate.inverse_norm
    summary = AnchoredSummary(gram, shift, estimate.solution, found.observations, source.resolution, noise)
    return found._replace(summary=summary)


def _settle(source: LocalSource, estimate: Estimate, needs: Needs, goal: Goal, job: Job) -> Fit | Escalation:
    """Accept the first solution, or refine it and confirm its dependent columns."""
    factor, solution, targets = estimate.factor, estimate.solution, source.width - source.p
    verdict = judge(estimate, targets, needs)
    if verdict == Verdict.ESCALATE:
        return Escalation.TOO_ILL_CONDITIONED
    if verdict == Verdict.REFINE:
        job.route.append(Step.REFINE)
        if not refine(source, factor, solution, goal):
            return Escalation.NOT_CONVERGED
    exponents = np.zeros(source.width, int)
    B, found = solution.coefficients[:targets], Rank(source.p, source.p - source.intercept)
    if len(solution.columns) > targets:
        confirmed, dependence = rank.confirm(
            factor, solution, targets, rank.tolerance(source.p, source.rounded)
        )
        if not confirmed:
            return Escalation.NOT_DEPENDENT
        B, found, is_spoilt = _share_out(solution, dependence, factor, exponents, source.intercept, job)
        if is_spoilt:  # pivoting may find columns that need smaller terms
            return Escalation.SPOILT_BY_ROUNDING
    residual_norms = np.sqrt(np.abs(solution.residual_squares[:targets]))
    return Fit(B, found, job.route, residual_norms, source.observations, factor, exponents)


def _summary_error(gram: Gram, estimate: Estimate, rows: int) -> float:
    """What the Gram matrix's measured rounding would do if later rows moved the coefficients by their own size."""
    factor, solution = estimate.factor, estimate.solution
    norms, spreads, gain, _, _ = factor.conditioning
    errors = measure_rounding(gram, factor.shift, solution, spreads, rows)
    B = solution.coefficients[: len(errors)]
    with np.errstate(divide="ignore", invalid="ignore"):
        return gain * estimate.inverse_norm * (errors / np.abs(B * norms[: B.shape[1]]).max(axis=1)).max()


# Stage 3.


def _fit_summary(summary: Summary, intercept: bool, source: Source | None, job: Job) -> Fit:
    if not summary.observations:
        raise ValueError("X is empty: it has no rows, or none of positive weight")
    basis = find_basis(summary, rank.tolerance(summary.p, source is not None and source.rounded), intercept)
    if source is not None and (job.want != "coefficients" or not _is_accurate(basis, summary.noise)):
        source = source.scaled(summary.exponents)
    else:
        source = None
    job.route.append(Step.PRECISE)
    found = _finish(
        basis, source, summary.exponents, intercept, summary.observations, summary.resolution, job
    )
    return found._replace(summary=summary) if job.keep_summary else found


def _is_accurate(basis: Basis, noise: float) -> bool:
    norms, _, _, condition, contraction = basis.factor.conditioning
    B, error = basis.solution.coefficients, noise * condition + contraction
    sizes = np.abs(B * norms[: B.shape[1]]).max(axis=1)
    return bool((error * (norms[B.shape[1] :] + sizes) <= MAX_ERROR * sizes).all())


def _finish(
    basis: Basis,
    source: Source | None,
    exponents: np.ndarray,
    intercept: bool,
    observations: int,
    resolution: float,
    job: Job,
) -> Fit:
    """Refine, if a source is given, and return to the user's units."""
    factor, solution, dependence = basis
    if source is not None:
        job.route.append(Step.REFINE)
        refine(
            source,
            factor,
            solution,
            Goal(_LAST_DIGITS, math.inf if job.want == "coefficients" else _LAST_DIGITS),
        )
    p = factor.p
    B, found = solution.coefficients, Rank(p, p - intercept)
    if len(dependence.rest):
        B, found, _ = _share_out(solution, dependence, factor, exponents, intercept, job)
    if factor.conditioning.condition * (within := rank.suspect(resolution)) >= 1:
        found = found._replace(nearly_dependent=factor.nearly_dependent(within).tolist())
    residual_norms = np.sqrt(np.maximum(solution.residual_squares, 0))
    if exponents.any():
        with np.errstate(over="ignore", under="ignore"):
            B, residual_norms = (
                np.ldexp(B, exponents[p:, None] - exponents[:p]),
                np.ldexp(residual_norms, exponents[p:]),
            )
        if not np.isfinite(B).all():
            raise ValueError("the coefficients overflow float64; scale X up or y down")
    return Fit(B, found, job.route, residual_norms, observations, factor, exponents)


# More columns than rows.


def _fit_wide(rows: Rows, job: Job) -> Fit:
    count, p = rows.observations, rows.p
    B = None
    if job.want != "stderr" and not rows.rounded:
        job.route.append(Step.ROW_GRAM)
        B = wide.interpolate(rows)
    if B is not None:
        exact = Rank(count, count - rows.intercept, range(p))
        found = Fit(B, exact, job.route, np.zeros(len(B)), count, None, np.zeros(rows.width, int))
    else:
        job.route.extend([Step.PIVOTED_QR, Step.PRECISE])
        basis, exponents = wide.basis_by_qr(rows, rank.tolerance(p, rows.rounded))
        found = _finish(basis, rows.scaled(exponents), exponents, rows.intercept, count, ROUNDING, job)
    return found._replace(summary=rows.summary()) if job.keep_summary and p <= MAX_WIDE_SUMMARY else found


# Dependent columns.


def _share_out(
    solution: Solution,
    dependence: Dependence,
    factor: Factor,
    exponents: np.ndarray,
    intercept: bool,
    job: Job,
) -> tuple[np.ndarray, Rank, bool]:
    """The coefficients of least norm, the rank, and whether their rounding would have spoilt the fit.

    If it would, and the kept columns alone need much smaller terms, their coefficients are returned instead.
    """
    job.route.append(Step.LEAST_NORM)
    shared = least_norm(solution, dependence, factor.conditioning.norms, exponents, intercept)
    total = len(dependence.kept)
    dependent = shared.is_open.nonzero()[0].tolist()
    found = Rank(total, total - shared.has_intercept, dependent, (), not shared.fell_back)
    return shared.coefficients, found, shared.is_spoilt
