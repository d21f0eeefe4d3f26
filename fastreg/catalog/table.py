"""A regression posed by the user's CSV, TSV or Parquet file."""

import difflib
import glob
import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import fastreg
from fastreg.catalog import exact

MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"]
TYPESET = "\u2212\u00a0\u202f"  # a minus sign, and the unbreakable spaces that group digits
CAUSES = {
    "unicode": "it is not UTF-8 text",
    "when sniffing": "its quotes do not pair up, or its lines end in a mix of CRLF and LF",
}
PARQUET = (".parquet", ".pq")
TITLE_ROWS = 50  # how far down the header is looked for
DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
THOUSANDS_COMMA = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
THOUSANDS_POINT = r"[-+]?[1-9]\d{0,2}\.\d{3}"
# A number dressed for display, such as $1,200 or 12 %. A column of them must not pass for text.
DRESSED = re.compile(r"[-+−('$€£¥\s]*(\d+|\d{1,3}([,.'’\s]\d{3})+)([.,]\d+)?([eE][-+]?\d+)?[-%$€£¥)\s]*")


@dataclass
class Column:
    name: str
    values: np.ndarray  # NaN where the cell is missing or odd
    odd: dict[int, str]  # by row: cells that are neither missing nor plain numbers
    dotted: bool  # whether a number has a decimal point
    has_decimal_point: bool  # one that cannot be a thousands separator

    @property
    def numeric(self) -> bool:
        dressed = sum(bool(DRESSED.fullmatch(cell)) for cell in self.odd.values())
        return np.isfinite(self.values).sum() + dressed > len(self.odd) - dressed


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


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()


def _find(name: str, header: list[str]) -> int:
    matches = [index for index, column in enumerate(header) if _key(column) == _key(name)]
    if len(matches) > 1:
        matches = [index for index in matches if header[index] == name.strip()]
        if len(matches) != 1:
            raise ValueError(f"more than one column is named {name!r}; rename one of them")
    if not matches:
        nearest = difflib.get_close_matches(name, list(filter(None, header)), 8, 0)
        raise ValueError(
            f"no column is named {name!r}; the nearest names are {', '.join(map(repr, nearest))}"
        )
    return matches[0]


def _load(database: Any, path: Path, target: str) -> tuple[list[str], int]:
    """Fill the table `cells` with text. Returns the column names, and how many rows precede the data."""
    pattern = glob.escape(str(path.resolve()))  # DuckDB would expand * and [ ]
    if path.suffix.lower() in PARQUET:
        source = database.read_parquet(pattern, hive_partitioning=False)
        source.project("COLUMNS(*)::VARCHAR").create("cells")
        return [name.strip() for name in source.columns], 0
    # The header is read as a row like any other, since titles may stand above it.
    layout = {"header": False, "all_varchar": True, "null_padding": True, "parallel": False}
    dialect = {"quotechar": '"', "escapechar": '"', "comment": ""}
    database.read_csv(pattern, hive_partitioning=False, **layout, **dialect).create("cells")
    top = [
        [(cell or "").strip() for cell in row] for row in database.table("cells").limit(TITLE_ROWS).fetchall()
    ]
    if not any(map(any, top)):
        raise ValueError("the file is empty")

    def likelihood(row: list[str]) -> tuple[bool, int]:
        named = [_key(cell) for cell in row if cell and not DRESSED.fullmatch(cell)]
        return _key(target) in named, len(named)

    header = max(top, key=likelihood)
    return header, top.index(header) + 1


def _column(database: Any, index: int, name: str, skipped: int) -> Column:
    cells = database.execute(
        f"""
        WITH texts AS (
            SELECT trim(translate(#{index + 1}, $typeset, '-'), $spaces) AS cell FROM cells OFFSET {skipped}
        ),
        numbers AS (SELECT cell, if(contains(cell, '_'), NULL, try_cast(cell AS DOUBLE)) AS x FROM texts)
        SELECT if(isfinite(x), x, 'nan'::DOUBLE) AS value,
            if(isfinite(x) OR list_contains($missing, lower(cell)), '', coalesce(cell, '')) AS odd,
            coalesce(isfinite(x) AND contains(cell, '.'), false) AS dotted,
            coalesce(regexp_full_match(cell, $grouped), false) AS grouped
        FROM numbers
        """,
        {"typeset": TYPESET, "spaces": " \t\r\n", "missing": MISSING, "grouped": THOUSANDS_POINT},
    ).fetchnumpy()
    odd = {int(row): cells["odd"][row] for row in np.flatnonzero(cells["odd"] != "")}
    dotted, grouped = cells["dotted"], cells["grouped"]
    return Column(name, np.array(cells["value"]), odd, bool(dotted.any()), bool((dotted & ~grouped).any()))


def _read_commas(columns: list[Column]) -> None:
    """Fill in the cells with commas, where the table as a whole leaves only one way to read them."""
    cells = [
        cell for column in columns for cell in column.odd.values() if "," in cell and DRESSED.fullmatch(cell)
    ]
    decimal = all(map(DECIMAL_COMMA.fullmatch, cells)) and not any(column.dotted for column in columns)
    if decimal == all(map(THOUSANDS_COMMA.fullmatch, cells)):
        return
    pattern, comma = (DECIMAL_COMMA, ".") if decimal else (THOUSANDS_COMMA, "")
    for column in columns:
        for row in [row for row, cell in column.odd.items() if pattern.fullmatch(cell)]:
            column.values[row] = float(column.odd.pop(row).replace(",", comma))


def _refuse_grouped_points(database: Any, path: Path, columns: list[Column]) -> None:
    """Where spreadsheets separate cells by semicolons, 8.450 is more often 8450 than 8.45."""
    dotted = [column for column in columns if column.dotted]
    if not dotted or any(column.has_decimal_point for column in columns) or path.suffix.lower() in PARQUET:
        return
    query = "SELECT Delimiter FROM sniff_csv(?, null_padding = true, all_varchar = true)"
    if database.execute(query, [glob.escape(str(path.resolve()))]).fetchall() == [(";",)]:
        example = next((value for value in dotted[0].values if value % 1 > 0), np.nanmax(dotted[0].values))
        raise ValueError(
            f"column {dotted[0].name!r} holds '{example:.3f}', where the point may mark decimals or thousands; "
            "save numbers with no thousands separator, or separate the cells by commas"
        )


def _refuse_odd(column: Column, skipped: int) -> None:
    for row, cell in column.odd.items():
        advice = (
            "save numbers plainly, with a decimal point and no thousands separator, sign or unit around them"
            if DRESSED.fullmatch(cell)
            else "correct the cell, or leave the column out with --features"
        )
        place = f"row {skipped + row + 1}" + f" (the header is row {skipped})" * bool(skipped)
        raise ValueError(
            f"column {column.name!r} holds {cell[:40]!r} in {place}, not a plain number; {advice}"
        )


def _read(database: Any, path: Path, target: str, features: Sequence[str] | None) -> Table:
    header, skipped = _load(database, path, target)
    response = _find(target, header)
    asked = list(dict.fromkeys(_find(name, header) for name in features or ()))
    if response in asked:
        raise ValueError(f"{header[response]!r} is the target; take it out of --features")
    anything = "regexp_matches(concat(*COLUMNS(*)), '[^\\s\\x{a0}]')"
    [(filled,)] = database.sql(
        f"SELECT count(*) FROM (FROM cells OFFSET {skipped}) WHERE {anything}"
    ).fetchall()
    if not filled:
        raise ValueError("there are no rows below the header")
    columns = [_column(database, index, name, skipped) for index, name in enumerate(header)]
    last = max(index for index, name in enumerate(header) if name)
    for column in columns[last + 1 :]:
        for row in sorted([*column.odd, *np.flatnonzero(np.isfinite(column.values))]):
            raise ValueError(
                f"row {skipped + row + 1} has more cells than the header; fix it, or name the column"
            )

    others = [index for index in range(last + 1) if index != response and not asked]
    chosen = asked or [index for index in others if header[index] and columns[index].numeric]
    if not chosen:
        raise ValueError(f"no numeric column stands beside {header[response]!r}; check the file's separator")
    used = [columns[index] for index in (response, *chosen)]
    _read_commas(used)
    for column in used:
        _refuse_odd(column, skipped)
    _refuse_grouped_points(database, path, used)

    values = np.column_stack([column.values for column in used])
    complete = np.isfinite(values).all(axis=1)
    if not complete.any():
        emptiest = used[np.isnan(values).sum(axis=0).argmax()].name
        raise ValueError(f"no row has a value in every column used; {emptiest!r} lacks the most")
    y, X = values[complete, 0], values[complete]
    X[:, 0] = 1
    left_out = [header[index] or f"column {index + 1} (no name)" for index in others if index not in chosen]
    return Table(str(path), used[0].name, [c.name for c in used[1:]], left_out, filled - len(y), X, y)


def read_table(path: str | Path, target: str, features: Sequence[str] | None = None) -> Table:
    """`target` on an intercept and `features`, by default every other numeric column."""
    import duckdb

    path = Path(path)
    if not path.is_file():
        raise ValueError(f"{path} is not a file; give the path of a CSV, TSV or Parquet file")
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as database:
            database.execute("SET enable_progress_bar = false")
            return _read(database, path, target, features)
    except (duckdb.Error, UnicodeDecodeError) as error:
        text = f"{type(error).__name__} {error}".lower()
        cause = next((plain for clue, plain in CAUSES.items() if clue in text), None)
        cause = cause or "; ".join(line for line in str(error).splitlines()[:3] if len(line) < 200)
        raise ValueError(f"cannot read {path}: {cause}; save it again as CSV UTF-8 or as Parquet") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
