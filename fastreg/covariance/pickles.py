"""A pickled covariance is a dict of plain arrays with a format number, so that later releases can open it."""

from typing import Any

FORMAT = 1

# The first release pickled each object's attributes as they were.
_FIRST_RELEASE_NAMES = {
    "_coefficients": "coefficients",
    "_column": "first_column",
    "_filter": "filter",
    "noise_variance": "noise_variance",
    "_values": "values",
    "_starts": "starts",
    "_L": "factor",
}


def up_to_date(state: dict[str, Any]) -> dict[str, Any]:
    """The state, in the current format."""
    if "format" not in state:
        return _from_first_release(state)
    if state["format"] > FORMAT:
        raise ValueError(
            f"this covariance was pickled in format {state['format']}, but this release of fastreg reads "
            f"formats up to {FORMAT}; upgrade fastreg"
        )
    return state


def _from_first_release(state: dict[str, Any]) -> dict[str, Any]:
    if state.get("_large"):
        return {"factors": [block.lower for block in state["_large"]]}
    return {new: state[old] for old, new in _FIRST_RELEASE_NAMES.items() if old in state}
