import json
import subprocess
import textwrap

import pytest

from fastreg.bench.gate import compare, verdicts
from fastreg.cli import main


class Repository:
    def __init__(self, path):
        self.path = path
        path.mkdir()
        self.git("init", "-q")

    def git(self, *arguments):
        identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        ]
        return subprocess.check_output(["git", "-C", self.path, *identity, *arguments], text=True)

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(textwrap.dedent(text))

    def commit(self, files):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "-q", "-m", "Change")

    def contents(self):
        return {path: path.read_bytes() for path in self.path.rglob("*") if path.is_file()}


@pytest.fixture
def repository(tmp_path, monkeypatch):
    made = Repository(tmp_path / "a project")
    monkeypatch.chdir(made.path)
    return made


@pytest.fixture
def gate(repository, tmp_path, monkeypatch):
    """Runs the command with few samples and a wide threshold. Returns its status, and the cases by name."""
    monkeypatch.setattr(compare, "MAX_CASE_SECONDS", 0.01)
    monkeypatch.setattr(verdicts, "MIN_PAIRS", 3)
    monkeypatch.setattr(verdicts, "MIN_PAIRS_IF_SLOWER", 4)

    def run(*arguments, command="check", threshold="200"):
        status = main([command, *arguments, "--threshold", threshold, "--out", str(tmp_path / "out")])
        document = json.loads((tmp_path / "out" / "check.json").read_text())
        assert command == "bisect" or document["exit"] == status
        return status, {case["name"]: case for case in document["cases"]}

    return run
