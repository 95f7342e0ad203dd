#include <lanefold/error.hpp>

#include <algorithm>
#include <new>

namespace lanefold {

std::string current_error_message() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    std::string message = error.what();
    std::ranges::replace(message, '\n', ' ');
    return message;
  } catch (...) {
    return "it threw something that is not a std::exception";
  }
}

void fail(const char* cause) { throw Error(cause); }

}  // namespace lanefold
