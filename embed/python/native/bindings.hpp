#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <lanefold/compare.hpp>

namespace lanefold::python {

namespace py = pybind11;

/// A query that Python only carries.
struct QueryHandle {
  Query query;
};

void bind_plans(py::module_& module);
void bind_catalog(py::module_& module);
void bind_streams(py::module_& module);
void bind_tools(py::module_& module);

/// Lets Ctrl-C through. Call it with the GIL released.
inline void check_signals() {
  const py::gil_scoped_acquire lock;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace lanefold::python
