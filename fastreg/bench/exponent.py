"""The k of time ~ size**k, with a 95% interval, unbent by call overhead and by a cache step.

The model is time = a * (size**m + knee**m) ** (k / m). Overhead leads below the knee, and size**k above it.
With m = k the overhead is a constant, and with m = 1 it includes the lower powers of size. Each k on a grid
is fitted to the logarithms of the times, and the interval holds those that an F test cannot tell from the best.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

LEVEL = 0.95
MIN_SIZES = 3
MIN_SIZES_FOR_STEP = 6
MIN_GROWTH = 1.5  # a time that grows by a smaller factor has no leading term to find
MIN_NOISE = 0.02
NOISE_WEIGHT = 2  # the degrees of freedom that the noise within sizes counts for
UNSEEN_DRIFT = 1.4  # a gradual change in speed across the sweep, which no fit can tell from the exponent
GRID_STEP = 0.01
KNEES = 70


class Exponent(NamedTuple):
    value: float
    low: float
    high: float


class _Fit(NamedTuple):
    misfits: np.ndarray  # the least sum of squared residuals, for each exponent on the grid
    freedom: int

    def margin(self, noise: float) -> float:
        """How much misfit chance alone can add."""
        freedom = self.freedom + NOISE_WEIGHT
        variance = (self.misfits.min() + NOISE_WEIGHT * noise**2) / freedom
        return fdtri(1, freedom, LEVEL) * variance


def _curves(log_sizes: np.ndarray, exponents: np.ndarray) -> np.ndarray:
    """The model's log times without its factor, by exponent, overhead and size."""
    k = exponents[:, None, None]
    knees = np.linspace(log_sizes[0] - 4, log_sizes[-1] + 1, KNEES)[:, None]
    constant = np.log(np.exp(k * log_sizes) + np.exp(k * knees))
    lower_powers = k * np.logaddexp(log_sizes, knees)
    return np.concatenate([constant, lower_powers], axis=1)


def _misfit(residuals: np.ndarray) -> np.ndarray:
    """The sum of squares that is left once a common factor is fitted."""
    return residuals.var(axis=-1) * residuals.shape[-1]


def _explained_by_step(residuals: np.ndarray) -> np.ndarray:
    """The most misfit that goes when every time from some size on is raised by one factor."""
    count = residuals.shape[-1]
    below = np.arange(1, count)
    centred = residuals - residuals.mean(axis=-1, keepdims=True)
    shortfall = np.maximum(-centred.cumsum(axis=-1)[..., :-1], 0)
    return (shortfall**2 * (count / (below * (count - below)))).max(axis=-1)


def _fit_curves(residuals: np.ndarray, noise: float) -> _Fit:
    """The fit with a cache step if that is clearly better, and otherwise the fit without."""
    count = residuals.shape[-1]
    misfits = _misfit(residuals)
    smooth = _Fit(misfits.min(axis=1), count - 3)
    if count < MIN_SIZES_FOR_STEP:
        return smooth
    stepped = _Fit((misfits - _explained_by_step(residuals)).min(axis=1), count - 5)
    gain = smooth.misfits.min() - stepped.misfits.min()
    return stepped if gain > stepped.margin(noise) else smooth


def _noise(samples: Sequence[Sequence[float]]) -> float:
    """How far a size's best timing typically lies from its second best, in logarithms."""
    gaps = [np.log(sorted(timings)[1] / min(timings)) for timings in samples if len(timings) > 1]
    return max(float(np.median(gaps)), MIN_NOISE) if gaps else MIN_NOISE


def fit_exponent(sizes: Sequence[float], samples: Sequence[Sequence[float]]) -> Exponent | None:
    """The exponent from each rising size's timings, or None for fewer than three sizes."""
    if len(sizes) < MIN_SIZES:
        return None
    log_sizes = np.log(np.array(sizes, float) / sizes[-1])
    log_times = np.log([min(timings) for timings in samples])  # noise only ever adds time
    growth, span = log_times[-1] - log_times[0], -log_sizes[0]
    noise = _noise(samples)

    # Overhead flattens a curve, so the grid reaches further above the overall slope than below it.
    exponents = round(growth / span, 2) + np.arange(-1, 2, GRID_STEP)
    if growth < np.log(MIN_GROWTH):
        fit = _Fit(_misfit(log_times - exponents[:, None] * log_sizes), len(sizes) - 2)
    else:
        exponents = exponents[exponents > 0]
        fit = _fit_curves(log_times - _curves(log_sizes, exponents), noise)
        span = min(span, growth / exponents[fit.misfits.argmin()])  # the part of the sweep above the knee

    best = exponents[fit.misfits.argmin()]
    plausible = exponents[fit.misfits <= fit.misfits.min() + fit.margin(noise)]
    drift = np.log(UNSEEN_DRIFT) / span
    return Exponent(*(round(float(k), 2) for k in (best, plausible[0] - drift, plausible[-1] + drift)))
