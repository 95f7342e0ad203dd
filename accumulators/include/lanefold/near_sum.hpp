/// Sums in machine numbers with a bound on their error. Code on these has no branch, so compilers put it on lanes.
#pragma once

#include <cmath>
#include <limits>

#include <lanefold/exact_sum.hpp>

namespace lanefold {

/// What a guess gives where only the exact sums can tell.
inline constexpr double kUnsure = std::numeric_limits<double>::quiet_NaN();

/// high + low, give or take `slack`. Each is zero or `is_moderate`. A count is `high` alone.
struct NearSum {
  double high;
  double low;
  double slack;

  /// The exact sum rounded once, or kUnsure.
  [[gnu::always_inline]] double rounded() const {
    const double margin = slack == 0 ? 0 : 2 * slack + 0x1p-50 * std::abs(low);
    const double sum = high + (low + margin);
    return sum == high + (low - margin) ? sum + 0.0 : kUnsure;
  }
};

/// a * b - c * d, rounded once, or kUnsure.
[[gnu::always_inline]] inline double difference_of_products(NearSum a, NearSum b, NearSum c, NearSum d) {
  const auto normalize = [](auto&... sums) { ((sums.low = FloatSum::add_to(sums.high, sums.low)), ...); };
  normalize(a, b, c, d);
  // Each product of high parts is its rounding plus an exact error. All that is smaller is added up plainly.
  const double left = a.high * b.high;
  const double right = c.high * d.high;
  double large = left;
  double rest = FloatSum::add_to(large, -right);
  double size = std::abs(rest);
  const auto add = [&](double term) {
    rest += term;
    size += std::abs(term);
  };
  add(std::fma(a.high, b.high, -left));
  add(-std::fma(c.high, d.high, -right));
  add(a.high * b.low);
  add(a.low * (b.high + b.low));
  add(-c.high * d.low);
  add(-c.low * (d.high + d.low));
  const auto reach = [](NearSum x, NearSum y) {
    return (std::abs(x.high) + x.slack) * y.slack + std::abs(y.high) * x.slack;
  };
  const double doubt = 0x1p-48 * size + 2 * (reach(a, b) + reach(c, d));
  const double head = large + (rest + doubt);
  return head == large + (rest - doubt) ? head + 0.0 : kUnsure;
}

/// count * squares - total^2, likewise.
[[gnu::always_inline]] inline double spread(double count, NearSum total, NearSum squares) {
  return difference_of_products({count, 0, 0}, squares, total, total);
}

}  // namespace lanefold
