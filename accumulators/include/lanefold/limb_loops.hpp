/// What the loops over columns of limbs take. limb_lanes.hpp has them, for each ISA.
#pragma once

#include <array>
#include <cstdint>

#include <lanefold/accumulator.hpp>

namespace lanefold {

/// A row adds at most 2^kAmountBits to a total, and between blocks a total is within 2^kTotalBits. So none can wrap.
inline constexpr int kAmountBits = 52;
inline constexpr int kTotalBits = 61;

/// Stands for a limb that a block does not have.
inline constexpr std::array<std::int64_t, kBlockRows> kZeroAmounts{};

/// Whether the number is at least -2^bits and less than 2^bits.
inline bool is_within(std::int64_t number, int bits) {
  return (static_cast<std::uint64_t>(number) + (std::uint64_t{1} << bits)) >> (bits + 1) == 0;
}

/// The most groups whose totals are copied.
inline constexpr std::size_t kMostCopiedGroups = 32;

enum class Scattering : std::uint8_t {
  Rows,
  Copied,    ///< Each group has several totals, so that a row does not wait for the store of the one before.
  Runs,      ///< Rows of one group come together, and are added up in a register.
  LongRuns,  ///< The same, and each limb is added up along its column.
};

/// One, two or four neighbouring words of a group's row, which go through one register.
struct LimbWindow {
  std::size_t offset;
  std::size_t width;
  /// What each row adds. A word that is no limb has none.
  std::array<const std::int64_t*, 4> amounts;
};

struct LimbLoops {
  /// Goes a row at a time, since a vector scatter would lose repeated groups. False if a total left its range.
  bool (*scatter)(const LimbWindow& window, const GroupRows& rows, const GroupTable& table, Scattering way);
  /// Multiplies by signs of 1, 0 and -1. `out` may be `amounts`.
  void (*apply_signs)(const std::int64_t* amounts, const std::int8_t* signs, std::size_t rows, std::int64_t* out);
  bool (*all_within)(const std::int64_t* numbers, std::size_t rows, int bits);
  bool (*all_zero)(const std::int64_t* numbers, std::size_t rows);
  void (*subtract)(const std::int64_t* from, const std::int64_t* amounts, std::size_t rows, std::int64_t* out);
  /// Gives the total after each row. False if one left its range.
  bool (*run_up)(std::int64_t total, const std::int64_t* amounts, std::size_t rows, std::int64_t* out);
  /// Into the low 32 bits and the rest. `low` may be `amounts`.
  void (*split)(const std::int64_t* amounts, std::size_t rows, std::int64_t* low, std::int64_t* high);
};

}  // namespace lanefold
