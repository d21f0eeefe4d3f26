"""A sparse X. One pass gives its Gram matrix so exactly that the rows are never read again."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fastreg.inputs import Table, require_memory
from fastreg.inputs.sparse import SparseTable
from fastreg.kernels import precise, sparse_gram
from fastreg.kernels.compressed import Compressed
from fastreg.kernels.gram import MAX_SQUARES, MIN_SQUARES
from fastreg.kernels.panel import round_up
from fastreg.kernels.simd import LANES
from fastreg.kernels.sparse_gram import Piece
from fastreg.solver.summaries import ALL_ZERO, Summary, squares_of
from fastreg.threads import reduce_parts, run_parts, thread_count

_BYTES_PER_PRODUCT = 56  # the summary, its float64 copy and the factor
_PIECE_WORK = 2e8  # Ctrl-C is noticed between pieces
_MIN_SORTED_ENTRIES = 1 << 17
_THREADED_WORK = 2e5
_SAMPLE_ROWS = 1000
_NO_WEIGHTS = np.empty(0)


class _Data(NamedTuple):
    X: Compressed
    columns: int  # of X
    Y: np.ndarray
    weights: np.ndarray  # empty if there are none
    is_counting: bool  # whether X holds only ones, and there are no weights


def require_room(size: int, what: str) -> None:
    """For a Gram matrix of that many rows and columns."""
    require_memory(
        _BYTES_PER_PRODUCT * size**2,
        f"the sparse X is too large for a direct solve (use an iterative one, such as scipy.sparse.linalg.lsmr): "
        f"the Gram matrix of its {size:,} {what}",
    )


def summary_of(X: SparseTable, Y: Table, weights: np.ndarray | None, intercept: bool) -> Summary:
    """NaN and infinity are refused here."""
    rows, columns = X.shape
    require_room(columns, "columns")
    if not rows:
        return Summary.of_no_rows(columns + intercept, columns + intercept + Y.shape[1])
    weights = _NO_WEIGHTS if weights is None else np.array(weights)
    is_counting = X.holds_only_ones and not len(weights)
    data = _Data(X.entries, columns, Y.dense(), weights, is_counting)
    gram = _gram(data, intercept)
    squares = squares_of(gram)
    if not np.isfinite(squares).all():
        X.require_finite()
        Y.require_finite()
    exponents = _exponents(data, intercept, squares)
    if not np.isin(exponents, (0, ALL_ZERO)).all():
        gram = _scaled_gram(data, intercept, exponents)
    return Summary(gram, exponents, int(np.count_nonzero(weights)) if len(weights) else rows, X.resolution)


def _gram(data: _Data, intercept: bool) -> np.ndarray:
    columns, targets = data.columns, data.Y.shape[1]
    p = columns + intercept
    gram = np.zeros((3, p + 1, p + targets))
    _add_products(data, gram)
    border = _border(data)
    gram[:, :p, columns:] = border[:, :p, 1 - intercept :]
    gram[:, p, p:] = border[:, -1, 1:]
    return gram


def _add_products(data: _Data, gram: np.ndarray) -> None:
    """Those of X's own columns. Each thread takes a band of the Gram matrix with an equal share of them."""
    rows, work = len(data.Y), _work_by_column(data).cumsum()
    bands = thread_count() if work[-1] > _THREADED_WORK else 1
    edges = [0, *np.searchsorted(work, work[-1] * np.arange(1, bands) / bands).tolist(), data.columns]
    step = int(rows * _PIECE_WORK / (work[-1] + 1)) + 1
    if not data.is_counting:
        # A piece's entries are sorted in cache, but they must be enough to repay a sweep over the Gram matrix.
        entries = max(_MIN_SORTED_ENTRIES, data.columns**2 // 8)
        step = min(step, rows * entries // (len(data.X.values) + 1) + 1)

    def add(first: int, band: int, _: int) -> None:
        piece = Piece(first, min(rows, first + step), edges[band], edges[band + 1])
        if data.is_counting:
            sparse_gram.add_counts(data.X, piece, gram)
        else:
            sparse_gram.add_products(data.X, data.weights, piece, gram)

    for first in range(0, rows, step):
        run_parts(partial(add, first), bands, 1)
    if not data.is_counting:
        run_parts(partial(sparse_gram.put_in_order, gram), data.columns, 256)


def _work_by_column(data: _Data) -> np.ndarray:
    """Roughly how many products each row of the Gram matrix gets, from a sample of the data's rows."""
    starts, columns, _ = data.X
    step = len(data.Y) // _SAMPLE_ROWS + 1
    ends = starts[1::step]
    lengths = ends - starts[:-1:step]
    to_the_end = lengths.cumsum().repeat(lengths) - np.arange(lengths.sum())  # of its row, from each entry
    return step * np.bincount(columns[ends.repeat(lengths) - to_the_end], to_the_end, data.columns)


def _border(data: _Data) -> np.ndarray:
    """[X 1]'W[1 Y], and then a row with the squares of 1 and Y, as triples."""
    rows, width = len(data.Y), 1 + data.Y.shape[1]

    def part(first: int, last: int) -> np.ndarray:
        dense = np.zeros((last - first, round_up(width, LANES)))
        dense[:, 0], dense[:, 1:width] = 1, data.Y[first:last]
        sums = sparse_gram.border(data.X, data.columns, dense, data.weights, first)
        terms = np.ascontiguousarray(sums.reshape(data.columns + 2, 3, -1)[:, :, :width].transpose(1, 0, 2))
        return precise.add(np.zeros(terms.shape), terms)

    return reduce_parts(part, rows, max(1 << 15, 16 * data.columns), precise.add)


# Columns whose squares are out of range.


def _exponents(data: _Data, intercept: bool, squares: np.ndarray) -> np.ndarray:
    """As `Rows.exponents_for` gives them."""
    is_extreme = ~((squares > MIN_SQUARES) & (squares < MAX_SQUARES))
    exponents = np.zeros(len(squares), int)
    if not is_extreme.any():
        return exponents
    starts, columns, values = data.X
    roots, half = _roots(data)
    sizes = np.zeros(len(squares))
    chosen = np.flatnonzero(is_extreme[columns])
    owners = np.searchsorted(starts, chosen, "right") - 1
    np.maximum.at(sizes, columns[chosen], np.abs(values[chosen]) * roots[owners])
    sizes[data.columns :] = [roots.max()] * intercept + list(np.abs(data.Y * roots[:, None]).max(axis=0))
    exponents[is_extreme] = np.where(sizes > 0, np.frexp(sizes)[1] + half, ALL_ZERO)[is_extreme]
    return exponents


def _roots(data: _Data) -> tuple[np.ndarray, int]:
    """Those of the weights, brought below 1 by a power of two, and that power."""
    roots = np.sqrt(data.weights) if len(data.weights) else np.ones(len(data.Y))
    half = int(np.frexp(roots.max())[1])
    return np.ldexp(roots, -half), half


def _scaled_gram(data: _Data, intercept: bool, exponents: np.ndarray) -> np.ndarray:
    """Of the weighted columns divided by 2**exponents. The weights take the intercept's share."""
    starts, columns, values = data.X
    roots, half = _roots(data)
    if intercept:
        half = exponents[data.columns]
    weights = np.ldexp(data.weights if len(data.weights) else np.ones(len(roots)), -2 * half)
    # A row of no weight may be out of all proportion.
    values = np.ldexp(np.where((roots > 0).repeat(np.diff(starts)), values, 0), half - exponents[columns])
    Y = np.ldexp(np.where(roots[:, None] > 0, data.Y, 0), half - exponents[data.columns + intercept :])
    values.flags.writeable = False
    return _gram(_Data(Compressed(starts, columns, values), data.columns, Y, weights, False), intercept)
