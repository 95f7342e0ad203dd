/// Functions written in Python, as kernels that the ordinary operators drive.
#pragma once

#include <lanefold/overload.hpp>
#include <lanefold/results.hpp>

#include "gil.hpp"

namespace lanefold::python {

/// What the kernels of one function share. `adapter` is a `lanefold.table._adapter.Adapter`.
struct PythonFunction {
  py::object adapter;
  /// The exception behind the last failure, so that it can be raised again with its traceback.
  py::object failure;

  ~PythonFunction() {
    const WithGil lock;
    adapter = failure = py::object();
  }
};

/// One use of a function. It is opened at its first row, so that asking for a table's schema opens nothing.
class Session {
 public:
  explicit Session(const Context& context)
      : context_(context), function_(std::static_pointer_cast<PythonFunction>(context.host)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Runs `action(methods)` with the GIL held. A Python exception is kept, and becomes an Error.
  template <class Action>
  decltype(auto) with_methods(Action action) {
    const WithGil lock;
    try {
      if (!methods_) open();
      return action(methods_);
    } catch (py::error_already_set& error) {
      fail_with(error);
    }
  }
  /// For use inside `with_methods`, where a loop over rows needs the Error.
  [[noreturn]] void fail_with(py::error_already_set& error);
  void close();

  const Context& context() const { return context_; }

 private:
  void open();

  Context context_;
  std::shared_ptr<PythonFunction> function_;
  std::shared_ptr<Job*> job_ = std::make_shared<Job*>(context_.job);
  py::object methods_;
};

/// Calls `callable(first, arguments...)`, leaving out `first` if it is null.
template <class ArgumentAt>
py::object call_python(Session& session, py::handle callable, py::handle first, std::size_t count,
                       ArgumentAt argument_at) {
  const std::size_t lead = first ? 1 : 0;
  const py::tuple arguments(lead + count);
  if (first) PyTuple_SET_ITEM(arguments.ptr(), 0, first.inc_ref().ptr());
  for (std::size_t i = 0; i < count; ++i)
    PyTuple_SET_ITEM(arguments.ptr(), static_cast<Py_ssize_t>(lead + i), argument_at(i).release().ptr());
  if (PyObject* result = PyObject_Call(callable.ptr(), arguments.ptr(), nullptr))
    return py::reinterpret_steal<py::object>(result);
  py::error_already_set error;
  session.fail_with(error);
}

/// Collects an iterable of rows, each with a value for each column.
void collect_rows(Session& session, py::handle rows, Rows& out);

Implementation python_scalar(bool vectorized);
Implementation python_table();
Implementation python_aggregate(bool retracts, bool merges);
Implementation python_vectorized_aggregate();

}  // namespace lanefold::python
