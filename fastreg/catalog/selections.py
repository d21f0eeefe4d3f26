"""The workloads that each problem has beside its sweeps: other kinds of data, and the headline sizes."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from .columns import CORRELATED, INDEPENDENT, KINDS, ONE_HOT
from .datasets import CONDITIONED, FLOAT32, LAYOUTS, RANK_DEFICIENT
from .peers import ordinary
from .problems import MILLION
from .real_tables import REAL
from .synthetic.many import OUTLIER, SHUFFLED, TIMESTAMPS

Size = tuple[int, int]


class Selection(NamedTuple):
    n: int
    p: int
    data: str
    only: tuple[str, ...]  # the built-in contenders that take part; empty for all
    parameters: tuple[tuple[str, Any], ...]


def at(
    sizes: Iterable[Size], data: Iterable[str] = (CORRELATED,), only: tuple[str, ...] = (), **parameters: Any
) -> list[Selection]:
    """Each kind of data at each size."""
    return [Selection(n, p, name, only, tuple(parameters.items())) for name in data for n, p in sizes]


def _real(name: str, only: tuple[str, ...] = ()) -> list[Selection]:
    return at([(REAL[name].n, REAL[name].p)], [name], only)


def _conditions(*powers: int) -> list[str]:
    return [f"condition 1e{power}" for power in powers]


# Who takes part at the largest sizes, where the others would take seconds for each call.
FAST = ("auto", "normal_equations", "sklearnex")
FAST_OR_PIVOTED = (*FAST, "scipy_gelsy")
FAST_ESTIMATORS = ("auto", "sklearn_ridge", "sklearnex")
FAST_GROUPED = ("auto", "stacked_numpy", "polars_ds")
FAST_ROLLING = ("auto", "numba_lines", "polars_ds")

OTHER_KINDS = (INDEPENDENT, ONE_HOT)
GROUPED_KINDS = (CORRELATED, INDEPENDENT, f"{INDEPENDENT} shuffled")
SMALL, MIDDLING, TALL = [(500, 10)], [(10_000, 20)], [(MILLION, 10)]
LARGE = [(MILLION, 20), (200_000, 100), (50_000, 300), (20_000, 1000)]
# Without the descents, which take seconds on this table and still do not converge.
HOUSE_PRICES = _real("house prices", ("auto", "cholesky", "qr", "svd", *ordinary.OLS))

# Followed over commits by asv and pytest-benchmark, and part of every run.
TRACKED = {
    "ols": at(MIDDLING, OTHER_KINDS) + _real("diabetes"),
    "gls": at(MIDDLING, OTHER_KINDS),
    "fit": at(MIDDLING, KINDS),
    "stderr": at(MIDDLING, KINDS),
}

# Part of every run of `fastreg bench` that has the problem.
QUICK = {
    "ols": [
        *at(MIDDLING),
        *_real("longley"),
        *_real("randhie"),
        *at(SMALL, [*_conditions(0, 4, 7, 10), RANK_DEFICIENT]),
    ],
    "gls": at(MIDDLING),
    "ols_by": at([(10_000, 5)], [INDEPENDENT, *SHUFFLED, OUTLIER, TIMESTAMPS]),
    "rolling_ols": at([(3000, 5)], [INDEPENDENT, OUTLIER, TIMESTAMPS]),
}

DEFAULT = {
    "ols": HOUSE_PRICES + at(SMALL, _conditions(2, 6, 8)),
    "training_mse": at(MIDDLING, KINDS),
    "ridge": at([(10_000, 8)], [INDEPENDENT]),
    "ols_sparse": at([(100_000, 400)], [CORRELATED, ONE_HOT]),
}

# What `--full` adds, and its summary quotes.
HEADLINE = {
    "ols": [
        *at([(100, 5), (1460, 4), *MIDDLING, LARGE[0]]),
        *at([(300, 20), (2000, 30)]),
        *at([(MILLION, 1), (MILLION, 5), *LARGE[1:]], only=FAST),
        *at([(MILLION, 5), *LARGE[:3], (20_000, 500), (20_000, 1000), (20_000, 2000)], [INDEPENDENT], FAST),
        *at(LARGE, [ONE_HOT], FAST),
        *HOUSE_PRICES,
        *at(SMALL, CONDITIONED, ("auto", "scipy_gelsy")),
        *at(SMALL, [RANK_DEFICIENT]),
        *at(LARGE[:1], [name for name in LAYOUTS if name != RANK_DEFICIENT] + [FLOAT32], FAST),
        *at(LARGE[:1], [RANK_DEFICIENT, *_conditions(9)], FAST_OR_PIVOTED),
        *at([(200, 2000)], only=("auto", "scipy_gelsy", "numpy_lstsq")),
    ],
    "gls": at(TALL),
    "mse": at([(10**power, 1) for power in (2, 5, 6, 7)]) + at([(10**5, 1), (10**7, 1)], [FLOAT32]),
    "training_mse": at([(MILLION, 8)]),
    "gls_dense": at([(300, 8), (4000, 5), (4000, 20)]),
    "gls_sparse": at([(10_000, 8), *TALL]),
    "gls_covariance": at([(4000, 20)]),
    "gls_ar": at([(1000, 8), *TALL]),
    "gls_banded": at(TALL),
    "gls_blocks": at(TALL),
    "gls_toeplitz": at([(10_000, 8)]),
    "fit": [
        *at([(1460, 4), LARGE[0]]),
        *at(LARGE[1:], only=FAST_ESTIMATORS),
        *at(LARGE, [ONE_HOT], FAST_ESTIMATORS),
        *at(LARGE[:2], [INDEPENDENT], FAST_ESTIMATORS),
    ],
    "predict": at([(1460, 4), (MILLION, 20)]),
    "stderr": at(LARGE[:2], KINDS, ("auto", "numpy_lines")),
    "stderr_hc1": at(TALL),
    "stderr_hc3": at(TALL),
    "stderr_cluster": at(TALL),
    "stderr_hac": at(TALL),
    "ridge": at([(MILLION, 20)]),
    "ridge_fit": at([(MILLION, 20), (50_000, 1000)]),
    "ridge_cv": at([(200_000, 50)]),
    "ols_sparse": at([(MILLION, 2000)], [CORRELATED, ONE_HOT]),
    "ols_by": [
        *at([(5 * MILLION, 5)], GROUPED_KINDS, FAST_GROUPED, group_rows=50),
        *at([(2 * MILLION, 20)], GROUPED_KINDS, FAST_GROUPED, group_rows=2000),
    ],
    "rolling_ols": [
        *at([(MILLION, 5)], [CORRELATED, INDEPENDENT], FAST_ROLLING, window=250),
        *at([(100_000, 20)], [CORRELATED, INDEPENDENT], FAST_ROLLING, window=1000),
        *at([(3000, 5)], [OUTLIER, TIMESTAMPS]),
    ],
    "descent": at([(100_000, 20)]),
    **{
        name: at([(100_000, 8)])
        for name in ("normalize", "intercept", "quadratic", "step", "piecewise_linear", "piecewise_quadratic")
    },
    "stream": at([(MILLION, 20)]),
    "dask": at([(4 * MILLION, 20)]),
}

# The tables that each level draws on.
BY_LEVEL = {
    "tracked": [TRACKED],
    "quick": [TRACKED, QUICK],
    "default": [TRACKED, QUICK, DEFAULT],
    "full": [TRACKED, QUICK, DEFAULT],
}
