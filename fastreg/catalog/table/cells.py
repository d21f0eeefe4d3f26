"""Columns of text as numbers. Where a cell could be read in two ways, it is refused."""

import itertools
import math
import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fastreg.catalog.table.files import Sheet

_BATCH_ROWS = 1000
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"}
_TYPESET = str.maketrans("\u2212", "-", "\u00a0\u202f")  # a minus sign, and the spaces that group digits
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_THOUSANDS_POINT = re.compile(r"\s*[-+−]?[1-9]\d{0,2}\.\d{3}\s*")
# A number dressed for display, such as $1,200 or 12 %. A column of them must not pass for text.
_DRESSED = re.compile(r"[-+('$€£¥\s]*(\d+|\d{1,3}([,.'’\s]\d{3})+)([.,]\d+)?([eE][-+]?\d+)?[-%$€£¥)\s]*")


@dataclass
class Column:
    name: str
    values: array = field(default_factory=lambda: array("d"))  # NaN where the cell is missing or text
    # By row, the cells that are neither missing nor plain numbers.
    text: dict[int, str] = field(default_factory=dict)
    has_decimal_point: bool = False
    doubtful_point: str | None = None  # a cell such as 8.450, whose point might mark thousands

    def extend(self, cells: Sequence[str]) -> None:
        for cell in cells:
            if math.isnan(value := _number(cell)):
                cell = cell.translate(_TYPESET).strip()
                if math.isnan(value := _number(cell)) and cell.lower() not in _MISSING:
                    self.text[len(self.values)] = cell
            if not self.has_decimal_point and "." in cell and not math.isnan(value):
                if _THOUSANDS_POINT.fullmatch(cell):
                    self.doubtful_point = self.doubtful_point or cell.strip()
                else:
                    self.has_decimal_point = True
            self.values.append(value)

    @property
    def is_numeric(self) -> bool:
        """Whether most of its cells look like numbers."""
        dressed = sum(bool(_DRESSED.fullmatch(cell)) for cell in self.text.values())
        return np.isfinite(self.values).sum() + dressed > len(self.text) - dressed


def read_columns(sheet: Sheet) -> tuple[list[Column], int]:
    """The columns up to the last with a name, and how many rows are not wholly empty."""
    width = max(index for index, name in enumerate(sheet.header) if name) + 1
    columns, filled = [Column(name) for name in sheet.header[:width]], 0
    while batch := list(itertools.islice(sheet.rows, _BATCH_ROWS)):
        for index, row in enumerate(batch, len(columns[0].values)):
            if "".join(row[width:]).strip():
                raise ValueError(
                    f"{place(sheet, index)} has more cells than the header; fix it, or name the column"
                )
            filled += bool("".join(row).strip())
        for index, column in enumerate(columns):
            column.extend([row[index] if index < len(row) else "" for row in batch])
    return columns, filled


def numbers_of(sheet: Sheet, columns: list[Column]) -> np.ndarray:
    """Those columns side by side, with NaN for what is missing."""
    if sheet.separator == ";" and not any(column.has_decimal_point for column in columns):
        for column in columns:
            if column.doubtful_point:
                raise ValueError(
                    f"column {column.name!r} holds {column.doubtful_point!r}, where the point may mark decimals or "
                    "thousands; save numbers with no thousands separator, or separate the cells by commas"
                )
    comma = _meaning_of_comma(columns)
    values = np.column_stack([column.values for column in columns])
    for index, column in enumerate(columns):
        for row, cell in column.text.items():
            if comma is None or not (_DECIMAL_COMMA if comma == "." else _THOUSANDS_COMMA).fullmatch(cell):
                raise _not_a_number(sheet, column, row)
            values[row, index] = float(cell.replace(",", comma))
    return values


def _not_a_number(sheet: Sheet, column: Column, row: int) -> ValueError:
    cell = column.text[row]
    if _DRESSED.fullmatch(cell):
        advice = "save numbers plainly, with a decimal point and no thousands separator, sign or unit"
    else:
        advice = "correct the cell, or leave the column out with --features"
    where = place(sheet, row)
    return ValueError(f"column {column.name!r} holds {cell[:40]!r} in {where}, not a plain number; {advice}")


def place(sheet: Sheet, index: int) -> str:
    row = f"row {sheet.header_row + index + 1}"
    return f"{row} (the header is row {sheet.header_row})" if sheet.header_row else row


def _number(cell: str) -> float:
    """NaN for anything but a plain, finite number."""
    try:
        value = float(cell)
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and "_" not in cell else math.nan


def _meaning_of_comma(columns: list[Column]) -> str | None:
    """What to replace it by: a point, or nothing. None unless the table allows exactly one of the two."""
    cells = [
        cell
        for column in columns
        for cell in column.text.values()
        if "," in cell and _DRESSED.fullmatch(cell)
    ]
    has_points = any(column.has_decimal_point or column.doubtful_point for column in columns)
    marks_decimals = not has_points and all(map(_DECIMAL_COMMA.fullmatch, cells))
    marks_thousands = all(map(_THOUSANDS_COMMA.fullmatch, cells))
    if marks_decimals == marks_thousands:
        return None
    return "." if marks_decimals else ""
