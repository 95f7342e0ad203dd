#include "gil.hpp"

#include <unistd.h>

#include <atomic>
#include <thread>

namespace lanefold::python {
namespace {

std::atomic<std::thread::id> exiting_thread;

}  // namespace

void watch_for_exit() {
  const auto note_thread = [] { exiting_thread = std::this_thread::get_id(); };
  note_thread();
  py::module_::import("atexit").attr("register")(py::cpp_function(note_thread));
}

void sleep_if_left_behind() {
  while (Py_IsInitialized() == 0 && std::this_thread::get_id() != exiting_thread) pause();
}

WithGil::WithGil() {
  sleep_if_left_behind();  // There may no longer be a GIL to ask for.
  state_ = guarded(PyGILState_Ensure);
}

void WithoutGil::take_back() {
  guarded([&] { return PyEval_RestoreThread(thread_), true; });
}

}  // namespace lanefold::python
