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
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from fastreg.inputs import require_memory
from fastreg.kernels.gradient import Solution
from fastreg.kernels.jit import helper
from fastreg.kernels.panel import BLOCK_ROWS, round_up
from fastreg.kernels.precise import ROUNDING
from fastreg.solver import rank, wide
from fastreg.solver.answer import Context, fit_of
from fastreg.solver.estimate import FLOAT64, Estimate, Precision, estimate_from, float32_precision
from fastreg.solver.factors.pivoted import Basis, find_basis
from fastreg.solver.refine import Goal, refine
from fastreg.solver.result import Fit, Rank, Step
from fastreg.solver.sources.base import LocalSource, Source
from fastreg.solver.sources.rows import Rows, gram_work
from fastreg.solver.summaries import AnchoredSummary, Summary, measure_rounding

Want = Literal["coefficients", "residuals", "stderr"]

MAX_ERROR = 1000 * ROUNDING  # the bound on an answer that is accepted: 12 digits, with a margin
MAX_WIDE_SUMMARY = 256  # columns; with fewer rows, a wider summary would dwarf the data that it came from

LAST_DIGITS = 3e-15  # once the rows are read again, the last digits seldom cost a further pass
_MAX_CONTRACTION = 0.1
_MAX_INVERSE_NORM = 1e11  # beyond it a more exact factor is cheaper than more steps
_MAX_DEPENDENT_INVERSE_NORM = 1e8
_MAX_STDERR_INVERSE_NORM = 1e6  # standard errors lose as many digits as this has
_MAX_SUMMARY_ERROR = 4e-12  # later rows also add to the Gram matrix, so at most a quarter of it can show
_MIN_FLOAT32_COLUMNS = 80
_MIN_FLOAT32_WORK = 1e8
_MIN_ROUNDED_CHUNK_WORK = 1e6  # with less, exact products cost little beside the call itself
_MIN_CHUNK_BLOCKS = 64  # whose rounding errors average out


class Needs(NamedTuple):
    """What a caller asks of a solution from a float64 or float32 Gram matrix."""

    max_condition: float  # up to which no warning of a near dependence can be due
    max_inverse_norm: float
    residual_tolerance: float  # relative, for the residual sums of squares


@cache
def needs_of(want: Want, resolution: float, few_rows: bool = False) -> Needs:
    max_condition = 0.1 / rank.suspect(resolution)
    if want == "stderr" and few_rows:  # they then get all their digits at little cost
        return Needs(max_condition, 500.0, 1e-13)
    if want == "stderr":
        return Needs(max_condition, _MAX_STDERR_INVERSE_NORM, 1e-10)
    return Needs(max_condition, _MAX_INVERSE_NORM, MAX_ERROR if want == "residuals" else math.inf)


class Verdict(IntEnum):
    ACCEPT = 0
    REFINE = 1
    ESCALATE = 2


@helper
def judge(estimate: Estimate, needs: Needs) -> Verdict:
    """The rule for a first solution. Python and the single compiled call for small input both use it."""
    conditioning = estimate.factor.conditioning
    if not (
        estimate.inverse_norm <= needs.max_inverse_norm
        and conditioning.condition <= needs.max_condition
        and conditioning.contraction <= _MAX_CONTRACTION
    ):
        return Verdict.ESCALATE
    if estimate.left_out:
        # A dependence must be confirmed, and columns that fade out gradually seldom have one.
        return Verdict.REFINE if estimate.inverse_norm <= _MAX_DEPENDENT_INVERSE_NORM else Verdict.ESCALATE
    return Verdict.ACCEPT if _is_accurate(estimate, needs) else Verdict.REFINE


@helper
def _is_accurate(estimate: Estimate, needs: Needs) -> bool:
    # The least norm may have smaller terms than the solution that it comes from, by up to the condition number.
    growth = math.sqrt(estimate.inverse_norm) if estimate.left_out else 1.0
    accurate, solution = estimate.error * growth <= MAX_ERROR, estimate.solution
    if needs.residual_tolerance < math.inf:
        for k in range(len(solution.columns)):
            accurate &= solution.doubt[k] <= needs.residual_tolerance * solution.residual_squares[k]
    return accurate


@helper
def is_exact_enough(basis: Basis, noise: float) -> bool:
    """The same for coefficients from 30 digits. `noise` is their summary's."""
    conditioning = basis.factor.conditioning
    return (noise * conditioning.condition + conditioning.contraction) * basis.cancellation <= MAX_ERROR


class Escalation(Enum):
    """Why a stage gave no answer."""

    ILL_CONDITIONED = "the factor is too rough, or a column is out of range"
    DENSE_RECIPES = "confirming the dependent columns would cost more than 30 digits do"
    NOT_CONVERGED = "refinement did not settle"
    NOT_DEPENDENT = "a column that the factor left out is only nearly dependent"
    LARGE_TERMS = "rounding would show in the fit, and pivoting may find columns that need smaller terms"
    ROUGH_SUMMARY = "later rows could not be added to 12 digits"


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
        if first is None and _float32_pays(source, job):
            outcome = _try_float32(source, job)
            if isinstance(outcome, Fit):
                return outcome
        outcome = _try_float64(source, job, first)
        if isinstance(outcome, Fit):
            return outcome
    return _fit_precisely(precise_summary(source), source.intercept, source, job)


# Stage 1.


def _float32_pays(source: LocalSource, job: Job) -> bool:
    """Its factor serves neither standard errors nor later rows, and each target adds to the cost of a pass."""
    if job.want == "stderr" or job.keep_summary:
        return False
    targets = source.width - source.p
    is_long = (
        source.count >= 8 * source.p and source.count * gram_work(source.p, targets) >= _MIN_FLOAT32_WORK
    )
    return is_long and source.p >= _MIN_FLOAT32_COLUMNS * targets and source.float32_is_quicker


def _try_float32(source: LocalSource, job: Job) -> Fit | Escalation:
    job.route.append(Step.FLOAT32)
    precision = float32_precision(source.p)
    estimate = estimate_from(*source.gram(np.float32), source.p, source.count, precision)
    settled = _settle(source, estimate, precision, MAX_ERROR, job)
    return settled if isinstance(settled, Escalation) else settled.fit


# Stage 2.


def _try_float64(source: LocalSource, job: Job, estimate: Estimate | None) -> Fit | Escalation:
    job.route.append(Step.FLOAT64)
    if estimate is None:
        estimate = estimate_from(*source.gram(np.float64), source.p, source.count, FLOAT64)
    settled = _settle(source, estimate, FLOAT64, LAST_DIGITS, job)
    if isinstance(settled, Escalation):
        return settled
    if not job.keep_summary:
        return settled.fit
    gram, shift = estimate.gram, estimate.factor.shift
    if estimate.error > MAX_ERROR:
        # Refinement has mended the coefficients, but not the Gram matrix that later rows are added to.
        rounding = measure_rounding(gram, shift, settled.solution, estimate.factor.conditioning, source.count)
        if not rounding * estimate.inverse_norm <= _MAX_SUMMARY_ERROR:
            return Escalation.ROUGH_SUMMARY
    noise = ROUNDING * estimate.inverse_norm
    summary = AnchoredSummary(gram, shift, settled.solution, source.observations, source.resolution, noise)
    return settled.fit._replace(summary=summary)


class _Settled(NamedTuple):
    fit: Fit
    solution: Solution  # with the dependent columns' recipes


def _settle(
    source: LocalSource, estimate: Estimate, precision: Precision, tolerance: float, job: Job
) -> _Settled | Escalation:
    """Accept a first solution, or refine it to that tolerance and confirm its dependent columns in the same passes."""
    needs, p = needs_of(job.want, source.resolution, source.count <= BLOCK_ROWS), source.p
    verdict = judge(estimate, needs)
    if verdict == Verdict.ESCALATE:
        return Escalation.ILL_CONDITIONED

    factor, dependence = estimate.factor, None
    solution = doubtful = estimate.solution  # refinement checks only the doubtful regressions
    if estimate.left_out:
        solution, ingredients, are_proven = rank.with_recipes(estimate, precision.rounding)
        doubtful = solution
        if are_proven:
            doubtful = Solution(*(field[: source.width - p] for field in solution))
            verdict = Verdict.ACCEPT if _is_accurate(estimate, needs) else Verdict.REFINE
        elif _are_too_dear(source, estimate, solution, ingredients, precision):
            return Escalation.DENSE_RECIPES
    if verdict == Verdict.REFINE:
        job.route.append(Step.REFINE)
        if not refine(source, factor, doubtful, Goal(tolerance, needs.residual_tolerance)):
            return Escalation.NOT_CONVERGED
    if estimate.left_out:
        confirmed, dependence = rank.confirm(
            factor, solution, source.width - p, rank.tolerance(p, source.rounded)
        )
        if not confirmed:
            return Escalation.NOT_DEPENDENT

    unscaled = np.zeros(source.width, int)
    context = Context(source.intercept, source.observations, source.resolution, unscaled, source.rounded)
    found = fit_of(solution, factor, dependence, context, job.route)
    return Escalation.LARGE_TERMS if found.rank.has_large_terms else _Settled(found, solution)


def _are_too_dear(
    source: LocalSource, estimate: Estimate, solution: Solution, ingredients: int, precision: Precision
) -> bool:
    """Whether refining these recipes would cost more than the next stage does."""
    if ingredients > source.p * (source.p / 5 + 2):  # each costs five times what a product of 30 digits does
        return True
    if precision is FLOAT64 or estimate.left_out == 1:
        return False
    # Refining many that float32 got wrong would cost far more than this pass, which shows if they fit as they are.
    targets, norms = source.width - source.p, estimate.factor.conditioning.norms
    recipes = Solution(*(field[targets:] for field in solution))
    squares = source.gradient(recipes, norms, False).residual_squares
    return not (np.sqrt(squares) <= rank.SUSPECT * norms[recipes.columns]).all()


# Stage 3.


def precise_summary(source: Source) -> Summary:
    _require_memory_for_30_digits(source)
    return source.summary()


def _require_memory_for_30_digits(source: Source) -> None:
    require_memory(120 * source.p * source.width, f"a 30-digit Gram matrix of {source.p:,} columns")


def _fit_precisely(summary: Summary, intercept: bool, source: Source | None, job: Job) -> Fit:
    """`source` has the summary's rows, if they are still there."""
    if not summary.observations:
        raise ValueError("X is empty: it has no rows, or none of positive weight")
    job.route.append(Step.PRECISE)
    rounded = source is not None and source.rounded
    basis = find_basis(summary, rank.tolerance(summary.p, rounded), intercept)
    if source is not None and not (job.want == "coefficients" and is_exact_enough(basis, summary.noise)):
        _refine_fully(source.scaled(summary.exponents), basis, job)
    context = Context(intercept, summary.observations, summary.resolution, summary.exponents, rounded)
    found = fit_of(basis.solution, basis.factor, basis.dependence, context, job.route)
    return found._replace(summary=summary) if job.keep_summary else found


def _refine_fully(source: Source, basis: Basis, job: Job) -> None:
    """No stage follows, so the last step stands even if it has not met the goal."""
    job.route.append(Step.REFINE)
    residual_tolerance = math.inf if job.want == "coefficients" else LAST_DIGITS
    refine(source, basis.factor, basis.solution, Goal(LAST_DIGITS, residual_tolerance))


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
        _refine_fully(rows.scaled(exponents), basis, job)
        context = Context(rows.intercept, count, ROUNDING, exponents, rows.rounded)
        found = fit_of(basis.solution, basis.factor, basis.dependence, context, job.route)
    return found._replace(summary=rows.summary()) if job.keep_summary and p <= MAX_WIDE_SUMMARY else found


# Streams, and the chunks of a cluster.


def summarise(rows: Source, want: Want) -> Summary:
    """For rows that may never be read again."""
    if not isinstance(rows, Rows):  # the others are summaries, or come as summaries
        return precise_summary(rows)
    _require_memory_for_30_digits(rows)
    if not rows.count:
        return Summary.of_no_rows(rows.p, rows.width)
    work = rows.count * gram_work(rows.p, rows.width - rows.p)
    if want == "coefficients" and work > _MIN_ROUNDED_CHUNK_WORK and rows.count > 2 * rows.p:
        outcome = _try_float64(rows, Job(want, True, []), None)
        if isinstance(outcome, Fit) and outcome.summary is not None:
            return outcome.summary.widened()
    return rows.summary(min(BLOCK_ROWS, round_up(rows.count // _MIN_CHUNK_BLOCKS + 1, 8)))


def fit_summary(summary: Summary, intercept: bool, want: Want) -> Fit:
    """For rows that are gone."""
    return _fit_precisely(summary, intercept, None, Job(want, True, []))
