/// The two comparisons from which expressions build the other four. NaN equals itself and is above all else.
#pragma once

#include <lanefold/function.hpp>
#include <lanefold/time_zone.hpp>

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
    is_a_local_ = !is_zoned(context.arguments[0].type);
    if (is_a_local_ == is_zoned(context.arguments[1].type)) zone_ = TimeZone::named(context.job->time_zone);
  }
  bool eval(Int128 a, Int128 b) const {
    if (zone_ != nullptr) [[unlikely]]
      is_a_local_ ? a = as_instant(a, a_scale_) : b = as_instant(b, b_scale_);
    if (a_scale_ == b_scale_) return Sign == 0 ? a == b : a < b;
    return decimal_compare({a, a_scale_}, {b, b_scale_}) == Sign;
  }

 private:
  Int128 as_instant(Int128 local, int scale) const {
    const Int128 per_second = kPowersOfTen[static_cast<std::size_t>(scale)];
    return local - zone_->offset_of_local(
                       floor_divide(static_cast<std::int64_t>(local), static_cast<std::int64_t>(per_second))) *
                       per_second;
  }

  const TimeZone* zone_ = nullptr;  ///< If only one of the two has a zone.
  bool is_a_local_ = false;
  int a_scale_ = 0;
  int b_scale_ = 0;
};

using ScaledEquals = ScaledComparison<0>;
using ScaledLessThan = ScaledComparison<-1>;

}  // namespace lanefold::builtins
