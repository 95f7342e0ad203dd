/// Python objects to and from lanefold's values, by the rules in docs/python.md. The GIL must be held.
#pragma once

#include <pybind11/pybind11.h>

#include <lanefold/builder.hpp>

namespace lanefold::python {

namespace py = pybind11;

/// Takes over a new reference, or throws Python's error.
inline py::object checked(PyObject* object) {
  if (object == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

inline std::string text_of(py::handle object) { return py::str(object); }

/// It lasts as long as the str does.
inline std::string_view utf8_of(py::handle text) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw py::error_already_set();
  return {bytes, static_cast<std::size_t>(size)};
}

/// An object becomes a value as if by CAST. These are the two points on which its origin matters.
struct Origin {
  /// A function's result may be cut to an integer, and an integer result may be rounded. Data may not.
  bool is_result = false;
  /// pandas marks a missing value of any type as NaN.
  bool is_pandas = false;
};

inline constexpr Origin kData;
inline constexpr Origin kResult{.is_result = true};

py::object to_python(const Datum& datum);

/// The type that the object's class stands for, or ANY if it is no scalar's. NULL is that of None, NA and NaT.
TypeId scalar_type_of(py::handle object);

void append_python(ColumnBuilder& column, py::handle object, Origin origin);
/// Appends a Row, tuple or dict to a column for each of its fields.
void append_fields(std::span<ColumnBuilder> columns, const std::vector<Field>& fields, py::handle row, Origin origin);
/// Appends the values of a column of another type.
void append_converted(ColumnBuilder& column, const Column& values, Origin origin);
Value from_python(py::handle object, const Type& type);

/// For each field, which of the `names` is its value's: they match by name if they all can, and else by position.
std::vector<std::size_t> match_fields(const std::vector<std::string>& names, const std::vector<Field>& fields);

/// A name in a module, imported at its first use.
class Imported {
 public:
  constexpr Imported(const char* module, const char* name) : module_(module), name_(name) {}

  py::handle get() {
    if (object_ == nullptr) object_ = py::getattr(py::module_::import(module_), name_).release().ptr();
    return object_;
  }
  bool is_class_of(py::handle object) {
    return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(get().ptr())) != 0;
  }

 private:
  const char* module_;
  const char* name_;
  PyObject* object_ = nullptr;
};

inline constinit Imported decimal_class("decimal", "Decimal");
inline constinit Imported row_class("lanefold.common.types", "Row");

}  // namespace lanefold::python
