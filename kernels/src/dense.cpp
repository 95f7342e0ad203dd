#include <lanefold/dense.hpp>

#include <array>
#include <cstring>

namespace lanefold {
namespace {

using Pointers = std::array<const void*, kMaxDenseArguments>;

Pointers values_of(std::span<const Block> arguments) {
  Pointers values;
  for (std::size_t i = 0; i < std::min(arguments.size(), values.size()); ++i) values[i] = arguments[i].values;
  return values;
}

}  // namespace

bool run_dense(DenseLoop loop, void* function, std::span<const Block> arguments, std::size_t rows, void* out) {
  return loop(function, values_of(arguments).data(), 0, rows, out);
}

bool run_on_lanes(DenseLoop loop, void* function, std::span<const Block> arguments, std::size_t rows, void* out) {
  Pointers values = values_of(arguments);
  if (rows >= kMaxLanes) {
    const std::size_t whole = rows - rows % kMaxLanes;
    const bool clean = loop(function, values.data(), 0, whole, out);
    // The tail overlaps rows that are done, and gives them the same results again.
    return (whole == rows || loop(function, values.data(), rows - kMaxLanes, rows, out)) && clean;
  }
  std::array<std::array<Int128, kMaxLanes>, kMaxDenseArguments> padded;
  for (std::size_t i = 0; i < std::min(arguments.size(), values.size()); ++i) {
    const std::size_t bytes = width(arguments[i].type->storage());
    std::memset(padded[i].data(), 0, kMaxLanes * bytes);
    values[i] = std::memcpy(padded[i].data(), values[i], rows * bytes);
  }
  return loop(function, values.data(), 0, kMaxLanes, out);
}

}  // namespace lanefold
