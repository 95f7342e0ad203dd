/// Each adapter's operations, one by one, as plain loops that a test can call on any ISA.
#pragma once

#include <cstddef>
#include <string_view>

#include <lanefold/isa.hpp>

namespace lanefold::test {

struct Primitive {
  std::string_view name;  ///< Empty at the end of a list.
  std::string_view type;
  Backend backend;
  /// Fills `out` from three arrays of the type. The rows are a multiple of 16.
  void (*run)(const void* a, const void* b, const void* c, void* out, std::size_t rows);
};

}  // namespace lanefold::test
