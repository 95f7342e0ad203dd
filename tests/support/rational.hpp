/// Boost's rationals: the independent truth for exact sums.
#pragma once

#include <boost/multiprecision/cpp_int.hpp>

#include <cmath>
#include <limits>

#include <lanefold/numbers.hpp>

namespace lanefold::test {

using Whole = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;
using Rational =
    boost::multiprecision::number<boost::multiprecision::cpp_rational_backend, boost::multiprecision::et_off>;

inline Rational power_of_two(int exponent) {
  const Rational power(Whole(1) << static_cast<unsigned>(std::abs(exponent)));
  return exponent >= 0 ? power : 1 / power;
}

/// A finite double as a whole number of its type's smallest steps, which is quick to add up.
inline Whole in_smallest_steps(double value) {
  int exponent = 0;
  std::frexp(value, &exponent);
  const int shift = std::max(exponent + 1074 - 53, 0);
  return Whole(static_cast<std::int64_t>(std::ldexp(value, 1074 - shift))) * (Whole(1) << static_cast<unsigned>(shift));
}

inline Rational exactly(double value) { return Rational(in_smallest_steps(value)) * power_of_two(-1074); }

/// The nearest `T`, ties to even.
template <class T = double>
T nearest(const Rational& value) {
  using Limits = std::numeric_limits<T>;
  if (value == 0) return 0;
  const Rational magnitude = abs(value);
  int top = static_cast<int>(msb(numerator(magnitude))) - static_cast<int>(msb(denominator(magnitude)));
  if (magnitude >= power_of_two(top)) ++top;
  const int unit = std::max(top, Limits::min_exponent) - Limits::digits;
  const Rational scaled = magnitude * power_of_two(-unit);
  Whole steps = numerator(scaled) / denominator(scaled);
  const Rational rest = scaled - Rational(steps);
  if (2 * rest > 1 || (2 * rest == 1 && steps % 2 == 1)) ++steps;
  return std::ldexp(static_cast<T>(static_cast<std::int64_t>(steps)), unit) * (value < 0 ? T(-1) : T(1));
}

/// How many doubles apart two are.
inline double ulps_apart(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  const Int128 steps = Int128{ordered_bits(a)} - ordered_bits(b);
  return std::abs(static_cast<double>(steps));
}

}  // namespace lanefold::test
