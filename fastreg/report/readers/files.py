"""Reading one JSON file, so that whatever is wrong with it becomes a one-line message."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

EXPECTED = "give fastreg's results.json, an asv results folder or pytest-benchmark's JSON"


class Unusable(Exception):
    """A sound file that cannot be reported on."""


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Blames the file for whatever goes wrong while its content is used."""
    try:
        yield
    except Unusable as error:
        raise ValueError(f"{path}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged or of an unknown kind ({cause}); {EXPECTED}") from error


def load(path: Path) -> Any:
    with blaming(path):
        return json.loads(path.read_bytes())


def number(value: Any) -> float | None:
    """None for the NaN and infinity that other tools write."""
    return None if value is None or not math.isfinite(value) else value
