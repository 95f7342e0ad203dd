#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <lanefold/compare.hpp>

#include "gil.hpp"

namespace lanefold::python {

/// A query that Python only carries.
struct QueryHandle {
  Query query;
};

/// Expressions that Python only carries, as one object.
struct ExpressionList {
  std::vector<Expression> items;
};

void bind_plans(py::module_& module);
void bind_lowering(py::module_& module);
void bind_columns(py::module_& module);
void bind_catalog(py::module_& module);
void bind_streams(py::module_& module);
void bind_tools(py::module_& module);

/// Lets Ctrl-C through. Call it with the GIL released.
inline void check_signals() {
  const WithGil lock;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace lanefold::python
