"""Where each window starts, and the exponential weights within it."""

import datetime
import math
import numbers
import re
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from fastreg import inputs
from fastreg.inputs.cells import require_unmasked
from fastreg.kernels.jit import kernel

# numpy's name for each unit of time.
_UNITS = {
    "ns": "ns",
    "us": "us",
    "ms": "ms",
    "s": "s",
    "min": "m",
    "h": "h",
    "d": "D",
    "D": "D",
    "w": "W",
    "W": "W",
}
_MAX_SPAN = 2**63 - 1  # of whole-number times, so that no difference overflows


class Clock(NamedTuple):
    """The time at each position."""

    ticks: np.ndarray  # int64 or float64
    unit: np.timedelta64 | None  # what a tick stands for, if the times are dates or durations


class Decay(NamedTuple):
    """A position's weight is proportional to `fractions * 2**doublings`."""

    fractions: np.ndarray
    doublings: np.ndarray


def read_clock(times: Any, rows: int, order: np.ndarray, edges: np.ndarray) -> Clock:
    values = _as_array(times)
    if values.shape != (rows,):
        raise ValueError(
            f"times must have shape ({rows},), one for each row of X, but has shape {values.shape}"
        )
    unit = None
    if values.dtype.kind in "mM":
        if (is_missing := np.isnat(values)).any():
            raise ValueError(f"times has a missing value (NaT) at row {is_missing.argmax()}")
        if np.datetime_data(values.dtype)[0] in "YM":  # months differ in length
            values = values.astype("datetime64[D]")
        name, count = np.datetime_data(values.dtype)
        unit, ticks = np.timedelta64(count, name), values.astype(np.int64)  # type: ignore[call-overload]
    elif values.dtype.kind in "iu":
        ticks = values
    else:
        ticks = inputs.finite_vector("times", values)
    if ticks.dtype.kind != "f":
        if int(ticks.max()) - int(ticks.min()) >= _MAX_SPAN:
            raise ValueError("times spans more than 2**63 of its units; give it in a coarser one")
        wide = ticks if ticks.itemsize == 8 else ticks.astype(np.int64)
        ticks = (wide - wide.min()).astype(np.int64, copy=False)
    ticks = ticks[order] if len(order) else np.require(ticks, requirements=["C", "W", "A"])
    goes_back = ticks[1:] < ticks[:-1]
    goes_back[edges[1:-1] - 1] = False
    if goes_back.any():
        position = goes_back.argmax() + 1
        within = " within each group" if len(edges) > 2 else ""
        raise ValueError(
            f"times goes back at row {order[position] if len(order) else position}; sort the rows by time{within}"
        )
    return Clock(ticks, unit)


def _as_array(times: Any) -> np.ndarray:
    if getattr(getattr(times, "dtype", None), "tz", None) is not None:  # pandas would hand out objects
        return np.asarray(getattr(times, "array", times).tz_convert(None))
    if isinstance(times, np.ndarray):
        require_unmasked("times", times)
    values = np.asarray(times)
    if values.dtype == object and values.ndim == 1 and len(values) and isinstance(values[0], datetime.date):
        return np.array([_in_utc(value) for value in values], "datetime64[us]")
    return values


def _in_utc(value: Any) -> Any:
    return value.astimezone(datetime.UTC).replace(tzinfo=None) if getattr(value, "tzinfo", None) else value


def length_of(name: str, value: Any, clock: Clock | None) -> int | float:
    """A window or half-life, in rows or in the clock's ticks."""
    is_duration = isinstance(value, (str, datetime.timedelta, np.timedelta64))
    if clock is not None and clock.unit is not None:
        if not is_duration:
            raise TypeError(
                f"times holds dates, so {name} must be a duration such as '30D', but is {value!r}"
            )
        length: Any = _in_ticks(_duration(name, value), clock.unit)
    elif is_duration:
        raise TypeError(f"{name} is the duration {value!r}, which needs times that hold dates")
    elif isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, but is {value!r}")
    else:
        length = value
    if not 0 < length < math.inf:
        raise ValueError(f"{name} must be positive and finite, but is {value!r}")
    return int(length) if length == int(length) else float(length)


def _in_ticks(duration: np.timedelta64, tick: np.timedelta64) -> Fraction:
    """numpy's own division overflows on a few centuries of nanoseconds."""
    unit = np.ones((), duration.dtype)[()]
    ratio = Fraction(float(unit / tick)) if unit >= tick else 1 / Fraction(float(tick / unit))
    return int(duration.astype(np.int64)) * ratio


def _duration(name: str, value: Any) -> np.timedelta64:
    if isinstance(value, str):
        match = re.fullmatch(r"\s*(\d{1,15})\s*([a-zA-Z]+)\s*", value)
        if not match or match[2] not in _UNITS:
            raise ValueError(
                f"{name} must be a whole number and one of {', '.join(_UNITS)}, but is {value!r}"
            )
        return np.timedelta64(int(match[1]), _UNITS[match[2]])  # type: ignore[call-overload]
    duration = value.to_timedelta64() if hasattr(value, "to_timedelta64") else np.timedelta64(value)
    if np.isnat(duration) or np.datetime_data(duration.dtype)[0] in ("Y", "M", "generic"):
        raise ValueError(f"{name} must have a fixed length, such as a number of days, but is {value!r}")
    return duration


def window_starts(window: Any, clock: Clock | None, edges: np.ndarray) -> np.ndarray:
    """The first position of the window that ends at each position."""
    rows = int(edges[-1])
    length = rows if window is None else length_of("window", window, clock)
    if window is not None and clock is not None:
        return starts_within(clock.ticks, length, edges)
    if not isinstance(length, int):
        raise ValueError(f"window must be a whole number of rows, but is {window!r}")
    starts = np.arange(1 - min(length, rows), rows + 1 - min(length, rows))
    return np.maximum(starts, np.repeat(edges[:-1], np.diff(edges)) if len(edges) > 2 else 0, out=starts)


def starts_within(ticks: np.ndarray, length: float, edges: np.ndarray) -> np.ndarray:
    starts = np.empty(len(ticks), np.intp)
    span = float(length) if ticks.dtype.kind == "f" else min(math.ceil(length), _MAX_SPAN)
    _find_starts(ticks, span, edges, starts)
    return starts


@kernel
def _find_starts(times: np.ndarray, span: float, edges: np.ndarray, starts: np.ndarray) -> None:
    """For each position, the first in its group that is less than `span` earlier. `edges` part the groups."""
    for group in range(len(edges) - 1):
        start = edges[group]
        for position in range(edges[group], edges[group + 1]):
            while start < position and times[start] <= times[position] - span:
                start += 1
            starts[position] = start


def decay_of(half_life: Any, clock: Clock | None, rows: int) -> Decay:
    length = length_of("half_life", half_life, clock)
    ticks = np.arange(rows) if clock is None else clock.ticks
    if float(np.abs(ticks).max()) / length >= 2**52:
        raise ValueError(f"half_life is {half_life!r}, which is too short to measure against these times")
    # The remainder is exact, so the weights are as accurate at the last row as at the first.
    doublings, remainders = np.divmod(ticks, length if length < _MAX_SPAN else float(length))
    return Decay(np.exp2(remainders / float(length)), doublings.astype(np.int64, copy=False))
