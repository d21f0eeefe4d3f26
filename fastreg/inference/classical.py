"""Standard errors for independent errors of equal variance."""

import numpy as np

from fastreg.solver.result import Fit


def standard_errors(fit: Fit, root: np.ndarray | None = None) -> np.ndarray:
    """Shaped as the coefficients, with NaN for one that the data leave open. The fit must have wanted them.

    `root` is the factor's unshifted inverse root, if the caller has it already.
    """
    assert fit.factor is not None
    if root is None:
        root = fit.factor.inverse_root().unshifted()
    freedom = fit.observations - fit.rank.total
    variances = np.einsum("ij,ij->i", root, root) / (freedom if freedom > 0 else np.nan)
    return in_user_units(fit, np.sqrt(variances))


def in_user_units(fit: Fit, deviations: np.ndarray) -> np.ndarray:
    """Standard errors, from those of the factor's own columns for residuals of norm 1."""
    p, exponents = fit.coefficients.shape[1], fit.exponents
    if np.count_nonzero(exponents):
        with np.errstate(over="ignore", under="ignore"):
            norms = np.ldexp(fit.residual_norms, -exponents[p:])
            errors = np.ldexp(norms[:, None] * deviations, exponents[p:, None] - exponents[:p])
    else:
        errors = fit.residual_norms[:, None] * deviations
    if len(fit.rank.dependent):
        errors[:, list(fit.rank.dependent)] = np.nan
    return errors
