/// Python objects to and from lanefold's values. The GIL must be held.
#pragma once

#include <pybind11/pybind11.h>

#include <lanefold/builder.hpp>

namespace lanefold::python {

namespace py = pybind11;

py::object to_python(const Datum& datum);

/// An object of the wrong type, or out of the type's range, is an error.
Value from_python(py::handle object, const Type& type);
void append_python(ColumnBuilder& column, py::handle object);

}  // namespace lanefold::python
