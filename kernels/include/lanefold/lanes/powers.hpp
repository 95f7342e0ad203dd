/// Logarithms and powers in two doubles. The libraries' own lose the last bits, but the logarithm of 1000 must be 3,
/// and 10 squared must be 100.
#pragma once

#include <numbers>

#include <lanefold/lanes/exact.hpp>
#include <lanefold/lanes/product_error.hpp>

namespace lanefold::lanes {

/// The first has 32 bits, so its products with exponents are exact.
inline constexpr double kLn2High = 0x1.62e42feep-1;
inline constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

template <class V>
V multiply_add(V a, V b, V c) {
  if constexpr (kHasFusedMultiply) {
    return {V::Ops::fused_subtract(a.raw, b.raw, (-c).raw), {}};
  } else {
    return a * b + c;
  }
}

/// The sum of coefficient(k) * x^k for k below Count. Odd and even terms are two chains, which overlap.
template <int Count, class V, class Coefficient>
V series(V x, Coefficient /*coefficient*/) {
  const V square = x * x;
  std::array<V, 2> chains{0.0, 0.0};
  [&]<int... Step>(std::integer_sequence<int, Step...>) {
    const auto add = [&]<int K>(std::integral_constant<int, K>) {
      constexpr double kTerm = Coefficient{}(K);
      chains[K % 2] = K + 2 >= Count ? V(kTerm) : multiply_add(chains[K % 2], square, V(kTerm));
    };
    (add(std::integral_constant<int, Count - 1 - Step>()), ...);
  }(std::make_integer_sequence<int, Count>());
  return multiply_add(chains[1], x, chains[0]);
}

/// The natural logarithm of a positive normal number, as high + low.
template <class V>
struct Logarithm {
  V high = 0.0;
  V low = 0.0;
  V doubt = 0.0;  ///< Its error is a few of this number's last places.

  explicit Logarithm(V x) {
    using Ops = typename V::Ops;
    // x = mantissa * 2^exponent, with the mantissa between the roots of 1/2 and 2.
    constexpr auto kLowest = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
    constexpr auto kShift = std::bit_cast<std::uint64_t>(1.0) - kLowest;
    const V mantissa(on_bits<Ops>([](auto bits) { return ((bits + kShift) << 12 >> 12) + kLowest; }, x.raw), {});
    const auto as_low_bits = [](auto bits) { return (bits + kShift) >> 52 | std::bit_cast<std::uint64_t>(0x1p52); };
    const V exponent = V(on_bits<Ops>(as_low_bits, x.raw), {}) - (0x1p52 + 1023);

    // ln(m) = 2 (s + s^3 / 3 + s^5 / 5 + ...), where s = (m - 1) / (m + 1).
    const V above = mantissa - 1.0;
    const V below = mantissa + 1.0;
    const V reciprocal = 1.0 / below;
    const V s = above * reciprocal;
    const V back = s * below;
    const V s_low = (((above - back) - product_error(s, below, back)) - s * (mantissa - (below - 1.0))) * reciprocal;
    const V square = s * s;
    doubt = s * square;
    const V tail = multiply_add(doubt, series<11>(square, [](int k) { return 2.0 / (2 * k + 3); }),
                                s_low * multiply_add(square, V(2.0), V(2.0)));
    const V of_mantissa = (s + s) + tail;
    const V of_exponent = exponent * kLn2High;
    high = of_exponent + of_mantissa;
    low = multiply_add(exponent, V(kLn2Low), (of_mantissa - (high - of_exponent)) + (tail - (of_mantissa - (s + s))));
  }

  /// Times a constant in two parts, rounded once.
  V times(double factor, double factor_low) const {
    const V product = high * factor;
    return product + (product_error(high, V(factor), product) + multiply_add(low, V(factor), high * factor_low));
  }
};

/// e^(high + low), where `high` is within 700.
template <class V>
V exp_of_sum(V high, V low) {
  constexpr double kRounder = 0x1.8p52;
  const V rounded = multiply_add(high, V(std::numbers::log2e), V(kRounder));
  const V twos = rounded - kRounder;
  const V large = multiply_add(twos, V(-kLn2High), high);
  const V small = multiply_add(twos, V(-kLn2Low), low);
  const V rest = large + small;
  const auto over_factorial = [](int k) {
    double factorial = 1;
    for (int i = 2; i <= k + 2; ++i) factorial *= i;
    return 1 / factorial;
  };
  const V first = 1.0 + rest;
  const V curve = multiply_add(rest * rest, series<13>(rest, over_factorial), ((large - rest) + small) * first);
  const V power = first + (((1.0 - first) + rest) + curve);
  return {on_bits<typename V::Ops>([](auto bits, auto count) { return bits + (count << 52); }, power.raw, rounded.raw),
          {}};
}

}  // namespace lanefold::lanes
