/// Seeded inputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <lanefold/samples.hpp>

namespace lanefold::bench {

enum class Keys : std::uint8_t {
  Dense,   ///< 0 to n - 1, equally likely.
  Sparse,  ///< Random 64-bit numbers, equally likely.
  Zipf,    ///< Random 64-bit numbers, the i-th with a weight of 1 / i.
  Sorted,  ///< Random 64-bit numbers, each in one run of rows.
  Text,    ///< Strings of 6 to 14 bytes, equally likely.
};

struct Shape {
  std::size_t rows = 8'000'000;
  std::size_t keys = 1;
  Keys spread = Keys::Sparse;
  int retract_percent = 0;  ///< Each retraction takes a random live row.

  /// As "10k Zipf keys, 25% retractions".
  std::string describe() const;
  bool operator==(const Shape&) const = default;
};

/// k, then v BIGINT below a million, w INT up to 100, i INT of any size, x DOUBLE in (0, 1000), and a rising t BIGINT.
Table keyed_rows(const Shape& shape);

/// The columns a, b, c and d, as DOUBLE: two points on the globe.
Table point_pairs(std::size_t rows);

}  // namespace lanefold::bench
