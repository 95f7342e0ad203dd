/// Arrow's PyCapsule interface. The GIL must be held.
#pragma once

#include <pybind11/pybind11.h>

#include <lanefold/arrow.hpp>
#include <lanefold/opaque.hpp>

namespace lanefold::python {

namespace py = pybind11;

/// A capsule that releases its struct unless a consumer moves it out.
template <class Struct, class Fill>
py::capsule make_capsule(const char* name, Fill fill) {
  auto held = std::make_unique<Released<Struct>>();
  fill(&held->value);
  py::capsule capsule(held.get(), name, [](PyObject* self) {
    delete static_cast<Released<Struct>*>(PyCapsule_GetPointer(self, PyCapsule_GetName(self)));
  });
  static_cast<void>(held.release());
  return capsule;
}

template <class Struct>
Struct* open_capsule(py::handle capsule, const char* name) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), name);
  if (pointer == nullptr) throw py::error_already_set();
  return static_cast<Struct*>(pointer);
}

/// What Python sees of a column: an object that any Arrow library can import.
struct ExportedColumn {
  Column column;

  py::tuple capsules() const {
    return py::make_tuple(
        make_capsule<ArrowSchema>("arrow_schema", [&](ArrowSchema* out) { export_field({"", column.type}, out); }),
        make_capsule<ArrowArray>("arrow_array", [&](ArrowArray* out) { export_column(column, out); }));
  }
};

/// An unsigned integer, say, reaches a function as the type that holds it, so that `v - 1` does not wrap.
inline py::object as_argument(const Column& column) { return py::cast(ExportedColumn{to_plain_type(column)}); }

inline Column column_from(py::handle array) {
  const py::tuple capsules = array.attr("__arrow_c_array__")();
  return import_column(*open_capsule<ArrowSchema>(capsules[0], "arrow_schema"),
                       open_capsule<ArrowArray>(capsules[1], "arrow_array"));
}

}  // namespace lanefold::python
