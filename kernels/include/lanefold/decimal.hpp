/// Arithmetic on unscaled DECIMAL values. Each result is exact and then rounded once, or an overflow error.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <lanefold/numbers.hpp>

namespace lanefold {

struct Decimal {
  Int128 unscaled;
  int scale;
};

enum class Rounding : std::uint8_t { HalfAwayFromZero, TowardZero, Down, Up };

/// The unscaled value of `value` at `scale`, which may be negative.
Int128 rescale(Decimal value, int scale, Rounding rounding = Rounding::HalfAwayFromZero);

Int128 decimal_add(Decimal a, Decimal b, int scale);
Int128 decimal_multiply(Decimal a, Decimal b, int scale);
Int128 decimal_divide(Decimal a, Decimal b, int scale);
Int128 decimal_remainder(Decimal a, Decimal b, int scale);
/// Negative, zero or positive.
int decimal_compare(Decimal a, Decimal b);

/// The nearest double.
double decimal_to_double(Decimal value);
std::string decimal_text(Int128 unscaled, int scale);
/// Reads plain or exponent notation.
Int128 parse_decimal(std::string_view text, int scale);

}  // namespace lanefold
