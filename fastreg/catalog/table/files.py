"""The header and the rows of a CSV, TSV or Parquet file, as text."""

import csv
import glob
import itertools
import json
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 50
_FETCHED_ROWS = 2048


class Sheet(NamedTuple):
    header: list[str]
    rows: Iterator[Sequence[str]]
    header_row: int = 0  # counted from 1, as a spreadsheet does; a Parquet file has none
    separator: str | None = None
    row_labels: Sequence[str] = ()  # the columns in which pandas stored its index


def name_key(name: str) -> str:
    """Names match whatever their case or outer spaces."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def open_sheet(path: Path, target: str) -> Sheet:
    return _parquet_sheet(path) if path.suffix.lower() in (".parquet", ".pq") else _text_sheet(path, target)


def _text_sheet(path: Path, target: str) -> Sheet:
    """The header is the fullest row that names the target, and that settles the separator too."""
    top = list(itertools.islice(_lines(path), _MAX_TITLE_LINES))
    candidates = [
        Sheet([cell.strip() for cell in row], iter(()), number, separator)
        for separator in _SEPARATORS
        for number, row in enumerate(csv.reader(top, delimiter=separator, skipinitialspace=True), 1)
        if "".join(row).strip()
    ]
    if not candidates:
        raise ValueError("the file is empty")

    def likelihood(sheet: Sheet) -> tuple[bool, int]:
        names = [name_key(cell) for cell in sheet.header]
        return name_key(target) in names, sum(any(map(str.isalpha, name)) for name in names)

    sheet = max(candidates, key=likelihood)
    return sheet._replace(rows=_rows_below(path, sheet))


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig") as file:
        yield from file


def _rows_below(path: Path, sheet: Sheet) -> Iterator[list[str]]:
    reader = csv.reader(_lines(path), delimiter=str(sheet.separator), skipinitialspace=True, strict=True)
    last_line = 0
    try:
        for number, row in enumerate(reader, 1):
            last_line = reader.line_num
            if number > sheet.header_row:
                yield row
    except csv.Error as error:
        raise ValueError(f"the quotes do not pair up from line {last_line + 1}: {error}") from None


def _parquet_sheet(path: Path) -> Sheet:
    pattern = glob.escape(str(path.resolve()))  # DuckDB would expand * and [ ]
    with _database() as database:
        header = [name.strip() for name in database.read_parquet(pattern, hive_partitioning=False).columns]
        query = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'pandas'::BLOB"
        notes = database.execute(query, [pattern]).fetchall()
    row_labels = [name for (note,) in notes for name in json.loads(note).get("index_columns", ())]
    return Sheet(header, _parquet_rows(pattern), row_labels=row_labels)


def _parquet_rows(pattern: str) -> Iterator[Sequence[str]]:
    with _database() as database:
        query = "SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM read_parquet(?, hive_partitioning = false)"
        cells = database.execute(query, [pattern])
        while rows := cells.fetchmany(_FETCHED_ROWS):
            yield from rows


@contextmanager
def _database() -> Iterator[Any]:
    import duckdb

    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as database:
            database.execute("SET enable_progress_bar = false")
            yield database
    except duckdb.Error as error:
        raise ValueError(f"it cannot be read as Parquet: {str(error).splitlines()[0]}") from None
