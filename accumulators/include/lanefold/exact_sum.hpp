/// Sums that lose nothing, so that a retraction leaves no residue and order cannot change one bit.
/// Each is compact in the common case, and spills what does not fit into a sum of unlimited range.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>

#include <lanefold/archive.hpp>
#include <lanefold/decimal.hpp>

namespace lanefold {

class WideSum;

/// Owns a WideSum, if there is one yet, and copies it with itself.
class Spill {
 public:
  Spill() = default;
  Spill(const Spill& other) { *this = other; }
  Spill(Spill&&) noexcept = default;
  Spill& operator=(const Spill& other) {
    if (this != &other && (sum_ || other.sum_)) assign(other);
    return *this;
  }
  Spill& operator=(Spill&&) noexcept = default;
  ~Spill() = default;

  const WideSum* get() const { return sum_.get(); }
  WideSum& make();
  std::size_t heap_bytes() const;

 private:
  struct Delete {
    void operator()(WideSum* sum) const noexcept;
  };
  void assign(const Spill& other);

  std::unique_ptr<WideSum, Delete> sum_;
};

/// A sum of integers or of unscaled decimals.
class IntegerSum {
 public:
  IntegerSum() = default;
  explicit IntegerSum(Int128 value)
      : near_{static_cast<std::uint64_t>(value), static_cast<std::uint64_t>(value >> 64)} {}

  void add(Int128 value, int sign = 1) {
    Int128 sum = 0;
    const bool overflowed =
        sign > 0 ? __builtin_add_overflow(near(), value, &sum) : __builtin_sub_overflow(near(), value, &sum);
    if (overflowed) [[unlikely]]
      return add_far(value, 1, sign);
    store(near_.data(), 0, sum);
  }
  void add_product(Int128 a, Int128 b, int sign = 1) {
    if (static_cast<std::int64_t>(a) != a || static_cast<std::int64_t>(b) != b) [[unlikely]]
      return add_far(a, b, sign);
    add(Int128{static_cast<std::int64_t>(a)} * static_cast<std::int64_t>(b), sign);
  }
  void merge(const IntegerSum& other);

  /// The sum, if it fits in 128 bits.
  std::optional<Int128> value() const { return far_.get() == nullptr ? near() : far_value(near(), *far_.get()); }
  /// The sum, if it is known at a glance to be within 2^bits, which is less than 2^63.
  std::optional<std::int64_t> short_value(int bits) const {
    const bool is_short =
        far_.get() == nullptr && (static_cast<UInt128>(near()) + (UInt128{1} << bits)) >> (bits + 1) == 0;
    return is_short ? std::optional(static_cast<std::int64_t>(near_[0])) : std::nullopt;
  }
  bool is_zero() const { return far_.get() == nullptr ? (near_[0] | near_[1]) == 0 : value() == 0; }
  bool is_negative() const { return value().value_or(0) < 0; }
  /// The sum, or an overflow error.
  template <Integer T>
  T as() const {
    const std::optional<Int128> sum = value();
    if (!sum) fail("overflow: the result does not fit its type");
    return narrow<T>(*sum);
  }

  void save(Writer& writer) const;
  void load(Reader& reader);
  std::size_t heap_bytes() const { return far_.heap_bytes(); }
  WideSum widened() const;

 private:
  Int128 near() const { return static_cast<Int128>(UInt128{near_[1]} << 64 | near_[0]); }
  void add_far(Int128 a, Int128 b, int sign);
  /// Slow paths take values and not `this`, so that a sum made for one result can stay in registers.
  static std::optional<Int128> far_value(Int128 near, const WideSum& far);

  std::array<std::uint64_t, 2> near_{};
  Spill far_;
};

/// A number as (head + tail) * 2^exponent: `head` is the number rounded to 53 bits, and `tail` is the rest, rounded.
struct Rounded {
  double head = 0;
  double tail = 0;
  int exponent = 0;
};

/// A sum of floats. NaNs and infinities are counted, so the sum turns finite again when the last is retracted.
class FloatSum {
 public:
  FloatSum() = default;
  /// Of three numbers, each below kLargest.
  FloatSum(double a, double b, double c) : parts_{a, b, c} {}

  void add(double value, int sign = 1) {
    double rest = value * sign;
    if (!(std::abs(rest + parts_[0]) < kLargest)) [[unlikely]]
      return add_far(value, 1, sign);
    rest = add_to(parts_[1], add_to(parts_[0], rest));
    if (rest == 0) return;
    rest = add_to(parts_[2], rest);
    if (rest != 0) [[unlikely]]
      add_far(rest, 1, 1);
  }
  void add_product(double a, double b, int sign = 1) {
    const double product = a * b;
    if (std::abs(product) > kSmallestProduct && std::abs(product) < kLargest) [[likely]] {
      add(product, sign);
      add(std::fma(a, b, -product), sign);
    } else if (product != 0 || (a != 0 && b != 0)) {
      add_far(a, b, sign);
    }
  }
  void add_multiple(double value, Int128 count, int sign = 1);
  void merge(const FloatSum& other);

  bool is_zero() const { return is_short() ? parts_[0] + parts_[1] == 0 : rounded().head == 0; }
  /// Whether two doubles hold it, so that one addition rounds it.
  bool is_short() const { return far_.get() == nullptr && parts_[2] == 0; }
  /// Three doubles that add up to it, unless it needs more.
  std::optional<std::array<double, 3>> parts() const {
    return far_.get() == nullptr ? std::optional(parts_) : std::nullopt;
  }
  /// Whether a NaN or an infinity was retracted more often than it was added.
  bool is_overdrawn() const { return far_.get() != nullptr && is_overdrawn(*far_.get()); }
  /// The exact sum, rounded once.
  template <std::floating_point T>
  T as() const {
    if constexpr (std::is_same_v<T, float>) {
      return to_float();
    } else {
      if (is_short()) [[likely]]
        return parts_[0] + parts_[1] + 0.0;
      return to_double(parts_[0], parts_[1], parts_[2], far_.get());
    }
  }

  void save(Writer& writer) const;
  void load(Reader& reader);
  std::size_t heap_bytes() const { return far_.heap_bytes(); }
  Rounded rounded() const;
  WideSum widened() const;
  /// The same sum, with no spill if it no longer needs one.
  FloatSum compacted() const;

  /// Adds `value` to `sum`, and returns exactly what the rounding lost.
  static double add_to(double& sum, double value) {
    const double before = sum;
    sum += value;
    const double taken = sum - before;
    return (before - (sum - taken)) + (value - taken);
  }

 private:
  /// Below this no step of `add_to` can overflow.
  static constexpr double kLargest = 0x1p960;
  /// Above this the rounding error of a product is itself a double.
  static constexpr double kSmallestProduct = 0x1p-960;

  void add_far(double a, double b, int sign);
  static double to_double(double a, double b, double c, const WideSum* far);
  static bool is_overdrawn(const WideSum& far);
  float to_float() const;

  std::array<double, 3> parts_{};
  Spill far_;
};

Int128 divide_long(const IntegerSum& dividend, const IntegerSum& divisor, Rounding rounding, int digits);
double divide_long(const FloatSum& dividend, const IntegerSum& divisor);

/// dividend * 10^digits / divisor, or an overflow error.
[[gnu::always_inline]] inline Int128 divide(const IntegerSum& dividend, const IntegerSum& divisor,
                                            Rounding rounding = Rounding::TowardZero, int digits = 0) {
  const std::optional<std::int64_t> a = dividend.short_value(52);
  const std::optional<std::int64_t> b = divisor.short_value(52);
  // Such a quotient is further from the next whole number than rounding can move it.
  if (a && b && *b != 0 && rounding == Rounding::TowardZero && digits == 0) [[likely]]
    return static_cast<std::int64_t>(static_cast<double>(*a) / static_cast<double>(*b));
  return divide_long(dividend, divisor, rounding, digits);
}

/// In this range the steps of a division neither overflow nor underflow, so scaling first would change nothing.
inline bool is_moderate(double number) { return std::abs(number) > 0x1p-300 && std::abs(number) < 0x1p300; }

/// Quotients within 2 ULP that depend on the exact values alone.
double divide(const Rounded& dividend, const Rounded& divisor);
double divide(const FloatSum& dividend, const FloatSum& divisor);
[[gnu::always_inline]] inline double divide(const FloatSum& dividend, const IntegerSum& divisor) {
  const std::optional<std::int64_t> count = divisor.short_value(53);
  if (count && *count != 0 && dividend.is_short() && is_moderate(dividend.as<double>())) [[likely]]
    return dividend.as<double>() / static_cast<double>(*count);
  return divide_long(dividend, divisor);
}
double sqrt_of_quotient(const Rounded& dividend, const Rounded& divisor);

/// count * squares - total^2, which a variance is made of, rounded once and with no tail.
Rounded spread(const IntegerSum& count, const IntegerSum& total, const IntegerSum& squares);
Rounded spread(const IntegerSum& count, const FloatSum& total, const FloatSum& squares);
/// a * b - c * d, likewise. A covariance is made of one.
Rounded difference_of_products(const IntegerSum& a, const IntegerSum& b, const IntegerSum& c, const IntegerSum& d);
Rounded difference_of_products(const FloatSum& a, const FloatSum& b, const FloatSum& c, const FloatSum& d);
Rounded difference_of_products(const IntegerSum& count, const FloatSum& b, const FloatSum& c, const FloatSum& d);

/// Exact arithmetic on sums, for a final step that would otherwise cancel. Anything not finite makes it NaN.
class Exact {
 public:
  // NOLINTBEGIN(google-explicit-constructor): sums and integers mix freely in formulas
  Exact(const IntegerSum& sum);
  Exact(const FloatSum& sum);
  Exact(Int128 integer);
  // NOLINTEND(google-explicit-constructor)

  Exact operator+(const Exact& other) const;
  Exact operator-(const Exact& other) const;
  Exact operator*(const Exact& other) const;
  Rounded rounded() const;
  /// Rounded once.
  template <std::same_as<double> T>
  T as() const {
    return to_double();
  }

  struct Number;

 private:
  explicit Exact(Number number);
  double to_double() const;

  std::shared_ptr<const Number> number_;
};

}  // namespace lanefold
