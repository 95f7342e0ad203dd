/// Taking the GIL and running Python code, in ways that survive the interpreter's exit.
///
/// Once the exit has begun, Python ends any other thread that asks for the GIL by unwinding its stack, which aborts the
/// process at the first destructor or `catch (...)`. Any Python code may ask. Here such a thread sleeps instead.
#pragma once

#include <pybind11/pybind11.h>

#include <array>

namespace lanefold::python {

namespace py = pybind11;

/// Has Python note which thread ends the interpreter. That one goes on running destructors.
void watch_for_exit();
void sleep_if_left_behind();

/// Calls a function of Python's C API that may run Python code.
template <class Function, class... Arguments>
auto guarded(Function function, Arguments... arguments) {
  struct FirstToUnwind {
    bool returned = false;
    ~FirstToUnwind() {
      if (!returned) sleep_if_left_behind();
    }
  };
  FirstToUnwind guard;
  const auto result = function(arguments...);
  guard.returned = true;
  return result;
}

/// Takes over a new reference, or throws Python's error.
inline py::object checked(PyObject* object) {
  if (object == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

template <class... Objects>
py::object call(py::handle callable, const Objects&... arguments) {
  const std::array<PyObject*, sizeof...(Objects)> pointers{arguments.ptr()...};
  return checked(guarded(PyObject_Vectorcall, callable.ptr(), pointers.data(), pointers.size(), nullptr));
}

inline std::string text_of(py::handle object) { return py::str(checked(guarded(PyObject_Str, object.ptr()))); }

template <class Visit>
void for_each_item(py::handle iterable, Visit visit) {
  const py::object iterator = checked(guarded(PyObject_GetIter, iterable.ptr()));
  while (const auto item = py::reinterpret_steal<py::object>(guarded(PyIter_Next, iterator.ptr()))) visit(item);
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
}

class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { take_back(); }

 private:
  /// Apart from the destructor, since a `noexcept` function need not unwind before it aborts.
  [[gnu::noinline]] void take_back();

  PyThreadState* thread_ = PyEval_SaveThread();
};

}  // namespace lanefold::python
