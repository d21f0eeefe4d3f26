"""The result of `ols_by` and `rolling_ols`."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np


class Solved(NamedTuple):
    """A row for each fit, and a last axis for the targets."""

    coefficients: np.ndarray  # with any intercept first
    stderr: np.ndarray | None
    rank: np.ndarray
    counts: np.ndarray
    is_suspect: np.ndarray  # has a dependence within rounding; it has no axis for targets


class Labels(NamedTuple):
    """What a frame of the results needs."""

    columns: Sequence[Any] | None  # None if X's have no labels
    targets: Sequence[Any] | None  # None if y is a vector
    has_intercept: bool
    library: str  # that X came from
    keys: np.ndarray | None = None  # None for windows
    key_names: Sequence[Any] = ()
    index: Any = None  # pandas' row labels, for windows


class Fits:
    """Many fits, with a row for each group or for each row of the input.

    If y has K columns, every array but `keys` gains a last axis of K.

    Attributes
    ----------
    keys : ndarray of shape (F,)
        The groups' keys, sorted, and as records if they have several columns. For windows, the row numbers.
    coef : ndarray of shape (F, P)
        NaN for a fit with fewer than `min_rows` rows.
    intercept : ndarray of shape (F,)
        Zeros, without `fit_intercept`.
    stderr, intercept_stderr : ndarray or None
        Classical standard errors, shaped as `coef` and `intercept`. NaN for a coefficient that the data leave open.
    rank : ndarray of shape (F,)
        Of X, not counting the intercept. 0 for a fit with too few rows.
    count : ndarray of shape (F,)
        The rows that were used: those with a positive weight and no missing value.

    Examples
    --------
    >>> import fastreg
    >>> fits = fastreg.ols_by([[1], [2], [1], [2]], [2, 4, 3, 6], ["b", "b", "a", "a"])
    >>> fits.keys.tolist(), fits.coef.tolist(), fits.count.tolist()
    (['a', 'b'], [[3.0], [2.0]], [2, 2])
    """

    stderr: np.ndarray | None
    intercept_stderr: np.ndarray | None

    def __init__(self, solved: Solved, labels: Labels) -> None:
        self._labels = labels
        self.coef, self.intercept = self._split(solved.coefficients)
        self.stderr, self.intercept_stderr = (
            (None, None) if solved.stderr is None else self._split(solved.stderr)
        )
        self.rank, self.count = self._shaped(solved.rank), self._shaped(solved.counts)

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        return values[..., 0] if self._labels.targets is None else values

    def _split(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = self._shaped(values)
        if self._labels.has_intercept:
            return values[:, 1:], values[:, 0]
        return values, np.zeros(values[:, 0].shape)

    @property
    def keys(self) -> np.ndarray:
        return np.arange(len(self)) if self._labels.keys is None else self._labels.keys

    def __len__(self) -> int:
        return len(self.coef)

    def __repr__(self) -> str:
        kind = "window" if self._labels.keys is None else "group"
        return f"<Fits of {len(self):,} {kind}{'s' * (len(self) != 1)}, with coef of shape {self.coef.shape}>"

    def to_frame(self, library: str | None = None) -> Any:
        """A frame with a row for each fit, or for each fit and target if y has columns.

        Its columns are any `intercept`, one for each of X's, any standard errors as `<name>_stderr`, `rank` and
        `count`. Keys and targets are a pandas frame's index, and a polars frame's first columns.

        Parameters
        ----------
        library : "pandas" or "polars", optional
            By default polars if X was a polars frame, and otherwise pandas.

        Examples
        --------
        >>> import fastreg
        >>> fastreg.ols_by([[1], [2], [1], [2]], [2, 4, 3, 6], [7, 7, 5, 5]).to_frame().to_dict()
        {'x0': {5: 3.0, 7: 2.0}, 'rank': {5: 1, 7: 1}, 'count': {5: 2, 7: 2}}
        """
        if library is None:
            library = "polars" if self._labels.library == "polars" else "pandas"
        if library not in ("pandas", "polars"):
            raise ValueError(f"library must be 'pandas' or 'polars', but is {library!r}")
        module = import_module(library)
        return self._to_pandas(module) if library == "pandas" else self._to_polars(module)

    def _column_names(self) -> list[Any]:
        return list(self._labels.columns or (f"x{j}" for j in range(self.coef.shape[1])))

    def _key_columns(self) -> list[tuple[Any, np.ndarray]]:
        if (keys := self._labels.keys) is None:
            return []
        columns = [keys[field] for field in keys.dtype.names] if keys.dtype.names else [keys]
        return list(zip(self._labels.key_names, columns, strict=True))

    def _value_columns(self, taken: Sequence[Any]) -> dict[Any, np.ndarray]:
        """X's columns keep their names. One of ours that would clash with another gains underscores."""
        names = self._column_names()
        if len(set(names)) < len(names):
            names = [f"{name}_{j}" for j, name in enumerate(names)]
        used = {*taken, *names}
        columns = [(name, self.coef[:, j]) for j, name in enumerate(names)]
        if self._labels.has_intercept:
            columns.insert(0, (_unused("intercept", used), self.intercept))
        if self.stderr is not None and self.intercept_stderr is not None:
            errors = [self.intercept_stderr] * self._labels.has_intercept + list(self.stderr.swapaxes(0, 1))
            stems = [name for name, _ in columns]
            columns += [(_unused(f"{stem}_stderr", used), e) for stem, e in zip(stems, errors, strict=True)]
        columns += [(_unused("rank", used), self.rank), (_unused("count", used), self.count)]
        return {name: values.reshape(-1) for name, values in columns}

    def _to_pandas(self, pandas: Any) -> Any:
        levels = [pandas.Index(values, name=name) for name, values in self._key_columns()]
        if not levels:
            index = pandas.RangeIndex(len(self)) if self._labels.index is None else self._labels.index
            if self._labels.targets is None:
                return pandas.DataFrame(self._value_columns(()), index)
            levels = [index.get_level_values(level) for level in range(index.nlevels)]
        if (targets := self._labels.targets) is not None:
            repeats = np.tile(np.arange(len(targets)), len(self))
            levels = [level.repeat(len(targets)) for level in levels]
            levels.append(pandas.Index(targets, name="target", tupleize_cols=False)[repeats])
        index = levels[0] if len(levels) == 1 else pandas.MultiIndex.from_arrays(levels)
        return pandas.DataFrame(self._value_columns(()), index)

    def _to_polars(self, polars: Any) -> Any:
        targets, keys = self._labels.targets, self._key_columns()
        if targets is not None:
            keys = [(name, values.repeat(len(targets))) for name, values in keys or [("row", self.keys)]]
            keys.append(("target", np.tile(np.array([str(target) for target in targets]), len(self))))
        used = set(map(str, self._column_names()))
        frame = {
            _unused(str(name), used): values.tolist() if values.dtype == object else values
            for name, values in keys
        }
        frame.update((str(name), values) for name, values in self._value_columns(list(frame)).items())
        return polars.DataFrame(frame)


def _unused(name: str, used: set[Any]) -> str:
    while name in used:
        name += "_"
    used.add(name)
    return name
