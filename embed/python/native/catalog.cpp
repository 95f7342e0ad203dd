#include <chrono>

#include <lanefold/time_zone.hpp>

#include "bindings.hpp"
#include "functions.hpp"

namespace lanefold::python {
namespace {

std::shared_ptr<PythonFunction> define_function(Catalog& catalog, const std::string& key, const py::object& adapter) {
  const auto flag = [&](const char* name) { return adapter.attr(name).cast<bool>(); };
  const ByName<FunctionKind> kinds{{"scalar", FunctionKind::Scalar},
                                   {"table", FunctionKind::Table},
                                   {"aggregate", FunctionKind::Aggregate},
                                   {"table aggregate", FunctionKind::TableAggregate}};
  auto function = std::make_shared<PythonFunction>();
  function->adapter = adapter;
  Overload overload{{adapter.attr("name").cast<std::string>(), kinds.at(adapter.attr("kind").cast<std::string>()), "",
                     flag("deterministic")}};
  overload.host = function;
  // As in PyFlink, a NULL reaches the function, as None.
  const auto declared = adapter.attr("input_types").cast<std::optional<std::vector<Type>>>();
  if (!declared) overload.signature.parameters.push_back({TypeId::Any, true});
  for (std::size_t i = 0; declared && i < declared->size(); ++i)
    overload.signature.parameters.push_back({(*declared)[i], true});
  overload.signature.variadic = !declared;
  overload.signature.result = adapter.attr("result_type").cast<Type>();
  switch (overload.info.kind) {
    case FunctionKind::Scalar: overload.implementation = python_scalar(flag("vectorized")); break;
    case FunctionKind::Table: overload.implementation = python_table(); break;
    default:
      overload.implementation =
          flag("vectorized") ? python_vectorized_aggregate() : python_aggregate(flag("retracts"), flag("merges"));
  }
  catalog.define(key, std::move(overload));
  return function;
}

std::int64_t steady_milliseconds() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

std::shared_ptr<Job> make_job(const std::string& backend, const std::optional<std::string>& isa, std::size_t threads,
                              const ByName<std::string>& parameters, const ByName<std::string>& files,
                              const std::string& time_zone) {
  TimeZone::named(time_zone);
  return std::make_shared<Job>(Job{.backend = parse_backend(backend),
                                   .isa = isa ? parse_isa(*isa) : default_isa(),
                                   .threads = threads,
                                   .clock = steady_milliseconds,
                                   .parameters = parameters,
                                   .files = files,
                                   .time_zone = time_zone});
}

}  // namespace

void bind_catalog(py::module_& module) {
  py::class_<PythonFunction, std::shared_ptr<PythonFunction>>(module, "PythonFunction")
      .def("take_failure", [](PythonFunction& function) {
        return function.failure ? std::exchange(function.failure, {}) : py::none();
      });
  py::class_<Overload>(module, "Overload")
      .def_property_readonly("name", [](const Overload& overload) { return overload.info.name; })
      .def_property_readonly("kind", [](const Overload& overload) { return to_string(overload.info.kind); })
      .def_property_readonly("summary", [](const Overload& overload) { return overload.info.summary; })
      .def_property_readonly("deterministic", [](const Overload& overload) { return overload.info.deterministic; })
      .def_property_readonly("off_lanes", [](const Overload& overload) { return overload.implementation.off_lanes; })
      .def_property_readonly("signature", [](const Overload& overload) { return to_string(overload.signature); });
  py::class_<Catalog>(module, "Catalog")
      .def(py::init<>())
      .def("copy", [](const Catalog& catalog) { return catalog; })
      .def("load_plugin", &Catalog::load_plugin)
      .def("define", &define_function)
      .def("names", &Catalog::names)
      .def("overloads", [](const Catalog& catalog, std::string_view name) {
        std::vector<Overload> copies;
        for (const auto& overload : catalog.overloads(name)) copies.push_back(*overload);
        return copies;
      });
  const ByName<std::string> none;
  py::class_<Job, std::shared_ptr<Job>>(module, "Job")
      .def(py::init(&make_job), py::arg("backend") = "auto", py::arg("isa") = py::none(), py::arg("threads") = 1,
           py::arg("parameters") = none, py::arg("files") = none, py::arg("time_zone") = "UTC")
      .def("copy", [](const Job& job) { return std::make_shared<Job>(job); })
      .def_property_readonly("isa", [](const Job& job) { return to_string(job.isa); })
      .def_readonly("counters", &Job::counters)
      .def_readonly("gauges", &Job::gauges);
  module.def("supported_isas", [] {
    std::vector<std::string_view> names;
    for (const Isa isa : supported_isas()) names.push_back(to_string(isa));
    return names;
  });
}

}  // namespace lanefold::python
