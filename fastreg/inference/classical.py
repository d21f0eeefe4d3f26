"""Standard errors for independent errors of equal variance."""

import numpy as np

from fastreg.solver.result import Fit


def standard_errors(fit: Fit) -> np.ndarray:
    """Shaped as the coefficients, with NaN for one that the data leave open. The fit must have wanted them."""
    assert fit.factor is not None
    p, freedom = fit.coefficients.shape[1], fit.observations - fit.rank.total
    root = fit.factor.inverse_root().unshifted()
    spread = np.sqrt(np.einsum("ij,ij->i", root, root) / freedom) if freedom > 0 else np.full(p, np.nan)
    spread[list(fit.rank.dependent)] = np.nan
    with np.errstate(over="ignore", under="ignore"):
        norms = np.ldexp(fit.residual_norms, -fit.exponents[p:])
        return np.ldexp(np.outer(norms, spread), fit.exponents[p:, None] - fit.exponents[:p])
