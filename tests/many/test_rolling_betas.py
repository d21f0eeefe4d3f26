import runpy
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_example_gives_the_documented_errors(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(sys, "argv", ["rolling_betas.py", "--out", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples" / "rolling_betas.py"), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    page = (ROOT / "docs" / "many-fits.md").read_text("utf-8")
    assert [f"| {line.split()[-1]} |" in page for line in lines[1:4]] == [True] * 3
    assert float(lines[5].split()[-1]) < 1e-12
    assert imread(tmp_path / "rolling-betas.png").std() > 0.05
