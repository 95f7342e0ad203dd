/// The part of values.hpp that deals with single numbers, texts and times.
#pragma once

#include "values.hpp"

namespace lanefold::python {

/// NumPy, pandas and pyarrow are known by their classes' names, so that none of them has to be imported.
inline std::string_view class_name(py::handle object) { return Py_TYPE(object.ptr())->tp_name; }

/// `own` is the object's `scalar_type_of`.
void append_scalar(ColumnBuilder& column, py::handle object, TypeId own, Origin origin);
void append_cast(ColumnBuilder& column, const Value& value, const Type& from, Origin origin);

[[noreturn]] void refuse(py::handle object, const Type& type, const std::string& cause);

}  // namespace lanefold::python
