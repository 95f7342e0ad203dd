#pragma once

#include <lanefold/function.hpp>
#include <lanefold/time_zone.hpp>

namespace lanefold::builtins {

bool can_cast(const Type& from, const Type& to);
/// A value that the new type cannot hold is an error. A TIMESTAMP with a zone is read in `zone`, or else in UTC.
Value cast_value(const Value& value, const Type& from, const Type& to, const TimeZone* zone = nullptr);

[[noreturn]] void refuse_number(const Value& number, TypeId from, TypeId to);

template <class T>
inline constexpr TypeId kTypeOf =
    std::is_same_v<T, bool>     ? TypeId::Boolean
    : std::is_same_v<T, float>  ? TypeId::Float
    : std::is_same_v<T, double> ? TypeId::Double
                                : static_cast<TypeId>(static_cast<int>(TypeId::TinyInt) + std::countr_zero(sizeof(T)));

/// Between booleans, integers and floats.
template <class To>
struct Convert {
  template <Lanes V>
  static auto marked(V x) {
    if constexpr (std::is_same_v<To, float> && Lanes<V, double>) {
      constexpr double kRoundsToInfinity = 0x1.ffffffp127;
      return overflow_where(abs(x) >= kRoundsToInfinity && abs(x) <= std::numeric_limits<double>::max(), to<To>(x));
    } else {
      return to<To>(x);
    }
  }

  template <Lanes V>
  static auto eval(V x) {
    const auto result = marked(x);
    if constexpr (V::Ops::kSize == 1) {
      if (result.overflow.any()) refuse_number(x.raw, kTypeOf<typename V::Element>, kTypeOf<To>);
    }
    return result;
  }
};

/// From a boolean, an integer or a DECIMAL.
struct ToDecimal {
  int from_scale = 0;
  int scale = 0;
  std::int64_t factor = 0;  ///< Unless digits are lost, or more than 18 gained.

  void open(const Context& context) {
    from_scale = context.arguments[0].type.scale;
    scale = context.result.scale;
    if (scale >= from_scale && scale - from_scale <= 18)
      factor = static_cast<std::int64_t>(kPowersOfTen[static_cast<std::size_t>(scale - from_scale)]);
  }
  Int128 eval(Int128 value) const {
    const auto low = static_cast<std::int64_t>(value);
    return factor != 0 && low == value ? Int128{low} * factor : rescale({value, from_scale}, scale);
  }
};

/// Rounds the shortest decimal form.
Int128 float_to_decimal(double value, int scale);
Int128 float_to_decimal(float value, int scale);

template <class From>
struct FloatToDecimal {
  int scale = 0;

  void open(const Context& context) { scale = context.result.scale; }
  Int128 eval(From value) const { return float_to_decimal(value, scale); }
};

float decimal_to_float(Decimal value);

template <class To>
struct FromDecimal {
  int scale = 0;

  void open(const Context& context) { scale = context.arguments[0].type.scale; }
  To eval(Int128 value) const {
    if constexpr (std::is_same_v<To, double>) {
      return decimal_to_double({value, scale});
    } else if constexpr (std::is_same_v<To, float>) {
      return decimal_to_float({value, scale});
    } else if constexpr (std::is_same_v<To, bool>) {
      return value != 0;
    } else {
      return narrow<To>(rescale({value, scale}, 0, Rounding::TowardZero));
    }
  }
};

/// An integer or a float, with any white space around it.
template <class T>
std::optional<T> parse_number(std::string_view text);
[[noreturn]] void refuse_text(std::string_view text, const Type& to);

template <class To>
struct FromText {
  static To eval(std::string_view text) {
    const std::optional<To> number = parse_number<To>(text);
    if (!number) refuse_text(text, kTypeOf<To>);
    return *number;
  }
};

/// Every other cast. The type to cast to is the call's result type.
class Cast {
 public:
  void open(const Context& context) {
    to_ = context.result;
    zone_ = TimeZone::named(context.job->time_zone);
  }
  Value eval(const Datum& value) const { return cast_value(Value(value), value.type(), to_, zone_); }

 private:
  Type to_;
  const TimeZone* zone_ = nullptr;
};

/// (value, type). Gives NULL where a cast would fail.
class TryCast {
 public:
  static Type result_type(std::span<const Argument> arguments);
  void open(const Context& context);
  Datum eval(const Datum& value, std::string_view /*type*/) {
    return typed_ != nullptr ? typed_(value, held_.type()) : through_value(value);
  }
  bool eval_block(const BlockCall& call) const { return typed_block_ != nullptr && typed_block_(call); }

 private:
  Datum through_value(const Datum& value);

  Datum (*typed_)(const Datum&, const Type&) = nullptr;  ///< Where no exception is needed to tell of a failure.
  bool (*typed_block_)(const BlockCall&) = nullptr;
  Cast cast_;
  ColumnBuilder held_{TypeId::Null};
};

}  // namespace lanefold::builtins
