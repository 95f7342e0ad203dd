/// Taking the GIL and running Python code, in ways that survive the interpreter's exit.
#pragma once

#include <pybind11/pybind11.h>

namespace lanefold::python {

namespace py = pybind11;

/// Has Python note which thread ends the interpreter.
void watch_for_exit();

/// Once its exit has begun, Python ends any other thread that asks for the GIL, as any Python code may. It unwinds the
/// thread's stack, and a destructor or `catch (...)` of ours or of pyarrow's then aborts the process. A thread that has
/// ever made one of these sleeps instead, as all do from Python 3.14 on.
struct SleepsAtExit {
  SleepsAtExit();
};

class WithGil : SleepsAtExit {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

class WithoutGil : SleepsAtExit {
  py::gil_scoped_release released_;
};

}  // namespace lanefold::python
