"""Sandwich estimators, from one more pass over dense rows for each target."""

from typing import NamedTuple

import numpy as np

from fastreg.covariance.base import Covariance
from fastreg.covariance.weight_matrix import WeightMatrix
from fastreg.inference.combinations import combined_rows
from fastreg.inference.estimates import Estimates
from fastreg.inference.kernels import scores
from fastreg.inference.kernels.combine import Combinations, arrange
from fastreg.inference.kernels.scores import Scheme, Sums
from fastreg.inference.options import Clusters, Errors
from fastreg.inputs import Table, read_only, require_memory
from fastreg.kernels.panel import new_panel
from fastreg.solver.sources.rows import THREADED_WORK, Rows
from fastreg.threads import reduce_parts

_SCHEMES = {
    "HC0": Scheme.PLAIN,
    "HC1": Scheme.PLAIN,
    "HC2": Scheme.HC2,
    "HC3": Scheme.HC3,
    "cluster": Scheme.CLUSTERS,
    "HAC": Scheme.WINDOWS,
}
_MAX_PART_PAIRS = 8
_MIN_PAIR_WORK = 4 * THREADED_WORK
_MAX_CALL_WORK = 4e9  # multiplications; Ctrl-C is noticed between calls
_CONVERTED_CELLS = 1 << 17
_NO_CLUSTERS = Clusters(np.empty(0, np.intp), 0)


class Sandwich(NamedTuple):
    """For one target, before any small-sample correction."""

    products: np.ndarray  # of the scores
    scale: float  # which takes them to the meat of residuals at norm 1
    cluster_count: int  # of those with a row of positive weight
    lone_rows: list[np.ndarray]  # the coordinates of the rows that HC2 and HC3 left out


def sandwiches(
    estimates: Estimates,
    rows: Rows,
    whitener: Covariance | WeightMatrix | None,
    errors: Errors,
    clusters: Clusters | None,
) -> list[Sandwich]:
    """One for each target."""
    rank, targets = estimates.rank, len(estimates.coefficients)
    high, low, norms = scores.residual_multipliers()(
        estimates.coefficients, estimates.coefficients_low, estimates.residual_norms
    )
    if whitener is None:
        chosen = [slice(k, k + 1) for k in range(targets)]
        passes = [(rows, estimates.with_coordinates(high[k], low[k], norms[k])) for k in chosen]
    else:
        # Whitening rounds what it is given. So it comes last, when offsets and the fit have been taken out.
        require_memory(24 * rows.count * (rank + targets), "a whitened copy of X")
        white = whitener.whiten(combined_rows(rows, estimates.with_coordinates(high, low, norms)))
        coordinates, unchanged = Table("X", [white[:, :rank]]), _unchanged(rank + 1)
        passes = [(Rows(coordinates, Table("y", [each[:, None]])), unchanged) for each in white.T[rank:]]
    return [
        _sum_scores(*each, errors, clusters or _NO_CLUSTERS).sandwich(errors, norm)
        for each, norm in zip(passes, norms.tolist(), strict=True)
    ]


def _unchanged(width: int) -> Combinations:
    """Each column as it is."""
    identity, ones = np.eye(width), np.ones(width)
    none = identity[:0]
    return Combinations(*arrange()(identity, none, none, none, ones, ones))


class _Totals(NamedTuple):
    """Over some of the rows."""

    products: np.ndarray  # of the scores
    cluster_totals: np.ndarray
    lone_rows: list[np.ndarray]

    def merge(self, later: "_Totals") -> "_Totals":
        """This one is used up."""
        np.add(self.products, later.products, out=self.products)
        np.add(self.cluster_totals, later.cluster_totals, out=self.cluster_totals)
        return _Totals(self.products, self.cluster_totals, self.lone_rows + later.lone_rows)

    def sandwich(self, errors: Errors, residual_norm: float) -> Sandwich:
        products, cluster_count = self.products, 0
        if errors.kind == "cluster":
            cluster_scores, cluster_weights = self.cluster_totals[:, :-1], self.cluster_totals[:, -1]
            products, cluster_count = (
                cluster_scores.T @ cluster_scores,
                int(np.count_nonzero(cluster_weights)),
            )
        scale = 1 / ((errors.lags + 1) * residual_norm**2)
        return Sandwich(products, scale, cluster_count, self.lone_rows)


def _sum_scores(rows: Rows, combinations: Combinations, errors: Errors, clusters: Clusters) -> _Totals:
    """Bartlett's weights count the windows of `lags + 1` rows that two rows share.

    So the meat of HAC errors is that of the windows' sums, whose cost does not grow with the lags.
    """
    rank, lags, scheme = combinations.outputs - 1, errors.lags, _SCHEMES[errors.kind].value
    numbers = read_only(clusters.numbers)
    work = rows.width * (rank + 16)
    call_rows = int(max(512, _MAX_CALL_WORK / work if rows.in_place else _CONVERTED_CELLS / rows.width))

    def add(first: int, last: int, sums: Sums) -> list[np.ndarray]:
        lone_rows = []
        for start in range(first, last, call_rows):
            part = rows.part(start, min(start + call_rows, last))
            lone_rows += list(scores.accumulate(part.span, start, combinations, scheme, numbers, sums))
        return lone_rows

    def task(first: int, last: int) -> _Totals:
        cluster_totals, recent = np.zeros((clusters.limit, rank + 1)), np.zeros((lags + 1, rank))
        sums = Sums(new_panel(rank, rank), cluster_totals, recent, np.zeros(rank))
        if lags and first:  # these rows only fill the window
            add(max(first - lags, 0), first, sums._replace(meat=new_panel(rank, rank)))
        lone_rows = add(first, last, sums)
        if lags and last == rows.count:
            scores.close_windows(sums, last)
        return _Totals(sums.meat[:rank, :rank], cluster_totals, lone_rows)

    step = _part_rows(rows.count, work, overhead=1 + rank + lags + clusters.limit)
    return reduce_parts(task, rows.count, step, _Totals.merge)


def _part_rows(count: int, work: float, overhead: int) -> int:
    """`overhead` is what starting and merging a part costs, in rows. No count of threads changes the result."""
    if count * work <= THREADED_WORK:
        return count
    pairs = int(min(count * work / _MIN_PAIR_WORK, count / (32 * overhead), _MAX_PART_PAIRS))
    return count // (2 * max(pairs, 1)) + 1
