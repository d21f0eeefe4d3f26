"""Fast, accurate least squares, and every usual way to compute it."""

from fastreg.api import gls, mse, ols, training_mse
from fastreg.registry import methods
from fastreg.solver.threads import thread_limit


class RankWarning(UserWarning):
    """Columns of X are linearly dependent."""


__all__ = ["RankWarning", "gls", "methods", "mse", "ols", "thread_limit", "training_mse"]
