"""SIMD execution of user-defined functions over Arrow batches. `lanefold.table` is the PyFlink-style API."""

from lanefold._comparison import Comparison
from lanefold._forms import compare
from lanefold._native import Error, supported_isas

__all__ = ["Comparison", "Error", "compare", "supported_isas"]
