/// Arithmetic on DECIMALs, with Flink's result types.
#pragma once

#include <algorithm>

#include <lanefold/builtins/rounding.hpp>
#include <lanefold/function.hpp>

namespace lanefold::builtins {

/// Past 38 digits the fraction gives way to the whole part, down to 6 places.
inline Type fitted_decimal(int whole_digits, int scale) {
  if (whole_digits + scale > kMaxDecimalDigits) scale = std::max(kMaxDecimalDigits - whole_digits, std::min(scale, 6));
  return Type::decimal(std::clamp(whole_digits + scale, 1, kMaxDecimalDigits), scale);
}

inline int whole_digits(const Argument& argument) { return argument.type.precision - argument.type.scale; }

inline bool are_short(Int128 a, Int128 b) {
  return static_cast<std::int64_t>(a) == a && static_cast<std::int64_t>(b) == b;
}
inline Int128 short_product(Int128 a, Int128 b) {
  return Int128{static_cast<std::int64_t>(a)} * static_cast<std::int64_t>(b);
}

/// An overflow leaves the block to `eval`.
template <Lanes V>
V overflowed_if(bool wanted, V x) {
  return {x.raw, x.overflow | typename V::Overflow{V::Ops::splat(wanted ? 1 : 0)}};
}

/// Remembers the scales of a call.
struct DecimalFunction {
  int a_scale = 0;
  int b_scale = 0;
  int scale = 0;

  void open(const Context& context) {
    a_scale = context.arguments.front().type.scale;
    b_scale = context.arguments.back().type.scale;
    scale = context.result.scale;
  }
};

struct DecimalPlus : DecimalFunction {
  /// What brings each operand to the result's scale, or 0 if that takes more than a short multiplication.
  std::int64_t a_factor = 0;
  std::int64_t b_factor = 0;

  void open(const Context& context) {
    DecimalFunction::open(context);
    if (scale < std::max(a_scale, b_scale) || scale > std::min(a_scale, b_scale) + 18) return;
    a_factor = static_cast<std::int64_t>(kPowersOfTen[static_cast<std::size_t>(scale - a_scale)]);
    b_factor = static_cast<std::int64_t>(kPowersOfTen[static_cast<std::size_t>(scale - b_scale)]);
  }
  static Type result_type(std::span<const Argument> x) {
    return fitted_decimal(std::max(whole_digits(x[0]), whole_digits(x[1])) + 1,
                          std::max(x[0].type.scale, x[1].type.scale));
  }
  Int128 eval(Int128 a, Int128 b) const {
    if (a_factor == 0 || !are_short(a, b)) [[unlikely]]
      return decimal_add({a, a_scale}, {b, b_scale}, scale);
    return short_product(a, a_factor) + short_product(b, b_factor);
  }
  template <Lanes V>
  V eval_short(V a, V b) const {
    return overflowed_if(a_factor == 0, (a_factor == 1 ? a : a * a_factor) + (b_factor == 1 ? b : b * b_factor));
  }
};

struct DecimalMinus : DecimalPlus {
  Int128 eval(Int128 a, Int128 b) const { return DecimalPlus::eval(a, -b); }
  template <Lanes V>
  V eval_short(V a, V b) const {
    return DecimalPlus::eval_short(a, -b);
  }
};

struct DecimalTimes : DecimalFunction {
  static Type result_type(std::span<const Argument> x) {
    return fitted_decimal(whole_digits(x[0]) + whole_digits(x[1]) + 1, x[0].type.scale + x[1].type.scale);
  }
  Int128 eval(Int128 a, Int128 b) const {
    if (scale == a_scale + b_scale && are_short(a, b)) [[likely]]
      return short_product(a, b);
    return decimal_multiply({a, a_scale}, {b, b_scale}, scale);
  }
  template <Lanes V>
  V eval_short(V a, V b) const {
    return overflowed_if(scale != a_scale + b_scale, a * b);
  }
};

struct DecimalDivide : DecimalFunction {
  static Type result_type(std::span<const Argument> x) {
    return fitted_decimal(whole_digits(x[0]) + x[1].type.scale, std::max(6, x[0].type.scale + x[1].type.precision + 1));
  }
  Int128 eval(Int128 a, Int128 b) const { return decimal_divide({a, a_scale}, {b, b_scale}, scale); }
};

struct DecimalMod : DecimalFunction {
  static Type result_type(std::span<const Argument> x) {
    return fitted_decimal(std::min(whole_digits(x[0]), whole_digits(x[1])), std::max(x[0].type.scale, x[1].type.scale));
  }
  Int128 eval(Int128 a, Int128 b) const { return decimal_remainder({a, a_scale}, {b, b_scale}, scale); }
};

struct DecimalNegate {
  static Int128 eval(Int128 x) { return -x; }
};

struct DecimalAbs {
  static Int128 eval(Int128 x) { return x < 0 ? -x : x; }
};

template <Rounding Direction>
struct DecimalToWhole : DecimalFunction {
  static Type result_type(std::span<const Argument> x) { return Type::decimal(x[0].type.precision, 0); }
  Int128 eval(Int128 x) const { return rescale({x, a_scale}, 0, Direction); }
};

using DecimalFloor = DecimalToWhole<Rounding::Down>;
using DecimalCeil = DecimalToWhole<Rounding::Up>;

/// A literal number of places becomes the result's scale. Rounding up may need one more whole digit.
struct DecimalRound : DecimalFunction {
  static Type result_type(std::span<const Argument> x) {
    const std::optional<Value> literal = x.size() == 1 ? Value(0) : x[1].literal;
    const int own = x[0].type.scale;
    const bool known = literal && !literal->is_null();
    const int places = known ? static_cast<int>(std::clamp<std::int64_t>(literal->get<std::int64_t>(), 0, own)) : own;
    return Type::decimal(std::min(whole_digits(x[0]) + 1 + places, kMaxDecimalDigits), places);
  }
  Int128 eval(Int128 x, std::int32_t places = 0) const { return round_decimal({x, a_scale}, places, scale); }
};

}  // namespace lanefold::builtins
