"""The table of problems: each one's data, the way to fastreg, its peers and the ends of its sweeps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import cluster, datasets, ours, synthetic
from .peers import errors, features, generalised, many, ordinary, ridge
from .peers.base import COPY, Peer, cost, unchanged
from .scoring import Instance

MILLION = 1_000_000

Maker = Callable[..., Instance]  # takes N, P, the kind of data, and any parameters of the workload


@dataclass(frozen=True)
class EstimatorUse:
    """How a user's scikit-learn-style class takes part in a problem."""

    intercept: bool = False
    weighted: bool = False


@dataclass(frozen=True)
class Problem:
    title: str
    arguments: str  # what a contender is called with
    make: Maker
    ours: Callable[[str], ours.Call]
    peers: dict[str, Peer]
    registry: str | None = None  # whose textbook methods take part; None leaves `auto` alone
    cost: dict[str, Any] | None = None  # of `auto`, where the registry does not give it
    longest: int = MILLION  # the end of the sweep in N
    widest: int = 0  # the end of the sweep in P, if there is one
    columns: int = 8  # P during the sweep in N
    dense: bool = False  # takes an N x N matrix
    sparse: bool = False  # takes a sparse X
    supplied: Callable[..., Instance] | None = None  # scores the user's own arrays
    prepare: Callable[..., tuple[Any, ...]] = unchanged  # untimed: inputs -> arguments
    needs: str = "numpy"
    estimator: EstimatorUse | None = None
    call: str = ""  # what a user types for `auto`, where the registry does not say

    def input_bytes(self, n: int, p: int) -> int:
        if self.sparse:  # a value and an index for each entry, and y and an offset for each row
            return 12 * n * (min(p, synthetic.fits.CATEGORIES) + 1)
        return 8 * n * (p + 1 + (n if self.dense else 0))


KERNEL = cost("simd", 1)
TWO_PASSES = cost("simd", 4)


def _covariance(
    title: str,
    form: str | None,
    make: Maker,
    peers: dict[str, Peer],
    cost: dict[str, Any] = KERNEL,
    **options: Any,
) -> Problem:
    written = f"fastreg.covariance.{form}(...)" if form else "covariance"
    return Problem(
        f"GLS, {title}",
        "X, y, covariance",
        make,
        partial(ours.covariance, form),
        peers,
        cost=cost,
        call=f"fastreg.gls(X, y, covariance={written})",
        **options,
    )


def _standard_errors(title: str, form: bool | str) -> Problem:
    lags = f", lags={synthetic.inference.LAGS}" if form == "HAC" else ""
    arguments, keywords = ("X, y, clusters", ", clusters=clusters") if form == "cluster" else ("X, y", "")
    return Problem(
        f"OLS with {title} standard errors",
        arguments,
        partial(synthetic.inference.standard_errors, form),
        partial(ours.standard_errors, form),
        errors.STANDARD_ERRORS[form],
        cost=TWO_PASSES,
        longest=100_000,
        call=f"fastreg.OLS(stderr={form!r}{lags}).fit(X, y{keywords}).stderr_",
    )


def _feature_map(
    name: str, make: Maker, peers: dict[str, Peer], cost: dict[str, Any] = COPY, has_cutoffs: bool = False
) -> Problem:
    return Problem(
        f"{name}.fit_transform",
        "X",
        make,
        partial(ours.feature_map, name, has_cutoffs=has_cutoffs),
        peers,
        cost=cost,
        longest=100_000,
        call=f"fastreg.features.{name}({'cutoffs' if has_cutoffs else ''}).fit_transform(X)",
    )


def _pieces(name: str, degree: int) -> Problem:
    make = partial(synthetic.features.pieces, degree)
    return _feature_map(name, make, features.PIECES[degree], has_cutoffs=True)


PROBLEMS = {
    "ols": Problem(
        "Ordinary least squares",
        "X, y",
        synthetic.fits.ols,
        partial(ours.function, "ols"),
        ordinary.OLS,
        registry="ols",
        widest=512,
        estimator=EstimatorUse(),
        supplied=datasets.regression_instance,
    ),
    "gls": Problem(
        "GLS, weight vector",
        "X, y, weights",
        synthetic.fits.weight_vector,
        partial(ours.function, "gls"),
        generalised.WEIGHT_VECTOR,
        registry="gls",
        widest=256,
        estimator=EstimatorUse(weighted=True),
        supplied=datasets.regression_instance,
    ),
    "mse": Problem(
        "Mean squared error",
        "y, y_hat",
        synthetic.fits.mse,
        partial(ours.function, "mse"),
        ordinary.MSE,
        registry="mse",
        longest=10 * MILLION,
        columns=1,
        supplied=datasets.mse_instance,
    ),
    "training_mse": Problem(
        "MSE of the OLS fit",
        "X, y",
        synthetic.fits.training_mse,
        partial(ours.function, "training_mse"),
        ordinary.TRAINING_MSE,
        registry="training_mse",
        widest=256,
        supplied=datasets.training_mse_instance,
    ),
    "gls_dense": Problem(
        "GLS, dense weight matrix",
        "X, y, weights",
        synthetic.fits.dense_weights,
        partial(ours.function, "gls"),
        generalised.DENSE_WEIGHTS,
        registry="gls",
        longest=3000,
        widest=64,
        dense=True,
        supplied=datasets.regression_instance,
    ),
    "gls_sparse": Problem(
        "GLS, tridiagonal sparse weight matrix",
        "X, y, weights",
        synthetic.fits.sparse_weights,
        partial(ours.function, "gls"),
        generalised.SPARSE_WEIGHTS,
        cost=TWO_PASSES,
        call="fastreg.gls(X, y, weights)",
    ),
    "gls_covariance": _covariance(
        "dense covariance",
        None,
        synthetic.fits.dense_covariance,
        generalised.DENSE_COVARIANCE,
        cost("blas", 1 / 3, n=3, p=0, copies=1),
        longest=3000,
        dense=True,
    ),
    "gls_ar": _covariance("AR(1) errors", "AR", synthetic.fits.autoregressive, generalised.AUTOREGRESSIVE),
    "gls_banded": _covariance("5 bands", "Banded", synthetic.fits.banded, generalised.BANDED),
    "gls_blocks": _covariance(
        "blocks of about 10", "BlockDiagonal", synthetic.fits.blocks, generalised.BLOCKS
    ),
    "gls_toeplitz": _covariance(
        "Toeplitz covariance",
        "Toeplitz",
        synthetic.fits.toeplitz,
        generalised.TOEPLITZ,
        cost("simd", 2, n=2, p=0, copies=8),
        longest=30_000,
    ),
    "fit": Problem(
        "OLS().fit",
        "X, y",
        synthetic.fits.with_intercept,
        lambda _: ours.fitted(ours.public("OLS")),
        ordinary.FIT,
        estimator=EstimatorUse(intercept=True),
        cost=KERNEL,
        call="fastreg.OLS().fit(X, y)",
    ),
    "predict": Problem(
        "OLS().predict",
        "X, coefficients, intercept",
        synthetic.fits.prediction,
        lambda _: ours.predicting(ours.public("OLS")),
        ordinary.PREDICT,
        cost=cost("blas", 2, p=1),
        call="model.predict(X)",
    ),
    "stderr": _standard_errors("classical", True),
    "stderr_hc1": _standard_errors("HC1", "HC1"),
    "stderr_hc3": _standard_errors("HC3", "HC3"),
    "stderr_cluster": _standard_errors("clustered", "cluster"),
    "stderr_hac": _standard_errors("HAC", "HAC"),
    "ridge": Problem(
        "Ridge regression",
        "X, y, alpha",
        synthetic.fits.ridge,
        partial(ours.function, "ridge"),
        ridge.RIDGE,
        registry="ridge",
        longest=100_000,
    ),
    "ridge_fit": Problem(
        "Ridge(alpha).fit",
        "X, y, alpha",
        synthetic.fits.ridge_with_intercept,
        lambda _: ours.fitted(ours.public("Ridge")),
        ridge.FIT,
        cost=KERNEL,
        longest=100_000,
        call="fastreg.Ridge(alpha).fit(X, y)",
    ),
    "ridge_cv": Problem(
        f"RidgeCV.fit, leave-one-out over {len(synthetic.inference.ALPHAS)} alphas",
        "X, y, alphas",
        synthetic.inference.ridge_cv,
        lambda _: ours.cross_validated(ours.public("RidgeCV")),
        ridge.CROSS_VALIDATED,
        cost=cost("simd", 10),
        longest=100_000,
        call="fastreg.RidgeCV(alphas).fit(X, y)",
    ),
    "ols_sparse": Problem(
        f"OLS on {synthetic.fits.CATEGORIES} one-hot categories in a sparse X",
        "X, y",
        synthetic.fits.sparse,
        ours.sparse,
        ordinary.SPARSE,
        cost=cost("loops", 200, p=0),
        longest=100_000,
        columns=24,
        sparse=True,
        call="fastreg.ols(X, y)",
    ),
    "ols_by": Problem(
        "A fit for each group",
        "X, y, groups",
        synthetic.many.grouped,
        partial(ours.many, "ols_by"),
        many.GROUPED,
        registry="ols_by",
        longest=100_000,
        columns=5,
    ),
    "rolling_ols": Problem(
        "A fit for each rolling window",
        "X, y, window",
        synthetic.many.rolling,
        partial(ours.many, "rolling_ols"),
        many.ROLLING,
        registry="rolling_ols",
        longest=100_000,
        columns=5,
    ),
    "descent": Problem(
        f"{synthetic.fits.EPOCHS} epochs of gradient descent",
        "X, y",
        synthetic.fits.descent,
        ours.descent,
        ordinary.DESCENT,
        cost=KERNEL,
        longest=100_000,
        call="fastreg.GradientDescent(...).fit(X, y)",
    ),
    "normalize": _feature_map("MeanNormalizer", synthetic.features.normalized, features.NORMALIZE),
    "intercept": _feature_map("Intercept", synthetic.features.with_ones, features.INTERCEPT),
    "quadratic": _feature_map(
        "Quadratic", synthetic.features.products, features.QUADRATIC, cost("numpy", 0.5, copies=5)
    ),
    "step": _pieces("Step", 0),
    "piecewise_linear": _pieces("PiecewiseLinear", 1),
    "piecewise_quadratic": _pieces("PiecewiseQuadratic", 2),
    "stream": Problem(
        f"partial_fit on chunks of {ours.CHUNK_ROWS:,} rows",
        "X, y",
        synthetic.fits.with_intercept,
        ours.stream,
        ordinary.STREAM,
        cost=KERNEL,
        columns=20,
        call="model.partial_fit(X, y)",
    ),
    "dask": Problem(
        f"OLS on Dask, {cluster.CHUNKS} chunks on {cluster.WORKERS} workers",
        "X, y",
        synthetic.fits.ols,
        partial(ours.function, "ols"),
        ordinary.DASK,
        cost=KERNEL,
        columns=20,
        prepare=cluster.persist,
        needs="distributed",
        call="fastreg.ols(X, y)",
    ),
}
