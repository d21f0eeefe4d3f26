"""Numbers as people read them."""

from .results import UNNAMED_DATA, Result

NOTHING = "–"


def figure(value: float) -> str:
    """Three significant digits, with no exponent for large values."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _scaled(value: float | None, units: dict[str, float]) -> str:
    if value is None:
        return NOTHING
    unit = next((unit for unit, size in units.items() if value >= 0.9995 * size), list(units)[-1])
    return f"{figure(value / units[unit])} {unit}"


def duration(seconds: float | None) -> str:
    return _scaled(seconds, {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9})


def memory(count: float | None) -> str:
    return _scaled(count, {"GB": 1e9, "MB": 1e6, "kB": 1e3, "B": 1})


def times(ratio: float | None) -> str:
    if ratio is None:
        return NOTHING
    if ratio < 0.1:
        return f"{ratio:.2g}×"
    decimals = 2 if ratio < 2 else 1 if ratio < 10 else 0
    return f"{ratio:,.{decimals}f}×"


def rounded_down(count: float, places: int) -> float:
    """So that a wrong answer never shows as 6.0 digits."""
    nudge = 1e-6  # 8.2 * 100 is a little under 820
    return int(count * 10**places + nudge) / 10**places


def digits(count: float | None) -> str:
    return NOTHING if count is None else f"{rounded_down(count, places=1):.1f}"


def exponent(value: float | None, interval: list[float] | None) -> str:
    if value is None:
        return NOTHING
    return f"{value:.2f}" + (f" ({interval[0]:.2f} to {interval[1]:.2f})" if interval else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def size(result: Result) -> str:
    """Such as "1,000 × 8", or "" for a result without sizes."""
    if result.n is not None and result.p is not None:
        return f"{result.n:,} × {result.p:,}"
    sizes = {"N": result.n, "P": result.p}
    return "".join(f"{name} = {value:,}" for name, value in sizes.items() if value is not None)


def variant(result: Result) -> str:
    """What sets a workload apart besides its size: its data and its other parameters."""
    parts = [] if result.data == UNNAMED_DATA else [result.data]
    return joined(*parts, *(f"{name}={value}" for name, value in result.workload.parameters))


def shape(result: Result) -> str:
    return joined(size(result), variant(result))


def joined(*parts: str) -> str:
    return ", ".join(part for part in parts if part)
