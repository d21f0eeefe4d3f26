"""What users pass, turned into checked columns, names and weights."""

from fastreg.inputs.columns import FLOAT64, Table, name_of, read_only
from fastreg.inputs.convert import table
from fastreg.inputs.libraries import any_dask, is_dask, is_sparse, library_of
from fastreg.inputs.memory import require_memory
from fastreg.inputs.options import true_or_false
from fastreg.inputs.order import require_same_columns, require_same_order
from fastreg.inputs.shapes import (
    finite_array,
    finite_vector,
    matrix,
    predictions,
    regression,
    require_values,
    square,
)
from fastreg.inputs.sparse import SparseTable, keeping_sparse

__all__ = [
    "FLOAT64",
    "SparseTable",
    "Table",
    "any_dask",
    "finite_array",
    "finite_vector",
    "is_dask",
    "is_sparse",
    "keeping_sparse",
    "library_of",
    "matrix",
    "name_of",
    "predictions",
    "read_only",
    "regression",
    "require_memory",
    "require_same_columns",
    "require_same_order",
    "require_values",
    "square",
    "table",
    "true_or_false",
]
