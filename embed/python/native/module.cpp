#include <lanefold/memory.hpp>

#include "bindings.hpp"

PYBIND11_MODULE(_native, module) {
  namespace python = lanefold::python;
  pybind11::register_exception<lanefold::Error>(module, "Error");
  python::watch_for_exit();
  lanefold::let_memory_linger(std::chrono::seconds(10));
  python::bind_plans(module);
  python::bind_lowering(module);
  python::bind_columns(module);
  python::bind_catalog(module);
  python::bind_streams(module);
  python::bind_tools(module);
}
