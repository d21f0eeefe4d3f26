"""From measurements to verdicts. Nothing here runs or times anything."""

import math
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from fastreg.bench.cases import Case
from fastreg.bench.results import WRONG_BELOW
from fastreg.bench.scoring import Agreement
from fastreg.bench.units import memory

CONFIDENCE = 0.99
TRIM = 0.2
MIN_PAIRS, MIN_PAIRS_IF_SLOWER = 5, 10  # a few processes in a row can be unlucky alike
MAX_PAIRS_IF_HARMLESS, MAX_PAIRS_IF_NOT_SLOWER = 8, 20
LOST_DIGITS = 1.5
LOST_DIGITS_ILL_CONDITIONED = 2.0  # there, summing in another order can move a whole digit
EXPONENT_RISE = 0.25
MIN_MEMORY_RISE = 2**15  # bytes
MAX_LOG = 700  # its exponential is still finite, as JSON needs


class Exit(IntEnum):
    PASSED = 0
    FAILED = 1
    CANNOT_JUDGE = 2


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float
    changed: bool = False  # zero is ruled out even after correcting for the number of cases

    def exp(self) -> "Interval":
        estimate, low, high = (
            math.exp(min(value, MAX_LOG)) for value in (self.estimate, self.low, self.high)
        )
        return Interval(estimate, low, high, self.changed)


@dataclass
class Observation:
    """What one side did on one case."""

    absent: bool = False
    error: str | None = None
    seconds: float | None = None
    digits: float | None = None
    peak_bytes: int | None = None
    input_bytes: int = 0
    why_absent: str = ""
    effort: float = 0.0  # the seconds of a call with the setup that each one needs
    setup_seconds: float = 0.0  # of the setup that each process needs

    @property
    def ran(self) -> bool:
        return not self.absent and not self.error

    @property
    def wrong(self) -> bool:
        return self.digits is not None and self.digits < WRONG_BELOW


class FunctionTimes(NamedTuple):
    """The seconds that one profiled call spends in a function itself."""

    function: str
    base: float
    head: float

    @property
    def growth(self) -> float:
        return self.head - self.base


@dataclass
class Trial:
    """`base_seconds` and `log_ratios` get one entry from each pair of processes."""

    case: Case
    base: Observation = field(default_factory=Observation)
    head: Observation = field(default_factory=Observation)
    base_seconds: list[float] = field(default_factory=list)
    log_ratios: list[float] = field(default_factory=list)
    growth: list["Growth"] = field(default_factory=list)
    agreement: Agreement | None = None  # of the two results, where the right one is not known
    unsteady: bool = False  # two processes of the base disagree as well
    profile: list[FunctionTimes] = field(default_factory=list)

    @property
    def comparable(self) -> bool:
        return self.base.ran and self.head.ran

    @property
    def answer_differs(self) -> bool:
        return self.agreement is not None and self.agreement.beyond_rounding

    @property
    def longer_call(self) -> float:
        """The slower side's rough time."""
        return max(self.base.seconds or 0, self.head.seconds or 0)

    @property
    def effort(self) -> float:
        return max(self.base.effort, self.head.effort)

    @property
    def setup_seconds(self) -> float:
        return max(self.base.setup_seconds, self.head.setup_seconds)

    def seconds(self) -> tuple[float | None, float | None]:
        """A typical call of the base and of the head."""
        if not self.log_ratios:
            return self.base.seconds, self.head.seconds
        base = float(np.median(self.base_seconds))
        return base, base * math.exp(interval(self.log_ratios, 1).estimate)


@dataclass(frozen=True)
class Growth:
    """A trial's tie to the next smaller size along `axis`, "n" or "p"."""

    axis: str
    below: Trial
    declared: float


@dataclass(frozen=True)
class Judgement:
    """`worse` maps each finding apart from speed to its figures."""

    trial: Trial
    verdict: str
    ratio: Interval | None = None
    worse: dict[str, str] = field(default_factory=dict)
    note: str = ""
    clear: bool = True  # it needs no more pairs
    doubtful: bool = False  # it was hardly measured or looks much slower, so the run cannot pass

    @property
    def faults(self) -> list[str]:
        failing = [self.verdict] if self.verdict in ("slower", "broken", "removed") else []
        return [*failing, *self.worse]

    @property
    def fails(self) -> bool:
        return bool(self.faults)


def interval(values: list[float], comparisons: int) -> Interval:
    """A trimmed mean with its t interval (Tukey and McLaughlin), and a Bonferroni-corrected test.

    Trimming keeps the odd process with an unlucky memory layout from holding a case open.
    """
    ordered, count = np.sort(values), len(values)
    cut = int(TRIM * (count - 1))
    kept = ordered[cut : count - cut]
    if count < 2:
        return Interval(float(kept.mean()), -math.inf, math.inf)
    spread = ordered.clip(kept[0], kept[-1]).var(ddof=1) * (count - 1) / (len(kept) * (len(kept) - 1))
    mean, tail = float(kept.mean()), (1 - CONFIDENCE) / 2
    margin, corrected = (stdtrit(len(kept) - 1, [1 - tail, 1 - tail / comparisons]) * spread**0.5).tolist()
    return Interval(mean, mean - margin, mean + margin, abs(mean) > corrected)


def speed_verdict(ratio: Interval, threshold: float) -> tuple[str, bool]:
    """The verdict on an interval of log ratios, and whether it is so clear that no more samples are needed."""
    limit = math.log1p(threshold)
    if ratio.changed and ratio.estimate > limit:
        return "slower", ratio.low > limit
    if ratio.changed and ratio.estimate < -limit:
        return "faster", True
    if -limit <= ratio.estimate and ratio.high <= limit:
        return "same", True
    return "inconclusive", False


def not_worth_more_pairs(ratio: Interval, threshold: float, pairs: int, late: bool) -> bool:
    """A noisy case that shows no sign of being slower would otherwise use up the whole time limit."""
    limit = math.log1p(threshold)
    if late or pairs >= MAX_PAIRS_IF_NOT_SLOWER:
        return ratio.estimate < limit
    return pairs >= MAX_PAIRS_IF_HARMLESS and ratio.estimate < limit / 2 and ratio.high < 2 * limit


def lost_digits(trial: Trial) -> str | None:
    before, after = trial.base.digits, trial.head.digits
    allowed = LOST_DIGITS_ILL_CONDITIONED if trial.case.workload.ill_conditioned else LOST_DIGITS
    if before is None or after is None or before - after <= allowed:
        return None
    return f"{before:.1f} -> {after:.1f}"


def more_memory(trial: Trial) -> str | None:
    """A clear rise: a quarter of the inputs' size, a tenth of the former peak and 32 KiB, all three."""
    before, after, inputs = trial.base.peak_bytes, trial.head.peak_bytes, trial.head.input_bytes
    if before is None or after is None or after - before <= max(inputs / 4, before / 10, MIN_MEMORY_RISE):
        return None
    scale = f", up by {(after - before) / inputs:.1f} times the inputs" if inputs else ""
    return f"{memory(before)} -> {memory(after)}{scale}"


def other_answer(trial: Trial) -> str | None:
    agreement = trial.agreement
    if agreement is None or not agreement.beyond_rounding or trial.unsteady:
        return None
    return agreement.objection or f"it agrees with the base's to {agreement.digits:.1f} digits"


def _answer_note(trial: Trial) -> str:
    if trial.head.wrong and not trial.case.workload.ill_conditioned:
        both = " on both sides" if trial.base.wrong else ""
        return f"a wrong answer{both}, with {trial.head.digits:.1f} correct digits"
    if trial.unsteady:
        return "results not compared: the base's differ from run to run"
    if trial.agreement and trial.agreement.unread:
        return f"results not compared: a {trial.agreement.unread} cannot be read"
    return ""


def higher_exponent(trial: Trial, growth: Growth, comparisons: int) -> tuple[str | None, bool]:
    """The finding, if any, and whether that is clear.

    The head must outgrow the declared cost as well as the base: shedding a fixed overhead steepens
    the measured slope too, and is no regression.
    """
    below = growth.below
    if not (below.comparable and below.log_ratios):
        return None, True
    span = math.log(getattr(trial.case.workload, growth.axis) / getattr(below.case.workload, growth.axis))
    before = math.log(np.median(trial.base_seconds) / np.median(below.base_seconds)) / span
    rises = [(high - low) / span for high, low in zip(trial.log_ratios, below.log_ratios, strict=False)]
    rise = interval(rises, comparisons)
    if before + rise.estimate <= max(before, growth.declared) + EXPONENT_RISE:
        return None, True
    if not rise.changed:
        return None, False
    axis = growth.axis.upper()
    return f"{axis}^{before:.2f} -> {axis}^{before + rise.estimate:.2f}", True


def judge(trial: Trial, threshold: float, comparisons: int, late: bool = False) -> Judgement:
    """`late` says that the time left is kept for cases that look slower."""
    base, head = trial.base, trial.head
    if head.absent:
        return Judgement(trial, "removed", note=head.why_absent)
    if head.error:
        # A base that failed only after its first calls did work, unlike a head that never did.
        both = base.error and bool(base.seconds) == bool(head.seconds)
        return Judgement(trial, "fails on both" if both else "broken", note=head.error)
    findings = {
        "lost digits": lost_digits(trial),
        "more memory": more_memory(trial),
        "different answer": other_answer(trial),
    }
    ratio, verdict, clear, note = None, "inconclusive", False, "the time ran out before it was measured"
    if base.error and base.seconds:
        note = f"the base ran at first, and then failed: {base.error}"
    elif not base.ran:
        verdict, clear, note = "new", True, f"the base failed: {base.error}" if base.error else ""
    elif trial.log_ratios:
        logs = interval(trial.log_ratios, comparisons)
        ratio, note = logs.exp(), _answer_note(trial)
        verdict, clear = speed_verdict(logs, threshold)
        clear |= not_worth_more_pairs(logs, threshold, len(trial.log_ratios), late)
        for growth in trial.growth:
            figures, sure = higher_exponent(trial, growth, comparisons)
            findings[f"higher exponent in {growth.axis.upper()}"] = figures
            clear &= sure
        clear &= len(trial.log_ratios) >= (MIN_PAIRS_IF_SLOWER if verdict == "slower" else MIN_PAIRS)
    if head.wrong and not base.wrong and not trial.case.workload.ill_conditioned:
        verdict, clear, note = "broken", True, _answer_note(trial)
    doubtful = verdict == "inconclusive" and (
        ratio is None or len(trial.log_ratios) < 2 or ratio.estimate > 1 + 2 * threshold
    )
    worse = {name: figures for name, figures in findings.items() if figures}
    return Judgement(trial, verdict, ratio, worse, note, clear, doubtful)


def exit_status(judgements: list[Judgement]) -> Exit:
    if any(judgement.fails for judgement in judgements):
        return Exit.FAILED
    compared_something = any(judgement.ratio for judgement in judgements)
    if not compared_something or any(judgement.doubtful for judgement in judgements):
        return Exit.CANNOT_JUDGE
    return Exit.PASSED
