"""What every feature map shares: input checks, names, and filling the output block by block."""

import operator
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from fastreg import inputs
from fastreg.estimators.storage import Stored
from fastreg.inputs import column_names
from fastreg.threads import reduce_parts

ROW_MULTIPLE = 64  # every block but the last has a multiple of this many rows
_BLOCK_CELLS = 1 << 17
_MIN_COLUMN_ROWS = 8192  # numpy pays for each column that it visits
_BYTES_PER_NAME = 100


class Blocks:
    """X as float64 blocks of rows that stay in cache, laid out so that numpy's inner loops are long."""

    def __init__(self, X: inputs.Table, width: int, shortest_row: int) -> None:
        row_stride, column_stride = X.groups[0].strides
        stored_by_row = len(X.groups) == 1 and X.shape[1] > 1 and abs(column_stride) < abs(row_stride)
        by_row = stored_by_row and X.shape[1] >= shortest_row
        self.X = X
        self.transpose = stored_by_row and not by_row
        self.order: Literal["C", "F"] = "C" if by_row else "F"
        cached_rows = _BLOCK_CELLS // width // ROW_MULTIPLE * ROW_MULTIPLE
        self.step = max(cached_rows, ROW_MULTIPLE if by_row else _MIN_COLUMN_ROWS)

    def read(self, first: int, last: int) -> np.ndarray:
        rows = self.X.rows(first, last)
        return np.asfortranarray(rows) if self.transpose else rows


def checked(
    fill: Callable[[Any, np.ndarray, np.ndarray], None],
) -> Callable[[Any, np.ndarray, np.ndarray], bool]:
    """Make a method that writes features with numpy return whether they and its rows are finite."""

    @wraps(fill)
    def checked_fill(self: Any, rows: np.ndarray, out: np.ndarray) -> bool:
        if not np.isfinite(rows).all():
            return False
        try:
            with np.errstate(over="raise", under="ignore"):
                fill(self, rows, out)
        except FloatingPointError:
            return False
        return True

    return checked_fill


class FeatureMap(TransformerMixin, Stored):
    """A transformer that maps each row to `n_features_out_` float64 values."""

    n_features_in_: int
    n_features_out_: int
    _shortest_row = 32  # with fewer columns, transposing each block costs less than it saves

    def _learn(self, X: inputs.Table) -> int:
        """Check the parameters, set what `_fill` needs, and return the number of output columns."""
        raise NotImplementedError

    def _fill(self, rows: np.ndarray, out: np.ndarray) -> bool:
        """Write the features of those rows. Returns whether both the rows and the features are finite."""
        raise NotImplementedError

    def _names(self, names: list[str]) -> Iterable[str]:
        raise NotImplementedError

    def _fit(self, table: inputs.Table) -> None:
        self.n_features_out_ = self._learn(table)
        column_names.remember(self, table)

    def _map(self, X: inputs.Table, fill: Callable[[np.ndarray, np.ndarray], bool]) -> np.ndarray:
        """The output, from `fill(rows, out)`, called on blocks of X by several threads."""
        rows, width = X.shape[0], self.n_features_out_
        inputs.require_memory(8 * rows * width, f"an output of {rows:,} rows and {width:,} columns")
        blocks = Blocks(X, width, self._shortest_row)
        out = np.empty((rows, width), order=blocks.order)

        def fill_block(first: int, last: int) -> bool:
            return fill(blocks.read(first, last), out[first:last])

        if not reduce_parts(fill_block, rows, blocks.step, operator.and_):
            X.require_finite()
            raise ValueError("X is too large: its features overflow float64; rescale X first")
        return out

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from X's columns.

        Parameters
        ----------
        X : array or frame of shape (N, P)
        y : ignored

        Examples
        --------
        >>> from fastreg.features import MeanNormalizer
        >>> MeanNormalizer().fit([[0], [4]]).mean_
        array([2.])
        """
        table = inputs.matrix("X", X)
        table.require_finite()
        self._fit(table)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """`fit`, then `transform`.

        Parameters
        ----------
        X : array or frame of shape (N, P)
        y : ignored

        Examples
        --------
        >>> from fastreg.features import Quadratic
        >>> Quadratic().fit_transform([[2, 3]])
        array([[4., 6., 9.]])
        """
        table = inputs.matrix("X", X)
        self._fit(table)
        return self._map(table, self._fill)

    def transform(self, X: Any) -> np.ndarray:
        """The features of each row, in float64.

        Parameters
        ----------
        X : array or frame of shape (N, P)
            With the columns of the fit.

        Examples
        --------
        >>> from fastreg.features import MeanNormalizer
        >>> MeanNormalizer().fit([[0], [4]]).transform([[3]])
        array([[0.25]])
        """
        column_names.require_fitted(self)
        table = inputs.matrix("X", X)
        column_names.check(self, table, X)
        return self._map(table, self._fill)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the output columns.

        Parameters
        ----------
        input_features : list of str, optional
            The names of X's columns. By default those of the fit, or else x0, x1 and so on.

        Examples
        --------
        >>> from fastreg.features import Quadratic
        >>> Quadratic().fit([[2, 3]]).get_feature_names_out(["a", "b"]).tolist()
        ['a^2', 'a b', 'b^2']
        """
        # The mixin's method is scikit-learn's public way to check, or make up, the input names.
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        width = self.n_features_out_
        inputs.require_memory(_BYTES_PER_NAME * width, f"naming {width:,} output columns")
        return np.fromiter(self._names([str(name) for name in names]), object, width)
