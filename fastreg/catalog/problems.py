"""The table of problems: each one's data, the way to fastreg, its peers and its sizes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import cluster, datasets, ours, peers, synthetic
from .peers import Peer, cost
from .scoring import Instance

MILLION = 1_000_000


@dataclass(frozen=True)
class EstimatorUse:
    """How a user's scikit-learn-style class takes part in a problem."""

    intercept: bool = False
    weighted: bool = False


@dataclass(frozen=True)
class Problem:
    title: str
    arguments: str  # what a contender is called with
    make: Callable[[int, int], Instance]
    ours: Callable[[str], ours.Call]
    peers: dict[str, Peer]
    headline: tuple[tuple[int, int], ...] = ()  # the sizes that the summary quotes
    registry: str | None = None  # whose textbook methods take part; None leaves `auto` alone
    cost: dict[str, Any] | None = None  # of `auto`, where the registry does not give it
    longest: int = MILLION  # the end of the sweep in N
    widest: int = 0  # the end of the sweep in P; 0 for no sweep
    columns: int = 8  # P during the sweep in N
    dense: bool = False  # takes an N x N matrix
    supplied: Callable[..., Instance] | None = None  # scores the user's own arrays
    prepare: Callable[..., tuple[Any, ...]] = lambda *inputs: inputs  # untimed: inputs -> arguments
    needs: str = "numpy"
    estimator: EstimatorUse | None = None
    call: str = ""  # what a user types for `auto`, where the registry does not say

    def input_bytes(self, n: int, p: int) -> int:
        return 8 * n * (p + 1 + n * self.dense)


KERNEL = cost("simd", 1)
TALL = ((MILLION, 10),)


def _covariance(
    title: str,
    form: str | None,
    make: Callable[[int, int], Instance],
    rivals: dict[str, Peer],
    headline: tuple[tuple[int, int], ...] = TALL,
    cost: dict[str, Any] = KERNEL,
    **options: Any,
) -> Problem:
    call = partial(ours.covariance, form)
    return Problem(f"GLS, {title}", "X, y, covariance", make, call, rivals, headline, cost=cost, **options)


def _feature_map(
    name: str,
    make: Callable[[int, int], Instance],
    rivals: dict[str, Peer],
    declared: dict[str, Any] = peers.COPY,
) -> Problem:
    call = partial(ours.feature_map, name, pieces=rivals in peers.PIECES)
    return Problem(
        f"{name}.fit_transform", "X", make, call, rivals, ((100_000, 8),), cost=declared, longest=10**5
    )


PROBLEMS = {
    "ols": Problem(
        "Ordinary least squares",
        "X, y",
        synthetic.ols,
        partial(ours.function, "ols"),
        peers.OLS,
        (
            *((100, 5), (1460, 4), (10_000, 20), (MILLION, 5), (MILLION, 20)),
            *((500_000, 50), (200_000, 100), (20_000, 500)),
        ),
        registry="ols",
        widest=512,
        estimator=EstimatorUse(),
        supplied=datasets.regression_instance,
    ),
    "gls": Problem(
        "GLS, weight vector",
        "X, y, weights",
        synthetic.weight_vector,
        partial(ours.function, "gls"),
        peers.WEIGHT_VECTOR,
        TALL,
        registry="gls",
        widest=256,
        estimator=EstimatorUse(weighted=True),
        supplied=datasets.regression_instance,
    ),
    "mse": Problem(
        "Mean squared error",
        "y, y_hat",
        synthetic.mse,
        partial(ours.function, "mse"),
        peers.MSE,
        tuple((10**power, 1) for power in (2, 5, 6, 7, 8)),
        registry="mse",
        longest=10 * MILLION,
        columns=1,
        supplied=datasets.mse_instance,
    ),
    "training_mse": Problem(
        "MSE of the OLS fit",
        "X, y",
        synthetic.training_mse,
        partial(ours.function, "training_mse"),
        peers.TRAINING_MSE,
        ((MILLION, 8),),
        registry="training_mse",
        widest=256,
        supplied=datasets.training_mse_instance,
    ),
    "gls_dense": Problem(
        "GLS, dense weight matrix",
        "X, y, weights",
        synthetic.dense_weights,
        partial(ours.function, "gls"),
        peers.DENSE_WEIGHTS,
        ((4000, 5), (4000, 20)),
        registry="gls",
        longest=3000,
        widest=64,
        dense=True,
        supplied=datasets.regression_instance,
    ),
    "gls_covariance": _covariance(
        "dense covariance",
        None,
        synthetic.dense_covariance,
        peers.DENSE_COVARIANCE,
        ((4000, 20),),
        cost("blas", 1 / 3, n=3, p=0, copies=1),
        longest=3000,
        dense=True,
    ),
    "gls_ar": _covariance("AR(1) errors", "AR", synthetic.autoregressive, peers.AUTOREGRESSIVE),
    "gls_banded": _covariance("5 bands", "Banded", synthetic.banded, peers.BANDED),
    "gls_blocks": _covariance("blocks of about 10", "BlockDiagonal", synthetic.blocks, peers.BLOCKS),
    "gls_toeplitz": _covariance(
        "Toeplitz covariance",
        "Toeplitz",
        synthetic.toeplitz,
        peers.TOEPLITZ,
        ((20_000, 10),),
        cost("simd", 2, n=2, p=0, copies=8),
        longest=30_000,
    ),
    "fit": Problem(
        "OLS().fit",
        "X, y",
        synthetic.with_intercept,
        lambda _: ours.fitted(ours.public("OLS")),
        peers.FIT,
        ((1460, 4), (MILLION, 20)),
        estimator=EstimatorUse(intercept=True),
        call="fastreg.OLS().fit(X, y)",
        cost=KERNEL,
    ),
    "predict": Problem(
        "OLS().predict",
        "X, coefficients, intercept",
        synthetic.prediction,
        lambda _: ours.predicting(ours.public("OLS")),
        peers.PREDICT,
        ((1460, 4), (MILLION, 20)),
        cost=cost("blas", 2, p=1),
    ),
    "descent": Problem(
        f"{ours.EPOCHS} epochs of gradient descent",
        "X, y",
        synthetic.ols,
        ours.descent,
        peers.DESCENT,
        ((100_000, 20),),
        cost=KERNEL,
        longest=100_000,
    ),
    "normalize": _feature_map("MeanNormalizer", synthetic.normalized, peers.NORMALIZE),
    "intercept": _feature_map("Intercept", synthetic.with_ones, peers.INTERCEPT),
    "quadratic": _feature_map("Quadratic", synthetic.products, peers.QUADRATIC, cost("numpy", 0.5, copies=5)),
    "step": _feature_map("Step", synthetic.pieces(0), peers.PIECES[0]),
    "piecewise_linear": _feature_map("PiecewiseLinear", synthetic.pieces(1), peers.PIECES[1]),
    "piecewise_quadratic": _feature_map("PiecewiseQuadratic", synthetic.pieces(2), peers.PIECES[2]),
    "stream": Problem(
        f"partial_fit on chunks of {ours.CHUNK_ROWS:,} rows",
        "X, y",
        synthetic.with_intercept,
        ours.stream,
        peers.STREAM,
        ((MILLION, 20),),
        cost=KERNEL,
        columns=20,
    ),
    "dask": Problem(
        f"OLS on Dask, {cluster.CHUNKS} chunks on {cluster.WORKERS} workers",
        "X, y",
        synthetic.ols,
        partial(ours.function, "ols"),
        peers.DASK,
        ((10 * MILLION, 20),),
        cost=KERNEL,
        columns=20,
        prepare=cluster.persist,
        needs="distributed",
    ),
}
