/// The step of a variance or a covariance that cancels. Machine numbers settle nearly every case, and `Exact` the rest.
#include <lanefold/near_sum.hpp>

namespace lanefold {
namespace {

Rounded exactly(const Exact& a, const Exact& b, const Exact& c, const Exact& d) {
  Rounded result = (a * b - c * d).rounded();
  result.tail = 0;
  return result;
}

std::optional<NearSum> as_near_sum(const IntegerSum& count) {
  return count.short_value(53).transform([](std::int64_t rows) { return NearSum{static_cast<double>(rows), 0, 0}; });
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

double guess(const auto&... sums) {
  return [](const auto&... near) {
    return (near && ...) ? difference_of_products(*near...) : kUnsure;
  }(as_near_sum(sums)...);
}

}  // namespace

Rounded difference_of_products(const IntegerSum& a, const IntegerSum& b, const IntegerSum& c, const IntegerSum& d) {
  const std::array values{a.value(), b.value(), c.value(), d.value()};
  Int128 left = 0;
  Int128 right = 0;
  Int128 exact = 0;
  if (!values[0] || !values[1] || !values[2] || !values[3] || __builtin_mul_overflow(*values[0], *values[1], &left) ||
      __builtin_mul_overflow(*values[2], *values[3], &right) || __builtin_sub_overflow(left, right, &exact))
    return exactly(a, b, c, d);
  const auto narrow = static_cast<std::int64_t>(exact);
  return {narrow == exact ? static_cast<double>(narrow) : static_cast<double>(exact)};
}

Rounded difference_of_products(const FloatSum& a, const FloatSum& b, const FloatSum& c, const FloatSum& d) {
  const double head = guess(a, b, c, d);
  return std::isnan(head) ? exactly(a, b, c, d) : Rounded{head};
}

Rounded difference_of_products(const IntegerSum& count, const FloatSum& b, const FloatSum& c, const FloatSum& d) {
  if (const double head = guess(count, b, c, d); !std::isnan(head)) return {head};
  // No bound on an error can show that a result is zero, as it is for each group of one row.
  const std::optional<std::array<double, 3>> x = c.parts();
  const std::optional<std::array<double, 3>> y = d.parts();
  if (count.value() != 1 || !x || !y) return exactly(count, b, c, d);
  FloatSum rest = b;
  for (const double from_x : *x) {
    for (const double from_y : *y) rest.add_product(from_x, from_y, -1);
  }
  return rest.is_zero() ? Rounded{} : exactly(count, b, c, d);
}

Rounded spread(const IntegerSum& count, const IntegerSum& total, const IntegerSum& squares) {
  return difference_of_products(count, squares, total, total);
}

Rounded spread(const IntegerSum& count, const FloatSum& total, const FloatSum& squares) {
  if (const double head = guess(count, squares, total, total); !std::isnan(head)) return {head};
  const std::optional<NearSum> rows = as_near_sum(count);
  const std::optional<NearSum> sum = as_near_sum(total);
  if (rows && sum) {
    const double mean = sum->high / rows->high;
    const double value = mean + (std::fma(-mean, rows->high, sum->high) + sum->low) / rows->high;
    if (are_of_copies(value, rows->high, total, squares)) return {};
  }
  return exactly(count, squares, total, total);
}

}  // namespace lanefold
