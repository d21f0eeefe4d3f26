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
    plain, ridge = (
        pd.read_csv(tmp_path / "out" / name) for name in ("predictions.csv", "ridge-predictions.csv")
    )
    assert plain["Id"].tolist() == ridge["Id"].tolist() == list(range(1461, 2920))
    assert last_number(output, "leave-one-out RMSE of the log price") == 0.1279
    assert ridge["SalePrice"].median() == pytest.approx(163_000, rel=0.05)
    assert "standard errors: HC3; 259 incomplete rows dropped" in output

    smf = pytest.importorskip("statsmodels.formula.api")
    houses = pd.read_csv(kaggle_folder / "train.csv").dropna(subset="LotFrontage")
    model = smf.ols(
        "SalePrice ~ FullBath + LotArea + YearBuilt + GrLivArea + OverallQual + LotFrontage", houses
    )
    fits = (
        model.fit(),
        model.fit(cov_type="HC3"),
        model.fit("pinv", "cluster", {"groups": houses["Neighborhood"].factorize()[0]}),
    )
    printed = re.search(r"^  LotArea (.*)", output, re.MULTILINE)[1].split()
    assert list(map(float, printed)) == pytest.approx([fit.bse["LotArea"] for fit in fits], rel=1e-4)


def test_house_prices_learns_categories_despite_missing_values(run, rng, tmp_path):
    values = rng.integers([1, 2000, 1900, 20], [4, 20_000, 2010, 99], (120, 4))
    houses = pd.DataFrame(values, columns=["FullBath", "LotArea", "YearBuilt", "LotFrontage"])
    houses["LotFrontage"] = houses["LotFrontage"].mask(houses.index % 10 == 0)
    houses["Alley"] = rng.choice(np.array(["gravel", "paved", None]), 120)
    houses = houses.assign(
        Id=range(120), SalePrice=houses["Alley"].map({"gravel": 1e5, "paved": 2e5}).fillna(4e5)
    )
    houses[:100].to_csv(tmp_path / "train.csv", index=False)
    houses[100:].drop(columns="SalePrice").to_csv(tmp_path / "test.csv", index=False)
    assert "10 incomplete rows dropped" in run("house_prices.py", tmp_path)
    predicted = pd.read_csv(tmp_path / "out/ridge-predictions.csv")["SalePrice"]
    assert list(predicted) == pytest.approx(list(houses.SalePrice[100:]), rel=1e-3)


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
