/// The step of a variance that cancels. Machine numbers settle nearly every case, and `Exact` the rest.
#include <lanefold/exact_sum.hpp>

namespace lanefold {
namespace {

template <class Sum>
Rounded exact_spread(const IntegerSum& count, const Sum& total, const Sum& squares) {
  const Exact sum = total;
  Rounded result = (Exact(count) * squares - sum * sum).rounded();
  result.tail = 0;
  return result;
}

/// high + low, give or take `slack`.
struct Estimate {
  double high;
  double low;
  double slack;

  explicit Estimate(const std::array<double, 3>& parts) : high(parts[0]), low(FloatSum::add_to(high, parts[1])) {
    slack = std::abs(FloatSum::add_to(low, parts[2]));
    low = FloatSum::add_to(high, low);
  }
  /// Whether no product of its parts can overflow or underflow.
  bool is_safe() const {
    // Bits, since whether a part is zero cannot be predicted.
    const auto is_unsafe = [](double part) { return int{part != 0} & int{!(std::abs(part) > 0x1p-300)}; };
    return (is_unsafe(high) | is_unsafe(low) | is_unsafe(slack)) == 0 && std::abs(high) + slack < 0x1p300;
  }
};

}  // namespace

Rounded spread(const IntegerSum& count, const IntegerSum& total, const IntegerSum& squares) {
  const std::optional<std::int64_t> n = count.short_value(40);
  const std::optional<std::int64_t> sum = total.short_value(62);
  const std::optional<Int128> of_squares = squares.value();
  if (!n || !sum || !of_squares || *of_squares >> 85 != 0) return exact_spread(count, total, squares);
  const Int128 exact = *n * *of_squares - Int128{*sum} * *sum;
  const auto narrow = static_cast<std::int64_t>(exact);
  return {narrow == exact ? static_cast<double>(narrow) : static_cast<double>(exact)};
}

Rounded spread(const IntegerSum& count, const FloatSum& total, const FloatSum& squares) {
  const std::optional<std::int64_t> rows = count.short_value(53);
  if (!rows || !total.parts() || !squares.parts()) return exact_spread(count, total, squares);
  const auto n = static_cast<double>(*rows);
  const Estimate s(*total.parts());
  const Estimate q(*squares.parts());

  // Each product of high parts is its rounding plus an exact error. All that is smaller is added up plainly.
  const double left = n * q.high;
  const double right = s.high * s.high;
  double large = left;
  const double lost = FloatSum::add_to(large, -right);
  const std::array small{lost, std::fma(n, q.high, -left), -std::fma(s.high, s.high, -right), n * q.low,
                         -(2 * s.high + s.low) * s.low};
  double rest = 0;
  double size = 0;
  for (const double term : small) {
    rest += term;
    size += std::abs(term);
  }
  const double doubt = 0x1p-48 * size + 2 * std::abs(n) * q.slack + 4 * (std::abs(s.high) + s.slack) * s.slack;
  const double head = large + (rest + doubt);
  if (s.is_safe() && q.is_safe() && head == large + (rest - doubt)) return {head + 0.0};
  // The square of one value has few enough parts to be compared exactly.
  if (*rows == 1 && s.is_safe() && s.low == 0 && s.slack == 0) {
    FloatSum difference = squares;
    difference.add_product(s.high, s.high, -1);
    if (difference.is_zero()) return {};
  }
  return exact_spread(count, total, squares);
}

}  // namespace lanefold
