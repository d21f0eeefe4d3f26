"""Estimate how the market betas of 500 simulated stocks change over ten years, and score three kinds of window."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import fastreg

DAYS, STOCKS, YEAR = 2520, 500, 252
BAD_DAY = 1000


def simulate(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The market's daily returns, each stock's, and the true betas, which wander. Stocks list on different days."""
    market = rng.normal(0.0003, 0.01, (DAYS, 1))
    betas = rng.uniform(0.5, 1.5, STOCKS) + rng.normal(0, 0.015, (DAYS, STOCKS)).cumsum(axis=0)
    returns = betas * market + rng.normal(0, 0.015, (DAYS, STOCKS))
    listed = rng.integers(0, DAYS // 2, STOCKS) * (np.arange(STOCKS) % 2)
    returns[np.arange(DAYS)[:, None] < listed] = np.nan
    return market, returns, betas


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default="reports/rolling-betas", help="default: %(default)s")
    out = parser.parse_args().out
    market, returns, betas = simulate(np.random.default_rng(0))

    def fit(market: np.ndarray, **options: object) -> fastreg.Fits:
        return fastreg.rolling_ols(
            market, returns, fit_intercept=True, min_rows=60, missing="drop", **options
        )

    estimates = {
        "All history": fit(market),
        "One year": fit(market, window=YEAR, stderr=True),
        "Half-life 60 days": fit(market, half_life=60),
    }
    print(f"{'Window':<20}{'Fits':>10}{'RMS error of beta':>20}")
    for name, fits in estimates.items():
        errors = fits.coef[:, 0] - betas  # coef is (days, columns of X, stocks)
        print(f"{name:<20}{np.isfinite(errors).sum():10,}{np.sqrt(np.nanmean(errors**2)):20.3f}")

    # A bad tick ruins the windows that hold it. It must leave no trace in later ones.
    yearly, corrupted = estimates["One year"], market.copy()
    corrupted[BAD_DAY] = 1e9
    change = fit(corrupted, window=YEAR).coef - yearly.coef
    print(
        f"\nLargest change once a bad tick has left the window  {np.nanmax(np.abs(change[BAD_DAY + YEAR :])):.0e}"
    )

    figure = Figure(figsize=(9, 4), layout="constrained")
    panel, years = figure.subplots(), np.arange(DAYS) / YEAR
    panel.plot(years, betas[:, 0], color="black", label="True beta")
    for name, fits in estimates.items():
        panel.plot(years, fits.coef[:, 0, 0], label=name)
    beta, margin = yearly.coef[:, 0, 0], 2 * yearly.stderr[:, 0, 0]
    panel.fill_between(
        years, beta - margin, beta + margin, color="C1", alpha=0.2, label="± 2 standard errors"
    )
    panel.set(xlabel="Years", ylabel="Beta of the first stock")
    panel.legend()
    out.mkdir(parents=True, exist_ok=True)
    figure.savefig(out / "rolling-betas.png")
    print(f"Wrote rolling-betas.png to {out}")


if __name__ == "__main__":
    main()
