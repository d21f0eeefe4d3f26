"""Tests written for pytest-benchmark or pytest-codspeed, run by pytest with our own `benchmark` fixture."""

import importlib.util
import inspect
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from functools import partial, wraps
from pathlib import Path
from typing import Any

import pytest

from fastreg.bench.benchmark import label_of
from fastreg.bench.cases import Absent, Case, Complaint, Listing, Workload
from fastreg.bench.functions import describe
from fastreg.bench.results import CASE, ProblemInfo
from fastreg.bench.worker.call import Bound, Call
from fastreg.bench.worker.settings import Settings

Serve = Callable[[Call], None]
FIXTURES = {"benchmark", "codspeed_benchmark"}
# These stay loaded until their options are read, since a project's configuration may use those.
REPLACED_PLUGINS = ("benchmark", "codspeed", "timeout")
# Tracing would slow every call, and other processes are out of our reach.
SWITCHED_OFF = {"pytest_cov": "--no-cov", "xdist": "--numprocesses=0"}
MAX_LABEL_LENGTH = 40


class Fixture:
    """What a test sees as `benchmark`."""

    enabled, disabled = True, False

    def __init__(self, node: pytest.Item, serve: Serve) -> None:
        self.name, self.fullname, self.group = node.name, node.nodeid, None
        self.extra_info: dict[str, Any] = {}
        self._serve: Serve | None = serve

    def _measure(self, call: Call) -> Any:
        if self._serve is None:
            raise RuntimeError("the benchmark fixture can be used only once in a test")
        serve, self._serve = self._serve, None
        call.skips = (pytest.skip.Exception,)
        serve(call)
        return call.result if call.made else call.run(lambda bound: bound())

    def __call__(self, target: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return self._measure(Call(lambda: partial(target, *args, **kwargs)))

    def pedantic(
        self,
        target: Callable[..., Any],
        args: Any = (),
        kwargs: dict[str, Any] | None = None,
        setup: Callable[[], Any] | None = None,
        teardown: Callable[..., Any] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        """The counts are ours to choose. `setup` and `teardown` run around every call."""
        arguments = args, kwargs or {}

        def bind() -> Bound:
            nonlocal arguments
            arguments = (setup and setup()) or arguments
            return partial(target, *arguments[0], **arguments[1])

        def after() -> None:
            if teardown:
                teardown(*arguments[0], **arguments[1])

        return self._measure(Call(bind, rebind=bool(setup or teardown), teardown=after))


class Fixtures:
    """A plugin of its own, which is registered late enough to take precedence."""

    def __init__(self, suite: "PytestSuite") -> None:
        self.suite = suite

    @pytest.fixture
    def benchmark(self, request: pytest.FixtureRequest) -> Fixture:
        return Fixture(request.node, self.suite.serve_call)

    @pytest.fixture
    def codspeed_benchmark(self, benchmark: Fixture) -> Fixture:
        return benchmark


def _uses_fixture(item: pytest.Item) -> bool:
    return bool(FIXTURES.intersection(getattr(item, "fixturenames", ())))


def _is_plain(value: Any) -> bool:
    return isinstance(value, int | float | str) and len(str(value)) < MAX_LABEL_LENGTH


def _parameters(item: Any) -> dict[str, Any]:
    """By name if all are plain, or else pytest's id for them together."""
    callspec = getattr(item, "callspec", None)
    if callspec is None:
        return {}
    if not all(map(_is_plain, callspec.params.values())):
        return {"id": callspec.id}
    return {name: label_of(value) for name, value in callspec.params.items()}


def _case(item: Any) -> Case:
    workload = Workload.at(item.parent.nodeid or item.path.name, _parameters(item))
    return Case(item.nodeid, workload, item.originalname, CASE)


def _cause(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return crash.message
    errors = [line[1:].strip() for line in report.longreprtext.splitlines() if line.startswith("E ")]
    return errors[-1] if errors else report.longreprtext


@contextmanager
def _timed_whole(item: Any, serve: Serve) -> Iterator[None]:
    """pytest-codspeed's marker times a whole test, once its fixtures are made."""
    # Only the plugin that runs an async test knows how to, so there the timing wraps pytest's own call.
    attribute = "runtest" if inspect.iscoroutinefunction(item.obj) else "obj"
    test = getattr(item, attribute)

    @wraps(test)
    def timed(*args: Any, **kwargs: Any) -> None:
        Fixture(item, serve)(test, *args, **kwargs)

    setattr(item, attribute, timed)
    try:
        yield
    finally:
        setattr(item, attribute, test)


class PytestSuite:
    """The suite, and the pytest plugin that collects and runs it."""

    def __init__(self, settings: Settings, serve: Callable[["PytestSuite"], None]) -> None:
        self.settings, self.serve_suite = settings, serve
        self.items: dict[str, Any] | None = None
        self.unloadable: dict[str, str] = {}
        self.reports: list[Any] = []
        self.serve_call: Serve

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "benchmark: a test to be timed")
        config.addinivalue_line("markers", "codspeed_benchmark: a test to be timed")
        config.option.benchmark_storage = f"file://{self.settings.scratch}"
        config.option.benchmark_skip = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        plugins = session.config.pluginmanager
        for name in filter(plugins.has_plugin, REPLACED_PLUGINS):
            plugins.unregister(name=name)
        plugins.register(Fixtures(self))

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.unloadable[report.nodeid] = f"raised {_cause(report)}"

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.items = {
            item.nodeid: item
            for item in session.items
            if _uses_fixture(item) or any(map(item.get_closest_marker, FIXTURES))
        }
        self.serve_suite(self)
        return True

    def listing(self) -> Listing:
        listing = Listing(unloadable=self.unloadable)
        for item in (self.items or {}).values():
            case = _case(item)
            listing.cases.append(case)
            problem = listing.problems.setdefault(case.workload.problem, ProblemInfo(case.workload.problem))
            if case.method not in problem.contenders:
                problem.contenders[case.method] = describe(item.function)
        return listing

    def _run(self, item: Any) -> None:
        # pytest wants to know the next test, to keep the fixtures that it shares. We learn that only now,
        # so the last run kept all that its file shares, and here goes what this test does not need.
        item.session._setupstate.teardown_exact(item)
        item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)

    def open(self, case: Case, threads: int, scored: bool, serve: Serve) -> None:
        item = (self.items or {}).get(case.name)
        if item is None:
            for file, error in self.unloadable.items():
                if case.name.startswith(file):
                    raise Complaint(error)
            raise Absent
        served = False

        def serve_call(call: Call) -> None:
            nonlocal served
            served = True
            serve(call)

        self.serve_call, self.reports = serve_call, []
        if _uses_fixture(item):
            self._run(item)
        else:
            with _timed_whole(item, serve_call):
                self._run(item)
        for report in self.reports:
            if report.failed:
                raise Complaint(f"the test failed: {_cause(report)}")
            if report.skipped:
                reason = report.longrepr[-1] if isinstance(report.longrepr, tuple) else "expected to fail"
                raise Absent(f"the suite skips it: {reason.removeprefix('Skipped: ')}")
        if not served:
            raise Absent("the test never calls its benchmark fixture")


def load(settings: Settings, serve: Callable[[PytestSuite], None]) -> None:
    scratch = Path(settings.scratch)
    # Projects often deselect their benchmarks by default, which the empty expressions undo.
    options = ["-m", "", "-k", "", "--capture=sys", "--maxfail=0", "--continue-on-collection-errors"]
    options += ["-o", f"cache_dir={scratch / 'pytest-cache'}", f"--basetemp={scratch / 'pytest'}"]
    options += [flag for plugin, flag in SWITCHED_OFF.items() if importlib.util.find_spec(plugin)]
    if settings.revision and not os.path.isabs(settings.suite.path):
        options.append(f"--rootdir={settings.revision.root}")  # so that both sides name a test alike
    # The tests of a built package are imported from where it is installed.
    os.environ["PY_IGNORE_IMPORTMISMATCH"] = "1"
    suite, errors = PytestSuite(settings, serve), io.StringIO()
    with redirect_stderr(errors):
        pytest.main([settings.suite.path, *options], plugins=[suite])
    if suite.items is None:
        last_lines = " ".join(errors.getvalue().strip().splitlines()[-4:])
        raise Complaint(f"pytest could not start: {last_lines}")
