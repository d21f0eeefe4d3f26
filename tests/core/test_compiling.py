import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastreg

pytestmark = pytest.mark.slow

KERNEL = """
from fastreg.kernels.jit import kernel
from fastreg.kernels.setting import FACTOR

@kernel
def scale(x):
    return FACTOR * x
"""
REPORT = """
from fastreg.kernels.probe import scale
from numba.core import event
with event.install_recorder("numba:compile") as compiling:
    print(scale(21), bool(compiling.buffer))
"""
COMPILED, LOADED = "42 True", "42 False"


@pytest.fixture
def kernels(tmp_path):
    """That folder of a copy of the package, with one more kernel."""
    package = tmp_path / "fastreg"
    shutil.copytree(Path(fastreg.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "kernels/probe.py").write_text(KERNEL)
    (package / "kernels/setting.py").write_text("FACTOR = 2")
    return package / "kernels"


@pytest.fixture
def run(kernels, tmp_path):
    def run(code=REPORT, **variables):
        inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))
        done = subprocess.run(
            [sys.executable, "-B", "-c", code],
            cwd=tmp_path,
            env=inherited | home | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        return (done.stdout or done.stderr).strip()

    return run


def test_a_damaged_file_is_compiled_afresh(kernels, run):
    assert run() == COMPILED
    [file] = kernels.rglob("*.nbc")
    content = file.read_bytes()
    for damaged in (b"", content[:1000] + bytes(500) + content[1500:]):
        file.write_bytes(damaged)
        assert run() == COMPILED
    assert run() == LOADED


def test_a_file_that_cannot_be_written_goes_to_the_users_folder(kernels, run):
    run()
    [file] = kernels.rglob("*.nbc")
    file.unlink()
    file.mkdir()  # this stops even root, whom permissions do not
    assert [run(), run()] == [COMPILED, LOADED]
    assert list(file.parent.iterdir()) == [file]


def test_with_no_writable_folder_each_process_compiles(kernels, run, tmp_path):
    (kernels / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert [run(), run()] == [COMPILED, COMPILED]


def test_an_edited_constant_replaces_the_old_code(kernels, run, tmp_path):
    cache = tmp_path / "cache"
    run(NUMBA_CACHE_DIR=str(cache))
    [old] = cache.rglob("*.nbc")
    old.with_name("removed_module.kernel-12.py311.nbi").touch()
    (kernels / "setting.py").write_text("FACTOR = 3")
    assert run(NUMBA_CACHE_DIR=str(cache)) == "63 True"
    [new] = cache.rglob("*.nb?")
    assert new != old


def test_disabled_compiling_is_named(run):
    last_line = run("import fastreg; fastreg.ols([[1.0]], [2.0])", NUMBA_DISABLE_JIT="1").splitlines()[-1]
    assert last_line.startswith("RuntimeError: NUMBA_DISABLE_JIT is set")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_during_another_threads_compilation(run):
    code = """
import os, signal, threading, time
from numba.core import event
from fastreg.kernels.probe import scale

class Linger(event.Listener):
    def on_start(self, _):
        compiling.set()
        time.sleep(0.5)

    def on_end(self, _):
        pass

compiling = threading.Event()
event.register("numba:compile", Linger())
threading.Thread(target=scale, args=(1,)).start()
compiling.wait()
if os.fork() == 0:
    signal.alarm(60)
    print(scale(0.5), flush=True)
    os._exit(0)
os.wait()
"""
    assert run(code) == "1.0"
