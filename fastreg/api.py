"""The public functions."""

from typing import Any

import numpy as np

from fastreg import inputs, variants  # noqa: F401
from fastreg.registry import Cost, find, register


@register("ols", Cost("simd", 1, cubic=1 / 3))
def auto(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    scale = np.linalg.norm(X, axis=0)
    return np.linalg.lstsq(X / scale, Y, rcond=1e-14)[0] / scale[:, None]


@register("gls", Cost("simd", 1, cubic=1 / 3), Cost("simd", 2, n=2, p=1))  # type: ignore[no-redef]
def auto(X: np.ndarray, Y: np.ndarray, W: np.ndarray) -> np.ndarray:  # noqa: F811
    return find("ols", "auto")(*variants.gls.whiten(X, Y, W))


@register("mse", Cost("simd", 3, p=0))  # type: ignore[no-redef]
def auto(y: np.ndarray, y_hat: np.ndarray) -> float:  # noqa: F811
    return variants.mse.dot(y, y_hat)


@register("training_mse", Cost("simd", 1, cubic=1 / 3))  # type: ignore[no-redef]
def auto(X: np.ndarray, Y: np.ndarray) -> float:  # noqa: F811
    return variants.training_mse.qr(X, Y)


def _finite(*tables: inputs.Table) -> list[np.ndarray]:
    for table in tables:
        table.require_finite()
    return [table.dense() for table in tables]


def ols(X: Any, y: Any, *, method: str = "auto") -> np.ndarray:
    X, y = inputs.regression(X, y)
    B = find("ols", method)(*_finite(X, y))
    return B[:, 0] if y.is_vector else B


def gls(X: Any, y: Any, weights: Any, *, method: str = "auto") -> np.ndarray:
    X, y = inputs.regression(X, y)
    B = find("gls", method)(*_finite(X, y), inputs.finite_array("weights", weights))
    return B[:, 0] if y.is_vector else B


def mse(y: Any, y_hat: Any, *, method: str = "auto") -> float:
    return float(find("mse", method)(*(a.ravel() for a in _finite(*inputs.predictions(y, y_hat)))))


def training_mse(X: Any, y: Any, *, method: str = "auto") -> float:
    return float(find("training_mse", method)(*_finite(*inputs.regression(X, y))))
