/// The aggregates that are sums of terms.
#pragma once

#include <algorithm>

#include <lanefold/function.hpp>
#include <lanefold/terms.hpp>

namespace lanefold::builtins {

template <class T>
using SumOf = std::conditional_t<std::floating_point<T>, FloatSum, IntegerSum>;

struct Count {
  static auto terms() { return std::tuple{kOne}; }
  static std::int64_t get_value(const IntegerSum& count) { return count.as<std::int64_t>(); }
};

template <class T>
struct Sum {
  static auto terms(Lanes auto value) { return std::tuple{value, kOne}; }
  static std::optional<T> get_value(const SumOf<T>& total, const IntegerSum& count) {
    if (count.is_zero()) return std::nullopt;
    return total.template as<T>();
  }
  static double guess_value(const NearSum& total, const NearSum& /*count*/) { return total.rounded(); }
};

struct DecimalSum : Sum<Int128> {
  static Type result_type(std::span<const Argument> x) { return Type::decimal(kMaxDecimalDigits, x[0].type.scale); }
};

/// An integer quotient is truncated toward zero, and a decimal one is rounded at its `extra_digits`.
template <class T, class Divisor>
[[gnu::always_inline]] inline std::optional<T> mean(const SumOf<T>& total, const Divisor& divisor,
                                                    int extra_digits = 0) {
  if (divisor.is_zero()) return std::nullopt;
  if constexpr (std::is_same_v<T, Int128>) {
    return divide(total, divisor, Rounding::HalfAwayFromZero, extra_digits);
  } else if constexpr (Integer<T>) {
    return narrow<T>(divide(total, divisor));
  } else {
    return static_cast<T>(divide(total, divisor));
  }
}

template <class T>
struct Avg {
  static auto terms(Lanes auto value) { return std::tuple{value, kOne}; }
  static std::optional<T> get_value(const SumOf<T>& total, const IntegerSum& count) { return mean<T>(total, count); }
  static double guess_value(const NearSum& total, const NearSum& count) { return total.rounded() / count.high; }
};

/// NULL when the weights sum to zero.
template <class T>
struct WeightedAvg {
  template <Lanes V>
  static auto terms(V value, V weight) {
    return std::tuple{product(value, weight), weight};
  }
  static std::optional<T> get_value(const SumOf<T>& total, const SumOf<T>& weight) { return mean<T>(total, weight); }
};

/// A mean of DECIMALs. It has at least 6 places, or as many as leave room for the largest value.
template <class Base>
struct DecimalMean : Base {
  int extra_digits = 0;

  static Type result_type(std::span<const Argument> x) {
    const Type& value = x[0].type;
    return Type::decimal(kMaxDecimalDigits,
                         std::max(value.scale, std::min(6, kMaxDecimalDigits - value.precision + value.scale)));
  }
  void open(const Context& context) { extra_digits = context.result.scale - context.arguments[0].type.scale; }
  std::optional<Int128> get_value(const IntegerSum& total, const IntegerSum& divisor) const {
    return mean<Int128>(total, divisor, extra_digits);
  }
};

using DecimalAvg = DecimalMean<Avg<Int128>>;
using DecimalWeightedAvg = DecimalMean<WeightedAvg<Int128>>;

/// The variance of a population (0) or of a sample (1), or its root. Nothing is rounded before the subtraction.
template <int LostDegrees, bool Root>
struct Spread {
  Int128 unit = 1;  ///< What 1 is, as an unscaled DECIMAL.
  double unit_squared = 1;
  bool updating = false;
  bool provisional = false;

  void open(const Context& context) {
    unit = kPowersOfTen[static_cast<std::size_t>(context.arguments[0].type.scale)];
    unit_squared = static_cast<double>(unit) * static_cast<double>(unit);
    updating = context.updating;
    provisional = context.provisional;
  }
  static auto terms(Lanes auto x) { return std::tuple{kOne, x, product(x, x)}; }

  template <class S>
  std::optional<double> get_value(const IntegerSum& count, const S& total, const S& squares) const {
    const auto n = count.as<Int128>();
    if (n <= (updating ? 0 : LostDegrees)) return std::nullopt;
    const Rounded dividend = spread(count, total, squares);
    const bool overdrawn = dividend.head < 0 || (n == 1 && dividend.head > 0);
    if (overdrawn && !provisional) fail_as_overdrawn();
    if (overdrawn || n <= LostDegrees) return std::nullopt;
    const Int128 pairs = n * (n - LostDegrees);
    const bool is_short = pairs >> 53 == 0 && unit >> 26 == 0 && (pairs * unit * unit) >> 53 == 0;
    const Rounded divisor = is_short ? Rounded{static_cast<double>(static_cast<std::int64_t>(pairs * unit * unit))}
                                     : (Exact(pairs) * unit * unit).rounded();
    return Root ? sqrt_of_quotient(dividend, divisor) : divide(dividend, divisor);
  }

  double guess_value(const NearSum& count, const NearSum& total, const NearSum& squares) const {
    const double n = count.high;
    const double dividend = spread(n, total, squares);
    const double divisor = n * (n - LostDegrees) * unit_squared;
    const double variance = ((n > 1) & (dividend >= 0) & (divisor < 0x1p53)) ? dividend / divisor : kUnsure;
    return Root ? std::sqrt(variance) : variance;
  }
};

using VarPop = Spread<0, false>;
using VarSamp = Spread<1, false>;
using StddevPop = Spread<0, true>;
using StddevSamp = Spread<1, true>;

}  // namespace lanefold::builtins
