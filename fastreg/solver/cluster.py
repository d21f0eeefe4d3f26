"""Dask collections: a summary of each chunk where it lies, merged in a tree on whatever scheduler is active."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import dask
import dask.array as da
import numpy as np

from fastreg import inputs
from fastreg.covariance.weighting import Given
from fastreg.kernels import precise
from fastreg.solver.fit import Want, fit_summary
from fastreg.solver.refine import gradient_of
from fastreg.solver.result import Fit
from fastreg.solver.rows import Rows
from fastreg.solver.squared_error import mean_square
from fastreg.solver.summary import Summary, summarise_chunk
from fastreg.threads import thread_limit

_FAN_IN = 16


class Chunks:
    """Collections that share their rows, cut at the same places. At least one is Dask's."""

    def __init__(self, named: dict[str, Any]) -> None:
        self._named = {name: lazy(name, value) for name, value in named.items()}
        # The widest of Dask's own stays where it is, and the others come to it.
        own = [name for name, value in named.items() if inputs.is_dask(value)]
        self._leader = own[0]
        known = [_known_lengths(value) for value in self._named.values()]
        if (
            len(own) == len(named)
            and len({len(each) for each in known}) == 1
            and any(None in k for k in known)
        ):
            self._blocks = [
                _blocks(value) for value in self._named.values()
            ]  # `reduce` finds out if they match
        else:
            self._align()

    def _align(self) -> None:
        lengths, self._blocks = _lengths(self._named[self._leader]), []
        for name, value in self._named.items():
            if name != self._leader and (own := _lengths(value)) != lengths:
                if sum(own) != sum(lengths):
                    raise ValueError(
                        f"{name} has {sum(own)} rows, but {self._leader} has {sum(lengths)}; they must match"
                    )
                value = _as_array(value, own).rechunk({0: lengths})
            self._blocks.append(_blocks(value))

    def reduce(self, task: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        run, join = dask.delayed(partial(_run, task)), dask.delayed(partial(_merge, merge))
        level = [run(index, *blocks) for index, blocks in enumerate(zip(*self._blocks, strict=True))]
        while len(level) > 1:
            level = [join(*level[first : first + _FAN_IN]) for first in range(0, len(level), _FAN_IN)]
        if (result := level[0].compute()) is not None:
            return result
        self._align()
        return self.reduce(task, merge)


def fit_chunks(X: Any, y: Any, given: Given | None, intercept: bool, want: Want) -> Fit:
    chunks, read = _problem(X, y, given, intercept)
    summary = chunks.reduce(partial(_summarise, read, want != "stderr"), Summary.merge)
    if not summary.count:
        raise ValueError("X is empty: it has no rows, or none of positive weight")

    def measure(B: np.ndarray, thorough: bool) -> np.ndarray:
        return chunks.reduce(partial(_gradient, read, summary.exponents, B, thorough), _add_triples)

    return fit_summary(summary, intercept, want, measure)


def summarise_chunks(X: Any, y: Any, given: Given | None, intercept: bool, may_round: bool) -> Summary:
    chunks, read = _problem(X, y, given, intercept)
    return chunks.reduce(partial(_summarise, read, may_round), Summary.merge)


def mse_of_chunks(y: Any, y_hat: Any) -> float:
    mean, count = Chunks({"y": y, "y_hat": y_hat}).reduce(_mean_square, _merge_means)
    if not count:
        raise ValueError("y is empty: it has no rows")
    return mean


def r_squared(y: Any, y_hat: Any, weights: Any) -> float:
    """As scikit-learn defines it."""
    named = {"y": y, "y_hat": y_hat} | ({} if weights is None else {"sample_weight": weights})
    mass, _, spread, errors = Chunks(named).reduce(_spread, _merge_spreads)
    if not mass:
        raise ValueError("y is empty: it has no rows, or none of positive weight")
    return float(np.where(spread > 0, 1 - errors / np.where(spread > 0, spread, 1), errors == 0).mean())


def map_rows(function: Callable[[Any], np.ndarray], X: Any, row_shape: tuple[int, ...]) -> da.Array:
    """Lazily, a float64 result of that shape for each row of X."""
    X = lazy("X", X)
    run = dask.delayed(partial(_run, function))
    shapes = [(math.nan if length is None else length, *row_shape) for length in _known_lengths(X)]
    results = [run(index, block) for index, block in enumerate(_blocks(X))]
    return da.concatenate(list(map(partial(da.from_delayed, dtype=float), results, shapes)))


def lazy(name: str, value: Any) -> Any:
    """A Dask frame, series, or array with whole rows in each chunk."""
    if not inputs.is_dask(value):
        table = inputs.table(name, value)
        return da.from_array(table.dense()[:, 0] if table.is_vector else table.dense(), -1, name=False)
    if not hasattr(value, "to_delayed") or not hasattr(value, "ndim"):
        raise TypeError(f"{name} must be a Dask array or data frame, but is a {type(value).__name__}")
    if value.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions, but has shape {value.shape}")
    if isinstance(value, da.Array) and value.ndim == 2:
        value = value.copy().compute_chunk_sizes() if math.isnan(value.shape[1]) else value
        return value.rechunk({1: -1}) if value.numblocks[1] > 1 else value
    return value


def outline(name: str, value: Any) -> inputs.Table:
    """A table with the collection's columns and labels, and no rows."""
    if not inputs.is_dask(value):
        table = inputs.table(name, value)
        return inputs.Table(name, [table.rows(0, 0)], table.labels, table.is_vector)
    value = lazy(name, value)
    if name == "X" and value.ndim == 1:
        raise ValueError(
            "X must be 2-D (rows by columns), but has 1 dimension; pass X[:, None] for one column"
        )
    labels = list(value.columns) if hasattr(value, "columns") and value.ndim == 2 else None
    width = 1 if value.ndim == 1 else value.shape[1] if labels is None else len(labels)
    return inputs.Table(name, [np.empty((0, width))], labels, value.ndim == 1)


def sample_of(X: Any) -> Any:
    """Something in memory with the collection's columns, for scikit-learn to check."""
    if not inputs.is_dask(X):
        return X
    return np.empty((1, outline("X", X).shape[1])) if isinstance(X, da.Array) else X._meta_nonempty


def _problem(X: Any, y: Any, given: Given | None, intercept: bool) -> tuple[Chunks, Callable[..., Rows]]:
    named = {"X": X, "y": y}
    inputs.regression(outline("X", X), None if y is None else outline("y", y), allow_no_rows=True)
    if given is not None:
        name, value = given
        if name == "sample_weight" and np.isscalar(value):
            return Chunks(named), partial(_read, intercept, name, weights=value)
        if not (inputs.is_dask(value) or np.ndim(value) == 1) or outline(name, value).shape[1] != 1:
            raise ValueError(f"{name} must be a vector when X or y is a Dask collection")
        named[name] = value
    return Chunks(named), partial(_read, intercept, given.name if given else "")


def _blocks(value: Any) -> list[Any]:
    # Optimised one at a time, X and a y that derives from it would each compute their common part.
    return (
        list(np.ravel(value.to_delayed(optimize_graph=False)))
        if isinstance(value, da.Array)
        else value.to_delayed()
    )


def _known_lengths(value: Any) -> Sequence[Any]:
    """None for a chunk of unknown length."""
    if not isinstance(value, da.Array):
        return [None] * value.optimize().npartitions
    return [None if math.isnan(length) else length for length in value.chunks[0]]


def _lengths(value: Any) -> tuple[int, ...]:
    known = _known_lengths(value)
    return dask.compute(*map(dask.delayed(len), _blocks(value))) if None in known else tuple(known)


def _as_array(value: Any, lengths: tuple[int, ...]) -> da.Array:
    if not isinstance(value, da.Array):
        return value.optimize().to_dask_array(lengths=lengths)
    return da.Array(value.dask, value.name, (lengths, *value.chunks[1:]), meta=value)


def _run(task: Callable[..., Any], index: int, *blocks: Any) -> Any:
    """None if the blocks differ in length."""
    if len({block.shape[0] for block in blocks}) > 1:
        return None
    try:
        with thread_limit(1):  # the scheduler already gives each core a task
            return task(*blocks)
    except (TypeError, ValueError) as error:
        raise type(error)(f"in chunk {index}, {error}") from None


def _merge(merge: Callable[[Any, Any], Any], *results: Any) -> Any:
    return None if any(result is None for result in results) else reduce(merge, results)


def _read(intercept: bool, name: str, X: Any, y: Any, weights: Any = None) -> Rows:
    features, targets = inputs.regression(X, y, allow_no_rows=True)
    checked = (
        None if weights is None else Given(name, weights).checked(features.shape[0], allow_all_zero=True)
    )
    assert checked is None or isinstance(checked, np.ndarray)
    return Rows(features, targets, checked, intercept)


def _summarise(read: Callable[..., Rows], may_round: bool, *blocks: Any) -> Summary:
    return summarise_chunk(read(*blocks), may_round)


def _gradient(
    read: Callable[..., Rows], exponents: np.ndarray, B: np.ndarray, thorough: bool, *blocks: Any
) -> np.ndarray:
    rows = read(*blocks)
    if not rows.count:
        return np.zeros((3, B.shape[1], B.shape[2] + 1))
    return gradient_of(rows.scaled(exponents))(B.copy(), thorough)  # what arrives may be read-only


def _add_triples(total: np.ndarray, other: np.ndarray) -> np.ndarray:
    return precise.add(total.copy(), other.copy())  # a task may run twice, so it leaves its inputs whole


def _mean_square(y: Any, y_hat: Any) -> tuple[float, int]:
    truth, estimate = inputs.predictions(y, y_hat, allow_no_rows=True)
    count = operator.mul(*truth.shape)
    return (mean_square(truth, estimate, count) if count else 0.0), count


def _merge_means(a: tuple[float, int], b: tuple[float, int]) -> tuple[float, int]:
    count = a[1] + b[1]
    return (a[0] * (a[1] / count) + b[0] * (b[1] / count) if count else 0.0), count


def _spread(y: Any, y_hat: Any, weights: Any = None) -> tuple[Any, ...]:
    """The total weight, and each target's mean, squares about it, and squared errors."""
    truth, estimate = inputs.predictions(y, y_hat, allow_no_rows=True)
    truth.require_finite()
    values, count = truth.dense(), truth.shape[0]
    w: Any = Given("sample_weight", 1.0 if weights is None else weights).checked(count, allow_all_zero=True)
    mean = w @ values / (w.sum() or 1)
    return w.sum(), mean, w @ (values - mean) ** 2, w @ (values - estimate.dense()) ** 2


def _merge_spreads(a: tuple[Any, ...], b: tuple[Any, ...]) -> tuple[Any, ...]:
    share, gap = b[0] / (a[0] + b[0] or 1), b[1] - a[1]
    return a[0] + b[0], a[1] + share * gap, a[2] + b[2] + a[0] * share * gap**2, a[3] + b[3]
