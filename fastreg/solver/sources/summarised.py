"""Rows that a summary stands in for, so that every further pass costs O(P²) and not O(NP)."""

import numpy as np

from fastreg.kernels import summary_products
from fastreg.kernels.gradient import Gradient, Solution
from fastreg.kernels.gram import Gram, Shift, no_shift
from fastreg.kernels.panel import BLOCK_ROWS, new_panel
from fastreg.solver.sources.base import LocalSource, Source
from fastreg.solver.summaries import ALL_ZERO, Summary, squares_of
from fastreg.threads import run_parts

_THREADED_COLUMNS = 300


def summarised(summary: Summary, intercept: bool) -> "Summarised":
    """Only columns in range have a float64 Gram matrix."""
    in_range = np.isin(summary.exponents, (0, ALL_ZERO)).all()
    return (_InRange if in_range else Summarised)(summary, intercept)


class Summarised(Source):
    """Refinement against it is as good as the summary's own digits allow."""

    def __init__(self, summary: Summary, intercept: bool) -> None:
        self._summary, self.intercept = summary, intercept
        self.p, self.width, self.count = summary.p, len(summary.exponents), summary.observations

    def summary(self, block: int = BLOCK_ROWS) -> Summary:
        return self._summary

    def gradient(self, solution: Solution, norms: np.ndarray, thorough: bool) -> Gradient:
        count = len(solution.columns)
        gradient = Gradient(np.zeros((3, count, self.p)), np.zeros(count))

        def fill(first: int, last: int) -> None:
            for k in range(first, last):
                summary_products.fill_gradient(self._summary.gram, solution, k, gradient)

        run_parts(fill, count, 1 if self.p >= _THREADED_COLUMNS else count)
        return gradient

    def scaled(self, exponents: np.ndarray) -> "Summarised":
        if np.array_equal(exponents, self._summary.exponents):
            return self
        gram = self._summary.rescaled(exponents)
        return Summarised(self._summary._replace(gram=gram, exponents=exponents), self.intercept)


class _InRange(Summarised, LocalSource):
    float32_is_quicker = False

    @property
    def observations(self) -> int:
        return self._summary.observations

    @property
    def resolution(self) -> float:
        return self._summary.resolution

    def gram(self, dtype: type) -> tuple[Gram, Shift]:
        p, width, shift = self.p, self.width, self._shift()
        gram = Gram(new_panel(p, width), new_panel(p, width), np.zeros(width - p))
        summary_products.fill_shifted(
            self._summary.gram, shift.values, gram.products, gram.errors, gram.target_squares
        )
        return gram, shift

    def _shift(self) -> Shift:
        """The means of the columns that are far from zero, which few of a sparse X are."""
        triples, ones = self._summary.gram, self.p - 1
        if not self.intercept or not self.observations:
            return no_shift(self.width)
        sums = np.concatenate([triples[0, :ones, ones], triples[0, ones, ones:]])
        means = sums / sums[ones]
        values = np.where(2 * means * sums > squares_of(triples), means, 0)
        values[ones] = 0
        return Shift(np.append(values, 0), True, ones, 1.0)
