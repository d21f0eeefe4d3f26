"""The columns that an estimator or a feature map was fitted on, and the check that later input has the same."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from fastreg.inputs.columns import Table


def remember(model: Any, X: Table, Y: Table | None = None) -> None:
    model.n_features_in_ = X.shape[1]
    model._labels = X.labels
    if Y is not None:
        model._target_labels = Y.labels
    if _are_names(X.labels):
        model.feature_names_in_ = np.array(X.labels, object)
    else:
        vars(model).pop("feature_names_in_", None)


def require_fitted(model: Any) -> None:
    if "n_features_in_" not in vars(model):  # scikit-learn's own test takes longer than a small prediction
        check_is_fitted(model)


def check(model: Any, X: Table, given: Any) -> None:
    """`given` is what the table was made from."""
    known = getattr(model, "_labels", None)
    if X.labels == known and X.shape[1] == model.n_features_in_:
        return
    # scikit-learn compares labels only if all are text, so it would miss reordered numbers or tuples.
    if known is None or X.labels is None or (_are_names(known) and _are_names(X.labels)):
        validate_data(model, given, skip_check_array=True, reset=False)
        if known is None or X.labels is None:
            return
    if len(known) != len(X.labels) or any(
        a is not b and a != b for a, b in zip(known, X.labels, strict=True)
    ):
        raise ValueError(
            f"X has the columns {X.labels!r:.200}, but {type(model).__name__} was fitted on {known!r:.200}; "
            "they must be the same, in the same order"
        )


def _are_names(labels: Any) -> bool:
    return labels is not None and all(isinstance(label, str) for label in labels)
