"""A regression posed by the user's CSV, TSV or Parquet file."""

import csv
import difflib
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import fastreg
from fastreg.catalog import exact
from fastreg.catalog.table.cells import Column, numbers_of, place, read_columns
from fastreg.catalog.table.files import name_key, open_sheet

_TOTAL = re.compile(r"(?i:(grand |sub-? ?)?totals?:?)|.+ Total")  # spreadsheets write "East Total"
_SUMMARY = re.compile(r"(?i)(sum|average|mean):?")  # which may be a category too
_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__")  # how pandas writes row labels that have no name
_MIN_SUMMED_ROWS = 4  # with fewer, one row may be the sum of the others by chance


@dataclass(frozen=True)
class Table:
    path: str
    target: str
    features: list[str]
    left_out: list[str]
    dropped: int
    X: np.ndarray  # a column of ones, then the features
    y: np.ndarray

    @property
    def name(self) -> str:
        return Path(self.path).name

    def arguments(self, problem: str) -> tuple[np.ndarray, np.ndarray]:
        if problem not in ("ols", "training_mse"):
            raise ValueError(
                f"a table gives X and y, which {problem} does not take; choose ols or training_mse"
            )
        return self.X, self.y

    def describe(self) -> dict[str, Any]:
        with warnings.catch_warnings(action="ignore", category=fastreg.RankWarning):
            coefficients = fastreg.ols(self.X, self.y)
        basis, names = exact.Basis.of(self.X), ["(intercept)", *self.features]
        return {name: value for name, value in vars(self).items() if name not in ("X", "y")} | {
            "rows": len(self.y),
            "coefficients": coefficients.tolist(),
            "condition": basis.condition,
            "rank": len(basis.kept),
            "dependent": [names[index] for index in basis.dependent],
        }


def read_table(path: str | Path, target: str, features: Sequence[str] | None = None) -> Table:
    """`target` on an intercept and `features`, by default every other numeric column."""
    path = Path(path)
    if not path.is_file():
        raise ValueError(f"{path} is not a file; give the path of a CSV, TSV or Parquet file")
    try:
        return _read(path, target, features or ())
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it again as CSV UTF-8 or as Parquet") from None
    except (ValueError, OSError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None


def _read(path: Path, target: str, features: Sequence[str]) -> Table:
    sheet = open_sheet(path, target)
    response = _find(target, sheet.header)
    chosen = list(dict.fromkeys(_find(name, sheet.header) for name in features))
    if response in chosen:
        raise ValueError(f"{sheet.header[response]!r} is the target; take it out of --features")
    columns, filled = read_columns(sheet)
    if not filled:
        raise ValueError("there are no rows below the header")

    left_out = []
    for index, column in enumerate(columns):
        if features or index == response:
            continue
        if column.name in sheet.row_labels or _UNNAMED.fullmatch(column.name):
            left_out.append(f"{column.name} (row labels)" if column.name else f"column {index + 1} (no name)")
        elif column.is_numeric:
            chosen.append(index)
        else:
            left_out.append(column.name)
    if not chosen:
        raise ValueError(
            f"no numeric column stands beside {sheet.header[response]!r}; check the file's separator"
        )

    used = [columns[index] for index in (response, *chosen)]
    values = numbers_of(sheet, used)
    complete = np.isfinite(values).all(axis=1)
    if not complete.any():
        emptiest = used[np.isnan(values).sum(axis=0).argmax()].name
        raise ValueError(f"no row has a value in every column used; {emptiest!r} lacks the most")
    for row, sign in _totals(columns, values):
        if complete[row]:
            raise ValueError(
                f"{place(sheet, row)} {sign}, so it seems a total and no observation; delete such rows"
            )
    y, X = values[complete, 0], values[complete]
    X[:, 0] = 1  # the intercept takes the target's place
    target_name, *feature_names = (column.name for column in used)
    return Table(str(path), target_name, feature_names, left_out, filled - len(y), X, y)


def _totals(columns: list[Column], values: np.ndarray) -> Iterator[tuple[int, str]]:
    """The rows that seem to sum up others, each with what shows it. The target is the first column of `values`."""
    for column in columns:
        counts = Counter(column.text.values())
        for row, cell in column.text.items():
            if _TOTAL.fullmatch(cell) or (counts[cell] == 1 and _SUMMARY.fullmatch(cell)):
                yield row, f"is labelled {cell[:40]!r}"
    if np.isfinite(values[:, 0]).sum() > _MIN_SUMMED_ROWS:
        # Cells are often rounded for display.
        is_sum = np.isclose(values, np.nansum(values, axis=0) / 2, rtol=1e-4, atol=0) & (values != 0)
        for row in np.flatnonzero(is_sum[:, 0] & is_sum[:, 1:].any(axis=1)).tolist():
            yield row, "holds the sums of the other rows"


def _find(name: str, header: list[str]) -> int:
    matches = [index for index, column in enumerate(header) if name_key(column) == name_key(name)]
    if len(matches) > 1:
        matches = [index for index in matches if header[index] == name.strip()]
        if len(matches) != 1:
            raise ValueError(f"more than one column is named {name!r}; rename one of them")
    if not matches:
        nearest = difflib.get_close_matches(name, list(filter(None, header)), n=8, cutoff=0)
        raise ValueError(
            f"no column is named {name!r}; the nearest names are {', '.join(map(repr, nearest))}"
        )
    return matches[0]
