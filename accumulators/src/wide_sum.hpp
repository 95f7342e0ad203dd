#pragma once

#include <boost/container/small_vector.hpp>

#include <array>
#include <cstdint>
#include <optional>

#include <lanefold/archive.hpp>
#include <lanefold/big_integer.hpp>
#include <lanefold/exact_sum.hpp>

namespace lanefold {

/// mantissa * 2^exponent, unless `special` says that it is NaN or an infinity.
struct Exact::Number {
  BigInteger mantissa;
  int exponent = 0;
  double special = 0;

  Rounded rounded() const;
};

/// A fixed-point sum that spans whatever range its terms need. Each digit counts units of a power of 2^32 in an
/// int64, so carries can wait.
class [[gnu::visibility("hidden")]] WideSum {
 public:
  /// Adds sign * a * b * 2^exponent.
  void add_product(Int128 a, Int128 b, int exponent, int sign);
  void add_product(double a, double b, int sign);
  void merge(const WideSum& other);

  Exact::Number number() const;
  bool is_overdrawn() const { return (specials_[0] | specials_[1] | specials_[2]) < 0; }

  /// Equal sums give equal bytes.
  void save(Writer& writer);
  void load(Reader& reader);
  /// Adds this to `sum` as plain doubles, if its range allows.
  bool add_as_doubles(FloatSum& sum);
  std::size_t heap_bytes() const {
    return digits_.size() > kInlineDigits ? digits_.capacity() * sizeof(std::int64_t) : 0;
  }

 private:
  static constexpr std::size_t kInlineDigits = 8;

  void add(UInt128 magnitude, int exponent, int sign);
  /// Makes room for the digits [first, last), and returns the first.
  std::int64_t* span(int first, int last);
  /// Leaves each digit in [-2^31, 2^31) and none of zero at either end, which is one form for each value.
  void carry();
  void count_addition();

  boost::container::small_vector<std::int64_t, kInlineDigits> digits_;
  int lowest_ = 0;  ///< `digits_[0]` counts units of 2^(32 * lowest_).
  std::uint32_t additions_ = 0;
  std::array<std::int64_t, 3> specials_{};  ///< Counts of NaN, +Infinity and -Infinity.
};

}  // namespace lanefold
