"""The first commit at which the gate fails, found without touching the checkout."""

from dataclasses import dataclass, replace

from fastreg.bench.gate.checkout import CannotJudge
from fastreg.bench.gate.compare import Comparison, Rules
from fastreg.bench.gate.session import Session
from fastreg.bench.gate.subject import Selection
from fastreg.bench.gate.verdicts import Exit, exit_status
from fastreg.bench.git import git, resolve, succeeds

Fault = tuple[str, str]  # a case's name, and the way in which it fails


@dataclass(frozen=True)
class Culprit:
    commit: str
    comparison: Comparison  # with the good commit


def _faults(comparison: Comparison) -> set[Fault]:
    return {(each.trial.case.name, fault) for each in comparison.judgements() for fault in each.faults}


def _failing_cases(comparison: Comparison) -> Selection:
    """With the smaller sizes that their exponents rest on."""
    trials = [each.trial for each in comparison.judgements() if each.fails]
    below = [growth.below for trial in trials for growth in trial.growth]
    return Selection(names=frozenset(trial.case.name for trial in trials + below))


def _suspects(session: Session, bad: str, good: list[str]) -> list[str]:
    """The commits that may be the first bad one. Those that best halve the rest come first."""
    lines = git(session.repository, "rev-list", "--bisect-all", bad, "--not", *good, "--").splitlines()
    return [line.split()[0] for line in lines]


def _try(session: Session, good: str, commit: str, rules: Rules, sought: set[Fault]) -> Comparison:
    """Raises CannotJudge unless the commit either passes or fails in a way that is sought."""
    comparison = session.compare(good, commit, rules)
    if not _faults(comparison) & sought and exit_status(comparison.judgements()) != Exit.PASSED:
        raise CannotJudge("it fails in another way" if _faults(comparison) else "the result is inconclusive")
    return comparison


def bisect(session: Session, good_name: str, bad_name: str, rules: Rules) -> Culprit:
    """Every step is compared with the good commit, on the cases in which the bad one fails."""
    good, bad = (resolve(session.repository, name) for name in (good_name, bad_name))
    if good == bad or not succeeds(session.repository, "merge-base", "--is-ancestor", good, bad):
        raise CannotJudge(f"{good_name} is not an ancestor of {bad_name}; give the older, good commit first")
    culprit = Culprit(bad, session.compare(good, bad, rules))
    sought = _faults(culprit.comparison)
    if not sought:
        passed = exit_status(culprit.comparison.judgements()) == Exit.PASSED
        outcome = "passes" if passed else "cannot be judged"
        raise CannotJudge(f"{bad_name} {outcome} against {good_name}, so there is no bad commit to find")
    rules = replace(rules, selection=_failing_cases(culprit.comparison))
    passed_commits, skipped = [good], set()
    while True:
        suspects = _suspects(session, culprit.commit, passed_commits)
        untried = [commit for commit in suspects if commit != culprit.commit and commit not in skipped]
        if not untried:
            break
        commit = untried[0]
        session.progress(f"Trying {commit:.8}, of {len(suspects)} commits left")
        try:
            comparison = _try(session, good, commit, rules, sought)
        except CannotJudge as error:
            session.progress(f"{commit:.8} is skipped: {error}")
            skipped.add(commit)
            continue
        if _faults(comparison):
            culprit = Culprit(commit, comparison)
        else:
            passed_commits.append(commit)
        session.progress(f"{commit:.8} is {'bad' if culprit.commit == commit else 'good'}")
    if len(suspects) > 1:
        raise CannotJudge(
            f"some commits could not be judged; the first bad one is among {', '.join(suspects)}"
        )
    return culprit
