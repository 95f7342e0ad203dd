#include "gil.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <utility>

#ifdef __GLIBC__
// NOLINTNEXTLINE: the Linux Standard Base names it, but glibc's headers no longer do
extern "C" void _pthread_cleanup_push(_pthread_cleanup_buffer*, void (*)(void*), void*);
#endif

namespace lanefold::python {
namespace {

std::atomic<std::thread::id> exiting_thread;

void sleep_if_left_behind() {
  while (Py_IsInitialized() == 0 && std::this_thread::get_id() != exiting_thread) pause();
}

}  // namespace

void watch_for_exit() {
  const auto note_thread = [] { exiting_thread = std::this_thread::get_id(); };
  note_thread();
  py::module_::import("atexit").attr("register")(py::cpp_function(note_thread));
}

SleepsAtExit::SleepsAtExit() {
#ifdef __GLIBC__  // musl ends a thread without unwinding it.
  // glibc runs a handler when the unwinding has passed its buffer, so one that is not on the stack runs first of all.
  thread_local _pthread_cleanup_buffer handler{};
  thread_local bool pushed = false;
  const auto sleep = [](void*) { sleep_if_left_behind(); };
  if (!std::exchange(pushed, true)) _pthread_cleanup_push(&handler, sleep, nullptr);
#endif
}

WithGil::WithGil() {
  sleep_if_left_behind();  // There may no longer be a GIL to ask for.
  state_ = PyGILState_Ensure();
}

}  // namespace lanefold::python
