#pragma once

#include <cstddef>
#include <span>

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

}  // namespace lanefold
