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

/// count * squares - total^2, rounded once, or kUnsure.
[[gnu::always_inline]] inline double spread(double count, NearSum total, NearSum squares) {
  total.low = FloatSum::add_to(total.high, total.low);
  squares.low = FloatSum::add_to(squares.high, squares.low);
  // Each product of high parts is its rounding plus an exact error. All that is smaller is added up plainly.
  const double left = count * squares.high;
  const double right = total.high * total.high;
  double large = left;
  double rest = FloatSum::add_to(large, -right);
  double size = std::abs(rest);
  const auto add = [&](double term) {
    rest += term;
    size += std::abs(term);
  };
  add(std::fma(count, squares.high, -left));
  add(-std::fma(total.high, total.high, -right));
  add(count * squares.low);
  add(-(2 * total.high + total.low) * total.low);
  const double doubt =
      0x1p-48 * size + 2 * std::abs(count) * squares.slack + 4 * (std::abs(total.high) + total.slack) * total.slack;
  const double head = large + (rest + doubt);
  return head == large + (rest - doubt) ? head + 0.0 : kUnsure;
}

}  // namespace lanefold
