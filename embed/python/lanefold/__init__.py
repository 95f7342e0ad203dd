"""SIMD execution of user-defined functions over Arrow batches. `lanefold.table` is the PyFlink-style API."""

from lanefold._comparison import Comparison
from lanefold._forms import compare
from lanefold._native import Error, supported_isas
from lanefold.table._execution import DroppedRowsWarning

__all__ = ["Comparison", "DroppedRowsWarning", "Error", "compare", "supported_isas"]
