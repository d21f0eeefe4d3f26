import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

pytestmark = pytest.mark.filterwarnings("error", "default::DeprecationWarning")


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    def run_example(name, *arguments):
        script = str(Path(__file__).parents[2] / "examples" / name)
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments), "--out", str(tmp_path / "out")])
        runpy.run_path(script, run_name="__main__")
        return capsys.readouterr().out

    return run_example


def last_number(output, label):
    line = re.search(rf"^ *{label}  .*$", output, re.MULTILINE)[0]
    return float(re.sub("[$,]", "", line.split()[-1]))


def test_house_prices(run, kaggle_folder, tmp_path):
    output = run("house_prices.py", kaggle_folder)
    assert last_number(output, "median") == 163_000
    for fit in ["gradient descent", "Adam", "scikit-learn"] + ["PyTorch"] * ("torch" in sys.modules):
        assert last_number(output, fit) < 1
    assert 348_000 < last_number(output, "rate 0.01 x 1000") < 349_000
    assert pd.read_csv(tmp_path / "out/predictions.csv")["Id"].tolist() == list(range(1461, 2920))


def test_house_prices_predicts_known_prices_in_dollars(run, tmp_path):
    rng = np.random.default_rng(0)
    values = rng.integers([1, 2000, 1900], [4, 20_000, 2010], (80, 3))
    houses = pd.DataFrame(values, columns=["FullBath", "LotArea", "YearBuilt"])
    houses = houses.assign(Id=range(80), SalePrice=values @ [40_000, 2, 900] - 1_600_000)
    houses[:50].to_csv(tmp_path / "train.csv", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    houses[50:].drop(columns="SalePrice").to_csv(tmp_path / "test.csv", index=False)
    run("house_prices.py", tmp_path)
    assert pd.read_csv(tmp_path / "out/predictions.csv")["SalePrice"].tolist() == list(houses.SalePrice[50:])
    for plot in ("sale-price.png", "costs.png"):
        assert imread(tmp_path / "out" / plot).std() > 0.05


def test_house_prices_says_what_folder_it_needs(run, tmp_path):
    with pytest.raises(SystemExit, match="give the folder that holds"):
        run("house_prices.py", tmp_path)


def test_feature_maps(run, tmp_path):
    output = run("feature_maps.py")
    models = ["Linear", "Quadratic", "Step", "Piecewise linear", "Piecewise quadratic"]
    error = {name: last_number(output, name) for name in models}
    assert error["Linear"] > error["Quadratic"] > error["Piecewise linear"] > error["Piecewise quadratic"]
    assert error["Linear"] > error["Step"] > error["Piecewise linear"]
    assert error["Piecewise quadratic"] == pytest.approx(0.25**2, rel=0.2)
    assert imread(tmp_path / "out/feature-maps.png").std() > 0.05
