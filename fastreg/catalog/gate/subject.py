"""The catalog as the gate's subject: fastreg's own methods, or a user's functions on its problems."""

from collections.abc import Iterator
from dataclasses import dataclass

from fastreg.bench.cases import Listing
from fastreg.bench.gate.checkout import CannotJudge
from fastreg.bench.gate.pair import OutOfTime, Pair
from fastreg.bench.gate.subject import Selection, Survey
from fastreg.bench.gate.verdicts import Trial
from fastreg.bench.remote import Failure, Missing, Unsuitable
from fastreg.bench.suites.finding import FoundSuite
from fastreg.catalog.cases import Contender, contenders
from fastreg.catalog.gate.plan import Plan, plan
from fastreg.catalog.gate.survey import Climb
from fastreg.catalog.suite import SOURCE

TOO_SLOW = "too slow to time"


def _check_function(pair: Pair, first: Plan) -> None:
    """A base that fails to import is no yardstick. A head that does will show as broken."""
    name = first.contender.name
    base, head = pair.at_once(lambda side: pair.ask(side, "describe", first.rows[0]))
    if isinstance(base, Missing) and isinstance(head, Missing):
        raise CannotJudge(
            f"neither revision has {name}; check the name, and that git does not ignore the file"
        )
    if isinstance(base, Unsuitable) or (isinstance(base, Missing) and isinstance(head, Unsuitable)):
        raise CannotJudge(str(base if isinstance(base, Unsuitable) else head))
    if isinstance(base, Failure) and not isinstance(base, Missing):
        raise CannotJudge(f"the base cannot import {name} ({base}); choose a base that runs here")


def _methods_of_both_sides(pair: Pair) -> list[Listing]:
    if not all("fastreg/__init__.py" in side.files for side in pair.testbed.sides):
        raise CannotJudge(
            "there is no fastreg package in both revisions; to guard code of your own, "
            "add --with FILE:FUNCTION or --suite PATH"
        )
    base, head = pair.at_once(lambda side: pair.ask(side, "listing"))
    if isinstance(base, Failure):
        raise CannotJudge(
            f"the base cannot import the fastreg package ({base}); choose a base that runs here"
        )
    return [base] if isinstance(head, Failure) else [base, head]


@dataclass(frozen=True)
class CatalogSubject:
    problems: list[str]
    functions: list[str]  # as seen from the repository's root; none for fastreg's own methods

    @property
    def suite(self) -> FoundSuite:
        return FoundSuite(SOURCE, requirements=("numpy", "scipy"))

    def _plans(self, pair: Pair) -> list[Plan]:
        if self.functions:
            own = [Contender(spec, "user", function=spec) for spec in self.functions]
            plans = [plan(problem, contender) for problem in self.problems for contender in own]
            for each in plans:
                _check_function(pair, each)
            return plans
        cases = [case for listing in _methods_of_both_sides(pair) for case in listing.cases]
        plans = []
        for problem in self.problems:
            found = {each.name: each for each in contenders(problem) if each.kind == "fastreg"}
            for case in cases:
                if case.workload.problem == problem:
                    found.setdefault(case.method, Contender(case.method, "fastreg"))
            plans += [plan(problem, contender) for contender in found.values()]
        return plans

    def build(self, pair: Pair, selection: Selection) -> Survey:
        """Import both sides, and compile their kernels with a first small call of each method."""
        every = self._plans(pair)
        plans = [each for each in every if any(case.name in selection for case in each.possible())]
        if not plans:
            raise CannotJudge(f"--filter matches no case; names look like {every[0].rows[-1].name}")
        for each in plans:
            for case in (each.rows[0], *each.hard):
                if pair.observe(case, weigh=False).head.error:
                    break
        skipped: dict[str, str] = {}
        return Survey(_climb(pair, plans, selection, skipped), skipped=skipped)


def _climb(pair: Pair, plans: list[Plan], selection: Selection, skipped: dict[str, str]) -> Iterator[Trial]:
    for each in plans:
        climb = Climb(pair, each, selection)
        try:
            found = climb.trials()
        except OutOfTime:
            found = [Trial(case) for case in each.timed()]
        # A failure on the way up a ladder hides the rungs above it, so no filter may hide the failure.
        yield from (trial for trial in found if trial.case.name in selection or not trial.head.ran)
        skipped.update({case.name: TOO_SLOW for case in climb.skipped if case.name in selection})
