import json
import signal
import subprocess
import sys
import time

import psutil
import pytest

from fastreg.cli import main

OWN = """
import os, pathlib, time
import numpy as np

def my_ols(X, y):
    if len(X) == 999:
        pathlib.Path("pid").write_text(str(os.getpid()))
        pathlib.Path("stuck").touch()
        time.sleep(600)
    return np.linalg.lstsq(X, y)[0]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.py").write_text(OWN)
    return tmp_path


def strict_json(path):
    return json.loads(path.read_text(), parse_constant=pytest.fail)


@pytest.mark.slow
def test_own_function_on_own_table(folder, capsys):
    rows = "".join(f"{x},{x * x},x{x},{1 + 2 * x - 3 * x * x}\n" for x in range(30))
    (folder / "t.csv").write_text(f"a,b,name,y\n{rows}4,,z,1\n")
    assert (
        main(
            [
                "bench",
                "--quick",
                "--data",
                "t.csv",
                "--target",
                "Y",
                "--with",
                "my.py:my_ols",
                "--method",
                "auto",
            ]
        )
        == 0
    )
    document = strict_json(folder / "reports/latest/results.json")
    assert [(r["method"], r["n"], r["p"], r["status"]) for r in document["results"]] == [
        ("auto", 30, 3, "ok"),
        ("my_ols", 30, 3, "ok"),
    ]
    assert document["table"]["coefficients"] == pytest.approx([1, 2, -3])
    for text in (capsys.readouterr().out, (folder / "reports/latest/index.html").read_text()):
        for expected in ("my_ols", "dropped 1 with a missing value", "not numeric: name", "Condition number"):
            assert expected in text


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_keeps_what_was_measured_and_the_run_before(folder):
    out = folder / "reports/latest"
    out.mkdir(parents=True)
    (out / "results.json").write_text("earlier")
    (out / ".fastreg-files").write_text("results.json\n")
    command = [
        "-m",
        "fastreg",
        "bench",
        "--quick",
        "--with",
        "my:my_ols",
        "--method",
        "qr",
        "--size",
        "50x2",
        "--size",
        "999x2",
    ]
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True) as process:
        while not (folder / "stuck").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Interrupted" in process.communicate(timeout=60)[0]
    assert process.returncode == 130
    assert not psutil.pid_exists(int((folder / "pid").read_text()))
    document = strict_json(out / "results.json")
    assert document["interrupted"]
    assert [(r["method"], r["status"]) for r in document["results"] if r["n"] == 50] == [
        ("qr", "ok"),
        ("my_ols", "ok"),
    ]
    assert (out / "results.previous.json").read_text() == "earlier"
    assert "Interrupted" in (out / "index.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bench --size 10", "as in 50000x30"),
        ("bench --size 1e12x100 --problem ols", "GB, over the budget"),
        ("bench --with my.py", "FILE.py:FUNCTION"),
        ("bench --with my.py:other", "no function named 'other'"),
        ("bench --with gone.py:f", "gone.py does not exist"),
        ("bench --with my.py:my_ols --problem gls", "called as f(X, y, weights), but takes (X, y)"),
        ("bench --data t.csv", "--target"),
        ("bench --data t.csv --target y", "t.csv is not a file"),
        ("bench --out my.py/report", "another --out"),
        ("report gone.json", "does not exist"),
        ("report my.py", "damaged or of an unknown kind"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(folder, capsys, arguments, message):
    assert main(arguments.split()) == 2
    (line,) = [line for line in capsys.readouterr().err.splitlines() if not line.startswith("[")]
    assert message in line
    assert not (folder / "reports").exists()


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "fastreg", "bench", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--with" in done.stdout
    assert not any(name in done.stderr for name in ("sklearn", "matplotlib", "duckdb"))
