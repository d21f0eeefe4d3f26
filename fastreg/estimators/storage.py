"""Pickles that open in later releases: they hold plain values and arrays, and a format number.

Format 0 is that of release 0.1.0, which had no number and named the internal classes of its day.
"""

import sys
from collections import namedtuple
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from fastreg.kernels.gram import Shift
from fastreg.solver.stream import Stream
from fastreg.solver.summaries import Summary, unshift

FORMAT = 1


class Stored(BaseEstimator):
    """Beside its stream and its lock, an estimator keeps only plain values and arrays."""

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in dict(vars(self)).items() if name != "_lock"}
        if stream := state.get("_stream"):
            state["_stream"] = stream._asdict() | {"summary": stream.summary.widened()._asdict()}
        return state | {"_format": FORMAT}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        state = dict(saved)
        number = state.pop("_format", 0)
        if number > FORMAT:
            raise ValueError(
                f"this {type(self).__name__} was pickled in format {number} by a later fastreg, "
                f"and this one reads formats up to {FORMAT}; upgrade fastreg"
            )
        if number == 0:
            _upgrade_format_0(state)
        if stream := state.get("_stream"):
            state["_stream"] = Stream(**stream | {"summary": Summary(**stream["summary"])})
        self.__dict__.update(state)


def _upgrade_format_0(state: dict[str, Any]) -> None:
    if "_shape" not in state:
        return
    state["_has_intercept"], state["_targets"], state["_one_target"], state["_target_labels"] = state.pop(
        "_shape"
    )
    if "_summary" not in state:
        return
    old, state["_stream"] = state.pop("_summary"), None
    if old is None:
        return
    if isinstance(old, _QuickSummary):
        gram, exponents, count = _widened(old), np.zeros(old.width, int), old.rows
    else:
        gram, exponents, count = old.gram, old.exponents, old.count
    summary = Summary(gram, exponents, count, old.resolution, old.noise)._asdict()
    state["_stream"] = {
        "summary": summary,
        "intercept": state["_has_intercept"],
        "has_residuals": not old.noise,
    }


def _widened(old: Any) -> np.ndarray:
    """Its matrix had the targets' squares in its last row, and its shift held the constant column's value."""
    matrix, shifts, constant = old.gram
    values, has_constant = shifts[0].copy(), constant >= 0
    shift = Shift(values, has_constant, max(constant, 0), values[constant] if has_constant else 1.0)
    return unshift(matrix.copy(), np.zeros(matrix.shape), matrix[-1, old.p : old.width].copy(), shift, old.p)


# What format 0 names. pickle has imported an estimator's module, and so this one, before it looks for them.
Shape = namedtuple("Shape", "intercept targets one_target target_labels")
_QuickSummary = namedtuple("_QuickSummary", "gram p width rows resolution noise")
_ShiftedGram = namedtuple("_ShiftedGram", "matrix shift constant")


def _stand_in(name: str, **classes: type) -> None:
    sys.modules[name] = module = ModuleType(name)
    vars(module).update(classes)


_stand_in("fastreg.solver.summary", Summary=SimpleNamespace, QuickSummary=_QuickSummary)
_stand_in("fastreg.solver.quick", ShiftedGram=_ShiftedGram)
