/// The two comparisons from which expressions build the other four. NaN equals itself and is above all else.
#pragma once

#include <lanefold/function.hpp>

namespace lanefold::builtins {

struct Equals {
  template <Lanes V>
  static auto eval(V a, V b) {
    return a == b || (is_nan(a) && is_nan(b));
  }
};

struct LessThan {
  template <Lanes V>
  static auto eval(V a, V b) {
    return !(a >= b || is_nan(a));
  }
};

template <class T>
struct PlainEquals {
  static bool eval(T a, T b) { return a == b; }
};

template <class T>
struct PlainLessThan {
  static bool eval(T a, T b) { return a < b; }
};

/// Compares DECIMALs of two scales, or TIMESTAMPs of two precisions, whose ticks are seconds at that scale.
template <int Sign>
class ScaledComparison {
 public:
  void open(const Context& context) {
    const auto scale = [](const Type& type) { return type.id == TypeId::Decimal ? type.scale : type.precision; };
    a_scale_ = scale(context.arguments[0].type);
    b_scale_ = scale(context.arguments[1].type);
  }
  bool eval(Int128 a, Int128 b) const {
    if (a_scale_ == b_scale_) return Sign == 0 ? a == b : a < b;
    return decimal_compare({a, a_scale_}, {b, b_scale_}) == Sign;
  }

 private:
  int a_scale_ = 0;
  int b_scale_ = 0;
};

using ScaledEquals = ScaledComparison<0>;
using ScaledLessThan = ScaledComparison<-1>;

}  // namespace lanefold::builtins
