"""The public functions for many fits. Each imports the kernels on first use, so `import fastreg` need not."""

from typing import Any

import numpy as np

from fastreg import inputs
from fastreg.many.fits import Fits
from fastreg.many.problem import read_problem
from fastreg.textbook.registry import Cost, register


@register("ols_by", Cost("simd", 1), name="auto")
def ols_by(
    X: Any,
    y: Any,
    groups: Any,
    *,
    weights: Any = None,
    fit_intercept: bool = False,
    stderr: bool = False,
    min_rows: int | None = None,
    missing: str = "raise",
    method: str = "auto",
) -> Fits:
    """A least-squares fit for each group of rows, in the order of their keys.

    A group with dependent columns gets the solution of least norm, and the call gives one RankWarning.

    Parameters
    ----------
    X : array or frame of shape (N, P)
    y : array, column or frame of shape (N,) or (N, K)
    groups : array, column, frame, or list of columns
        Each row's key: numbers, text, dates or categories, in any order.
    weights : array of shape (N,), optional
        A row of weight 0 is left out.
    fit_intercept : bool
        The intercept stays out of the least norm.
    stderr : bool
        Also compute classical standard errors.
    min_rows : int, optional
        A group with fewer rows gets NaN. By default, its number of coefficients.
    missing : "raise" or "drop"
        "drop" leaves out a row with NaN in X, its weight or its key. NaN in a column of y leaves the row out for
        that target alone.
    method : str
        One of `fastreg.methods("ols_by")`.

    Examples
    --------
    >>> import fastreg
    >>> fits = fastreg.ols_by([[0], [1], [0], [1]], [1, 3, 5, 4], ["a", "a", "b", "b"], fit_intercept=True)
    >>> fits.coef.tolist(), fits.intercept.tolist()
    ([[2.0], [-1.0]], [1.0, 5.0])
    """
    from fastreg.many import calls

    problem = read_problem(X, y, weights, fit_intercept, stderr, min_rows, missing)
    _require_same_order(groups, X=X, y=y, weights=weights)
    return calls.by_group(problem, groups, method)


@register("rolling_ols", Cost("simd", 1 / 3, p=3), name="auto")
def rolling_ols(
    X: Any,
    y: Any,
    window: Any = None,
    *,
    times: Any = None,
    half_life: Any = None,
    groups: Any = None,
    weights: Any = None,
    fit_intercept: bool = False,
    stderr: bool = False,
    min_rows: int | None = None,
    missing: str = "raise",
    method: str = "auto",
) -> Fits:
    """A least-squares fit for each row, on the window that ends with it. Time does not grow with the window.

    A window with dependent columns gets the solution of least norm, and the call gives one RankWarning.

    Parameters
    ----------
    X : array or frame of shape (N, P)
    y : array, column or frame of shape (N,) or (N, K)
    window : number or duration, optional
        A number of rows, or with `times` a length of time: row i's window then holds the rows up to i that are
        later than `times[i] - window`. By default, every row so far.
    times : array of shape (N,), optional
        Numbers or dates, in order within each group. With dates, a length is a timedelta or text such as "30D".
    half_life : number or duration, optional
        A row's weight halves each time that it gets this much older, in rows or in `times`.
    groups : array, column, frame, or list of columns, optional
        A window holds only rows with the same key as its last. Groups may be interleaved.
    weights, fit_intercept, stderr, min_rows, missing
        As for `ols_by`. A row that is left out still takes up its place in a window, and still gets a fit.
    method : str
        One of `fastreg.methods("rolling_ols")`.

    Examples
    --------
    >>> import fastreg
    >>> fastreg.rolling_ols([[1], [1], [1], [1]], [2, 4, 6, 10], window=2).coef[:, 0].tolist()
    [2.0, 3.0, 5.0, 8.0]
    """
    from fastreg.many import calls

    problem = read_problem(X, y, weights, fit_intercept, stderr, min_rows, missing)
    _require_same_order(groups, X=X, y=y, times=times, weights=weights)
    return calls.by_window(problem, window, times, half_life, groups, method)


def _require_same_order(groups: Any, **others: Any) -> None:
    is_columns = isinstance(groups, (list, tuple)) and len(groups) > 0 and hasattr(groups[0], "iloc")
    keys = {f"groups[{k}]": column for k, column in enumerate(groups)} if is_columns else {"groups": groups}
    inputs.require_same_order(**others, **keys)


def is_stack(X: Any) -> bool:
    """Whether X has three axes. Nested lists are judged by their first entries."""
    depth = 0
    while isinstance(X, (list, tuple)) and X:
        X, depth = X[0], depth + 1
    return depth + getattr(X, "ndim", 0) == 3 and not inputs.is_dask(X)


def ols_of_stack(X: Any, y: Any, method: str) -> np.ndarray:
    from fastreg.many import stacked

    return stacked.solve_stack(X, y, method)
