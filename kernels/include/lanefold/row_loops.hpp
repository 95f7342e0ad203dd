/// The loops over a block's bits and bytes, and over input that is being checked. row_lanes.cpp has them, for each ISA.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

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
  /// The strings between `rows + 1` offsets that are `bytes` wide. The first starts at `text`.
  void (*cut_texts)(const void* offsets, std::size_t bytes, std::size_t rows, const char* text, std::string_view* out);
  /// A bit for each of at most kBlockRows places from which a text has the first and the last byte of `part`.
  void (*mark_ends)(const char* text, std::size_t places, std::string_view part, std::uint64_t* out);
  /// A byte for each of at most kBlockRows integers that are `bytes` wide: whether it is one of the items.
  void (*mark_listed)(const void* numbers, std::size_t bytes, std::size_t rows, const void* items, std::size_t count,
                      std::uint8_t* out);
};

const RowLoops& row_loops(Isa isa);
/// They only move bits, so every job takes those of the default ISA.
const RowLoops& row_loops();
/// For work on text, most of which is not on lanes. One use of a 512-bit register slows some CPUs' clock for all of it.
const RowLoops& narrow_row_loops();

}  // namespace lanefold
