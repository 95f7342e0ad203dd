#include <lanefold/dense.hpp>

#include <array>
#include <utility>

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
  if (rows == 0) return true;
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
    auto* const copies = reinterpret_cast<char*>(padded[i].data());
    visit_width(bytes, [&]<class T>(T) {
      for (std::size_t row = 0; row < kMaxLanes; ++row) store(copies, row, load<T>(values[i], row < rows ? row : 0));
    });
    values[i] = copies;
  }
  return loop(function, values.data(), 0, kMaxLanes, out);
}

std::span<const Block> FilledGaps::of(std::span<const Block> arguments, std::size_t rows,
                                      const std::uint64_t* counted) {
  if (all_rows(counted, rows)) return arguments;
  if (!any_row(counted, rows)) return {};
  std::size_t model = 0;
  while (!has_row(counted, model)) ++model;
  blocks_.assign(arguments.begin(), arguments.end());
  values_.reserve(arguments.size() * rows * sizeof(Int128));
  for (char* copies = values_.data(); Block& block : blocks_) {
    visit_width(width(block.type->storage()), [&]<class T>(T) {
      for (std::size_t row = 0; row < rows; ++row)
        store(copies, row, block.get<T>(has_row(counted, row) ? row : model));
    });
    block.values = std::exchange(copies, copies + rows * sizeof(Int128));
  }
  return blocks_;
}

}  // namespace lanefold
