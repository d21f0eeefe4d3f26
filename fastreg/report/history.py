"""Several runs. Only those of one machine and environment make a history."""

from dataclasses import replace

from fastreg.bench.ranking import grouped
from fastreg.bench.results import Run

TAG = "environment"


def environment(run: Run) -> str:
    return str(run.machine.get("environment", ""))


def by_environment(runs: list[Run]) -> list[list[Run]]:
    """Each environment's runs, oldest first. The environment of the newest run comes first."""
    return [group[::-1] for group in grouped(reversed(runs), environment).values()]


def newest_of_each(sources: list[list[Run]]) -> list[Run]:
    """The runs to compare when several paths are given: in the environments that all share, or else across."""
    newest = [{environment(run): run for run in runs} for runs in sources]
    shared = [name for name in newest[-1] if all(name in each for each in newest)]
    if shared:
        return [each[name] for each in newest for name in shared]
    return [replace(runs[-1], machine=runs[-1].machine | {"environment": ""}) for runs in sources]


def tagged(runs: list[Run]) -> list[Run]:
    """With several environments, each result gets its own as a parameter, so that no ranking mixes them."""
    if len(by_environment(runs)) == 1:
        return runs

    def tag(run: Run) -> Run:
        label = {TAG: environment(run)}
        results = [replace(result, parameters=(result.parameters or {}) | label) for result in run.results]
        return replace(run, results=results)

    return [tag(run) for run in runs]


def latest(runs: list[Run]) -> Run:
    """One run that holds the newest results of every environment."""
    newest = [group[-1] for group in by_environment(tagged(runs))]
    results = [result for run in newest for result in run.results]
    problems = {name: info for run in reversed(newest) for name, info in run.problems.items()}
    return replace(newest[0], results=results, problems=problems)
