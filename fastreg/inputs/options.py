"""Options that several calls share."""

from typing import Any

import numpy as np


def true_or_false(name: str, value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise ValueError(f"{name} must be True or False, but is {value!r}")
    return bool(value)
