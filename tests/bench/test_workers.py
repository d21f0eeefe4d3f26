"""Workers that compile side by side, and commands that end badly."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from fastreg.bench import Benchmark, compiling, run_suite
from fastreg.bench.progress import Progress
from fastreg.bench.results import Run
from fastreg.bench.running import measuring
from fastreg.bench.suites.finding import find_suite
from fastreg.bench.timing import EFFORTS

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and file locks")
QUIET = {"level": "quick", "progress": False}
FASTREG = [sys.executable, "-m", "fastreg"]

# Both contenders need `shared`, and neither starts before the other has. Typing `mark` takes a second, and is logged.
KERNELS = """
import os, pathlib, time
import numba, numba.extending
from fastreg.bench import Benchmark

HERE = pathlib.Path(__file__).parent

def mark():
    pass

@numba.extending.overload(mark)
def typed():
    (HERE / f"compiler-{os.getpid()}").touch()
    time.sleep(1)
    return lambda: None

@numba.njit(cache=True)
def shared():
    mark()

def call():
    (HERE / f"caller-{os.getpid()}").touch()
    while len(list(HERE.glob("caller-*"))) < 2:
        time.sleep(0.01)
    shared()

suite = Benchmark("kernels", contenders={"one": call, "other": call})
"""


@pytest.mark.slow
def test_two_workers_compile_a_shared_kernel_once(tmp_path, monkeypatch):
    monkeypatch.setattr(compiling.machine, "usable_cores", lambda: 2)
    (tmp_path / "kernels.py").write_text(KERNELS)
    source, run = find_suite(tmp_path / "kernels.py", "kernels.py").source, Run([])
    with measuring(run, source, EFFORTS["quick"], 60, {}, Progress(False)) as timer:
        compiling.compile_ahead(timer, timer.worker().ask("listing").cases)
    callers = [int(file.name.partition("-")[2]) for file in tmp_path.glob("caller-*")]
    assert len(callers) == 2 and not any(map(psutil.pid_exists, callers))
    assert len(list(tmp_path.glob("compiler-*"))) == 1
    assert {record["method"] for record in run.compilation} == {"one", "other"}


ENUMERATED = """
import enum
from fastreg.bench import Benchmark

class Word(enum.StrEnum):
    KIND = "kind"

suite = Benchmark("b", sizes={sizes}, inputs=lambda kind: kind, contenders={{"len": len}})
"""


def test_values_of_the_suites_own_classes_become_text(tmp_path):
    (tmp_path / "words.py").write_text(ENUMERATED.format(sizes='{"kind": [Word.KIND]}'))
    (result,) = run_suite(tmp_path / "words.py", **QUIET).results
    assert (result.status, result.parameters) == ("ok", {"kind": "kind"})


def test_a_reply_that_cannot_be_read_is_an_error_and_no_hang(tmp_path):
    (tmp_path / "words.py").write_text(ENUMERATED.format(sizes='{Word.KIND: ["a"]}'))
    with pytest.raises(ValueError, match="a class that only the suite knows"):
        run_suite(tmp_path / "words.py", **QUIET)


def test_the_thread_limit_reaches_polars():
    pytest.importorskip("polars")

    def pool_size():
        import polars

        return polars.thread_pool_size()

    benchmark = Benchmark("pool", contenders={"polars": pool_size}, answer=lambda: 1)
    assert [result.status for result in run_suite(benchmark, threads=1, **QUIET).results] == ["ok"]


@pytest.mark.slow
def test_a_closed_pipe_costs_neither_the_results_nor_the_page(tmp_path):
    (tmp_path / "words.py").write_text(ENUMERATED.format(sizes='{"kind": ["a"]}'))
    reading, writing = os.pipe()
    os.close(reading)
    command = [*FASTREG, "bench", "--quick", "--suite", "words.py", "--out", "out"]
    status = subprocess.call(command, cwd=tmp_path, stdout=writing, stderr=writing)
    os.close(writing)
    assert status == 0
    assert json.loads((tmp_path / "out" / "results.json").read_text())["results"][0]["status"] == "ok"
    assert "len takes" in (tmp_path / "out" / "index.html").read_text()


STUCK = """
import os, pathlib, subprocess, sys, tempfile, time
from fastreg.bench import Benchmark

def stuck():
    tempfile.mkdtemp()
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    pathlib.Path(os.environ["STARTED"], f"{os.getpid()} {child.pid}").touch()
    time.sleep(60)

suite = Benchmark("b", contenders={"stuck": stuck})
"""


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
@pytest.mark.parametrize("command", ["bench", "check HEAD"])
def test_a_stopped_command_leaves_no_process(tmp_path, command, name):
    project, temporary, started = (tmp_path / folder for folder in ("project", "temporary", "started"))
    for folder in (project, temporary, started):
        folder.mkdir()
    (project / "stuck.py").write_text(STUCK)
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    for words in ("init -q", "add .", "commit -qm Start"):
        subprocess.run([*git, *words.split()], cwd=project, check=True)

    arguments = [*FASTREG, *command.split(), "--suite", "stuck.py", "--out", tmp_path / "out"]
    environment = os.environ | {"TMPDIR": str(temporary), "STARTED": str(started)}
    with subprocess.Popen(arguments, cwd=project, env=environment) as process:
        wait_until(lambda: any(started.iterdir()))
        process.send_signal(getattr(signal, name))
    wait_until(lambda: all(has_ended(int(pid)) for file in started.iterdir() for pid in file.name.split()))

    if name == "SIGTERM":
        assert process.returncode == 130
        assert not list(temporary.iterdir())
        if command != "bench":  # so that an earlier verdict cannot pass for this run's
            assert json.loads((tmp_path / "out" / "check.json").read_text())["error"] == "interrupted"
