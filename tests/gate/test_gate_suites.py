"""The gate on a project's own suite. Planted slowdowns are sleeps many times a call's length."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import venv
import zipfile

import psutil
import pytest

slow = pytest.mark.slow
CORE = """
import time

def prepare():
    {}

def total(values):
    prepare()
    return sum(values) * {}
"""
OBJECTS = """
import random
from fastreg.bench import Benchmark
from mine import total

suite = Benchmark(
    "total", sizes={"n": [9]}, inputs=lambda n: [random.random() for _ in range(n)], contenders={"mine": total}
)
"""
ASV = """
from mine import total

class Suite:
    params = [9]

    def setup(self, n):
        self.values = range(n)

    def time_total(self, n):
        total(self.values)

    def time_always_fails(self, n):
        raise KeyError("\\x1b[2J")

    def track_total(self, n):
        return 1
"""
PYTEST = """
from mine import total

def test_total(benchmark):
    assert benchmark(total, [1, 2]) == 3
"""
NAME = "total/mine/n=9"


def core(line="pass", factor=1):
    return {"src/mine/__init__.py": CORE.format(line, factor)}


SLOW = core("time.sleep(0.005)")


def test_a_result_that_differs_from_the_bases_fails(repository, gate):
    repository.commit(core() | {"suite.py": OBJECTS})
    repository.write(core(factor=1 + 1e-7))
    status, cases = gate("HEAD", "--suite", "suite.py")
    assert (status, cases[NAME]["worse"]) == (
        1,
        {"different answer": "it agrees with the base's to 7.0 digits"},
    )


@slow
@pytest.mark.parametrize(
    ("factor", "note"),
    [
        (1 + 1e-15, ""),
        ("__import__('numpy').random.default_rng().random()", ""),
        ("__import__('os').getpid()", "results not compared: the base's differ from run to run"),
    ],
)
def test_rounding_and_chance_are_no_other_result(repository, gate, factor, note):
    repository.commit(core(factor=factor if isinstance(factor, str) else 1) | {"suite.py": OBJECTS})
    repository.write(core(factor=factor))
    status, cases = gate("HEAD", "--suite", "suite.py")
    assert (status, cases[NAME]["note"]) == (0, note)


@slow
def test_an_asv_suite_is_found_and_the_slower_function_named(repository, gate, capsys):
    suite = {
        "asv_bench/asv.conf.json": "{}",
        "asv_bench/benchmarks/sums.py": ASV,
        "asv_bench/benchmarks/bad.py": "1 / 0",
    }
    repository.commit(core() | suite)
    repository.write(SLOW | {"requirements.txt": "numpy==3"})
    status, cases = gate("HEAD")
    assert (status, {name: case["verdict"] for name, case in cases.items()}) == (
        1,
        {
            "sums.Suite.time_total(9)": "slower",
            "sums.Suite.time_always_fails(9)": "fails on both",
            "bad": "fails on both",
        },
    )
    assert [name for name, case in cases.items() if case["fails"]] == ["sums.Suite.time_total(9)"]
    assert cases["sums.Suite.time_total(9)"]["profile"][0]["function"] == "prepare (src/mine/__init__.py)"
    printed = capsys.readouterr().out
    assert (
        "sums.Suite.track_total" in printed
        and "requirements.txt changed" in printed
        and "\x1b" not in printed
    )


@slow
@pytest.mark.parametrize(
    ("head", "verdict"), [(SLOW, "slower"), (core(factor=2), "broken"), (core("?"), "broken")]
)
def test_pytest_benchmarks_inside_the_package(repository, gate, head, verdict):
    repository.commit(core() | {"src/mine/tests/__init__.py": ""})
    repository.write(head | {"src/mine/tests/test_speed.py": PYTEST})
    status, cases = gate("HEAD", "--suite", "src/mine/tests")
    assert (status, cases["src/mine/tests/test_speed.py::test_total"]["verdict"]) == (1, verdict)


@slow
def test_a_suite_too_large_for_the_limit_says_what_it_needs(repository, gate, capsys):
    repository.commit(core("time.sleep(0.1)") | {"suite.py": OBJECTS.replace("[9]", "range(1, 1001)")})
    assert gate("HEAD", "--suite", "suite.py", "--time-limit", "12") == (2, {})
    needed = re.search(r"1000 cases do not fit in 12 s.* --time-limit (\d+)", capsys.readouterr().err)
    assert int(needed[1]) > 1000 * 0.1 * 2 * 3 * 3


def bare_python(folder, dependency):
    """An interpreter with no fastreg and no numpy."""
    venv.create(folder, symlinks=True)
    (next(folder.glob("lib/*/site-packages")) / "dependency.py").write_text(dependency)
    return str(folder / "bin" / "python")


@slow
def test_each_side_runs_in_its_own_interpreter(repository, gate, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    suite = OBJECTS.replace(
        "from fastreg.bench import Benchmark", "import fastreg.bench\nBenchmark = fastreg.bench.Benchmark"
    )
    repository.commit(
        core("import dependency; time.sleep(0.005) if dependency.SLOW else None") | {"suite.py": suite}
    )
    old, new = bare_python(tmp_path / "old", "SLOW = False"), bare_python(tmp_path / "new", "SLOW = True")
    status, cases = gate("HEAD", "--suite", "suite.py", "--base-python", old, "--head-python", new)
    assert (status, cases[NAME]["verdict"]) == (1, "slower")


@slow
def test_an_installed_copy_of_the_changed_package_is_refused(repository, gate, tmp_path, monkeypatch, capsys):
    repository.commit({"python/mine/__init__.py": CORE.format("pass", 1), "suite.py": OBJECTS})
    repository.write(
        {"python/mine/__init__.py": CORE.format("time.sleep(1)", 1), "../site/mine.py": "total = sum"}
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    assert gate("HEAD", "--suite", "suite.py") == (2, {})
    assert "both sides import mine from" in capsys.readouterr().err


# A build backend that needs no download. Like a compiler, it makes a module that the sources lack.
BACKEND = """
import pathlib, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    pin = pathlib.Path("pin").read_text()
    with zipfile.ZipFile(f"{folder}/mine-1-py3-none-any.whl", "w") as wheel:
        wheel.write("src/mine/__init__.py", "mine/__init__.py")
        wheel.writestr("mine/built.py", "from dependency import SLOW")
        metadata = f"Metadata-Version: 2.1\\nName: mine\\nVersion: 1\\nRequires-Dist: {pin}"
        wheel.writestr("mine-1.dist-info/METADATA", metadata)
        wheel.writestr("mine-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("mine-1.dist-info/RECORD", "")
    return "mine-1-py3-none-any.whl"
"""


def dependency_wheel(folder, version, source):
    path, info = folder / f"dependency-{version}-py3-none-any.whl", f"dependency-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("dependency.py", source)
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: dependency\nVersion: {version}")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", "")
    return f"dependency @ {path.as_uri()}"


@slow
def test_a_build_judges_a_changed_pin(repository, gate, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    files = {"pyproject.toml": project, "backend.py": BACKEND, "suite.py": OBJECTS}
    files |= core("from mine.built import SLOW; time.sleep(0.005) if SLOW else None")
    repository.commit(files | {"pin": dependency_wheel(tmp_path, 1, "SLOW = False")})
    repository.write({"pin": dependency_wheel(tmp_path, 2, "SLOW = True")})
    before = repository.contents()
    status, cases = gate("HEAD", "--suite", "suite.py", "--build")
    assert (status, cases[NAME]["verdict"], repository.contents()) == (1, "slower", before)
    assert json.loads((tmp_path / "out" / "check.json").read_text())["notes"] == [
        "Versions differ: dependency 1 -> 2."
    ]


@slow
def test_bisect_follows_a_merge_and_passes_over_a_commit_that_does_not_run(repository, gate, capsys):
    repository.commit(core())
    repository.git("tag", "good")
    repository.git("switch", "-qc", "side")
    for files in (core("?"), core("0"), SLOW):
        repository.commit(files)
    guilty = repository.git("rev-parse", "HEAD").strip()
    repository.git("switch", "-qc", "trunk", "good")
    repository.commit({"suite.py": OBJECTS})
    repository.git("merge", "-q", "--no-edit", "side")
    repository.write(core("uncommitted"))
    before = repository.contents()
    status, cases = gate("good", "--suite", "suite.py", command="bisect")
    assert (status, cases[NAME]["verdict"], repository.contents()) == (0, "slower", before)
    assert capsys.readouterr().out.splitlines()[-1] == f"The first bad commit is {guilty}"


@slow
@pytest.mark.parametrize(
    ("revisions", "message"),
    [
        (["HEAD", "HEAD~"], "is not an ancestor"),
        (["HEAD~3", "HEAD~2"], "passes against"),
        (["HEAD~2"], "the first bad one is among"),
    ],
)
def test_bisect_names_no_commit_without_cause(repository, gate, capsys, revisions, message):
    for files in (core() | {"suite.py": OBJECTS}, core("0"), core("?"), SLOW):
        repository.commit(files)
    assert gate(*revisions, "--suite", "suite.py", command="bisect") == (2, {})
    assert message in capsys.readouterr().err


@slow
@pytest.mark.parametrize("command", ["check HEAD", "bench"])
def test_a_hangup_leaves_no_process_and_no_file(repository, tmp_path, command):
    pids, scratch = tmp_path / "pids", tmp_path / "scratch"
    pids.mkdir()
    scratch.mkdir()
    spin = (
        f"import os, tempfile; tempfile.mkdtemp(); open(f'{pids}/{{os.getpid()}}', 'w'); sum(range(10**15))"
    )
    repository.commit({"mine.py": CORE.format(spin, 1), "suite.py": OBJECTS})
    words = [sys.executable, "-m", "fastreg", *command.split(), "--suite", "suite.py"]
    handler = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    with subprocess.Popen(words, env=os.environ | {"TMPDIR": str(scratch)}) as process:
        signal.signal(signal.SIGHUP, handler)
        while not any(pids.iterdir()):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGHUP)
    assert (process.returncode, list(scratch.iterdir())) == (130, [])
    assert not any(psutil.pid_exists(int(file.name)) for file in pids.iterdir())
