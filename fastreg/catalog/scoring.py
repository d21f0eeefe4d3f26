"""Inputs together with their right answer, and the count of an answer's correct digits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastreg.bench.scoring import correct_digits


@dataclass
class Unread:
    """A peer's answer in its own type. Turning it into an array is part of the scoring, and is not timed."""

    answer: Any
    read: Callable[[Any], np.ndarray]

    @cached_property
    def array(self) -> np.ndarray:
        return self.read(self.answer)


def _values(answer: Any) -> np.ndarray:
    return answer.array if isinstance(answer, Unread) else np.asarray(answer)


@dataclass(frozen=True)
class Instance:
    """A contender sees only `inputs`. Its answer has `shape`, and `view(answer)` should equal `expected`."""

    inputs: tuple[Any, ...]
    expected: np.ndarray
    shape: tuple[int, ...]
    view: Callable[[np.ndarray], np.ndarray] = np.asarray
    condition: float | None = None

    def objection(self, answer: Any) -> str | None:
        """Why `answer` cannot be scored at all, if so."""
        try:
            values = _values(answer)
        except (TypeError, ValueError):
            values = np.asarray(None)
        if values.dtype.kind not in "fiu":
            return f"returned {type(answer).__name__}, not real numbers"
        if values.squeeze().shape != tuple(length for length in self.shape if length != 1):
            return f"returned shape {values.shape}, not {self.shape}"
        return None

    def digits(self, answer: Any) -> float:
        if self.objection(answer):
            return 0.0
        values = np.asarray(_values(answer), float).reshape(self.shape)
        with np.errstate(all="ignore"):
            return correct_digits(self.view(values), self.expected)


def column_norms(X: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->j", X, X))


def value_instance(inputs: tuple[Any, ...], expected: Any) -> Instance:
    return Instance(inputs, np.asarray(expected, float), np.shape(expected))


def coefficient_instance(
    inputs: tuple[Any, ...], b: np.ndarray, norms: np.ndarray, condition: float | None = None
) -> Instance:
    """Coefficients count in proportion to their columns' norms, so that units never matter."""
    return Instance(inputs, b.T * norms, b.shape, lambda answer: answer.T * norms, condition)


def fitted_instance(inputs: tuple[Any, ...], b: np.ndarray, X: Any) -> Instance:
    """Dependent columns leave the coefficients open, but not the fitted values."""
    return Instance(inputs, X @ b, b.shape, lambda answer: X @ answer)
