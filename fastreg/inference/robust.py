"""Sandwich estimators, from one more pass over the rows for each target."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastreg.covariance.weighting import Weighting
from fastreg.inference.combinations import combinations_of, for_each_block
from fastreg.inference.estimates import Estimates
from fastreg.inference.kernels import scores
from fastreg.inference.kernels.combine import Combinations
from fastreg.inference.kernels.scores import Scheme, Sums
from fastreg.inference.options import Clusters, Errors
from fastreg.inputs import Table, require_memory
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
_MAX_CALL_WORK = 4e9  # multiplications; Ctrl-C is noticed between calls
_CONVERTED_CELLS = 1 << 17
_NO_CLUSTERS = np.empty(0, np.intp)


class _Totals(NamedTuple):
    """Over some of the rows."""

    meat: np.ndarray  # its upper triangle
    cluster_totals: np.ndarray
    lone_rows: list[np.ndarray]

    def merge(self, later: "_Totals") -> "_Totals":
        """This one is used up."""
        np.add(self.meat, later.meat, out=self.meat)
        np.add(self.cluster_totals, later.cluster_totals, out=self.cluster_totals)
        return self._replace(lone_rows=self.lone_rows + later.lone_rows)


def make_robust(
    estimates: Estimates, X: Table, Y: Table, weighting: Weighting, errors: Errors, clusters: Clusters | None
) -> Estimates:
    """The same estimates with another kind of error. The data are those that were fitted."""
    if errors.lags >= X.shape[0]:
        raise ValueError(f"lags must be below the {X.shape[0]:,} rows of X, but is {errors.lags:,}")
    rank, freedom = estimates.rank, estimates.freedom
    require_memory(8 * (len(estimates.coefficients) + 12) * estimates.p * rank, f"stderr={errors.kind!r}")
    meats = []
    for rows, combinations in _passes(estimates, X, Y, weighting):
        totals = _sum_scores(rows, combinations, errors, clusters)
        if clusters is None:
            meats.append(np.triu(totals.meat) + np.triu(totals.meat, 1).T)
        else:
            meats.append(totals.cluster_totals[:, :rank].T @ totals.cluster_totals[:, :rank])

    per_freedom, observations = 1 / freedom if freedom > 0 else np.nan, freedom + rank
    kind, correction, test_freedom = errors.kind, 1.0 if freedom > 0 else np.nan, freedom
    if kind == "HC1":
        correction = observations * per_freedom
    elif kind == "HAC":
        kind = f"HAC ({errors.lags:,} lag{'s' * (errors.lags != 1)})"
        correction /= errors.lags + 1
    elif kind == "cluster":
        count = int(np.count_nonzero(totals.cluster_totals[:, rank]))
        if count < 2:
            raise ValueError("clusters has only 1 cluster among the fitted rows, and at least 2 are needed")
        kind, test_freedom = f"clustered ({count:,} clusters)", count - 1
        correction = count / (count - 1) * (observations - 1) * per_freedom
    lone_rows, fractions = np.concatenate(totals.lone_rows), _split_norms(estimates)[0]
    return estimates._replace(
        kind=kind,
        test_freedom=test_freedom,
        meats=np.array(meats) * (correction / fractions**2)[:, None, None],
        lone_rows=lone_rows if len(lone_rows) else None,
    )


def _passes(
    estimates: Estimates, X: Table, Y: Table, weighting: Weighting
) -> Iterator[tuple[Rows, Combinations]]:
    """For each target, rows with independent errors, and the combinations for their coordinates and residuals."""
    targets, rank = Y.shape[1], estimates.rank
    multipliers, low, cancellations = _residual_multipliers(estimates)
    if weighting is None or isinstance(weighting, np.ndarray):
        rows = Rows(X, Y, weighting, estimates.has_intercept)
        for k in range(targets):
            yield rows, estimates.with_coordinates(multipliers[k : k + 1], low[k : k + 1], cancellations[k])
        return

    # Whitening rounds what it is given. So it comes last, when offsets and the fit have been taken out.
    require_memory(24 * X.shape[0] * (rank + targets), "a whitened copy of X")
    combined = np.empty((X.shape[0], rank + targets))
    combinations = estimates.with_coordinates(multipliers, low, cancellations)
    for_each_block(
        Rows(X, Y, None, estimates.has_intercept),
        combinations,
        lambda block, values: np.copyto(combined[block], values.T),
    )
    white = weighting.whiten(combined)
    identity = np.eye(rank + 1)
    unchanged = combinations_of(identity, 0 * identity, np.ones(rank + 1))
    for k in range(rank, rank + targets):
        yield Rows(Table("X", [white[:, :rank]]), Table("y", [white[:, k : k + 1]])), unchanged


def _split_norms(estimates: Estimates) -> tuple[np.ndarray, np.ndarray]:
    """The residuals' norms, as fractions and powers of two. Only the powers can be divided out without rounding."""
    return np.frexp(np.where(estimates.residual_norms > 0, estimates.residual_norms, 1.0))


def _residual_multipliers(estimates: Estimates) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What takes [X Y] to each target's residuals at a norm near 1, its low digits, and how far its terms cancel.

    A fit with no residual gets zeros.
    """
    norms = estimates.residual_norms
    has_residual = norms > 0
    exponents = _split_norms(estimates)[1]
    B, B_low, targets = estimates.coefficients, estimates.coefficients_low, len(norms)
    raw = np.array([np.hstack([-B, np.eye(targets)]), np.hstack([-B_low, np.zeros((targets, targets))])])
    multipliers, low = np.ldexp(raw * has_residual[:, None], -exponents[:, None])
    return multipliers, low, estimates.term_norms() / np.where(has_residual, norms, np.inf)


def _sum_scores(rows: Rows, combinations: Combinations, errors: Errors, clusters: Clusters | None) -> _Totals:
    """Bartlett's weights count the windows of `lags + 1` rows that two rows share.

    So the meat of HAC errors is that of the windows' sums, whose cost does not grow with the lags.
    """
    rank, lags, scheme = combinations.outputs - 1, errors.lags, _SCHEMES[errors.kind].value
    numbers, cluster_limit = clusters or (_NO_CLUSTERS, 0)
    numbers = numbers.view()
    numbers.flags.writeable = False  # the caller's may be read-only, and one compiled kernel serves
    work = rows.width * (rank + 16)
    call_rows = int(max(512, _MAX_CALL_WORK / work if rows.in_place else _CONVERTED_CELLS / rows.width))

    def add(first: int, last: int, sums: Sums) -> list[np.ndarray]:
        lone_rows = []
        for start in range(first, last, call_rows):
            part = rows.part(start, min(start + call_rows, last))
            lone_rows.append(scores.accumulate(part.span, start, combinations, scheme, numbers, sums))
        return lone_rows

    def task(first: int, last: int) -> _Totals:
        cluster_totals, recent = np.zeros((cluster_limit, rank + 1)), np.zeros((lags + 1, rank))
        sums = Sums(new_panel(rank, rank), cluster_totals, recent, np.zeros(rank))
        if lags and first:  # these rows only fill the window
            add(max(first - lags, 0), first, sums._replace(meat=new_panel(rank, rank)))
        lone_rows, meat = add(first, last, sums), sums.meat[:rank, :rank]
        if lags and last == rows.count:  # these windows reach past the last row
            overhanging = recent[(last - 1 - np.arange(lags)) % (lags + 1)].cumsum(axis=0)
            meat += overhanging.T @ overhanging
        return _Totals(meat, cluster_totals, lone_rows)

    step = _part_rows(rows.count, work, rank + lags + cluster_limit)
    return reduce_parts(task, rows.count, step, _Totals.merge)


def _part_rows(count: int, work: float, overhead: int) -> int:
    """`overhead` is what starting and merging a part costs, in rows. No count of threads changes the result."""
    if count * work <= THREADED_WORK:
        return count
    pairs = max(1, int(min(count * work / THREADED_WORK, count / (32 * (overhead + 1)), _MAX_PART_PAIRS)))
    return count // (2 * pairs) + 1
