"""Sizes as users write them: 50000x30, lists such as 1000,2000x8, and ranges such as 1e3..1e6x8."""

import re
from collections.abc import Iterable
from typing import Any

from fastreg.bench.results import is_size

MAX_LENGTH = 25  # of a number, in characters
ROW_STEPS = [lead * 10**power for power in range(19) for lead in (1, 3)]
COLUMN_STEPS = [2**power for power in range(62)]
FORMS = "write rows x columns, as in 50000x30, a list as in 1000,2000x8, or a range as in 1e3..1e6x8"
_NUMBER = re.compile(r"(0|[1-9]\d*(?:_\d+)*)(?:e(\d\d?))?", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3})+", re.ASCII)


def _number(word: str) -> int:
    word = word.strip()
    match = _NUMBER.fullmatch(word.replace(",", "") if _GROUPED.fullmatch(word) else word)
    if not match or len(match[1]) > MAX_LENGTH:
        raise ValueError(FORMS)
    return int(match[1]) * 10 ** int(match[2] or 0)


def _items(text: str) -> list[str]:
    """Commas part a list, unless they group thousands. No item of a list starts with a zero."""
    ends = [end.strip() for end in text.split("..")]
    if not any(map(_GROUPED.fullmatch, ends)):
        return text.split(",")
    if ",0" not in text:
        raise ValueError("its commas may part a list or group thousands; write 1_460, or repeat the option")
    return [text]


def _axis(text: str, steps: list[int]) -> list[int]:
    """A range holds its two ends, and the steps between them."""
    values = []
    for item in _items(text):
        low, dots, high = item.partition("..")
        first, last = _number(low), _number(high if dots else low)
        if first > last:
            raise ValueError("a range must rise, as in 1e3..1e6x8")
        values += [first, *(step for step in steps if first < step < last), last]
    return values


def _from_text(text: str, one_column: bool) -> set[tuple[int, int]]:
    halves = re.split("[x×]", text.lower())
    if len(halves) > 2 and "," in text:  # whole sizes, as in 100x5,200x8
        return {shape for part in text.split(",") for shape in _from_text(part, one_column)}
    if one_column and len(halves) == 1:
        halves.append("1")
    if len(halves) != 2:
        raise ValueError(FORMS)
    return {(n, p) for n in _axis(halves[0], ROW_STEPS) for p in _axis(halves[1], COLUMN_STEPS)}


def shapes(size: Any, one_column: bool) -> set[tuple[int, int]]:
    """The (rows, columns) that `size` stands for. With `one_column`, only the rows count."""
    try:
        if isinstance(size, str):
            found: Iterable[tuple[Any, ...]] = _from_text(size, one_column)
        else:
            parts = tuple(size) if isinstance(size, Iterable) else (size,)
            found = [(*parts, 1) if one_column and len(parts) == 1 else parts]
        for shape in found:
            if len(shape) != 2 or not all(map(is_size, shape)):
                raise ValueError(f"it needs two positive whole numbers; {FORMS}")
    except ValueError as error:
        raise ValueError(f"size {size!r} is not understood: {error}") from None
    return {(int(n), 1 if one_column else int(p)) for n, p in found}
