"""Structured covariances of the errors, for `gls(X, y, covariance=...)`. None builds an N x N matrix."""

from fastreg.covariance.autoregressive import AR
from fastreg.covariance.sparse import Banded, BlockDiagonal
from fastreg.covariance.toeplitz import Toeplitz

__all__ = ["AR", "Banded", "BlockDiagonal", "Toeplitz"]
