#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace lanefold {

/// Everything that lanefold refuses. The message is one line and names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A failure at one position of a block. The operator above adds the function's name and the row or key.
class RowError : public Error {
 public:
  RowError(std::size_t position, const std::string& cause) : Error(cause), position_(position) {}
  std::size_t position() const { return position_; }

 private:
  std::size_t position_;
};

/// The message of the exception being handled. Running out of memory is no row's fault, so it is rethrown.
std::string current_error_message();

/// Out of line, to keep hot loops small.
[[noreturn]] void fail(const char* cause);

/// Calls `body(i)` for each i below `count`, and reports what it throws as a RowError at i.
template <class Body>
[[gnu::always_inline]] inline void for_each_position(std::size_t count, Body&& body) {
  std::size_t position = 0;
  try {
    for (; position < count; ++position) body(position);
  } catch (...) {
    throw RowError(position, current_error_message());
  }
}

}  // namespace lanefold
