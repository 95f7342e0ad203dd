#include <lanefold/decimal.hpp>

#include <algorithm>
#include <charconv>
#include <optional>

#include <lanefold/big_integer.hpp>
#include <lanefold/tokens.hpp>

namespace lanefold {
namespace {

/// value * 10^digits, if it stays far enough below 2^127 that two of them can be added.
std::optional<Int128> try_shift(Int128 value, int digits) {
  constexpr Int128 kLimit = Int128{1} << 125;
  Int128 shifted = value;
  if (digits > kMaxDecimalDigits) return std::nullopt;
  if (digits > 0 && __builtin_mul_overflow(value, kPowersOfTen[static_cast<std::size_t>(digits)], &shifted)) {
    return std::nullopt;
  }
  return shifted > -kLimit && shifted < kLimit ? std::optional(shifted) : std::nullopt;
}

/// Calls `operation(a * 10^a_digits, b * 10^b_digits)` in 128 bits where that is enough, else on big integers.
template <class Operation>
Int128 on_shifted(Int128 a, int a_digits, Int128 b, int b_digits, Operation operation) {
  const auto x = try_shift(a, a_digits);
  const auto y = try_shift(b, b_digits);
  if (x && y) return operation(*x, *y);
  return to_int128(operation(to_big(a) * big_power_of_ten(a_digits), to_big(b) * big_power_of_ten(b_digits)));
}

template <class Operation>
Int128 on_aligned(Decimal a, Decimal b, Operation operation) {
  const int common = std::max(a.scale, b.scale);
  return on_shifted(a.unscaled, common - a.scale, b.unscaled, common - b.scale, operation);
}

/// a * 10^digits / b
Int128 shifted_quotient(Int128 a, int digits, Int128 b, Rounding rounding) {
  return on_shifted(a, std::max(digits, 0), b, std::max(-digits, 0),
                    [&](const auto& x, const auto& y) { return divide_rounded(x, y, rounding); });
}

Int128 shift_by(Int128 value, int digits) { return rescale({value, 0}, digits); }

BigInteger shift_by(const BigInteger& value, int digits) {
  if (digits >= 0) return value * big_power_of_ten(digits);
  return divide_rounded(value, big_power_of_ten(-digits), Rounding::HalfAwayFromZero);
}

}  // namespace

BigInteger to_big(Int128 value) {
  return BigInteger(static_cast<std::int64_t>(value >> 64)) * (BigInteger(1) << 64) + static_cast<std::uint64_t>(value);
}

Int128 to_int128(const BigInteger& value) {
  const BigInteger magnitude = abs(value);
  if (magnitude >> 127 != 0) fail("overflow: the result does not fit its type");
  const auto word = [&](unsigned shift) {
    return static_cast<std::uint64_t>((magnitude >> shift) & ~std::uint64_t{0});
  };
  const Int128 result = (Int128{word(64)} << 64) | word(0);
  return value < 0 ? -result : result;
}

BigInteger big_power_of_ten(int exponent) { return pow(BigInteger(10), static_cast<unsigned>(exponent)); }

Int128 rescale(Decimal value, int scale, Rounding rounding) {
  if (scale == value.scale) return value.unscaled;
  if (scale > value.scale) {
    if (const auto shifted = try_shift(value.unscaled, scale - value.scale)) return *shifted;
  }
  if (const auto low = static_cast<std::int64_t>(value.unscaled);
      low == value.unscaled && scale < value.scale && value.scale - scale <= 18)
    return divide_rounded(low, static_cast<std::int64_t>(kPowersOfTen[static_cast<std::size_t>(value.scale - scale)]),
                          rounding);
  return shifted_quotient(value.unscaled, scale - value.scale, 1, rounding);
}

Int128 decimal_add(Decimal a, Decimal b, int scale) {
  const int digits = scale - std::max(a.scale, b.scale);
  return on_aligned(a, b, [&](const auto& x, const auto& y) { return shift_by(x + y, digits); });
}

Int128 decimal_multiply(Decimal a, Decimal b, int scale) {
  const int digits = scale - a.scale - b.scale;
  Int128 product = 0;
  if (!__builtin_mul_overflow(a.unscaled, b.unscaled, &product)) return shift_by(product, digits);
  return to_int128(shift_by(to_big(a.unscaled) * to_big(b.unscaled), digits));
}

Int128 decimal_divide(Decimal a, Decimal b, int scale) {
  return shifted_quotient(a.unscaled, scale - a.scale + b.scale, b.unscaled, Rounding::HalfAwayFromZero);
}

Int128 decimal_remainder(Decimal a, Decimal b, int scale) {
  if (b.unscaled == 0) fail("division by zero");
  const int digits = scale - std::max(a.scale, b.scale);
  return on_aligned(a, b, [&](const auto& x, const auto& y) { return shift_by(x % y, digits); });
}

int decimal_compare(Decimal a, Decimal b) {
  return static_cast<int>(on_aligned(a, b, []<class T>(const T& x, const T& y) { return T(int{x > y} - int{x < y}); }));
}

double decimal_to_double(Decimal value) {
  // Up to these bounds both operands are exact doubles, so the division rounds once.
  constexpr Int128 kExactIntegers = Int128{1} << 53;
  constexpr int kExactPowers = 18;
  if (value.unscaled > -kExactIntegers && value.unscaled < kExactIntegers && value.scale <= kExactPowers) {
    const auto divisor = static_cast<std::int64_t>(kPowersOfTen[static_cast<std::size_t>(value.scale)]);
    return static_cast<double>(static_cast<std::int64_t>(value.unscaled)) / static_cast<double>(divisor);
  }
  const std::string text = decimal_text(value.unscaled, value.scale);
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::string decimal_text(Int128 unscaled, int scale) {
  std::string text = abs(to_big(unscaled)).str();
  const auto fraction = static_cast<std::size_t>(scale);
  if (text.size() <= fraction) text.insert(0, fraction + 1 - text.size(), '0');
  if (fraction > 0) text.insert(text.size() - fraction, 1, '.');
  return unscaled < 0 ? "-" + text : text;
}

Int128 parse_decimal(std::string_view text, int scale) {
  const auto refuse = [&] { throw Error(quote(text) + " is not a number"); };
  std::string_view rest = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  int exponent = 0;
  if (const auto mark = rest.find_first_of("eE"); mark != std::string_view::npos) {
    const std::string_view power = rest.substr(mark + (rest.substr(mark + 1).starts_with('+') ? 2 : 1));
    const auto parsed = std::from_chars(power.data(), power.data() + power.size(), exponent);
    if (parsed.ec != std::errc{} || parsed.ptr != power.data() + power.size()) refuse();
    rest = rest.substr(0, mark);
  }
  const std::size_t point = std::min(rest.find('.'), rest.size());
  std::string digits = std::string(rest.substr(0, point)) + std::string(rest.substr(std::min(point + 1, rest.size())));
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) refuse();

  const std::size_t zeros = digits.find_first_not_of('0');
  if (zeros == std::string::npos) return 0;
  digits.erase(0, zeros);
  const std::int64_t kept = static_cast<std::int64_t>(point) - static_cast<std::int64_t>(zeros) + exponent + scale;
  if (kept < 0) return 0;
  if (kept > kMaxDecimalDigits) throw Error("overflow: " + quote(text) + " has too many digits");
  digits.resize(static_cast<std::size_t>(kept) + 1, '0');  // The one further digit decides the rounding.
  Int128 value = 0;
  for (std::size_t i = 0; i + 1 < digits.size(); ++i) value = value * 10 + (digits[i] - '0');
  value += digits.back() >= '5' ? 1 : 0;
  return text.starts_with('-') ? -value : value;
}

}  // namespace lanefold
