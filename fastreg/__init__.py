"""Fast, accurate least squares, and every usual way to compute it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastreg import covariance, numba_overloads  # noqa: F401
from fastreg.api import gls, mse, ols, ridge, training_mse
from fastreg.many.fits import Fits
from fastreg.many.functions import ols_by, rolling_ols
from fastreg.solver.result import RankWarning
from fastreg.textbook.registry import methods
from fastreg.threads import thread_limit

if TYPE_CHECKING:
    from fastreg import bench, features
    from fastreg.estimators import GLS, OLS, GradientDescent, Ridge, RidgeCV

__all__ = [
    "GLS",
    "OLS",
    "Fits",
    "GradientDescent",
    "RankWarning",
    "Ridge",
    "RidgeCV",
    "bench",
    "covariance",
    "features",
    "gls",
    "methods",
    "mse",
    "ols",
    "ols_by",
    "ridge",
    "rolling_ols",
    "thread_limit",
    "training_mse",
]


def __getattr__(name: str) -> Any:
    """The names that need scikit-learn or matplotlib load on first use, since those take seconds to import."""
    if name in ("bench", "features"):
        return import_module(f"fastreg.{name}")
    if name in __all__:
        globals()[name] = getattr(import_module("fastreg.estimators"), name)
        return globals()[name]
    raise AttributeError(f"module 'fastreg' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
