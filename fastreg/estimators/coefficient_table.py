"""The text of `summary()`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

_HEADER = ("", "coefficient", "std error", "t", "p-value", "95% from", "95% to")


def coefficient_table(
    title: str,
    names: Sequence[Any],
    values: np.ndarray,
    errors: np.ndarray,
    residual_norm: float,
    count: int,
    freedom: int,
) -> str:
    with np.errstate(divide="ignore", invalid="ignore"):
        t, deviation = values / errors, residual_norm / np.sqrt(freedom) if freedom > 0 else np.nan
    p_values, margins = 2 * special.stdtr(freedom, -np.abs(t)), special.stdtrit(freedom, 0.975) * errors
    columns = zip(names, values, errors, t, p_values, values - margins, values + margins, strict=True)
    rows = [
        _HEADER,
        *(
            (str(name), *map(format, row, (".7g", ".5g", ".4g", ".3g", ".5g", ".5g")))
            for name, *row in columns
        ),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    heading = (
        f"{title}: {count:,} observations, {freedom:,} degrees of freedom, residual std error {deviation:.6g}"
    )
    return "\n".join([heading, *lines])
