"""The first look at each method: does it run, is it right, and which of its sizes are worth timing?"""

import math
from itertools import pairwise

from fastreg.bench.cases import Case
from fastreg.bench.gate.pair import Pair
from fastreg.bench.gate.subject import USUAL_EXPONENTS, Selection
from fastreg.bench.gate.verdicts import Growth, Trial, lost_digits, more_memory
from fastreg.bench.worker.call import RESOLUTION
from fastreg.catalog.gate.plan import Plan, on_all_cores

LONGEST_CALL = 0.5
SUSPECT_RATIO = 1.3
MAX_POWER_IN_N = 3
POWER_IN_P = 1.5  # between reading X and multiplying it by itself


def looks_slower(trial: Trial) -> bool:
    base, head = trial.seconds()
    return (head or 0) > SUSPECT_RATIO * (base or math.inf)


class Climb:
    """Climbs one plan's ladders, so that a revision gone quadratic is never handed a million rows."""

    def __init__(self, pair: Pair, plan: Plan, selection: Selection) -> None:
        self.pair, self.plan, self.selection = pair, plan, selection
        self.seen: dict[Case, Trial] = {}
        self.reached: list[Case] = []
        self.skipped: list[Case] = []

    def wanted(self, *cases: Case | None) -> list[Case]:
        return [case for case in cases if case and case.name in self.selection]

    def expected_seconds(self, case: Case) -> float:
        """Extrapolated from the top two rungs, along a line or, if that is steeper, a power."""
        if len(self.reached) < 2:
            return 0.0
        low, top = (rung.workload.n or 1 for rung in self.reached[-2:])
        before, seconds = (max(self.seen[rung].longer_call, RESOLUTION) for rung in self.reached[-2:])
        rows, widening = case.workload.n or 1, (case.workload.p or 1) / (self.reached[-1].workload.p or 1)
        power = min(math.log(seconds / before, top / low), MAX_POWER_IN_N)
        linear = seconds + max(seconds - before, 0) * (rows - top) / (top - low)
        return max(linear, seconds * (rows / top) ** max(power, 0)) * widening**POWER_IN_P

    def visit(self, case: Case, weigh: bool = False) -> bool:
        """Observe the case, unless it would take too long."""
        if case not in self.seen:
            if self.expected_seconds(case) > LONGEST_CALL:
                self.skipped.append(case)
                return False
            self.seen[case] = self.pair.observe(case, weigh)
        return True

    def climb(self, ladder: list[Case], reached: list[Case]) -> None:
        for case in ladder:
            if not self.visit(case, weigh=case == ladder[-1]):
                self.skipped += ladder[len(reached) + 1 :]
                if reached:
                    self.seen[reached[-1]] = self.pair.observe(reached[-1], weigh=True)
                return
            reached.append(case)
            if not self.seen[case].head.ran:
                return

    def probe_is_suspect(self, case: Case) -> bool:
        if self.expected_seconds(case) > LONGEST_CALL or not self.visit(case, weigh=True):
            return False
        trial = self.seen[case]
        if trial.head.error or lost_digits(trial) or more_memory(trial):
            return True
        if looks_slower(trial):  # so far the sides ran on different cores
            self.pair.sample(trial, 0)
        return looks_slower(trial)

    def link(self, axis: str, ladder: list[Case]) -> None:
        cost = self.plan.contender.cost
        declared = getattr(cost, axis) if cost else USUAL_EXPONENTS[axis]
        for low, high in pairwise([case for case in ladder if self.seen[case].head.ran][-2:]):
            self.seen[high].growth.append(Growth(axis, self.seen[low], declared))

    def trials(self) -> list[Trial]:
        plan, reached = self.plan, self.reached
        self.climb(plan.rows, reached)
        top = self.seen[reached[-1]]
        if top.head.absent and not top.base.ran:
            return []
        if not top.head.ran and len(reached) == 1:
            return [top]
        cases = plan.timed_rows(reached)
        if reached == plan.rows and top.head.ran:
            cases += filter(self.probe_is_suspect, self.wanted(plan.probe))
        self.link("n", cases)

        widths: list[Case] = []
        self.climb(plan.columns if self.wanted(*plan.columns) else [], widths)
        self.link("p", widths)
        cases += widths[-2:]

        if top.head.ran and plan.threaded and self.wanted(plan.threaded):
            # Where the large size would take too long, the top rung stands in.
            for choice in (plan.threaded, on_all_cores(top.case)):
                if self.visit(choice, weigh=True):
                    cases.append(choice)
                    break
        # A method may refuse ill-conditioned data, so long as it always did.
        hard = [self.seen[case] for case in self.wanted(*plan.hard) if self.visit(case)]
        cases += [trial.case for trial in hard if trial.base.ran or trial.head.ran]
        return [self.seen[case] for case in dict.fromkeys(cases)]
