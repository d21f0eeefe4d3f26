"""How many digits of a result are right, and whether two results agree to within rounding."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastreg.bench.answers import Numbers, Opaque, Plain, Score

MAX_DIGITS = 15.0
# Summing in another order, or another sound method, leaves about this share of a type's digits alone.
SHARE_KEPT_BY_ROUNDING = 2 / 3


def correct_digits(values: np.ndarray, expected: np.ndarray) -> float:
    """-log10 of the largest error over the largest expected value, from 0 to 15."""
    error = np.abs(values - expected).max() / (np.abs(expected).max() or 1.0)
    if not error < 1:  # NaN too
        return 0.0
    return float(-np.log10(max(error, 10**-MAX_DIGITS)))


@dataclass(frozen=True)
class Agreement:
    digits: float = MAX_DIGITS
    beyond_rounding: bool = False
    objection: str | None = None  # how the two differ, if that is not a matter of digits
    unread: str | None = None  # the type of a part that could not be compared


def _mismatch(objection: str) -> Agreement:
    return Agreement(0.0, True, objection)


def _as_array(value: Any) -> np.ndarray | None:
    """A number, an array or a regular nest of them, as one array. None for anything else."""
    if isinstance(value, Numbers):
        return np.frombuffer(value.content, value.dtype).reshape(value.shape)
    if isinstance(value, list) and not set(map(type, value)) <= {int, bool}:
        rows = list(map(_as_array, value))
        shapes = {None if row is None else row.shape for row in rows}
        return np.array(rows) if len(shapes) == 1 and None not in shapes else None
    if isinstance(value, list | int):
        numbers = np.array(value)
        return None if numbers.dtype == object else numbers  # integers too long for numpy
    return None


def _compare_arrays(values: np.ndarray, expected: np.ndarray) -> Agreement:
    if values.shape != expected.shape:
        return _mismatch(f"returned shape {values.shape}, not {expected.shape}")
    if np.array_equal(values, expected):
        return Agreement()
    if values.dtype.kind in "biu" and expected.dtype.kind in "biu":
        return _mismatch("returned other integers")
    finite = np.isfinite(expected)
    if not np.array_equal(values[~finite], expected[~finite], equal_nan=True):
        return _mismatch("returned NaN or infinity in other places")
    if not finite.any():
        return Agreement()
    wide = np.result_type(values, expected, float)
    with np.errstate(all="ignore"):
        digits = correct_digits(values[finite].astype(wide), expected[finite].astype(wide))
    precision = np.finfo(expected.dtype if expected.dtype.kind in "fc" else float).eps
    return Agreement(digits, digits < min(-SHARE_KEPT_BY_ROUNDING * np.log10(precision), MAX_DIGITS))


def _compare_parts(pairs: list[tuple[Any, Any]]) -> Agreement:
    parts = [_compare(*pair) for pair in pairs]
    return Agreement(
        min(part.digits for part in parts),
        any(part.beyond_rounding for part in parts),
        next((part.objection for part in parts if part.objection), None),
        next((part.unread for part in parts if part.unread), None),
    )


def _compare(value: Any, expected: Any) -> Agreement:
    if isinstance(value, Opaque) and isinstance(expected, Opaque):
        return Agreement(unread=value.kind)
    if isinstance(value, list) and isinstance(expected, list):
        if len(value) != len(expected):
            return _mismatch(f"returned {len(value)} items, not {len(expected)}")
        if set(map(type, value + expected)) & {list, dict, Numbers, Opaque}:
            return _compare_parts(list(zip(value, expected, strict=True)))
    if isinstance(value, dict) and isinstance(expected, dict) and value:
        if value.keys() != expected.keys():
            return _mismatch("returned other keys")
        return _compare_parts([(value[key], expected[key]) for key in value])
    if value == expected:
        return Agreement()
    values, right = _as_array(value), _as_array(expected)
    if values is None or right is None:
        return _mismatch("returned None" if value is None else "returned another value")
    return _compare_arrays(values, right)


def compare(result: Plain, expected: Plain) -> Agreement:
    """Each array is compared on its own scale, and the worst counts. Text and integers must be equal."""
    return _compare(result.value, expected.value)


def scored(score: Score) -> Score:
    """With its digits counted, if the worker sent an expected result instead."""
    if score.result is None or score.expected is None:
        return score
    agreement = compare(score.result, score.expected)
    if agreement.unread and not agreement.objection:
        return Score(0.0, f"returned {agreement.unread}, which cannot be scored; return numbers or text")
    return Score(agreement.digits, agreement.objection)
