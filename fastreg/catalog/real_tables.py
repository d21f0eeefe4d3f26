"""Real tables, each as X and y for a fit without a further intercept."""

import csv
import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

# The house prices may not be redistributed, so they are read in place, beside a checkout.
HOUSE_PRICES_FILE = Path("shared", "data", "house_prices", "train.csv")
MISSING = ("NA", "None")


class RealTable(NamedTuple):
    n: int
    p: int
    load: Callable[[], tuple[np.ndarray, np.ndarray]]
    description: str
    package: str = "numpy"  # that ships it
    file: Path | None = None  # that holds it


def _diabetes() -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(return_X_y=True, scaled=False)
    return np.insert(X, 0, 1, axis=1), y


def _from_statsmodels(name: str) -> tuple[np.ndarray, np.ndarray]:
    table = importlib.import_module(f"statsmodels.datasets.{name}").load()
    return np.insert(np.array(table.exog, float), 0, 1, axis=1), np.array(table.endog, float)


def _encoded(cells: list[str]) -> np.ndarray:
    """Numbers, with their median in the gaps, or else an indicator for each level and one for the gaps."""
    text = np.where(np.isin(cells, MISSING), "nan", cells)
    try:
        numbers = text.astype(float)
    except ValueError:
        return text[:, None] == np.unique(text)
    return np.nan_to_num(numbers, nan=np.nanmedian(numbers))


def _house_prices(file: Path) -> tuple[np.ndarray, np.ndarray]:
    with file.open(newline="", encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    encoded = {name: _encoded([row[name] for row in rows]) for name in rows[0] if name != "Id"}
    prices = encoded.pop("SalePrice")
    return np.column_stack(list(encoded.values())), prices


_beside_checkout = Path(__file__).parents[2].parent / HOUSE_PRICES_FILE

REAL = {
    "diabetes": RealTable(442, 11, _diabetes, "The diabetes study of Efron and others (2004).", "sklearn"),
    "longley": RealTable(
        16, 7, partial(_from_statsmodels, "longley"), "Longley's employment figures (1967).", "statsmodels"
    ),
    "randhie": RealTable(
        20190,
        10,
        partial(_from_statsmodels, "randhie"),
        "The RAND Health Insurance Experiment.",
        "statsmodels",
    ),
    "house prices": RealTable(
        1460,
        303,
        partial(_house_prices, _beside_checkout),
        "Ames house sales (De Cock, 2011), one-hot encoded, with many dependent columns.",
        file=_beside_checkout,
    ),
}
