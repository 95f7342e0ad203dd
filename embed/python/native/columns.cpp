/// Columns made of Python's values.
#include "bindings.hpp"
#include "capsules.hpp"
#include "values.hpp"

namespace lanefold::python {
namespace {

ExportedColumn column_of(py::handle values, const Type& type, Origin origin) {
  ColumnBuilder column(type);
  if (py::hasattr(values, "__arrow_c_array__")) {
    append_converted(column, to_plain_type(column_from(values)), origin);
  } else {
    for (const py::handle value : values) append_python(column, value, origin);
  }
  return {column.finish()};
}

}  // namespace

void bind_columns(py::module_& module) {
  py::class_<Origin>(module, "Origin")
      .def(py::init<bool, bool>(), py::kw_only(), py::arg("is_result"), py::arg("is_pandas"))
      .def_readonly("is_result", &Origin::is_result)
      .def_readonly("is_pandas", &Origin::is_pandas);
  py::class_<ExportedColumn>(module, "Column")
      .def(py::init(&column_of), py::call_guard<SleepsAtExit>())
      .def(
          "__arrow_c_array__", [](const ExportedColumn& self, const py::object&) { return self.capsules(); },
          py::arg("requested_schema") = py::none());
  module.def("match_fields", [](const std::vector<std::string>& names, const std::vector<std::string>& wanted) {
    std::vector<Field> fields;
    for (const std::string& name : wanted) fields.push_back({name, {}});
    return match_fields(names, fields);
  });
  module.def("scalar_type_of", [](py::handle value) { return to_string(Type(scalar_type_of(value))); });
}

}  // namespace lanefold::python
