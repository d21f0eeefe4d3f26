import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

# No deadline: the first example to reach a kernel compiles it.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

NIST = "Norris Pontius NoInt1 NoInt2 Filip Longley Wampler1 Wampler2 Wampler3 Wampler4 Wampler5"


def _data(name):
    folder = Path(__file__).parents[2] / "shared" / "data" / name
    if not folder.is_dir():
        pytest.skip(f"../shared/data/{name} is absent")
    return folder


@pytest.fixture
def kaggle_folder():
    return _data("house_prices")


@pytest.fixture(params=NIST.split())
def nist(request):
    """One of NIST's linear regression sets. X holds no column of ones."""
    text = (_data("nist") / f"{request.param}.dat").read_text()
    first, last = map(int, re.search(r"Data\s+\(lines (\d+) to (\d+)\)", text).groups())
    data = np.loadtxt(text.splitlines()[first - 1 : last])
    certified = np.array(re.findall(r"^\s+B(\d+)\s+(\S+)\s+(\S+)\s*$", text, re.MULTILINE), float)
    intercept, X = bool(certified[0, 0] == 0), data[:, 1:]
    if X.shape[1] == 1:
        X = X ** np.arange(1, len(certified) - intercept + 1)
    values, errors = certified[:, 1:].T
    return SimpleNamespace(
        name=request.param, X=X, y=data[:, 0], intercept=intercept, b=values, stderr=errors
    )


@pytest.fixture
def rng():
    return np.random.default_rng(0)
