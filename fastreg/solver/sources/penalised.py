"""Ridge regression as least squares: below the rows of X, a row for each column holds the root of its penalty."""

from functools import cached_property

import numpy as np

from fastreg.kernels import penalty
from fastreg.kernels.gradient import Gradient, Solution
from fastreg.kernels.gram import MAX_SQUARES, MIN_SQUARES, Gram, Shift
from fastreg.kernels.panel import BLOCK_ROWS, new_panel
from fastreg.solver.sources.base import LocalSource, Source
from fastreg.solver.summaries import ALL_ZERO, Summary


def penalties_of(alpha: float, p: int, intercept: bool) -> np.ndarray:
    """For each column of X. The intercept has none."""
    penalties = np.zeros(p)
    penalties[: p - intercept] = alpha
    return penalties


def _penalised_summary(summary: Summary, penalties: np.ndarray) -> Summary:
    if not summary.observations:  # it stays a summary of no rows, which the router refuses
        return summary
    p, width = summary.p, len(summary.exponents)
    exponents = np.full(width, ALL_ZERO)
    in_range = (penalties > MIN_SQUARES) & (penalties < MAX_SQUARES)
    exponents[:p] = np.where(penalties > 0, np.where(in_range, 0, np.frexp(penalties)[1] // 2), ALL_ZERO)
    gram = np.zeros((3, p + 1, width))
    gram[0, range(p), range(p)] = np.ldexp(penalties, -2 * exponents[:p])
    return summary.merge(Summary(gram, exponents, int(np.count_nonzero(penalties)), summary.resolution))


class Penalties:
    """The ridge problems on one source. They share its passes for a Gram matrix or a summary."""

    def __init__(self, source: Source, is_path: bool = False) -> None:
        self.source, self.is_path = source, is_path
        self._grams: dict[type, tuple[Gram, Shift]] = {}
        self._summary: Summary | None = None

    def with_penalties(self, penalties: np.ndarray) -> Source:
        return (_LocalPenalised if isinstance(self.source, LocalSource) else _Penalised)(self, penalties)

    def with_alpha(self, alpha: float) -> Source:
        return self.with_penalties(penalties_of(alpha, self.source.p, self.source.intercept))

    def summary(self) -> Summary:
        if self._summary is None:
            self._summary = self.source.summary()
        return self._summary

    def gram(self, dtype: type) -> tuple[Gram, Shift]:
        """The caller may write to it, so it does not claim that any product is exact."""
        assert isinstance(self.source, LocalSource)
        if not self.is_path:
            gram, shift = self.source.gram(dtype)
            return Gram(gram.products, gram.errors, gram.target_squares), shift
        if dtype not in self._grams:
            self._grams[dtype] = self.source.gram(dtype)
        gram, shift = self._grams[dtype]
        products, errors = (new_panel(self.source.p, self.source.width) for _ in range(2))
        products[:], errors[:] = gram.products, gram.errors
        return Gram(products, errors, gram.target_squares.copy()), shift


class _Penalised(Source):
    def __init__(self, shared: Penalties, penalties: np.ndarray) -> None:
        self._shared, self._penalties, source = shared, penalties, shared.source
        self.p, self.width, self.intercept = source.p, source.width, source.intercept

    def summary(self, block: int = BLOCK_ROWS) -> Summary:
        return _penalised_summary(self._shared.summary(), self._penalties)

    def gradient(self, solution: Solution, norms: np.ndarray, thorough: bool) -> Gradient:
        gradient = self._shared.source.gradient(solution, norms, thorough)
        penalty.add_to_gradient(self._penalties, solution, gradient)
        return gradient

    def scaled(self, exponents: np.ndarray) -> Source:
        with np.errstate(under="ignore"):
            penalties = np.ldexp(self._penalties, -2 * exponents[: self.p])
        return _Penalised(Penalties(self._shared.source.scaled(exponents)), penalties)


class _LocalPenalised(_Penalised, LocalSource):
    def __init__(self, shared: Penalties, penalties: np.ndarray) -> None:
        super().__init__(shared, penalties)
        assert isinstance(shared.source, LocalSource)
        self._source, self.count = shared.source, shared.source.count

    @cached_property
    def float32_is_quicker(self) -> bool:  # type: ignore[override]
        """What float32 saves once, its further passes would cost for every alpha of a path."""
        return not self._shared.is_path and self._source.float32_is_quicker

    @property
    def observations(self) -> int:
        return self._source.observations + int(np.count_nonzero(self._penalties))

    @property
    def resolution(self) -> float:
        return self._source.resolution

    def gram(self, dtype: type) -> tuple[Gram, Shift]:
        gram, shift = self._shared.gram(dtype)
        penalty.add_to_gram(self._penalties, shift, gram)
        return gram, shift
