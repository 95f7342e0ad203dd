#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <lanefold/block.hpp>
#include <lanefold/overload.hpp>

namespace lanefold {

/// A loop on lanes is given a multiple of this many rows, so it needs no second body for a tail.
inline constexpr std::size_t kMaxLanes = 16;
inline constexpr std::size_t kMaxDenseArguments = 16;

/// Runs a loop on lanes over any number of rows, reading nothing past them. `out` has room for kMaxLanes at least.
bool run_on_lanes(DenseLoop loop, void* function, std::span<const Block> arguments, std::size_t rows, void* out);

/// Runs a loop on exactly `rows` rows.
bool run_dense(DenseLoop loop, void* function, std::span<const Block> arguments, std::size_t rows, void* out);

/// A function as its loop holds it: a copy if it can be, which no store can change.
template <class F>
using Local =
    std::conditional_t<std::is_trivially_copyable_v<F> && std::is_copy_constructible_v<F> && sizeof(F) <= 256, F, F&>;

/// For a body with a loop, which must see no row that does not count.
class FilledGaps {
 public:
  /// Copies of the arguments, with a row that counts in place of each other. Empty if none counts.
  std::span<const Block> of(std::span<const Block> arguments, std::size_t rows, const std::uint64_t* counted);

 private:
  std::vector<Block> blocks_;
  Buffer values_;
};

}  // namespace lanefold
