#pragma once

#include <lanefold/function.hpp>

namespace lanefold::builtins {

/// The casts that calls insert by themselves most often, as loops that cannot fail.
template <class To>
struct Widen {
  static constexpr bool kTakesAnyBits = true;

  template <FixedWidth From>
  static To eval(From value) {
    return static_cast<To>(value);
  }
};

/// From an integer or a DECIMAL.
struct ToDecimal {
  int from_scale = 0;
  int scale = 0;

  void open(const Context& context) {
    from_scale = context.arguments[0].type.scale;
    scale = context.result.scale;
  }
  Int128 eval(Int128 value) const { return scale == from_scale ? value : rescale({value, from_scale}, scale); }
};

struct DecimalToDouble {
  int scale = 0;

  void open(const Context& context) { scale = context.arguments[0].type.scale; }
  double eval(Int128 value) const { return decimal_to_double({value, scale}); }
};

bool can_cast(const Type& from, const Type& to);
/// A value that the new type cannot hold is an error.
Value cast_value(const Value& value, const Type& from, const Type& to);

/// Every other cast. The type to cast to is the call's result type.
class Cast {
 public:
  void open(const Context& context) { to_ = context.result; }
  Value eval(const Datum& value) const { return cast_value(Value(value), value.type(), to_); }

 private:
  Type to_;
};

}  // namespace lanefold::builtins
