"""Each form of covariance, beside the dense matrix that it stands for."""

import numpy as np
import scipy.linalg
import scipy.signal
import scipy.sparse

from fastreg.covariance import AR, Banded, BlockDiagonal, Toeplitz

FORMS = ["variances", "dense", "AR", "Banded", "BlockDiagonal", "Toeplitz"]
MATRIX_FORMS = [*FORMS[1:], "W", "sparse W"]


def definite(rng, size):
    A = rng.integers(-3, 4, (size, 2 * size + 1)) * 1.0
    return A @ A.T + np.eye(size)


def covariance_of(form, n, rng):
    """As fastreg takes it, and as a dense matrix."""
    if form == "variances":
        variances = rng.uniform(1, 9, n)
        return variances, np.diag(variances)
    if form == "dense":
        return (definite(rng, n),) * 2
    if form == "Banded":
        bands = np.vstack([np.full(n, 8.0), rng.integers(-1, 2, (min(n - 1, 3), n))])
        lower = sum(np.diag(band[: n - k], -k) for k, band in enumerate(bands))
        return Banded(bands), lower + np.tril(lower, -1).T
    if form == "BlockDiagonal":
        edges = np.unique([0, n, *rng.integers(0, n, n // 3)])
        blocks = [definite(rng, size) for size in np.diff(edges)]
        return BlockDiagonal(blocks), scipy.linalg.block_diag(*blocks)
    if form == "Toeplitz":
        column = 1 / np.arange(1, n + 1)
        return Toeplitz(column), scipy.linalg.toeplitz(column)
    phi = [0.5, -0.3, 0.2]
    response = scipy.signal.lfilter([1], [1, *np.negative(phi)], np.eye(1, 400 + n)[0])
    return AR(phi), scipy.linalg.toeplitz([response[k:] @ response[: len(response) - k] for k in range(n)])


def weighting_of(form, n, rng):
    """The keyword for fastreg, and the one for `oracles.least_norm`. It also takes "W" and "sparse W"."""
    if form in FORMS:
        covariance, dense = covariance_of(form, n, rng)
        return {"covariance": covariance}, {"covariance": dense}
    W = covariance_of("dense" if form == "W" else "Banded", n, rng)[1]
    return {"weights": W if form == "W" else scipy.sparse.csr_array(W)}, {"weights": W}
