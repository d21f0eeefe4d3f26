"""Mean normalisation."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastreg import inputs
from fastreg.features.base import ROW_MULTIPLE, Blocks, FeatureMap, checked
from fastreg.inputs import column_names
from fastreg.threads import reduce_parts

_MAX_SHORT_ROW = 127


class _Statistics(NamedTuple):
    """Of each column."""

    low: np.ndarray
    high: np.ndarray
    total: np.ndarray


class MeanNormalizer(FeatureMap):
    """(x - mean) / (max - min) for each column, with the training set's statistics.

    Attributes
    ----------
    mean_ : ndarray of shape (P,)
    scale_ : ndarray of shape (P,)
        max - min, or 1 for a constant column, whose training value then maps to 0.

    Examples
    --------
    >>> MeanNormalizer().fit([[0], [1], [8]]).transform([[7]])
    array([[0.5]])
    """

    _shortest_row = 16

    def _learn(self, X: inputs.Table) -> int:
        rows, columns = X.shape
        blocks = Blocks(X, columns, self._shortest_row)

        low, high, total = reduce_parts(partial(_summarise, blocks), rows, blocks.step, _merge)
        with np.errstate(all="ignore"):
            spread = high - low
        finite = np.isfinite(spread) & np.isfinite(total)
        if np.count_nonzero(finite) < columns:
            X.require_finite()
            column = X.label(int(finite.argmin()))
            raise ValueError(f"X is too large in column {column}: its sum or range overflows float64")
        mean = total / rows
        if (
            np.count_nonzero(spread) < columns
        ):  # the sum is rounded, but a constant column must map to exactly 0
            mean, spread = np.where(spread > 0, mean, low), np.where(spread > 0, spread, 1.0)
        self.mean_, self.scale_ = mean, spread
        return columns

    @checked
    def _fill(self, rows: np.ndarray, out: np.ndarray) -> None:
        np.subtract(rows, self.mean_, out=out)
        out /= self.scale_

    @checked
    def _restore(self, rows: np.ndarray, out: np.ndarray) -> None:
        np.multiply(rows, self.scale_, out=out)
        out += self.mean_

    def _names(self, names: list[str]) -> list[str]:
        return names

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Normalised values, back in the original units.

        Parameters
        ----------
        X : array or frame of shape (N, P)

        Examples
        --------
        >>> MeanNormalizer().fit([[0], [1], [8]]).inverse_transform([[0.5]])
        array([[7.]])
        """
        column_names.require_fitted(self)
        table, width = inputs.matrix("X", X), self.n_features_in_
        if table.shape[1] != width:
            raise ValueError(f"X has {table.shape[1]} features, but MeanNormalizer was fitted on {width}")
        fitted = list(getattr(self, "feature_names_in_", ()))
        if fitted and table.labels and isinstance(table.labels[0], str) and list(table.labels) != fitted:
            raise ValueError(f"X has the columns {table.labels}, but MeanNormalizer was fitted on {fitted}")
        return self._map(table, self._restore)


@np.errstate(all="ignore")
def _summarise(blocks: Blocks, first: int, last: int) -> _Statistics:
    block = blocks.read(first, last)
    return _Statistics(_reduce(np.minimum, block), _reduce(np.maximum, block), _reduce(np.add, block))


def _reduce(operation: np.ufunc, block: np.ndarray) -> np.ndarray:
    """Down each column. Short rows are first laid end to end, since numpy pays for each row it visits."""
    rows, columns = block.shape
    if block.flags.c_contiguous and 1 < columns <= _MAX_SHORT_ROW:
        block = operation.reduce(block.reshape(rows // math.gcd(rows, ROW_MULTIPLE), -1)).reshape(-1, columns)
    return operation.reduce(block)


@np.errstate(all="ignore")
def _merge(left: _Statistics, right: _Statistics) -> _Statistics:
    return _Statistics(
        np.minimum(left.low, right.low), np.maximum(left.high, right.high), left.total + right.total
    )
