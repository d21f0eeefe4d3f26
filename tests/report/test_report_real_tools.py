"""The readers, on files that asv and pytest-benchmark write during the test."""

import json
import os
import subprocess
import sys

import pytest

from fastreg import report
from fastreg.cli import main

pytestmark = pytest.mark.slow

ASV_BENCHMARKS = """
class training_mse:
    params = [["auto", "cheat"], ["100x2", "1000x2"]]
    param_names = ["method", "size"]
    rounds, repeat, number, warmup_time = 1, 3, 5, 0

    def setup(self, method, size):
        if (method, size) == ("cheat", "1000x2"):
            raise NotImplementedError

    def time_call(self, method, size):
        sum(range(1000))

    def track_digits(self, method, size):
        return 14.5 if method == "auto" else 1

def time_unrelated():
    pass
"""

PYTEST_BENCHMARKS = """
import pytest

@pytest.mark.parametrize("rows", [100, 1000, 10000])
def test_call(benchmark, rows):
    benchmark.extra_info.update(problem="ols", method="qr", n=rows, p=4, digits=13.5)
    benchmark.pedantic(sum, [range(rows)], rounds=5)

def test_unrelated(benchmark):
    benchmark.pedantic(int, rounds=2)
"""


def call(folder, *command):
    environment = os.environ | {"HOME": str(folder)}
    return subprocess.run(
        command, cwd=folder, env=environment, check=True, capture_output=True, text=True
    ).stdout


@pytest.fixture(scope="module")
def asv_results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("asv")
    (folder / "benchmarks").mkdir()
    (folder / "benchmarks/__init__.py").touch()
    (folder / "benchmarks/problems.py").write_text(ASV_BENCHMARKS)
    config = {"version": 1, "project": "p", "repo": ".", "branches": ["HEAD"], "environment_type": "existing"}
    (folder / "asv.conf.json").write_text(json.dumps(config))
    call(folder, "git", "init")
    call(folder, sys.executable, "-m", "asv", "machine", "--yes")
    commits = []
    for year in (2020, 2021):
        author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        call(
            folder, "git", *author, "commit", "--allow-empty", "-m", "change", f"--date={year}-01-01T00:00:00"
        )
        commits.append(call(folder, "git", "rev-parse", "HEAD").strip())
        call(folder, sys.executable, "-m", "asv", "run", "--python=same", "--set-commit-hash", commits[-1])
    return folder / "results", commits


@pytest.fixture(scope="module")
def pytest_results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pytest")
    (folder / "test_speed.py").write_text(PYTEST_BENCHMARKS)
    call(folder, sys.executable, "-m", "pytest", "--benchmark-json=run.json", "--benchmark-autosave")
    return folder


def test_asv_history(asv_results, tmp_path, capsys):
    results, commits = asv_results
    runs = report.read(results)
    assert [run.label for run in runs] == [commit[:8] for commit in commits]
    found = [(r.problem, r.method, r.n, r.p, r.status, r.digits) for r in runs[1].results]
    assert found == [
        ("problems", "time_unrelated", None, None, "ok", None),
        ("training_mse", "auto", 100, 2, "ok", 14.5),
        ("training_mse", "auto", 1000, 2, "ok", 14.5),
        ("training_mse", "cheat", 100, 2, "wrong", 1),
        ("training_mse", "cheat", 1000, 2, "skipped", None),
    ]
    first = runs[1].results[0]
    assert first.spread[0] <= first.seconds <= first.spread[1]

    assert main(["report", str(results), "--out", str(tmp_path)]) == 0
    assert "4 cases in both" in capsys.readouterr().out
    assert commits[0][:8] in (tmp_path / "plots/training_mse-history.svg").read_text()
    assert (tmp_path / "plots/training_mse-time-n.svg").exists()


def test_asv_machine_folder_and_single_file(asv_results):
    results, commits = asv_results
    (file,) = results.glob(f"*/{commits[0][:8]}*.json")
    assert len(report.read(file.parent)) == 2
    assert [run.label for run in report.read(file)] == [commits[0][:8]]


def test_pytest_benchmark(pytest_results, tmp_path):
    file = pytest_results / "run.json"
    medians = [entry["stats"]["median"] for entry in json.loads(file.read_text())["benchmarks"]]
    for source in (file, pytest_results / ".benchmarks"):
        (run,) = report.read(source)
        assert [(r.problem, r.method, r.n, r.digits) for r in run.results] == [
            *(("ols", "qr", n, 13.5) for n in (100, 1000, 10000)),
            ("test_speed", "test_unrelated", None, None),
        ]
        assert [result.seconds for result in run.results] == medians
        assert [row.method for row in run.complexity] == ["qr"]
    assert main(["report", str(file), "--out", str(tmp_path)]) == 0
    assert (tmp_path / "plots/ols-time-n.svg").exists()
