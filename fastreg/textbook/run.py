"""Running a textbook method: the same checks as for `auto`, on plain float64 arrays."""

from typing import Any

import numpy as np
import scipy

from fastreg.covariance.base import Covariance
from fastreg.covariance.weight_matrix import DenseWeights
from fastreg.covariance.weighting import Weighting
from fastreg.inputs import Table, require_memory
from fastreg.solver.sources.generalised import rows_of
from fastreg.textbook import gls
from fastreg.textbook.registry import find

_FOR_ANY_SHAPE = ("svd", "gradient_descent", "adam")
_MAX_GLANCED_CELLS = 1 << 16  # a larger table is scanned in chunks, which takes no memory


def dense(*tables: Table) -> list[np.ndarray]:
    arrays = [table.dense() for table in tables]
    for table, values in zip(tables, arrays, strict=True):
        if values.size > _MAX_GLANCED_CELLS or not _is_finite(values):
            table.require_finite()
    return arrays


def _is_finite(values: Any) -> bool:
    """On a small array, counting takes half as long as `all`."""
    is_finite = np.isfinite(values)
    return np.count_nonzero(is_finite) == is_finite.size


def run(problem: str, method: str, X: np.ndarray, *others: Any, any_shape: bool = False) -> Any:
    function = find(problem, method)
    advice = "use method='auto', which solves any problem"
    if len(X) < X.shape[1] and not (any_shape or method in _FOR_ANY_SHAPE):
        raise np.linalg.LinAlgError(
            f"X has more columns than rows, which method {method!r} cannot fit; {advice}"
        )
    try:
        with np.errstate(all="ignore"):
            answer = function(X, *others)
    except np.linalg.LinAlgError as error:
        raise np.linalg.LinAlgError(
            f"X is singular, or too nearly so for method {method!r} ({error}); {advice}"
        ) from None
    if not _is_finite(answer):
        raise np.linalg.LinAlgError(f"X or y overflows float64 in method {method!r}; {advice}")
    return answer


def coefficients(
    problem: str, method: str, X: Table, Y: Table, weighting: Weighting = None, intercept: bool = False
) -> np.ndarray:
    """(P, K), with any intercept last."""
    find(problem, method)
    features, targets = dense(X, Y)
    if intercept:
        features = np.column_stack([features, np.ones(len(features))])
    if problem == "gls":
        return run(problem, method, features, targets, _weights(X, Y, weighting, method))
    if isinstance(weighting, np.ndarray):
        features, targets = gls.whiten(features, targets, weighting)
    return run(problem, method, features, targets)


def _weights(X: Table, Y: Table, weighting: Weighting, method: str) -> np.ndarray:
    """W as the textbook wants it: its diagonal, or symmetric and in full."""
    rows = X.shape[0]
    if weighting is None or isinstance(weighting, np.ndarray):
        return np.ones(rows) if weighting is None else weighting
    what = f"method {method!r}, which unlike 'auto' builds W as a {rows:,} x {rows:,} matrix,"
    if isinstance(weighting, Covariance):
        require_memory(32 * rows**2, what)
        return weighting.inverse(rows)
    require_memory(16 * rows**2, what)
    rows_of(X, Y, weighting, False)  # refuses a W that is indefinite on these columns
    if isinstance(weighting, DenseWeights):
        given = weighting.table.dense()
        if scipy.linalg.issymmetric(given):  # which spares a copy
            return given
    return weighting.dense()
