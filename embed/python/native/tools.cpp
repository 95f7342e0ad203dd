/// Comparing, checking and timing.
#include <lanefold/check.hpp>
#include <lanefold/samples.hpp>

#include "bindings.hpp"

namespace lanefold::python {

void bind_tools(py::module_& module) {
  py::class_<Timing>(module, "Timing")
      .def_property_readonly("backend", [](const Timing& timing) { return to_string(timing.backend); })
      .def_readonly("seconds", &Timing::seconds)
      .def_readonly("plan", &Timing::plan)
      .def_readonly("difference", &Timing::difference);
  module.def("compare", [](const Catalog& catalog, const Job& job, const Table& input, const QueryHandle& query,
                           const std::vector<std::string>& names) {
    std::vector<Backend> backends;
    for (const std::string& name : names) backends.push_back(parse_backend(name));
    const WithoutGil unlock;
    Comparison comparison = compare(catalog, job, input, query.query, backends);
    return std::pair(std::move(comparison.result), std::move(comparison.timings));
  });
  module.def("difference",
             [](const Table& a, const Table& b, double tolerance, const std::string& a_name,
                const std::string& b_name) { return first_difference(a, b, {false, tolerance}, a_name, b_name); });
  module.def("sample_workload", [](const Catalog& catalog, const Overload& overload) {
    SampleWorkload sample = sample_workload(catalog, overload);
    return std::pair(std::move(sample.input), QueryHandle{std::move(sample.query)});
  });
  module.def("check", [](const Overload& overload, const Job& job, std::uint64_t seed, int trials) {
    const WithoutGil unlock;
    std::vector<std::pair<std::string, std::optional<std::string>>> results;
    for (PropertyResult& result : check(overload, job, {seed, trials}))
      results.emplace_back(std::move(result.property), std::move(result.counterexample));
    return results;
  });
}

}  // namespace lanefold::python
