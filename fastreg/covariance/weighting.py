"""The forms that `weights` and `covariance` may take, checked against the rows of a problem."""

from typing import Any, NamedTuple

import numpy as np

from fastreg import inputs
from fastreg.covariance.base import Covariance
from fastreg.covariance.dense import Dense
from fastreg.covariance.weight_matrix import DenseWeights, SparseWeights, WeightMatrix
from fastreg.inputs import Table
from fastreg.kernels.counting import count_positive

Weighting = np.ndarray | WeightMatrix | Covariance | None


class Given(NamedTuple):
    """The user's argument, unchecked, under its own name: weights, covariance or sample_weight."""

    name: str
    value: Any

    def checked(self, rows: int, allow_all_zero: bool = False) -> Weighting:
        name, value = self
        if isinstance(value, Covariance):
            if name != "covariance":
                raise TypeError(f"{name} is {value!r}, which is a covariance; pass it as covariance=")
            self._require_rows(rows if value.size is None else value.size, rows)
            return value
        if name == "sample_weight" and np.isscalar(value):
            value = np.full(rows, value)
        if inputs.is_sparse(value) and name != "sample_weight":
            return self._sparse(rows)
        table = inputs.table(name, value)
        self._require_rows(table.shape[0], rows)
        if table.shape[1] == 1:
            return self._vector(table, allow_all_zero)
        if name == "sample_weight":
            raise ValueError(f"sample_weight must be a vector, but has shape {table.shape}")
        if name == "covariance":
            return Dense.of(name, table)
        matrix = DenseWeights(inputs.square(name, table))
        if not matrix.has_positive_diagonal:
            table.require_finite()
            self._vector(inputs.table("the diagonal of weights", matrix.diagonal))
        return matrix

    def _require_rows(self, size: int, rows: int) -> None:
        if size != rows:
            raise ValueError(f"{self.name} is for {size} rows, but X has {rows}; they must match")

    def _vector(self, table: Table, allow_all_zero: bool = False) -> np.ndarray:
        values = table.dense()[:, 0]
        if self.name != "covariance" and count_positive(values) == len(values) > 0:
            return values
        least, most = values.min(initial=np.inf), values.max(initial=0)
        if not (least >= 0 and most < np.inf):
            Table(table.name, table.groups, is_vector=True).require_finite()
            kind = "variance" if self.name == "covariance" else "weight"
            raise ValueError(f"{table.name} has a negative {kind}, {least:g}, at row {values.argmin()}")
        if self.name != "covariance":
            if most == 0 and not allow_all_zero:
                raise ValueError(f"every weight in {table.name} is zero, so no row is left to fit")
            return values
        if least < np.finfo(float).tiny:
            raise ValueError(f"covariance is singular: the variance at row {values.argmin()} is {least:g}")
        return 1 / values

    def _sparse(self, rows: int) -> Weighting:
        name, value = self
        if value.shape != (rows, rows):
            raise ValueError(
                f"{name} has shape {value.shape}, but X has {rows} rows; it must be {(rows, rows)}"
            )
        matrix = SparseWeights(name, value)
        if matrix.is_diagonal or not matrix.has_positive_diagonal:
            diagonal = self._vector(inputs.table(f"the diagonal of {name}", matrix.diagonal))
            if matrix.is_diagonal:
                return diagonal
        if name == "covariance":
            raise TypeError(
                "covariance is a sparse matrix; give it as fastreg.covariance.Banded or BlockDiagonal, "
                "or pass covariance.toarray()"
            )
        return matrix


def one_of(**arguments: Any) -> Given | None:
    given = [Given(name, value) for name, value in arguments.items() if value is not None]
    if len(given) > 1:
        raise ValueError(f"{given[0].name} and {given[1].name} are both given; pass only one of them")
    return given[0] if given else None
