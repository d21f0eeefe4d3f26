"""Piecewise polynomials of one feature.

Each piece has its own ramp, `clip(x, left, right) - anchor`, which is flat outside the piece. The anchor is
the piece's left cutoff, or its right one for the first piece. Unlike the powers x, x² and max(x - c, 0),
these keep their digits when x is far from zero, as a year or a timestamp is.
"""

from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from fastreg import inputs
from fastreg.features.base import FeatureMap


class _Piecewise(FeatureMap):
    """Replaces one column by its ramps, then their squares, then the jumps at the cutoffs."""

    _degree: int
    cutoffs: Any
    feature: int | str
    continuous: bool

    def _learn(self, X: inputs.Table) -> int:
        if not isinstance(self.continuous, bool | np.bool_):
            raise TypeError(f"continuous must be True or False, but is {self.continuous!r}")
        self.cutoffs_, self.feature_ = _sorted_cutoffs(self.cutoffs), _column(self.feature, X)
        self._jumps = 0 if self.continuous else len(self.cutoffs_)
        return X.shape[1] - 1 + self._degree * (len(self.cutoffs_) + 1) + self._jumps

    def _fill(self, rows: np.ndarray, out: np.ndarray) -> None:
        at, cutoffs, pieces = self.feature_, self.cutoffs_[:, None], len(self.cutoffs_) + 1
        end = at + self._degree * pieces + self._jumps
        out[:, :at], out[:, end:] = rows[:, :at], rows[:, at + 1 :]
        x, basis = rows[:, at], out[:, at:end].T
        if self._degree:
            ramps = np.empty((pieces, len(x)))
            np.minimum(x, cutoffs, out=ramps[:-1])
            ramps[-1] = x
            np.maximum(ramps[1:], cutoffs, out=ramps[1:])
            ramps[0] -= cutoffs[0]
            ramps[1:] -= cutoffs
            basis[:pieces] = ramps
            if self._degree == 2:
                basis[pieces : 2 * pieces] = np.square(ramps, out=ramps)
        if self._jumps:
            basis[-self._jumps :] = x >= cutoffs

    def _names(self, names: list[str]) -> list[str]:
        name = names[self.feature_]
        cutoffs = [repr(cutoff).removesuffix(".0") for cutoff in self.cutoffs_.tolist()]
        ramps = [f"{name}({left}..{right})" for left, right in pairwise(["", *cutoffs, ""])]
        powers = [ramp + power for power in ("", "^2")[: self._degree] for ramp in ramps]
        jumps = [f"{name}>={cutoff}" for cutoff in cutoffs[: self._jumps]]
        return [*names[: self.feature_], *powers, *jumps, *names[self.feature_ + 1 :]]


class Step(_Piecewise):
    """A constant on each piece: one column, x >= cutoff, for each cutoff.

    `feature` is a column's position or name; other columns pass through. The model supplies the constant.
    """

    _degree = 0
    continuous = False

    def __init__(self, cutoffs: Any, *, feature: int | str = 0) -> None:
        self.cutoffs, self.feature = cutoffs, feature


class _Curve(_Piecewise):
    def __init__(self, cutoffs: Any, *, feature: int | str = 0, continuous: bool = True) -> None:
        self.cutoffs, self.feature, self.continuous = cutoffs, feature, continuous


class PiecewiseLinear(_Curve):
    """A line on each piece: one column a piece, whose coefficient is that piece's slope.

    `feature` is a column's position or name; other columns pass through. The model supplies the constant.
    `continuous=False` adds a jump at each cutoff; a value at a cutoff belongs to the piece on its right.
    """

    _degree = 1


class PiecewiseQuadratic(_Curve):
    """A parabola on each piece: two columns a piece. The pieces meet, but their slopes need not.

    `feature` is a column's position or name; other columns pass through. The model supplies the constant.
    `continuous=False` adds a jump at each cutoff; a value at a cutoff belongs to the piece on its right.
    """

    _degree = 2


def _sorted_cutoffs(cutoffs: Any) -> np.ndarray:
    values = inputs.table("cutoffs", [cutoffs] if np.isscalar(cutoffs) else cutoffs)
    if not values.is_vector or not values.shape[0]:
        raise ValueError(f"cutoffs must be a list of at least one number, but is {cutoffs!r:.60}")
    ordered = np.sort(values.dense()[:, 0])
    if not np.isfinite(ordered).all():
        raise ValueError("cutoffs must be finite; the first and the last piece already have no outer end")
    if (repeated := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        raise ValueError(f"cutoffs must be distinct, but {repeated[0]} is given more than once")
    return ordered


def _column(feature: object, X: inputs.Table) -> int:
    columns = X.shape[1]
    if isinstance(feature, str):
        if X.labels is None:
            raise ValueError(f"feature is {feature!r}, but X has no column names; give a position instead")
        if feature not in X.labels:
            raise ValueError(f"feature {feature!r} is not among X's columns: {X.labels!r:.200}")
        return X.labels.index(feature)
    if not isinstance(feature, Integral) or isinstance(feature, bool):
        raise TypeError(f"feature must be a column's position or name, but is {feature!r}")
    if not -columns <= int(feature) < columns:
        raise ValueError(f"feature is {feature}, but X has {columns} feature(s), counted from 0")
    return int(feature) % columns
