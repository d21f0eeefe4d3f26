import subprocess

import pytest
from planted import planted_run

from fastreg import report


@pytest.fixture(scope="session")
def planted():
    return planted_run()


@pytest.fixture(scope="session")
def planted_report(planted, tmp_path_factory):
    return report.write(planted, tmp_path_factory.mktemp("report")).parent


@pytest.fixture
def commits(tmp_path):
    """Three commits, oldest first, whose authors' dates run backwards as after a rebase."""

    def git(*words):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        return subprocess.check_output(["git", *identity, *words], cwd=tmp_path, text=True).strip()

    git("init", "-q")
    for year in (2022, 2021, 2020):
        git("commit", "--allow-empty", "-m", "change", f"--date={year}-01-01T00:00:00")
    return git("rev-list", "--reverse", "HEAD").split()
