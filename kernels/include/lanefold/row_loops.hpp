/// The loops over a block's bits, and over input that is being checked. row_lanes.cpp has them, for each ISA.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <lanefold/isa.hpp>

namespace lanefold {

/// bits.hpp describes the first four.
struct RowLoops {
  void (*pack_bits)(const void* bytes, std::size_t rows, std::uint64_t* out);
  void (*unpack_bits)(const std::uint64_t* bits, std::size_t rows, void* bytes);
  std::size_t (*list_rows)(const std::uint64_t* bits, std::size_t rows, std::uint32_t* out, std::uint32_t base);
  std::size_t (*count_rows)(const std::uint64_t* bits, std::size_t rows);
  /// The largest of unsigned numbers that are `bytes` wide.
  std::uint64_t (*largest)(const void* numbers, std::size_t bytes, std::size_t count);
  /// Whether none of `rows + 1` signed offsets is negative, or less than the one before.
  bool (*ascend)(const void* offsets, std::size_t bytes, std::size_t rows);
  /// Whether none of `rows + 1` numbers is less than the one before.
  bool (*never_fall)(const std::int64_t* numbers, std::size_t rows);
  /// The lowest and the highest of one or more 64-bit signed numbers.
  std::array<std::int64_t, 2> (*extremes)(const void* numbers, std::size_t count);
};

const RowLoops& row_loops(Isa isa);
/// They only move bits, so every job takes those of the default ISA.
const RowLoops& row_loops();

}  // namespace lanefold
