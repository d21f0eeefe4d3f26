"""Standard errors for independent errors of equal variance."""

import numpy as np

from fastreg.inference.root import Root
from fastreg.solver.result import Fit


def standard_errors(fit: Fit, root: Root | None = None) -> np.ndarray:
    """Shaped as the coefficients, with NaN for one that the data leave open. The fit must have wanted them."""
    if root is None:
        assert fit.factor is not None
        root = Root.of(fit.factor.inverse_root().unshifted())
    freedom = fit.observations - fit.rank.total
    return in_user_units(fit, root.lengths * (freedom**-0.5 if freedom > 0 else np.nan))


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
