"""The command from end to end. Planted slowdowns are sleeps many times a call's length."""

import json

import pytest

from fastreg.bench.gate import compare

pytestmark = pytest.mark.slow

SOLVE = """
import os, time
import numpy as np

def solve(X, y):
    {}
    return np.linalg.solve(X.T @ X, X.T @ y)
"""
SMALL = ("--filter", "/100x8")


def source(line="pass"):
    return SOLVE.format(line)


@pytest.fixture
def check(gate):
    def run(*arguments, function="fit.py:solve", threshold="200"):
        status, cases = gate(*arguments, *(["--with", function] if function else []), threshold=threshold)
        return status, {name.split("/", 1)[1].split(":")[-1]: case for name, case in cases.items()}

    return run


def test_identical_code_passes_and_the_checkout_stays_as_it_was(repository, check, tmp_path, capsys):
    repository.commit({"fit.py": source("print('chatter')")})
    before = repository.contents()
    status, cases = check("HEAD", *SMALL)
    case = cases["solve/100x8"]
    assert (status, case["verdict"]) == (0, "same")
    assert case["interval"][0] <= case["ratio"] <= case["interval"][1]
    assert repository.contents() == before
    assert "Passed: working tree against HEAD" in capsys.readouterr().out
    assert "| `ols/fit.py:solve/100x8` |" in (tmp_path / "out" / "check.md").read_text()


def test_each_side_imports_its_own_copy_of_an_editable_package(repository, check, monkeypatch):
    repository.commit(
        {"fit.py": "from mine.core import solve", "lib/mine/__init__.py": "", "lib/mine/core.py": source()}
    )
    repository.write({"lib/mine/core.py": source("time.sleep(0.01)")})
    monkeypatch.setenv("PYTHONPATH", str(repository.path / "lib"))
    status, cases = check("HEAD", *SMALL)
    assert (status, cases["solve/100x8"]["verdict"]) == (1, "slower")


def test_two_commits_are_judged_without_the_working_tree(repository, check):
    package = {"src/mine/__init__.py": "", "src/mine/fit.py": "from .core import solve"}
    repository.commit(package | {"src/mine/core.py": source("time.sleep(0.01)")})
    repository.commit({"src/mine/core.py": source()})
    repository.write({"src/mine/core.py": "not Python"})
    status, cases = check("HEAD~", "HEAD", *SMALL, function="src/mine/fit.py:solve")
    assert (status, cases["solve/100x8"]["verdict"]) == (0, "faster")


def test_lost_digits_and_a_copy_are_named(repository, check):
    repository.commit({"fit.py": source()})
    repository.write({"fit.py": source("X, y = X.copy(), y * (1 + 3e-7)")})
    status, cases = check("HEAD", "--filter", "/10000x96")
    assert (status, set(cases["solve/10000x96"]["worse"])) == (1, {"lost digits", "more memory"})


def test_a_quadratic_step_is_named_and_never_given_a_million_rows(repository, check, tmp_path):
    repository.commit({"fit.py": source("time.sleep(1e-6 * len(X))")})
    repository.write({"fit.py": source("time.sleep(8e-10 * len(X) ** 2)")})
    status, cases = check("HEAD", "--filter", "000x8", threshold="2000")
    assert (status, list(cases["solve/10000x8"]["worse"])) == (1, ["higher exponent in N"])
    assert cases["solve/1000x8"]["verdict"] != "slower"
    assert (
        "ols/fit.py:solve/1000000x8" in json.loads((tmp_path / "out" / "check.json").read_text())["skipped"]
    )


@pytest.mark.parametrize(
    ("head", "verdict", "note"),
    [
        (source("raise NotImplementedError('a | <b> `c`')"), "broken", "NotImplementedError: a | <b>"),
        (source("os._exit(3)"), "broken", "exit code 3"),
        (source("return 'text'"), "broken", "returned str"),
        (source("X *= 2; y *= 2"), "broken", "overwrites its inputs"),
        (source("return np.ones(X.shape[1])"), "broken", "wrong answer"),
        ("raise ValueError('at import')", "broken", "at import"),
        ("", "removed", "no function named"),
    ],
)
def test_a_head_that_does_not_work_fails(repository, check, tmp_path, head, verdict, note):
    repository.commit({"fit.py": source()})
    repository.write({"fit.py": head})
    status, cases = check("HEAD", *SMALL)
    assert (status, cases["solve/100x8"]["verdict"]) == (1, verdict)
    assert note in cases["solve/100x8"]["note"]
    row = (tmp_path / "out" / "check.md").read_text().splitlines()[-2].replace("\\|", "")
    assert (row.count("|"), row.count("`")) == (8, 4)


def test_a_function_that_only_the_head_has_is_not_passed(repository, check, capsys):
    repository.commit({"other.py": ""})
    repository.write({"fit.py": source()})
    status, cases = check("HEAD", *SMALL)
    assert (status, cases["solve/100x8"]["verdict"]) == (2, "new")
    assert "nothing was compared" in capsys.readouterr().out


def test_a_lazy_answer_of_a_module_with_options(repository, check):
    lazy = "def later(X, y, scale):\n    yield from scale * solve(X, y)"
    repository.commit({"fit.py": source() + lazy})
    repository.write({"fit.py": source("time.sleep(0.01)") + lazy})
    status, cases = check("HEAD", *SMALL, function="fit:later(scale=1)")
    assert (status, cases["later(scale=1)/100x8"]["verdict"]) == (1, "slower")


def test_a_hang_is_broken(repository, check, monkeypatch):
    monkeypatch.setattr(compare, "CALL_PATIENCE", 3)
    repository.commit({"fit.py": source()})
    repository.write({"fit.py": source("time.sleep(600 * (len(X) == 1000))")})
    status, cases = check("HEAD", "--filter", "/1000x8")
    assert (status, cases["solve/1000x8"]["note"]) == (1, "hung: timed out after 3 s")


def test_the_time_limit_ends_a_run_unjudged(repository, check):
    repository.commit({"fit.py": source("time.sleep(600 * (len(X) == 1000))")})
    status, cases = check("HEAD", "--time-limit", "3")
    assert (status, {case["verdict"] for case in cases.values()}) == (2, {"inconclusive"})


def package(methods, scoring=""):
    code = f"methods = lambda problem: {methods}\nols = lambda X, y, method='auto': solve(X, y)"
    return {"fastreg/__init__.py": source() + code, "fastreg/catalog/__init__.py": scoring}


def test_methods_come_from_both_sides_and_the_catalog_from_neither(repository, check):
    repository.commit(package(["qr", "old"]))
    repository.write(package(["qr", "young"], scoring="raise SystemExit('a catalog of its own')"))
    status, cases = check("HEAD", "--problem", "ols", "--filter", "/1000x8", function=None)
    found = {case["method"]: case["verdict"] for case in cases.values() if case["method"] != "qr"}
    assert (status, found) == (1, {"old": "removed", "young": "new"})


@pytest.mark.parametrize(
    ("arguments", "function", "message"),
    [
        (["nowhere"], "fit.py:solve", "'nowhere' is not a commit"),
        (["HEAD", "HEAD:fit.py"], "fit.py:solve", "is not a commit"),
        (["HEAD"], "fit.py", "FILE.py:FUNCTION"),
        (["HEAD"], "fit.py:missing", "neither revision has fit.py:missing"),
        (["HEAD"], "bad.py:solve", "the base cannot import bad.py:solve (raised ModuleNotFoundError"),
        (["HEAD"], "../fit.py:solve", "inside a git repository"),
        (["HEAD"], None, "add --with"),
        (["HEAD", "--problem", "lasso"], None, "choose one of: ols"),
        (["HEAD"], "fit.py:solve(rcond=1)", "called as f(X, y, rcond=...), but takes (X, y)"),
        (["HEAD", "--problem", "gls"], "fit.py:solve", "called as f(X, y, weights), but takes (X, y)"),
        (["HEAD", "--suite", "fit.py"], "fit.py:solve", "leave out --with"),
        (["HEAD", "--base-python", "fit.py"], "fit.py:solve", "is not a program"),
        (["HEAD", "--build", "--head-python", "python"], "fit.py:solve", "leave out --base-python"),
        (["HEAD", "--build"], "fit.py:solve", "--build needs a pyproject.toml"),
        (["HEAD", "--filter", "nothing"], "fit.py:solve", "matches no case"),
    ],
)
def test_what_cannot_be_judged_exits_with_2(repository, check, capsys, arguments, function, message):
    repository.commit({"fit.py": source(), "bad.py": "import no_such_module"})
    assert check(*arguments, function=function) == (2, {})
    assert message in capsys.readouterr().err.splitlines()[-1]
