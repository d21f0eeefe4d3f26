"""The function on the contributing page, added to a copy of the project, shows up everywhere."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    copy = tmp_path_factory.mktemp("project")
    for folder in ("fastreg", "benchmarks", "tests"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("*.pyc"))
    for file in ("pyproject.toml", "conftest.py"):
        shutil.copy(ROOT / file, copy)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "*.py"], [*identity, "commit", "-qm", "Before"]):
        subprocess.run(["git", *command], cwd=copy, check=True)
    function = re.search(
        r"```py\n(.*?)```", (ROOT / "docs" / "contributing.md").read_text("utf-8"), re.DOTALL
    )[1]
    with (copy / "fastreg" / "textbook" / "ols.py").open("a") as source:
        source.write(f"\n\n{function}")
    return copy


def run(project, *arguments):
    options = {"cwd": project, "env": os.environ | {"PYTHONPATH": str(project)}, "text": True}
    return subprocess.check_output([sys.executable, *arguments], **options)


def test_in_the_tests(project):
    output = run(project, "-m", "pytest", "-v", "tests/core/test_methods.py", "-k", "easy_problem and lu")
    assert "-lu] PASSED" in output


def test_in_pytest_benchmark(project):
    output = run(project, "-m", "pytest", "-v", "tests/test_benchmarks.py", "--benchmark", "--co")
    assert re.search(r"\blu\b", output)


def test_in_asv(project):
    assert "'lu'" in run(project, "-c", "from benchmarks.problems import ols; print(ols.params[0])")


def test_in_the_report(project):
    run(
        project,
        "-m",
        "fastreg",
        "bench",
        "--problem",
        "ols",
        "--method",
        "lu",
        "--size",
        "100x4",
        "--out",
        "out",
    )
    assert re.search(r"\blu\b", (project / "out" / "summary.md").read_text("utf-8"))


@pytest.mark.skipif(os.name != "posix", reason="the gate needs Linux or macOS")
def test_in_the_gate(project):
    with pytest.raises(subprocess.CalledProcessError, match="status 2"):  # a new method has no yardstick
        run(project, "-m", "fastreg", "check", "HEAD", "--filter", "ols/lu/", "--out", "checked")
    cases = json.loads((project / "checked" / "check.json").read_text())["cases"]
    assert {(case["method"], case["verdict"]) for case in cases} == {("lu", "new")}
