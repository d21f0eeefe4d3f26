"""Fit one curve with five linear models, which differ only in their features."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.pipeline import make_pipeline

from fastreg import OLS, mse
from fastreg.features import Intercept, PiecewiseLinear, PiecewiseQuadratic, Quadratic, Step

CUTOFFS = [2.5, 5, 7.5]
NOISE = 0.25


def sample(rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    x = np.sort(rng.uniform(0, 10, rows))
    return x[:, None], np.cos(1.2 * x) + 0.08 * (x - 3) ** 2 + rng.normal(0, NOISE, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default="reports/feature-maps", help="default: %(default)s")
    out = parser.parse_args().out
    rng = np.random.default_rng(0)
    (X, y), (X_new, y_new) = sample(300, rng), sample(10_000, rng)
    models = {
        "Linear": make_pipeline(Intercept(), OLS(fit_intercept=False)),
        # The products of (1, x) are 1, x and x².
        "Quadratic": make_pipeline(Intercept(), Quadratic(), OLS(fit_intercept=False)),
        "Step": make_pipeline(Step(CUTOFFS), OLS()),
        "Piecewise linear": make_pipeline(PiecewiseLinear(CUTOFFS), OLS()),
        "Piecewise quadratic": make_pipeline(PiecewiseQuadratic(CUTOFFS), OLS()),
    }

    figure = Figure(figsize=(9, 5), layout="constrained")
    panels = figure.subplots(2, 3, sharex=True, sharey=True).ravel()
    for panel in panels:
        panel.scatter(X, y, s=4, color="0.7")
    panels[0].set_title("Data")
    figure.supxlabel("x")
    figure.supylabel("y")
    print(f"{'Model':<20}{'Weights':>9}{'Training MSE':>14}{'Test MSE':>10}")
    for panel, (name, model) in zip(panels[1:], models.items(), strict=True):
        fitted, predicted = model.fit(X, y).predict(X), model.predict(X_new)
        weights = model[-1].n_features_in_ + model[-1].fit_intercept
        print(f"{name:<20}{weights:9}{mse(y, fitted):14.4f}{mse(y_new, predicted):10.4f}")
        panel.plot(X_new, predicted, linewidth=2)
        panel.set_title(name)
    out.mkdir(parents=True, exist_ok=True)
    figure.savefig(out / "feature-maps.png")
    print(f"\nThe noise alone has an MSE of {NOISE**2}. Wrote feature-maps.png to {out}")


if __name__ == "__main__":
    main()
