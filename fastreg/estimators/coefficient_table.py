"""What `summary()` returns: text, which also shows as HTML and converts to a frame."""

import html
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

_FORMATS = {
    "coefficient": ".7g",
    "std error": ".5g",
    "t": ".4g",
    "p-value": ".3g",
    "95% from": ".5g",
    "95% to": ".5g",
}


class CoefficientTable(NamedTuple):
    """For one target."""

    target: Any
    heading: list[str]  # lines
    names: Sequence[Any]
    numbers: np.ndarray  # a row for each name, and a column for each of _FORMATS

    def cells(self) -> list[list[str]]:
        rows = zip(self.names, self.numbers.tolist(), strict=True)
        return [["", *_FORMATS], *([str(name), *map(format, row, _FORMATS.values())] for name, row in rows)]

    def text(self) -> str:
        rows = self.cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
        return "\n".join([*self.heading, *lines])

    def html(self) -> str:
        header, *rows = [[html.escape(cell) for cell in row] for row in self.cells()]
        heading = "<br>".join(map(html.escape, self.heading))
        head = "".join(f"<th>{cell}</th>" for cell in header)
        body = "".join(
            f"<tr><th>{name}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
            for name, *cells in rows
        )
        # The classes stop notebooks from reading the text between two dollar signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{heading}</p>'
            f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
        )


def table_numbers(values: np.ndarray, errors: np.ndarray, freedom: int, is_perfect: bool) -> np.ndarray:
    """The numbers of a table. Without noise to compare with, a coefficient has no t and no p-value."""
    t = values / np.where((errors > 0) & (not is_perfect), errors, np.nan)
    p_values, margins = 2 * special.stdtr(freedom, -np.abs(t)), special.stdtrit(freedom, 0.975) * errors
    return np.column_stack([values, errors, t, p_values, values - margins, values + margins])


class Summary(str):
    """A model's coefficient table. It is a string, shown at a prompt as it would be printed."""

    _tables: Sequence[CoefficientTable]

    @classmethod
    def of(cls, tables: Sequence[CoefficientTable]) -> Self:
        summary = cls("\n\n".join(table.text() for table in tables))
        summary._tables = tables
        return summary

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return "\n".join(table.html() for table in self._tables)

    def to_frame(self, library: str = "pandas") -> Any:
        """The table's numbers, unrounded, with a row for each coefficient.

        Parameters
        ----------
        library : "pandas" or "polars"
            Each row's `term`, after its `target` if there are several, is a pandas frame's index, and a polars
            frame's first column.

        Examples
        --------
        >>> from fastreg import OLS
        >>> frame = OLS(stderr=True).fit([[0], [1], [2]], [0, 2, 1]).summary().to_frame()
        >>> frame["std error"].round(3).to_dict()
        {'intercept': 1.118, 'x0': 0.866}
        """
        if library not in ("pandas", "polars"):
            raise ValueError(f"library must be 'pandas' or 'polars', but is {library!r}")
        module, tables = import_module(library), self._tables
        labels = {"term": [name for table in tables for name in table.names]}
        if len(tables) > 1:
            labels = {"target": [table.target for table in tables for _ in table.names], **labels}
        columns = dict(zip(_FORMATS, np.vstack([table.numbers for table in tables]).T, strict=True))
        if library == "pandas":
            return module.DataFrame(labels | columns).set_index(list(labels))
        return module.DataFrame({name: list(map(str, values)) for name, values in labels.items()} | columns)
