"""Predict Ames house prices by gradient descent, Adam and least squares, and compare the fits."""

import argparse
import csv
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

from fastreg import OLS, GradientDescent
from fastreg.features import MeanNormalizer

FEATURES = ["FullBath", "LotArea", "YearBuilt"]


def read_columns(path: Path, names: list[str]) -> np.ndarray:
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            return np.array(
                [[float(row[name]) for name in names] for row in csv.DictReader(file, restval="")]
            )
    except (OSError, KeyError, ValueError) as error:
        raise SystemExit(
            f"cannot read {', '.join(names)} from {path} ({type(error).__name__}: {error}); "
            "give the folder that holds Kaggle's train.csv and test.csv"
        ) from None


def summarize(prices: np.ndarray, path: Path) -> None:
    quartiles = dict(
        zip(["min", "25%", "median", "75%", "max"], np.percentile(prices, range(0, 101, 25)), strict=True)
    )
    summary = {"mean": prices.mean(), "std": prices.std(ddof=1), **quartiles}
    print(f"SalePrice of {len(prices)} houses")
    for name, value in summary.items():
        print(f"  {name:<8}${value:>8,.0f}")
    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "SalePrice (thousands of dollars)", "ylabel": "Houses"})
    axes.hist(prices / 1000, bins=50)
    axes.axvline(summary["median"] / 1000, color="black", linestyle="--", label="median")
    axes.legend()
    figure.savefig(path)


def plot_costs(descents: dict[str, GradientDescent], least_cost: float, path: Path) -> None:
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots(
        subplot_kw={"xlabel": "Epoch", "ylabel": "Cost (normalised units)", "xscale": "log"}
    )
    for name, model in descents.items():
        axes.plot(np.arange(1, len(model.costs_) + 1), model.costs_, label=name)
    axes.axhline(least_cost, color="black", linestyle=":", label="OLS")
    axes.legend()
    figure.savefig(path)


def fit_pytorch(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    import torch

    torch.manual_seed(0)
    layer = torch.nn.Linear(X.shape[1], 1, dtype=torch.float64)
    optimizer, loss = torch.optim.Adam(layer.parameters(), lr=0.05), torch.nn.MSELoss()
    rows, targets = torch.from_numpy(X), torch.from_numpy(y[:, None])
    for _ in range(4000):
        optimizer.zero_grad()
        loss(layer(rows), targets).backward()
        optimizer.step()
    return np.append(layer.bias.detach().numpy(), layer.weight.detach().numpy())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds Kaggle's train.csv and test.csv")
    parser.add_argument("--out", type=Path, default="reports/house-prices", help="default: %(default)s")
    args = parser.parse_args()
    train = read_columns(args.folder / "train.csv", [*FEATURES, "SalePrice"])
    test = read_columns(args.folder / "test.csv", ["Id", *FEATURES])
    args.out.mkdir(parents=True, exist_ok=True)
    summarize(train[:, -1], args.out / "sale-price.png")

    # The test houses are normalised with the training set's statistics, never with their own.
    features, price = MeanNormalizer(), MeanNormalizer()
    X, y = features.fit_transform(train[:, :-1]), price.fit_transform(train[:, -1:]).ravel()
    X_all = np.vstack([X, features.transform(test[:, 1:])])

    descents = {
        "gradient descent": GradientDescent(),
        "Adam": GradientDescent(optimizer="adam"),
        "rate 0.01 x 1000": GradientDescent(learning_rate=0.01, epochs=1000, tol=0),
    }
    models = {"OLS": OLS(), **descents, "scikit-learn": LinearRegression()}
    weights = {name: np.append(model.fit(X, y).intercept_, model.coef_) for name, model in models.items()}
    predictions = {name: model.predict(X_all) for name, model in models.items()}
    if find_spec("torch"):
        weights["PyTorch"] = fit_pytorch(X, y)
        predictions["PyTorch"] = weights["PyTorch"][0] + X_all @ weights["PyTorch"][1:]
    else:
        print("\nPyTorch is not installed, so it is left out of the comparison.")
    dollars = {name: price.inverse_transform(values[:, None]).ravel() for name, values in predictions.items()}
    plot_costs(descents, np.mean((models["OLS"].predict(X) - y) ** 2) / 2, args.out / "costs.png")

    print("\nNormalised coefficients, and the largest gap from OLS's price over the test houses and over all")
    print(
        f"  {'':<18}", *(f"{name:>10}" for name in ["intercept", *FEATURES]), "      test ($)        all ($)"
    )
    for name, values in weights.items():
        gap = np.abs(dollars[name] - dollars["OLS"])
        gaps = [f"{part.max():14,.4f}" for part in (gap[len(train) :], gap)]
        print(f"  {name:<18}", *(f"{value:z10.6f}" for value in values), *gaps)
    path, table = args.out / "predictions.csv", np.column_stack([test[:, 0], dollars["OLS"][len(train) :]])
    np.savetxt(path, table, fmt="%d,%.2f", header="Id,SalePrice", comments="")
    print(f"\nWrote predictions.csv ({len(test)} houses), sale-price.png and costs.png to {args.out}")


if __name__ == "__main__":
    main()
