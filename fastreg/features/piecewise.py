"""Piecewise polynomials of one feature.

Each piece has its own ramp, `clip(x, left, right) - anchor`, which is flat outside the piece. The anchor is
the piece's left cutoff, or its right one for the first piece. Unlike the powers x, x² and max(x - c, 0),
these keep their digits when x is far from zero, as a year or a timestamp is.
"""

import math
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from fastreg import inputs
from fastreg.features.base import FeatureMap
from fastreg.features.ramps import fill_pieces


class _Piecewise(FeatureMap):
    """Replaces one column by its ramps, then their squares, then the jumps at the cutoffs."""

    _shortest_row = 1  # the kernel is as quick in either order
    _degree: int
    cutoffs: Any
    feature: int | str
    continuous: bool

    def _learn(self, X: inputs.Table) -> int:
        if not isinstance(self.continuous, (bool, np.bool_)):
            raise TypeError(f"continuous must be True or False, but is {self.continuous!r}")
        self.cutoffs_, self.feature_ = _sorted_cutoffs(self.cutoffs), _column(self.feature, X)
        self._jumps = 0 if self.continuous else len(self.cutoffs_)
        return X.shape[1] - 1 + self._degree * (len(self.cutoffs_) + 1) + self._jumps

    def _fill(self, rows: np.ndarray, out: np.ndarray) -> bool:
        return fill_pieces()(rows, self.feature_, self.cutoffs_, self._degree, self._jumps, out)

    def _names(self, names: list[str]) -> list[str]:
        name = names[self.feature_]
        cutoffs = [repr(cutoff).removesuffix(".0") for cutoff in self.cutoffs_.tolist()]
        ramps = [f"{name}({left}..{right})" for left, right in pairwise(["", *cutoffs, ""])]
        powers = [ramp + power for power in ("", "^2")[: self._degree] for ramp in ramps]
        jumps = [f"{name}>={cutoff}" for cutoff in cutoffs[: self._jumps]]
        return [*names[: self.feature_], *powers, *jumps, *names[self.feature_ + 1 :]]


class Step(_Piecewise):
    """A constant on each piece: one column, x >= cutoff, for each cutoff.

    The model supplies the constant.

    Parameters
    ----------
    cutoffs : list of float
        Distinct, in any order. A value at a cutoff belongs to the piece on its right.
    feature : int or str
        The position or name of the column to cut. The others pass through.

    Examples
    --------
    >>> Step([1, 3]).fit_transform([[2]])
    array([[1., 0.]])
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

    The model supplies the constant.

    Parameters
    ----------
    cutoffs : list of float
        Distinct, in any order. A value at a cutoff belongs to the piece on its right.
    feature : int or str
        The position or name of the column to cut. The others pass through.
    continuous : bool
        False adds a jump at each cutoff.

    Examples
    --------
    >>> PiecewiseLinear([1, 3]).fit_transform([[4]])
    array([[0., 2., 1.]])
    """

    _degree = 1


class PiecewiseQuadratic(_Curve):
    """A parabola on each piece: two columns a piece. The pieces meet, but their slopes need not.

    The model supplies the constant.

    Parameters
    ----------
    cutoffs : list of float
        Distinct, in any order. A value at a cutoff belongs to the piece on its right.
    feature : int or str
        The position or name of the column to cut. The others pass through.
    continuous : bool
        False adds a jump at each cutoff.

    Examples
    --------
    >>> PiecewiseQuadratic([1]).fit_transform([[4]])
    array([[0., 3., 0., 9.]])
    """

    _degree = 2


def _sorted_cutoffs(cutoffs: Any) -> np.ndarray:
    values = inputs.table("cutoffs", [cutoffs] if np.isscalar(cutoffs) else cutoffs)
    if not values.is_vector or not values.shape[0]:
        raise ValueError(f"cutoffs must be a list of at least one number, but is {cutoffs!r:.60}")
    ordered = sorted(values.dense().ravel().tolist())  # for a few numbers, lists are quicker than arrays
    if not all(map(math.isfinite, ordered)):
        raise ValueError("cutoffs must be finite; the first and the last piece already have no outer end")
    for left, right in pairwise(ordered):
        if left == right:
            raise ValueError(f"cutoffs must be distinct, but {left} is given more than once")
    return np.array(ordered)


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
