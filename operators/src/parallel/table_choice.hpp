/// Whether threads should keep a table each, or share out the keys.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace lanefold {

/// A table's keys before and after it took some rows.
struct KeyGrowth {
  std::size_t before;
  std::size_t after;
  std::size_t rows;

  double new_share() const { return static_cast<double>(after - before) / static_cast<double>(rows); }
};

/// Each key is added once by every worker that meets it, and once more by its owner. Routing so many rows costs as
/// much.
inline constexpr double kRowsForEachKey = 8;

/// From two equal stretches at the start. The share of rows that bring a new key is taken to fall as it did between
/// them, which holds for random keys and for sorted ones.
inline bool will_have_too_many_keys(const KeyGrowth& first, const KeyGrowth& second, std::size_t rows_to_come) {
  if (second.new_share() * kRowsForEachKey < 1) return false;
  const double fall = std::log(first.new_share() / second.new_share()) / static_cast<double>(second.rows);
  const double whole_fall = std::max(fall * static_cast<double>(rows_to_come), 0.01);
  return second.new_share() * -std::expm1(-whole_fall) / whole_fall * kRowsForEachKey > 1;
}

/// Later on, when many rows still bring a new key and many more keys are to come.
inline bool has_too_many_keys(const KeyGrowth& growth) {
  constexpr double kMostKeys = 250'000;
  const auto keys = static_cast<double>(growth.after);
  const double share = growth.new_share();
  const double keys_midway = (keys + static_cast<double>(growth.before)) / 2;
  return (share > 0.3 && keys_midway > kMostKeys * (1 - share)) || (share > 0.1 && keys > 8 * kMostKeys);
}

}  // namespace lanefold
