/// The step of a variance that cancels. Machine numbers settle nearly every case, and `Exact` the rest.
#include <lanefold/near_sum.hpp>

namespace lanefold {
namespace {

template <class Sum>
Rounded exact_spread(const IntegerSum& count, const Sum& total, const Sum& squares) {
  const Exact sum = total;
  Rounded result = (Exact(count) * squares - sum * sum).rounded();
  result.tail = 0;
  return result;
}

/// Nothing if a product of its parts could overflow or underflow.
std::optional<NearSum> as_near_sum(const FloatSum& sum) {
  const std::optional<std::array<double, 3>> parts = sum.parts();
  if (!parts) return std::nullopt;
  auto [high, low, lowest] = *parts;
  low = FloatSum::add_to(high, low);
  const double slack = std::abs(FloatSum::add_to(low, lowest));
  low = FloatSum::add_to(high, low);
  // Bits, since whether a part is zero cannot be predicted.
  const auto is_unsafe = [](double part) { return int{part != 0} & int{!(std::abs(part) > 0x1p-300)}; };
  const bool is_safe = (is_unsafe(high) | is_unsafe(low) | is_unsafe(slack)) == 0 && std::abs(high) + slack < 0x1p300;
  return is_safe ? std::optional(NearSum{high, low, slack}) : std::nullopt;
}

/// Whether these are the sums of `count` copies of `value`. No bound on an error can show that a spread is zero.
bool are_of_copies(double value, double count, FloatSum total, FloatSum squares) {
  if (!is_moderate(value)) return false;
  const double square = value * value;
  total.add_product(value, count, -1);
  squares.add_product(square, count, -1);
  squares.add_product(std::fma(value, value, -square), count, -1);
  return total.is_zero() && squares.is_zero();
}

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
  const std::optional<NearSum> near_total = as_near_sum(total);
  const std::optional<NearSum> near_squares = as_near_sum(squares);
  if (!rows || !near_total || !near_squares) return exact_spread(count, total, squares);
  const auto n = static_cast<double>(*rows);
  if (const double head = spread(n, *near_total, *near_squares); !std::isnan(head)) return {head};
  const double mean = near_total->high / n;
  if (are_of_copies(mean + (std::fma(-mean, n, near_total->high) + near_total->low) / n, n, total, squares)) return {};
  return exact_spread(count, total, squares);
}

}  // namespace lanefold
