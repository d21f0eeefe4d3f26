"""Predict Ames house prices: compare solvers, tune a ridge fit on every column, and test what matters."""

import argparse
import csv
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from fastreg import OLS, GradientDescent, RidgeCV
from fastreg.features import MeanNormalizer

if TYPE_CHECKING:
    import pandas as pd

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


def write_prices(ids: np.ndarray, prices: np.ndarray, path: Path) -> None:
    np.savetxt(path, np.column_stack([ids, prices]), fmt="%d,%.2f", header="Id,SalePrice", comments="")


def compare_solvers(train: np.ndarray, test: np.ndarray, out: Path) -> None:
    """Three features, by least squares and by gradient descent."""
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
    plot_costs(descents, np.mean((models["OLS"].predict(X) - y) ** 2) / 2, out / "costs.png")

    print("\nNormalised coefficients, and the largest gap from OLS's price over the test houses and over all")
    print(
        f"  {'':<18}", *(f"{name:>10}" for name in ["intercept", *FEATURES]), "      test ($)        all ($)"
    )
    for name, values in weights.items():
        gap = np.abs(dollars[name] - dollars["OLS"])
        gaps = [f"{part.max():14,.4f}" for part in (gap[len(train) :], gap)]
        print(f"  {name:<18}", *(f"{value:z10.6f}" for value in values), *gaps)
    write_prices(test[:, 0], dollars["OLS"][len(train) :], out / "predictions.csv")


def predict_by_ridge(train: "pd.DataFrame", test: "pd.DataFrame", out: Path) -> None:
    """Every column, with the penalty that predicts left-out houses best."""
    X, log_prices = train.drop(columns=["Id", "SalePrice"]), np.log(train["SalePrice"])
    quantities = [name for name in X.select_dtypes("number") if name != "MSSubClass"]  # a code, not a size
    categories = [name for name in X if name not in quantities]
    # A missing category, such as no pool, becomes a category of its own. The encoded matrix stays sparse.
    encoder = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), FunctionTransformer(np.log1p), StandardScaler()),
            quantities,
        ),
        (OneHotEncoder(handle_unknown="ignore"), categories),
        sparse_threshold=1,
    )
    ridge = RidgeCV(np.geomspace(0.01, 1000, 26))
    model = make_pipeline(encoder, ridge).fit(X, log_prices)
    print(f"\nRidge on {len(quantities)} quantities and {len(categories)} categories")
    print(f"  encoded columns  {ridge.n_features_in_}")
    print(f"  alpha  {ridge.alpha_:.3g}")
    print(f"  leave-one-out RMSE of the log price  {np.sqrt(-ridge.best_score_):.4f}")
    write_prices(test["Id"].to_numpy(), np.exp(model.predict(test[X.columns])), out / "ridge-predictions.csv")


def explain_prices(train: "pd.DataFrame") -> None:
    """What a few features are worth, and how much the classical standard errors overstate our certainty."""
    X, prices = train.filter([*FEATURES, "GrLivArea", "OverallQual", "LotFrontage"]), train["SalePrice"]
    models = {
        "classical": OLS(stderr=True, missing="drop").fit(X, prices),
        "HC3": OLS(stderr="HC3", missing="drop").fit(X, prices),
    }
    if "Neighborhood" in train:
        clustered = OLS(stderr="cluster", missing="drop")
        models["clustered"] = clustered.fit(X, prices, clusters=train["Neighborhood"])
    print(f"\n{models['HC3'].summary()}")
    print(f"\n{'Standard errors':<16}", *(f"{kind:>10}" for kind in models))
    for j, name in enumerate(X):
        print(f"  {name:<14}", *(f"{model.stderr_[j]:10.5g}" for model in models.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds Kaggle's train.csv and test.csv")
    parser.add_argument("--out", type=Path, default="reports/house-prices", help="default: %(default)s")
    args = parser.parse_args()
    train = read_columns(args.folder / "train.csv", [*FEATURES, "SalePrice"])
    test = read_columns(args.folder / "test.csv", ["Id", *FEATURES])
    args.out.mkdir(parents=True, exist_ok=True)
    summarize(train[:, -1], args.out / "sale-price.png")
    compare_solvers(train, test, args.out)
    if find_spec("pandas"):
        import pandas as pd

        train_frame, test_frame = (pd.read_csv(args.folder / name) for name in ("train.csv", "test.csv"))
        predict_by_ridge(train_frame, test_frame, args.out)
        explain_prices(train_frame)
    else:
        print("\npandas is not installed, so the ridge fit and the standard errors are left out.")
    print(f"\nWrote the plots, and the prices of {len(test)} test houses, to {args.out}")


if __name__ == "__main__":
    main()
